//! Group commit: the small transactions of a handle's threads share a commit, and so its two syncs.
//!
//! Each joins a queue, and waits for the write lock as usual. Whichever gets the lock *leads*: it commits all that are in
//! the queue.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};
use std::{io, process};

use super::shared::Shared;
use crate::error::{Error, Result};
use crate::interrupt::Interrupt;
use crate::mutex::hold;
use crate::storage::Writer;
use crate::threads;
use crate::write::{Policy, Staged, Version};

/// About as long as a sync takes on a fast disk.
const LONGEST_DELAY: Duration = Duration::from_micros(150);

/// The new version, or `None` if another writer has made the transaction out of date.
type Outcome = Result<Option<Arc<Version>>>;

#[derive(Default)]
pub(super) struct Queue {
    members: Mutex<Vec<Arc<Member>>>,
    /// How many were in the last group, or were waiting when it ended.
    busy_threads: AtomicUsize,
}

impl Queue {
    /// Threads that commit one transaction after another are all back within moments, unless a leader goes first.
    fn wait_for_busy_threads(&self) {
        let (start, expected) = (Instant::now(), self.busy_threads.load(Ordering::Relaxed));
        while hold(&self.members).len() < expected && start.elapsed() < LONGEST_DELAY {
            thread::yield_now();
        }
    }

    /// Wakes the next leader, who would otherwise sleep until its next try of the lock.
    fn end_group(&self, size: usize) {
        let members = hold(&self.members);
        self.busy_threads.store(size + members.len(), Ordering::Relaxed);
        members.first().into_iter().for_each(|next| next.thread.unpark());
    }
}

struct Member {
    /// A forked child must leave its parent's transactions alone.
    process: u32,
    thread: Thread,
    is_taken: AtomicBool,
    /// A leader holds this from when it takes the member until the outcome is known.
    work: Mutex<Work>,
}

struct Work {
    staged: Staged,
    outcome: Option<Outcome>,
}

impl Member {
    /// No leader can take it while its caller is asked, so one that is told to stop is never committed.
    fn should_stop_waiting(&self, interrupt: &Interrupt) -> bool {
        let Ok(mut work) = self.work.try_lock() else { return self.is_taken.load(Ordering::Relaxed) };
        if self.is_taken.load(Ordering::Relaxed) {
            return true;
        }
        work.outcome = interrupt.check().err().map(Err);
        work.outcome.is_some()
    }
}

impl Shared {
    /// Commits `staged` together with any others that wait, if it can share a commit. With no outcome, nothing was done,
    /// and it must be committed by itself.
    pub fn commit_in_group(&self, staged: &Staged, policy: &Policy) -> Option<Outcome> {
        // A leader may need the pool, so the pool's threads must not wait for one.
        if !staged.may_share_commit(policy.bounds.small) || threads::is_in_a_pool() {
            return None;
        }
        if let Err(interrupted) = policy.interrupt.check() {
            return Some(Err(interrupted));
        }
        let work = Mutex::new(Work { staged: staged.clone(), outcome: None });
        let own = Arc::new(Member {
            process: process::id(),
            thread: thread::current(),
            is_taken: false.into(),
            work,
        });
        hold(&self.queue.members).push(own.clone());
        let (member, callers) = (own.clone(), Interrupt { on_progress: None, ..policy.interrupt.clone() });
        let (interrupt, mut waiting) = (callers.clone(), policy.clone());
        waiting.interrupt.should_stop = Some(Arc::new(move || member.should_stop_waiting(&interrupt)));
        let locked = self.file().lock(&staged.checked, &waiting);
        if locked.is_ok() && !own.is_taken.load(Ordering::Relaxed) {
            self.queue.wait_for_busy_threads();
        }

        let mut queue = hold(&self.queue.members);
        if own.is_taken.load(Ordering::Relaxed) {
            drop((queue, locked));
            return hold(&own.work).outcome.take();
        }
        queue.retain(|member| {
            !Arc::ptr_eq(member, &own) && member.process == own.process && !member.work.is_poisoned()
        });
        let (writer, latest) = match locked {
            Ok(locked) => locked,
            Err(error) => return Some(Err(error)),
        };
        let (others, mut group) = (queue.clone(), vec![hold(&own.work)]);
        for member in &others {
            // One whose caller is slow to say whether to stop is left for the next leader.
            let work = member
                .work
                .try_lock()
                .inspect_err(|_| thread::yield_now())
                .or_else(|_| member.work.try_lock());
            if let Some(work) = work.ok().filter(|work| work.outcome.is_none()) {
                member.is_taken.store(true, Ordering::Relaxed);
                group.push(work);
            }
        }
        queue.retain(|member| !member.is_taken.load(Ordering::Relaxed));
        drop(queue);
        let works = group.iter_mut().map(|work| &mut **work).collect();
        let led = self.lead(works, writer.interruptible(&callers), &latest, policy);
        self.queue.end_group(group.len());
        match (group[0].outcome.take(), led) {
            (None | Some(Err(Error::CommitUncertain { .. })), Err(error)) => Some(Err(error)),
            (outcome, _) => outcome,
        }
    }

    /// Commits as many of `group` as it can. If nothing reaches the file they get no outcome, so that none fails for
    /// another's fault.
    fn lead(
        &self,
        mut group: Vec<&mut Work>,
        writer: Writer,
        latest: &Arc<Version>,
        policy: &Policy,
    ) -> Result<()> {
        let mut ids = HashSet::new();
        group.retain_mut(|work| {
            match work.staged.agrees_with(latest).and_then(|agrees| Ok((agrees, work.staged.ids()?))) {
                // Of two that change one episode, the later finds the conflict when it tries by itself.
                Ok((true, own)) => own.is_disjoint(&ids).then(|| ids.extend(own)).is_some(),
                other => {
                    work.outcome = Some(other.map(|_| None));
                    false
                }
            }
        });
        let mut changes = latest.change(writer, policy, None)?;
        match &group[..] {
            [] => return Ok(()),
            [only] => only.staged.apply(&mut changes)?,
            all => match all.iter().try_for_each(|work| work.staged.merge_into(&mut changes)) {
                Ok(()) => {}
                Err(Error::Interrupted) => return Err(Error::Interrupted),
                Err(_) => return Ok(()),
            },
        }
        let committed = self.commit(changes, false);
        for work in group {
            work.outcome = match &committed {
                Ok(version) => Some(Ok(Some(version.clone()))),
                // The file that was moved may have the commit.
                Err(Error::Moved) => Some(Err(Error::Moved)),
                Err(Error::CommitUncertain { source }) => {
                    let source = io::Error::other(source.to_string());
                    let source =
                        Error::Io { action: "share a commit to", path: "the database".into(), source };
                    Some(Err(Error::CommitUncertain { source: source.into() }))
                }
                Err(_) => None,
            };
        }
        committed.map(drop)
    }
}
