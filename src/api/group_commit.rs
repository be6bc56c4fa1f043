//! Group commit: the small transactions of a handle's threads share a commit, and so its two syncs.
//!
//! Each joins a queue, and waits for the write lock as usual. Whichever gets the lock commits all that are in the queue.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::{io, process};

use super::shared::Shared;
use crate::error::{Error, Result};
use crate::interrupt::Interrupt;
use crate::mutex::hold;
use crate::storage::Writer;
use crate::write::{Policy, Staged, Version};

/// The new version, or `None` if another writer has made the transaction out of date.
type Outcome = Result<Option<Arc<Version>>>;

#[derive(Default)]
pub(super) struct Queue(Mutex<Vec<Arc<Member>>>);

struct Member {
    /// A forked child must leave its parent's transactions alone.
    process: u32,
    is_taken: AtomicBool,
    /// Whoever takes it from the queue holds this until the outcome is known.
    work: Mutex<Work>,
}

struct Work {
    staged: Staged,
    outcome: Option<Outcome>,
}

impl Shared {
    /// Commits `staged` with others, of which it must be one that [may share](Staged::may_share_commit). With no outcome,
    /// nothing was done, and it must be committed by itself.
    pub fn commit_in_group(&self, staged: &Staged, policy: &Policy) -> Option<Outcome> {
        let work = Mutex::new(Work { staged: staged.clone(), outcome: None });
        let own = Arc::new(Member { process: process::id(), is_taken: false.into(), work });
        hold(&self.queue.0).push(own.clone());
        let (member, interrupt) = (own.clone(), policy.interrupt.clone());
        let should_stop = move || member.is_taken.load(Ordering::Relaxed) || interrupt.check().is_err();
        let interrupt = Interrupt { should_stop: Some(Arc::new(should_stop)), on_progress: None };
        let locked = self.file().lock(&staged.checked, &Policy { interrupt, ..policy.clone() });

        let mut queue = hold(&self.queue.0);
        if own.is_taken.load(Ordering::Relaxed) {
            drop((queue, locked));
            return hold(&own.work).outcome.take();
        }
        queue.retain(|member| !Arc::ptr_eq(member, &own) && member.process == own.process);
        let (writer, latest) = match locked {
            Ok(locked) => locked,
            Err(error) => return Some(Err(error)),
        };
        let members = Vec::from_iter([own].into_iter().chain(queue.drain(..)));
        let mut group = Vec::from_iter(members.iter().map(|member| hold(&member.work)));
        members.iter().for_each(|member| member.is_taken.store(true, Ordering::Relaxed));
        drop(queue);
        let writer = writer.interruptible(&policy.interrupt);
        let led = self.lead(group.iter_mut().map(|work| &mut **work).collect(), writer, &latest, policy);
        match (group[0].outcome.take(), led) {
            (None | Some(Err(Error::CommitUncertain { .. })), Err(error)) => Some(Err(error)),
            (outcome, _) => outcome,
        }
    }

    /// Commits as many of `group` as it can. If one of them cannot be applied or the commit surely fails, they get no
    /// outcome, so that none fails for another's fault.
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
        let is_applied = match &group[..] {
            [] => false,
            [only] => only.staged.apply(&mut changes).is_ok(),
            all => all.iter().all(|work| work.staged.merge_into(&mut changes).is_ok()),
        };
        if !is_applied {
            return Ok(());
        }
        let committed = self.commit(changes, false);
        for work in group {
            work.outcome = match &committed {
                Ok(version) => Some(Ok(Some(version.clone()))),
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
