//! Keeping a file tidy outside the write lock: what is due, who does it, and what follows a failure.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::background::Background;
use super::{compact, retention};
use crate::catalog::{Failures, Task};
use crate::error::{Error, Result};
use crate::format::section::Span;
use crate::interrupt::Interrupt;
use crate::named::named;
use crate::storage::medium::Claim;
use crate::threads;
use crate::write::{Built, Indexing, Job, LiveFile, Policy, Staged, Version};

/// How often work that was asked for looks whether another's upkeep has ended.
const CLAIM_POLL: Duration = Duration::from_millis(20);
/// After so long it goes ahead regardless, since the other may be suspended. Of two results, the first is kept.
const LONGEST_WAIT: Duration = Duration::from_secs(600);
/// A turn does this many jobs more than the file had sections, so that other writers cannot keep it going for ever.
const SPARE_JOBS: usize = 8;

named! {
    /// When a handle [merges, indexes, evicts and compacts](crate::OpenOptions::upkeep). Other writers carry on meanwhile.
    Upkeep {
        /// In the call that commits, once it has let go of the lock.
        AfterCommit = "after_commit",
        /// On a thread that starts when there is work. Closing or dropping the last clone waits for it.
        Background = "background",
        /// Only in [`Database::maintain`](crate::Database::maintain).
        Manual = "manual",
    }
}

pub(crate) struct Keeper {
    pub file: LiveFile,
    pub evicted: AtomicU64,
    /// The commit before which nothing is tried unasked, after a failure that the file could not be told of.
    quiet_until: AtomicU64,
    background: Background,
}

enum Work {
    Eviction,
    Compaction,
    Job(Job),
}

/// The next work that is due, apart from what `failures` put off.
fn due(version: &Version, policy: &Policy, failures: &Failures) -> Option<Work> {
    let put_off = |task, span| failures.puts_off(task, span, version.commit.sequence());
    match put_off(Task::Compaction, Span::ALL) {
        false if retention::is_due(version) => return Some(Work::Eviction),
        false if compact::is_due(version) => return Some(Work::Compaction),
        _ => {}
    }
    Job::due(&version.catalog, policy.indexing, policy.bounds, &put_off).map(Work::Job)
}

impl Keeper {
    pub fn new(file: LiveFile) -> Arc<Self> {
        Arc::new(Self {
            file,
            evicted: AtomicU64::new(0),
            quiet_until: AtomicU64::new(0),
            background: Background::default(),
        })
    }

    /// Sees to what is due at `version`. The commit is already durable, so a failure is no error.
    pub fn after_commit(self: &Arc<Self>, version: Arc<Version>, policy: &Policy, upkeep: Upkeep) {
        let is_due = upkeep != Upkeep::Manual
            && version.commit.sequence() >= self.quiet_until.load(Relaxed)
            && due(&version, policy, &version.catalog.failures()).is_some();
        drop(version);
        if is_due && upkeep == Upkeep::Background && !threads::are_forbidden() {
            let (keeper, policy) =
                (self.clone(), Policy { interrupt: Interrupt::default(), ..policy.clone() });
            self.background
                .start(move |interrupt| drop(keeper.take_turn(&Policy { interrupt, ..policy }, false)));
        } else if is_due {
            let _ = self.take_turn(policy, false);
        }
    }

    /// Waits for the background thread. If the wait is interrupted, so is the thread's work.
    pub fn settle(&self, interrupt: &Interrupt) -> Result<()> {
        self.background.wait(interrupt)
    }

    /// Does all that is due, however lately it has failed, and returns the first failure.
    pub fn maintain(&self, policy: &Policy) -> Result<()> {
        self.file.writable()?;
        self.settle(&policy.interrupt)?;
        self.take_turn(policy, true)?;
        if self.file.latest()?.catalog.failures.is_none() {
            return Ok(());
        }
        self.note(policy, |failures, _| *failures = Failures::default())
    }

    fn take_turn(&self, policy: &Policy, is_asked: bool) -> Result<()> {
        // A turn that was asked for heeds only its own failures.
        let (mut own, mut outcome) = (Failures::default(), Ok(()));
        for _ in 0..self.file.latest()?.commit.sections.len() + SPARE_JOBS {
            let next = || {
                let version = self.file.latest()?;
                let work =
                    due(&version, policy, &if is_asked { own.clone() } else { version.catalog.failures() });
                Ok::<_, Error>(work.map(|work| (work, version)))
            };
            // Whoever holds the claim looks again after letting go of it, so no commit's work is overlooked.
            if next()?.is_none() {
                break;
            }
            let claim =
                if is_asked { Some(self.claim(policy)?) } else { self.file.writable()?.claim_upkeep()? };
            let (Some(_claim), Some((work, version))) = (claim, next()?) else { break };
            let sequence = version.commit.sequence();
            let (task, span, done) = match work {
                Work::Eviction => {
                    drop(version);
                    (Task::Compaction, Span::ALL, retention::enforce(&self.file, policy, &self.evicted))
                }
                Work::Compaction => {
                    drop(version);
                    (Task::Compaction, Span::ALL, compact::compact(&self.file, policy, None).map(drop))
                }
                Work::Job(job) => (job.task, job.span, self.run(&job, version, policy)),
            };
            let Err(cause) = done else { continue };
            if matches!(cause, Error::Interrupted) {
                return Err(cause);
            }
            let retry_at = own.add(task, span, &cause, sequence);
            let is_of_work =
                !matches!(cause, Error::Busy { .. } | Error::AlreadyExists { .. } | Error::Moved);
            let note = |failures: &mut Failures, sequence| _ = failures.add(task, span, &cause, sequence);
            if !is_of_work || self.note(policy, note).is_err() {
                self.quiet_until.store(retry_at, Relaxed);
                return outcome.and(Err(cause));
            }
            outcome = outcome.and(Err(cause));
        }
        outcome
    }

    /// Commits a change to the file's failures. `change` gets the commit's number too.
    fn note(&self, policy: &Policy, change: impl FnOnce(&mut Failures, u64)) -> Result<()> {
        let (writer, version) = self.file.lock(&self.file.known(), policy)?;
        let (mut changes, mut failures) = (version.change(writer, policy, None)?, version.catalog.failures());
        change(&mut failures, version.commit.sequence());
        changes.set_failures(&failures)?;
        changes.commit().map(|version| drop(self.file.remember(version)))
    }

    /// Waits for the right to do upkeep. It takes the lock meanwhile, and so fails where a write would.
    fn claim(&self, policy: &Policy) -> Result<Claim> {
        let start = Instant::now();
        while start.elapsed() < LONGEST_WAIT {
            let locked = self.file.lock(&self.file.known(), policy)?;
            if let Some(claim) = self.file.writable()?.claim_upkeep()? {
                return Ok(claim);
            }
            drop(locked);
            policy.interrupt.check()?;
            std::thread::sleep(CLAIM_POLL);
        }
        Ok(Box::new(()))
    }

    fn run(&self, job: &Job, mut version: Arc<Version>, policy: &Policy) -> Result<()> {
        let (start, mut scratch) = (Instant::now(), self.file.scratch(&version, policy)?);
        let built = job.run(&mut scratch.out, &version.catalog, policy.indexing)?;
        self.publish(&[&built], &mut version, &policy.after_work_since(start)).map(drop)
    }

    /// Commits those of `built` that still fit, and returns whether all did. They were made from `version`, which is
    /// moved on unless the file has been replaced.
    fn publish(&self, built: &[&Built], version: &mut Arc<Version>, policy: &Policy) -> Result<bool> {
        let (writer, latest) = self.file.lock(version, policy)?;
        let fits = |built: &&&Built| version.is_continued_by(&latest) && built.fits(&latest.catalog);
        let fitting = Vec::from_iter(built.iter().filter(fits));
        if !fitting.is_empty() {
            let mut changes = latest.change(writer, policy, None)?;
            fitting.iter().try_for_each(|built| changes.add_built(built))?;
            *version = self.file.remember(changes.commit_indexed(Indexing::Off)?);
        }
        Ok(fitting.len() == built.len())
    }

    /// Runs `compact` once no other upkeep is under way.
    fn in_turn<T>(&self, policy: &Policy, mut compact: impl FnMut() -> Result<T>) -> Result<T> {
        self.settle(&policy.interrupt)?;
        let (_claim, start) = (self.claim(policy)?, Instant::now());
        loop {
            match compact() {
                // Where there are no claims, this is how another's compaction shows.
                Err(Error::AlreadyExists { .. }) if start.elapsed() < LONGEST_WAIT => {
                    policy.interrupt.check()?
                }
                outcome => return outcome,
            }
            std::thread::sleep(CLAIM_POLL);
        }
    }

    /// Compacts the file, if that is still wanted when its turn comes.
    pub fn compact(&self, policy: &Policy, is_wanted: impl Fn(&Version) -> bool) -> Result<()> {
        self.in_turn(policy, || {
            while is_wanted(&*self.file.latest()?) && compact::compact(&self.file, policy, None)?.is_none() {}
            self.quiet_until.store(0, Relaxed);
            Ok(())
        })
    }

    /// Commits `staged` by way of a compaction. It returns `None` if another writer has got in its way.
    pub fn compact_with(&self, staged: &mut Staged, policy: &Policy) -> Result<Option<Arc<Version>>> {
        self.in_turn(policy, || compact::compact(&self.file, policy, Some(staged)))
    }

    /// Makes the segments as few as memory allows, and builds every index and list anew.
    pub fn index(&self, policy: &Policy) -> Result<()> {
        self.settle(&policy.interrupt)?;
        let _claim = self.claim(policy)?;
        // Commits may merge the newest segments meanwhile. The second try leaves those to them.
        for takes_small in [true, false] {
            let (start, mut version) = (Instant::now(), self.file.latest()?);
            let (mut scratch, catalog) = (self.file.scratch(&version, policy)?, version.catalog.clone());
            let jobs = Job::everything(&catalog, policy.bounds, takes_small);
            let run = |job: &Job, out: &mut _| job.run(out, &catalog, Indexing::Now);
            let built = Job::run_each(&jobs, &mut scratch.out, &catalog, run)?;
            let (mut policy, mut is_whole, mut bytes) = (policy.after_work_since(start), true, 0);
            // Each commit takes what can be copied in a moment.
            let share_a_commit = |one: &&Built, next: &&Built| {
                bytes += one.bytes();
                let has_room = bytes + next.bytes() <= policy.bounds.merged;
                bytes *= u64::from(has_room);
                has_room
            };
            let built = Vec::from_iter(built.iter().filter(|built| built.bytes() > 0));
            for batch in Vec::from_iter(built.chunk_by(share_a_commit)) {
                is_whole &= self.publish(batch, &mut version, &policy)?;
                // From the first commit on, stopping would not leave the file as it was.
                policy.interrupt = Interrupt::default();
            }
            if is_whole {
                break;
            }
        }
        Ok(())
    }
}
