//! When to try a request again, and after how long.

use std::hash::{BuildHasher, RandomState};
use std::io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
use std::time::{Duration, SystemTime};
use std::{fmt, thread};

use chrono::DateTime;
use ureq::http::HeaderMap;
use ureq::http::header::RETRY_AFTER;

const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// A pause that is about to begin, before a failed request is tried again.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Wait {
    /// How long it will last.
    pub duration: Duration,
    /// What the server answered, such as 429. It is `None` if no whole answer came.
    pub status: Option<u16>,
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.status {
            Some(429) => write!(f, "the server limits the rate of requests (429)")?,
            Some(status) => write!(f, "the server answered {status}")?,
            None => write!(f, "the server gave no answer")?,
        }
        write!(f, "; waiting {:.1} s to try again", self.duration.as_secs_f64())
    }
}

/// A failure that may be temporary.
#[derive(Clone, Copy)]
pub(crate) enum Fault {
    Unreachable,
    /// A time-out, or a connection that broke.
    NoAnswer,
    Status {
        status: u16,
        retry_after: Option<Duration>,
    },
}

/// Whether a connection was made, and ended before the answer did.
pub(crate) fn is_broken(error: &ureq::Error) -> bool {
    matches!(error, ureq::Error::Io(cause)
        if matches!(cause.kind(), BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof))
}

/// Whether the same request may get another status later.
pub(crate) fn is_transient(status: u16) -> bool {
    matches!(status, 408 | 429 | 500 | 502..)
}

#[derive(Clone, Copy)]
pub(crate) struct Retries {
    /// Overrides the default number of retries for each kind of fault.
    pub count: Option<u32>,
    pub first_wait: Duration,
}

impl Default for Retries {
    fn default() -> Self {
        Self { count: None, first_wait: Duration::from_millis(500) }
    }
}

impl Retries {
    /// Repeats `attempt` while `fault_of` says that its error may be temporary. An error from `announce`
    /// stops the retries.
    pub fn run<T, E>(
        self,
        attempt: impl Fn() -> Result<T, E>,
        fault_of: impl Fn(&E) -> Option<Fault>,
        announce: impl Fn(Wait) -> Result<(), E>,
    ) -> Result<T, E> {
        let mut retried = Retried::default();
        loop {
            let error = match attempt() {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let wait = fault_of(&error).and_then(|fault| self.wait(&mut retried, fault)).ok_or(error)?;
            announce(wait)?;
            thread::sleep(wait.duration);
        }
    }

    /// None if it is time to give up.
    fn wait(self, retried: &mut Retried, fault: Fault) -> Option<Wait> {
        let (status, asked) = match fault {
            Fault::Status { status, retry_after } => (Some(status), retry_after.unwrap_or_default()),
            Fault::Unreachable | Fault::NoAnswer => (None, Duration::ZERO),
        };
        let (so_far, most) = match fault {
            Fault::Unreachable => (&mut retried.unreachable, self.count.unwrap_or(1).min(1)),
            // Quotas are mostly by the minute, and eight waits outlast one.
            Fault::Status { status: 429 | 503 | 529, .. } => (&mut retried.busy, self.count.unwrap_or(8)),
            _ => (&mut retried.failing, self.count.unwrap_or(3)),
        };
        if *so_far >= most || asked > LONGEST_WAIT {
            return None;
        }
        let doubled = self.first_wait.saturating_mul(2u32.saturating_pow(*so_far)).min(LONGEST_WAIT);
        *so_far += 1;
        // Jitter keeps threads that were refused together from retrying together.
        let jitter = 1.0 - f64::from(RandomState::new().hash_one(*so_far) as u8) / 1024.0;
        Some(Wait { duration: doubled.mul_f64(jitter).max(asked), status })
    }
}

/// Retries so far, by kind of fault, so that waiting out a rate limit does not use up the retries for a later
/// fault.
#[derive(Default)]
struct Retried {
    unreachable: u32,
    busy: u32,
    failing: u32,
}

/// The header is a number of seconds, or a date.
pub(crate) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = headers.get(RETRY_AFTER)?.to_str().ok()?;
    match header.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => SystemTime::from(DateTime::parse_from_rfc2822(header).ok()?)
            .duration_since(SystemTime::now())
            .ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn waits(retries: Retries, fault: Fault) -> impl Iterator<Item = f64> {
        let mut retried = Retried::default();
        std::iter::from_fn(move || Some(retries.wait(&mut retried, fault)?.duration.as_secs_f64()))
    }

    #[test]
    fn waits_double_up_to_a_minute() {
        let retries = Retries { count: Some(u32::MAX), first_wait: Duration::from_secs(1) };
        for (retried, seconds) in [(0, 1.0), (1, 2.0), (5, 32.0), (6, 60.0), (4000, 60.0)] {
            let wait = waits(retries, Fault::NoAnswer).nth(retried).unwrap();
            assert!((0.75 * seconds..=seconds).contains(&wait), "{retried}: {wait}");
        }
    }

    #[test]
    fn a_rate_limit_is_sat_out_for_over_a_minute_and_a_half() {
        let total: f64 = waits(Retries::default(), Fault::Status { status: 429, retry_after: None }).sum();
        assert!((90.0..125.0).contains(&total), "{total}");
    }
}
