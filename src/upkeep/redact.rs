//! Rewriting a database in a new file, without its secrets.

use std::sync::Arc;

use crate::catalog::Catalog;
use crate::error::Result;
use crate::query::EpisodeView;
use crate::secrets::Secrets;
use crate::storage::Writer;
use crate::types::Embedder;
use crate::write::{Changes, Copier, Indexing};

/// Returns how many secrets there were. Only the episodes that had any are embedded again.
pub(crate) fn redact(
    source: &Arc<Catalog>,
    secrets: &Secrets,
    embedder: Option<Arc<dyn Embedder>>,
    writer: Writer,
) -> Result<u64> {
    let (mut changes, mut found) = (Changes::new(writer, Catalog::default(), None)?, 0);
    changes.embedder = embedder;
    Copier::revise(source, &mut changes, |head| {
        let mut episode = EpisodeView::new(source, head)?.to_episode()?;
        let mut here = secrets.redact(&mut episode);
        if secrets.mask(head.id) != head.id {
            // Two ids may differ only in their secrets.
            (episode.id, here) = (format!("{}-{}", secrets.mask(head.id), head.row.serial), here + 1);
        }
        found += here;
        Ok((here > 0).then_some(episode))
    })?;
    changes.commit_indexed(Indexing::WhenDue.for_copy_of(source)).map(|_| found)
}
