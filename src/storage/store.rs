//! Finding a database's newest commit, and taking its write lock.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::lock::{Lock, Waiter, claim_upkeep};
use super::medium::{Claim, File, Place};
use super::{Commit, Writer, recovery};
use crate::error::{Error, Result};
use crate::format::header::Slot;
use crate::interrupt::Interrupt;
use crate::threads::{self, Threads};

/// How often one that waits for a file to be created looks again.
const LOCK_POLL: Duration = Duration::from_micros(500);
/// A replaced file of this size takes milliseconds to free.
const SLOW_TO_FREE: u64 = 64 << 20;
/// Long enough for the call that noticed the replacement to let go of the old file.
const RETIREMENT: Duration = Duration::from_millis(500);

pub(crate) struct Store {
    pub(super) place: Arc<dyn Place>,
    writable: bool,
    poisoned: AtomicBool,
}

impl Store {
    pub fn new(place: Arc<dyn Place>, writable: bool) -> Arc<Self> {
        Arc::new(Self { place, writable, poisoned: AtomicBool::new(false) })
    }

    /// The newest commit of the file that has the name now.
    pub fn open(&self) -> Result<Arc<Commit>> {
        Self::read(&self.place.open(self.writable)?)
    }

    /// The newest commit of `file`.
    pub fn read(file: &Arc<dyn File>) -> Result<Arc<Commit>> {
        let header = recovery::read_header(&**file)?;
        recovery::newest_commit(file, header, recovery::read_slots(&**file)?, None)
    }

    /// The commit slots of the file now at the path. If they equal a known commit's, that commit is the
    /// newest.
    ///
    /// This avoids a `stat`. After one, Linux gives the next write a fine-grained timestamp, and some file
    /// systems then write the inode at every sync.
    fn named_slots(&self) -> Option<[Slot; 2]> {
        recovery::read_slots(&*self.place.open(false).ok()?).ok()
    }

    /// The newest commit, which is `known` itself if nothing has changed.
    pub fn latest(&self, known: &Arc<Commit>) -> Result<Arc<Commit>> {
        let mut named = self.named_slots();
        if named != Some(known.slots) && known.file.is_replaced()? {
            match self.open() {
                // A file that was merely unlinked can still be read.
                Err(Error::NotFound { .. }) => named = None,
                opened => return opened.inspect(|_| retire(known)),
            }
        }
        match named.map_or_else(|| recovery::read_slots(&*known.file), Ok)? {
            slots if slots == known.slots => Ok(known.clone()),
            slots => recovery::newest_commit(&known.file, known.header, slots, Some(known)),
        }
    }

    /// Begins the first commit, unless the file is no longer empty.
    pub fn initialise(self: &Arc<Self>, timeout: Duration) -> Result<Option<Writer>> {
        let start = Instant::now();
        // Wait only while the file is empty: another creator may keep the lock for a long transaction
        // afterwards.
        while self.place.open(true)?.size()? == 0 {
            match self.lock(Duration::ZERO, &Interrupt::default(), |_| false) {
                Ok(lock) if lock.0.size()? > 0 => break,
                Ok(lock) => return Writer::first(self.clone(), lock).map(Some),
                Err(Error::Busy { .. }) if start.elapsed() < timeout => std::thread::sleep(LOCK_POLL),
                Err(Error::Busy { .. }) => return Err(Error::Busy { timeout }),
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }

    /// Waits for the right to write, and reads the newest commit with it.
    pub fn lock_latest(
        &self,
        known: &Arc<Commit>,
        timeout: Duration,
        interrupt: &Interrupt,
    ) -> Result<(Lock, Arc<Commit>)> {
        let mut is_unchanged = false;
        let lock = self.lock(timeout, interrupt, |locked| {
            is_unchanged = known.is_newest_in(locked) && self.named_slots() == Some(known.slots);
            is_unchanged
        })?;
        Ok((lock, if is_unchanged { known.clone() } else { self.latest(known)? }))
    }

    /// Locks the file now at the path. `has_name` is a cheap test that the locked file is still there; if it
    /// says no, the file system is asked.
    fn lock(
        &self,
        timeout: Duration,
        interrupt: &Interrupt,
        mut has_name: impl FnMut(&dyn File) -> bool,
    ) -> Result<Lock> {
        self.check_writable()?;
        let mut waiter = Waiter::new(timeout);
        // A handle of its own for each transaction makes the lock exclude threads and forks too.
        let mut file = self.place.open(true)?;
        loop {
            let lock = waiter.try_take(&file)?;
            self.check_writable()?;
            // The lock is on the file, not the path, and a compaction may have put another file there.
            let is_replaced = !(lock.is_some() && has_name(&*file)) && file.is_replaced()?;
            if is_replaced {
                drop(lock);
                waiter.leave();
                file = self.place.open(true)?;
            } else if let Some(lock) = lock {
                return Ok(lock);
            }
            if waiter.is_late() {
                return Err(Error::Busy { timeout });
            }
            interrupt.check()?;
            waiter.pause(&*file);
        }
    }

    pub fn check_writable(&self) -> Result<()> {
        match (self.writable, self.poisoned.load(Ordering::SeqCst)) {
            (false, _) => Err(Error::ReadOnly),
            (_, true) => Err(Error::Poisoned),
            _ => Ok(()),
        }
    }

    /// The right to do upkeep on the file now at the path, unless another has it.
    pub fn claim_upkeep(&self) -> Result<Option<Claim>> {
        Ok(claim_upkeep(&*self.place.open(true)?))
    }

    /// Makes it durable that the file of `commit` has the name. Whoever put it there may have died before that.
    pub fn sync_name_of(&self, commit: &Commit) -> Result<()> {
        if commit.name_is_durable { Ok(()) } else { self.poison_on_error(self.place.sync_name()) }
    }

    /// Whether other writers can reach the file.
    pub fn is_shared(&self) -> bool {
        self.place.is_shared()
    }

    /// Whether the locked `file`, whose slots are `slots`, is no longer at its path. An identical copy put
    /// there is noticed only once the slots differ.
    pub(super) fn has_moved(&self, file: &dyn File, slots: [Slot; 2]) -> Result<bool> {
        Ok(self.named_slots() != Some(slots) && file.is_replaced()?)
    }

    /// Refuses all later writes if `result` is an error. After a failed sync the system may drop the
    /// unwritten pages and report success next time.
    pub(super) fn poison_on_error<T>(&self, result: Result<T>) -> Result<T> {
        result.inspect_err(|_| self.poisoned.store(true, Ordering::SeqCst))
    }
}

/// The system frees a replaced file in the call that closes it last. This makes that a thread of its own, and not
/// one that holds the write lock.
fn retire(old: &Arc<Commit>) {
    if old.end() >= SLOW_TO_FREE && matches!(threads::chosen(), Threads::Rayon) {
        let old = old.clone();
        let _ = std::thread::Builder::new().spawn(move || {
            std::thread::sleep(RETIREMENT);
            drop(old);
        });
    }
}
