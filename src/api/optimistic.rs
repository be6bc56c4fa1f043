//! Transactions that are made on a snapshot, and take the write lock only to be put into the file.

use std::sync::Arc;
use std::time::Instant;

use super::{Database, Transaction};
use crate::error::{Error, Result};
use crate::mutex::hold;
use crate::write::{Policy, Staged, Version};

/// After so many conflicts a transaction is made under the lock, so that it cannot starve.
const MOST_CONFLICTS: usize = 3;
/// The transactions whose embeddings a handle keeps after `Busy`.
const MOST_ATTEMPTS: usize = 8;

impl Database {
    /// Makes a transaction with `change`, and commits it. Unlike [`write`](Self::write), it holds no lock while
    /// `change` runs and its texts are embedded, so other writers carry on however long that takes.
    ///
    /// Small transactions that this handle and its clones make at the same time share one commit, and its syncs.
    ///
    /// If another writer changes an episode that this transaction changes too, `change` is run again on the newer
    /// database. No text is embedded twice for that, nor if the call is repeated after [`Error::Busy`].
    ///
    /// ```
    /// use episodb::{Database, Episode};
    ///
    /// let memory = Database::in_memory()?;
    /// memory.transact(|transaction| {
    ///     transaction.delete("draft")?;
    ///     transaction.insert(Episode::new("final").task("make tea"))
    /// })?;
    /// assert_eq!(memory.snapshot()?.info().episodes, 1);
    /// # Ok::<(), episodb::Error>(())
    /// ```
    pub fn transact<T, E: From<Error>>(
        &self,
        mut change: impl FnMut(&mut Transaction) -> Result<T, E>,
    ) -> Result<T, E> {
        let (file, start) = (self.shared.file(), Instant::now());
        let mut attempts =
            Vec::from_iter(hold(&self.shared.attempts).iter().map(|(_, catalog)| catalog.clone()));
        for _ in 0..if file.writable()?.is_shared() { MOST_CONFLICTS } else { 0 } {
            let base = file.latest()?;
            self.shared.note_erasure(&base, &self.settings);
            let scratch = file.scratch(&base, &self.settings.policy)?;
            let mut transaction = Transaction::new(self.clone(), scratch, base, attempts.clone())?;
            let changed = change(&mut transaction)?;
            let Some(mut staged) = transaction.stage()? else { return Ok(changed) };
            staged.deletes_content &= self.settings.erasing;
            let outcome = self.publish(&mut staged, &self.settings.policy.after_work_since(start));
            self.keep_embeddings(&staged, matches!(outcome, Err(Error::Busy { .. })));
            if let Some(version) = outcome? {
                let deletes = staged.deletes_content;
                drop((staged, attempts));
                self.shared.after_commit(version, deletes, &self.settings);
                return Ok(changed);
            }
            attempts.push(staged.catalog);
        }
        let (writer, base) = self.shared.lock(&self.settings)?;
        let mut transaction = Transaction::new(self.clone(), writer, base, attempts)?;
        let changed = change(&mut transaction)?;
        Ok(transaction.commit().map(|()| changed)?)
    }

    /// Commits `staged`, unless another writer has made it out of date.
    fn publish(&self, staged: &mut Staged, policy: &Policy) -> Result<Option<Arc<Version>>> {
        let (file, bytes) = (self.shared.file(), staged.scratch.out.position());
        if let Some(outcome) = self.shared.commit_in_group(staged, policy) {
            return outcome;
        }
        // Much may have happened during a long transaction, and that is looked through before the lock is taken.
        if bytes > policy.bounds.small && !staged.agrees_with(&file.after(&staged.checked)?)? {
            return Ok(None);
        }
        if bytes > policy.bounds.copied {
            match self.shared.keeper.compact_with(staged, policy) {
                // The file cannot be rewritten, or the disk has no room for that.
                Err(
                    Error::Io { .. } | Error::Corrupt { .. } | Error::AlreadyExists { .. } | Error::Moved,
                ) => {}
                outcome => return outcome,
            }
        }
        let (writer, latest) = file.lock(&staged.checked, policy)?;
        if !staged.agrees_with(&latest)? {
            return Ok(None);
        }
        let mut changes = latest.change(writer, policy, None)?;
        staged.apply(&mut changes)?;
        self.shared.commit(changes, staged.deletes_content).map(Some)
    }

    /// Forgets the earlier attempts at `staged`, and keeps this one if it `was_busy`.
    fn keep_embeddings(&self, staged: &Staged, was_busy: bool) {
        let mut attempts = hold(&self.shared.attempts);
        attempts.retain(|(id, _)| !staged.changes(id).unwrap_or(true));
        if let Some(id) = staged.first_id().filter(|_| was_busy && staged.catalog.embedder.is_some()) {
            let surplus = attempts.len().saturating_sub(MOST_ATTEMPTS - 1);
            attempts.drain(..surplus);
            attempts.push((id.to_owned(), staged.catalog.clone()));
        }
    }
}
