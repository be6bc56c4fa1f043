//! What a snapshot says of its files.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::catalog::{Catalog, Layer};
use crate::format::dictionary::{OBJECTS, TEXTS, VECTORS};
use crate::types::{EmbedderId, Retention, Value};
use crate::upkeep::compact;
use crate::write::Version;

/// The size of a database. In a [scope](crate::Database::scoped), the episodes and steps are its own, and the rest is
/// the whole file's. With [bases](crate::OpenOptions::base), the counts are those of all the files, and the rest is
/// the top file's.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Info {
    /// Episodes, failed and unfinished ones included.
    pub episodes: u64,
    /// Episodes whose outcome is zero or less.
    pub failed_episodes: u64,
    /// Steps of all episodes.
    pub steps: u64,
    /// Distinct texts stored, in each file. Those of deleted episodes count until compaction.
    pub texts: u64,
    /// Distinct vectors stored, likewise.
    pub vectors: u64,
    /// Distinct objects in states and goals, likewise.
    pub objects: u64,
    /// The length of every vector, once there is a vector or an embedder.
    pub dimension: Option<usize>,
    /// The model that embeds the texts; `None` if callers supply the vectors.
    pub embedder: Option<EmbedderId>,
    /// The vectors that are in an index. One that serves several facets or segments counts in each.
    pub indexed_vectors: u64,
    /// Whether the file is a [reduced copy](crate::Snapshot::copy_reduced_to): read-only, with approximate vectors.
    pub is_reduced: bool,
    /// The segments that the episodes are spread over.
    pub segments: usize,
    /// The size of the file up to the end of this commit. A busy file has up to 1 MiB of zeros after that.
    pub file_bytes: u64,
    /// About how much of that compaction would free.
    pub dead_bytes: u64,
    /// Whether the file still holds something that was deleted, and is [to be
    /// erased](crate::OpenOptions::erasing).
    pub is_erasure_due: bool,
    /// Why [upkeep](crate::OpenOptions::upkeep) last failed, in any process, unless it has succeeded since.
    pub upkeep_failure: Option<String>,
    /// The file's [own metadata](crate::Transaction::set_file_metadata).
    pub metadata: BTreeMap<String, Value>,
    /// How old and how large the file may get.
    pub retention: Retention,
    /// How many episodes of bases the file hides, replaces or judges anew.
    pub overrides: u64,
    /// Whether it, or one of its bases, is [tuned](crate::Database::tune).
    pub is_tuned: bool,
    /// The bases that it is opened over, the lowest first.
    pub bases: Vec<BaseInfo>,
}

/// One of a database's [bases](crate::OpenOptions::base).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BaseInfo {
    /// The path by which it was opened. One in memory has none.
    pub path: Option<PathBuf>,
    /// Its episodes that are neither hidden nor replaced, in every scope.
    pub episodes: u64,
    /// Its own metadata.
    pub metadata: BTreeMap<String, Value>,
}

impl Info {
    pub(super) fn of(version: &Version) -> Self {
        let catalog = &version.catalog;
        let (Catalog { totals, properties, .. }, top) = (&**catalog, catalog.top());
        let count = |table| catalog.files().map(|(file, _)| file.dictionary.count(table)).sum();
        let base = |Layer { file, path, .. }: &Layer| BaseInfo {
            path: path.as_deref().map(Into::into),
            episodes: file.totals.episodes,
            metadata: file.properties.metadata.clone(),
        };
        Self {
            episodes: totals.episodes,
            failed_episodes: totals.failed_episodes,
            steps: totals.steps,
            texts: count(TEXTS),
            vectors: count(VECTORS),
            objects: count(OBJECTS),
            dimension: catalog.dictionary.dimension,
            embedder: catalog.embedder.clone(),
            indexed_vectors: catalog.indexes.iter().map(|index| index.vectors as u64).sum(),
            is_reduced: top.dictionary.is_reduced,
            segments: catalog.segments.len(),
            file_bytes: version.commit.end(),
            dead_bytes: compact::dead_bytes(version),
            is_erasure_due: top.totals.is_erasure_due(),
            upkeep_failure: top.failures().latest_cause().map(str::to_owned),
            metadata: properties.metadata.clone(),
            retention: properties.retention,
            overrides: properties.overrides.len() as u64,
            is_tuned: !catalog.tuned().is_empty(),
            bases: catalog.layers().take(catalog.bases()).map(base).collect(),
        }
    }
}
