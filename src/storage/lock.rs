//! The write lock, the queue for it, and the claim on upkeep.
//!
//! Only the lock keeps a file whole. The other two are claims on bytes far past its end, which make waiting fair
//! and keep work from being done twice.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use super::medium::{Claim, File};
use crate::error::Result;

const UPKEEP: u64 = 1 << 60;
/// A waiter's ticket is this plus the time of its arrival, in microseconds.
const FIRST_TICKET: u64 = 1 << 61;
/// A waiter tries the lock out of turn this often, since one ahead of it may be suspended.
const PATIENCE: Duration = Duration::from_millis(100);
/// Upkeep holds the lock only briefly, so it is waited for this long whatever the timeout.
const GRACE: Duration = Duration::from_secs(2);
const SHORTEST_POLL: Duration = Duration::from_micros(100);
const LONGEST_POLL: Duration = Duration::from_millis(1);

/// A file whose writer's lock is held.
pub(crate) struct Lock(pub(super) Arc<dyn File>);

impl Lock {
    pub(super) fn try_take(file: &Arc<dyn File>) -> Result<Option<Self>> {
        Ok(file.try_lock()?.then(|| Self(file.clone())))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        self.0.unlock();
    }
}

/// The right to do upkeep on `file`, unless another has it.
pub(super) fn claim_upkeep(file: &dyn File) -> Option<Claim> {
    file.claim(UPKEEP)
}

/// One writer's wait for the lock.
pub(super) struct Waiter {
    start: Instant,
    timeout: Duration,
    ticket: u64,
    place: Option<Claim>,
    /// How long it had waited when it last tried the lock.
    tried: Duration,
    is_late: bool,
}

impl Waiter {
    pub fn new(timeout: Duration) -> Self {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let ticket = FIRST_TICKET + 1 + now.as_micros() as u64 % FIRST_TICKET;
        Self { start: Instant::now(), timeout, ticket, place: None, tried: Duration::ZERO, is_late: false }
    }

    /// Takes the lock if it is free and nobody has waited longer.
    pub fn try_take(&mut self, file: &Arc<dyn File>) -> Result<Option<Lock>> {
        let waited = self.start.elapsed();
        if waited >= self.timeout && waited < GRACE && file.is_claimed(UPKEEP..UPKEEP + 1) {
            self.timeout = GRACE;
        }
        self.is_late = waited >= self.timeout;
        if !self.is_late && waited < self.tried + PATIENCE && file.is_claimed(FIRST_TICKET..self.ticket) {
            return Ok(None);
        }
        self.tried = waited;
        Lock::try_take(file)
    }

    /// Whether the last try was made after the timeout.
    pub fn is_late(&self) -> bool {
        self.is_late
    }

    /// Leaves the queue of a file that has been replaced. The ticket holds for the next.
    pub fn leave(&mut self) {
        self.place = None;
    }

    pub fn pause(&mut self, file: &dyn File) {
        self.place = self.place.take().or_else(|| file.claim(self.ticket));
        // Another has arrived in the same microsecond.
        self.ticket += u64::from(self.place.is_none());
        std::thread::park_timeout((self.start.elapsed() / 16).clamp(SHORTEST_POLL, LONGEST_POLL));
    }
}
