//! Rewriting a database as one commit in a new file.

use crate::error::Result;
use crate::index::Catalog;
use crate::storage::Writer;
use crate::write::{Changes, Copier, Version};

/// Less dead space than this is not worth the syncs of a rewrite.
const LEAST_DEAD_BYTES: u64 = 1 << 20;

/// Writes everything that is live in `source` as the only commit of the new file that `writer` has begun.
pub(crate) fn rewrite(source: &Catalog, writer: Writer) -> Result<Version> {
    let mut changes = Changes::new(writer, Catalog::default(), None)?;
    Copier::copy_all(source, &mut changes)?;
    Ok(changes.commit()?.0)
}

/// The bytes that compaction would free: those of superseded sections, which are counted, and the
/// deleted episodes' share of the live ones, which is estimated from their steps.
pub(crate) fn dead_bytes(version: &Version) -> u64 {
    let (commit, totals) = (&version.commit, version.catalog.totals);
    let content: u64 = commit.sections.iter().map(|section| section.link().length).sum();
    let all_rows = totals.retired as f64 + totals.episodes as f64 + totals.steps as f64;
    let retired = (content as f64 * totals.retired as f64 / all_rows.max(1.0)) as u64;
    commit.end().saturating_sub(commit.live_bytes()) + retired
}

/// Whether dead space outweighs the live data.
pub(crate) fn is_due(version: &Version) -> bool {
    dead_bytes(version) > LEAST_DEAD_BYTES.max(version.commit.end() / 2)
}
