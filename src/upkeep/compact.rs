//! Rewriting a database as one commit in a new file, which may then take its place.

use std::sync::Arc;
use std::time::Instant;

use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::storage::Writer;
use crate::write::{Changes, Copier, Indexing, LiveFile, Policy, Staged, Version};

/// Less dead space than this is not worth the syncs of a rewrite.
const LEAST_DEAD_BYTES: u64 = 1 << 20;
/// Once catching up takes no more steps than this, the rest is done under the lock.
const FEW_STEPS: usize = 500;
/// The same after so many rounds, for writers that are as fast as the copy.
const MOST_ROUNDS: usize = 12;

/// Writes everything that is live in `source` as the only commit of the new file that `writer` has begun.
pub(crate) fn rewrite(source: &Catalog, writer: Writer, indexing: Indexing) -> Result<Arc<Version>> {
    let mut changes = Changes::new(writer, Catalog::default(), None)?;
    Copier::rewrite(source, &mut changes)?;
    changes.receipts = source.receipts().ok();
    changes.commit_indexed(indexing)
}

/// Like `rewrite`, with vectors quantised to a byte a dimension. Such a file has no codes to speed up an
/// exact scan, so it gets every index that it can.
pub(crate) fn reduce(source: &Catalog, writer: Writer) -> Result<Arc<Version>> {
    let mut changes = Changes::new(writer, Catalog::reduced(), None)?;
    Copier::rewrite(source, &mut changes)?;
    changes.commit_indexed(Indexing::Now)
}

/// A rewrite of a file that others go on writing to.
struct Compaction<'a> {
    changes: Changes,
    /// The version that it has reached.
    source: Arc<Version>,
    staged: Option<&'a mut Staged>,
}

/// Rewrites the file, with `staged` in it if there is such a transaction. It holds the lock only at the start
/// and the end. It returns `None` if another writer has given the file its model, or made `staged` out of date.
pub(crate) fn compact(
    file: &LiveFile,
    policy: &Policy,
    mut staged: Option<&mut Staged>,
) -> Result<Option<Arc<Version>>> {
    let (start, known) =
        (Instant::now(), staged.as_ref().map_or_else(|| file.known(), |staged| staged.checked.clone()));
    let (locked, source) = file.lock(&known, policy)?;
    let mut changes = Changes::new(locked.replacement()?, Catalog::default(), None)?;
    drop((locked, known));
    if !agrees(&mut staged, &source)? {
        return Ok(None);
    }
    changes.bounds = policy.bounds;
    Copier::rewrite(&source.catalog, &mut changes)?;
    if let Some(staged) = &staged {
        changes.writer.restrict_like(&staged.scratch)?;
        // Its episodes arrive after all those that are committed meanwhile.
        changes.skip_serials(source.catalog.totals.next_serial.saturating_add(u32::MAX.into()));
        staged.replay(&mut changes)?;
    }
    changes.index(policy.indexing.for_copy_of(&source.catalog))?;
    let mut compaction = Compaction { changes, source, staged };
    for _ in 0..MOST_ROUNDS {
        compaction.changes.writer.sync()?;
        let Some(steps) = compaction.catch_up(file.after(&compaction.source)?)? else { return Ok(None) };
        if steps <= FEW_STEPS {
            break;
        }
        compaction.changes.index(policy.indexing)?;
    }
    let (locked, latest) = file.lock(&compaction.source, &policy.after_work_since(start))?;
    let committed = compaction.catch_up(latest)?.map(|_| compaction.commit(locked));
    Ok(committed.transpose()?.map(|version| file.remember(version)))
}

fn agrees(staged: &mut Option<&mut Staged>, version: &Arc<Version>) -> Result<bool> {
    staged.as_mut().map_or(Ok(true), |staged| staged.agrees_with(version))
}

impl Compaction<'_> {
    /// Returns how many steps it took to reach `later`, if that can be reached.
    fn catch_up(&mut self, later: Arc<Version>) -> Result<Option<usize>> {
        let (old, new) = (&self.source.catalog, &later.catalog);
        if Arc::ptr_eq(old, new) {
            return Ok(Some(0));
        }
        if !self.source.is_continued_by(&later) {
            return Err(Error::Moved);
        }
        if old.embedder != new.embedder || !agrees(&mut self.staged, &later)? {
            return Ok(None);
        }
        let is_staged = |id: &str| self.staged.as_ref().map_or(Ok(false), |staged| staged.changes(id));
        let steps = Copier::catch_up(old, new, &mut self.changes, is_staged)?;
        self.source = later;
        Ok(Some(steps))
    }

    fn commit(self, mut locked: Writer) -> Result<Arc<Version>> {
        let Self { mut changes, source, staged } = self;
        changes.receipts = source.catalog.receipts().ok();
        let properties = staged.as_ref().map_or(&source.catalog, |staged| &staged.catalog).properties.clone();
        // The properties that were copied at the start may have had more.
        let is_superseded = changes.base().properties != properties;
        changes.set_properties(&properties);
        // What was deleted after it had been copied is in the new file too.
        let mut is_erasure_due =
            source.catalog.totals.is_erasure_due() && (is_superseded || changes.deletes_content());
        if let Some(staged) = staged {
            locked.restrict_like(&staged.scratch)?;
            staged.give_receipts(&mut changes)?;
            is_erasure_due |= staged.deletes_content;
        }
        if is_erasure_due {
            changes.promise_erasure()?;
        }
        changes.writer.supersede(locked);
        changes.commit_indexed(Indexing::Off)
    }
}

/// The bytes that compaction would free: those of superseded sections, which are counted, and those
/// of deleted episodes in the live sections, which are estimated.
pub(crate) fn dead_bytes(version: &Version) -> u64 {
    let commit = &version.commit;
    let content: u64 = commit.sections.iter().map(|section| section.link().length).sum();
    commit.end().saturating_sub(commit.live_bytes()) + version.catalog.top().totals.retired_bytes.min(content)
}

/// Whether dead space outweighs the live data.
pub(crate) fn is_due(version: &Version) -> bool {
    dead_bytes(version) > LEAST_DEAD_BYTES.max(version.commit.end() / 2)
}
