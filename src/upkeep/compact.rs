//! Rewriting a database as one commit in a new file.

use crate::catalog::Catalog;
use crate::error::Result;
use crate::storage::Writer;
use crate::write::{Changes, Copier, Indexing, Version};

/// Less dead space than this is not worth the syncs of a rewrite.
const LEAST_DEAD_BYTES: u64 = 1 << 20;

/// Writes everything that is live in `source` as the only commit of the new file that `writer` has begun.
pub(crate) fn rewrite(source: &Catalog, writer: Writer, indexing: Indexing) -> Result<Version> {
    let mut changes = Changes::new(writer, Catalog::default(), None)?;
    changes.receipts = source.receipts().ok().filter(|receipts| !receipts.is_empty());
    copy(source, changes, indexing)
}

/// Like `rewrite`, with vectors quantised to a byte a dimension. Such a file has no codes to speed up an
/// exact scan, so it gets every index that it can.
pub(crate) fn reduce(source: &Catalog, writer: Writer) -> Result<Version> {
    copy(source, Changes::new(writer, Catalog::reduced(), None)?, Indexing::Now)
}

fn copy(source: &Catalog, mut changes: Changes, indexing: Indexing) -> Result<Version> {
    Copier::rewrite(source, &mut changes)?;
    Ok(changes.commit(indexing)?.0)
}

/// The bytes that compaction would free: those of superseded sections, which are counted, and those
/// of deleted episodes in the live sections, which are estimated.
pub(crate) fn dead_bytes(version: &Version) -> u64 {
    let commit = &version.commit;
    let content: u64 = commit.sections.iter().map(|section| section.link().length).sum();
    commit.end().saturating_sub(commit.live_bytes()) + version.catalog.totals.retired_bytes.min(content)
}

/// Whether dead space outweighs the live data.
pub(crate) fn is_due(version: &Version) -> bool {
    dead_bytes(version) > LEAST_DEAD_BYTES.max(version.commit.end() / 2)
}
