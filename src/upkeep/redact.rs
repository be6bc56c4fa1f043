//! Rewriting a database in a new file, without its secrets.

use std::mem::take;
use std::sync::Arc;

use crate::catalog::Catalog;
use crate::error::Result;
use crate::query::EpisodeView;
use crate::secrets::Secrets;
use crate::storage::Writer;
use crate::types::{Embedder, Override, Properties, Value};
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
    let mut clean = Catalog::clone(source);
    redact_properties(Arc::make_mut(&mut clean.properties), secrets, &mut found);
    Copier::revise(&clean, &mut changes, |head| {
        let mut episode = EpisodeView::new(source, head)?.to_episode()?;
        let mut here = secrets.redact(&mut episode);
        if secrets.mask(head.id) != head.id {
            // Two ids may differ only in their secrets.
            (episode.id, here) = (format!("{}-{}", secrets.mask(head.id), source.serial(&head)), here + 1);
        }
        found += here;
        Ok((here > 0).then_some(episode))
    })?;
    changes.commit_indexed(Indexing::WhenDue.for_copy_of(source)).map(|_| found)
}

fn redact_properties(properties: &mut Properties, secrets: &Secrets, found: &mut u64) {
    let mut redact = |(key, value): (String, Value)| {
        let (key, value, here) = secrets.redact_metadata(key, value);
        *found += here;
        (key, value)
    };
    properties.metadata = take(&mut properties.metadata).into_iter().map(&mut redact).collect();
    // An id that has a secret is another in a redacted base.
    properties.overrides.retain(|id, _| secrets.mask(id) == **id);
    for overriding in properties.overrides.values_mut() {
        let Override::Judged(judgement) = overriding else { continue };
        for (key, value) in take(&mut judgement.metadata) {
            let (key, clean) = redact((key, value.clone().unwrap_or(Value::Bool(false))));
            judgement.metadata.insert(key, value.and(Some(clean)));
        }
    }
}
