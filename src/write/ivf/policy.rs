//! Which facets get an index, and when.
//!
//! An index belongs to one segment and is trained on that alone. So it is trained afresh whenever
//! segments merge, and rows of a new kind never land in lists that were made for others.

use std::sync::Arc;

use super::builder::write_index;
use crate::catalog::Catalog;
use crate::error::Result;
use crate::format::ivf::WIDEST;
use crate::format::segment::FacetKind;
use crate::storage::SectionWriter;

/// A facet is indexed automatically once the whole file has this many vectors in it.
const FEWEST_IN_FILE: usize = 16_384;
/// Even then, only segments with this many of the facet's vectors get an index.
const FEWEST_IN_SEGMENT: usize = 2048;
const FEWEST_ON_DEMAND: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Indexing {
    Off,
    WhenDue,
    /// The segments become one, and every facet that can have an index gets a new one. So do the lists.
    Now,
}

impl Indexing {
    pub fn automatic(is_on: bool) -> Self {
        if is_on { Self::WhenDue } else { Self::Off }
    }

    /// A file that has indexes keeps them when it is rewritten, even if they were built before they were due.
    pub fn for_copy_of(self, source: &Catalog) -> Self {
        if source.indexes.is_empty() { self } else { Self::Now }
    }
}

/// The segment ordinal and facet of each index that should exist and does not.
///
/// Nothing is due unless this commit wrote one of those segments, so that a build which fails is not retried
/// at every commit.
pub(in crate::write) fn due_indexes(
    out: &SectionWriter,
    catalog: &Catalog,
    indexing: Indexing,
) -> Vec<(usize, FacetKind)> {
    let (in_file, in_segment) = match indexing {
        _ if catalog.dictionary.dimension.is_none_or(|dimension| dimension > WIDEST) => return Vec::new(),
        Indexing::Off => return Vec::new(),
        Indexing::WhenDue => (FEWEST_IN_FILE, FEWEST_IN_SEGMENT),
        Indexing::Now => (0, FEWEST_ON_DEMAND),
    };
    let facets = FacetKind::ALL.into_iter().filter(|&facet| catalog.distinct_vectors(facet) >= in_file);
    let all = facets.flat_map(|facet| (0..catalog.segments.len()).map(move |ordinal| (ordinal, facet)));
    let lacks_index = |&(ordinal, facet): &(usize, FacetKind)| {
        catalog.segments[ordinal].distinct_vectors(facet) >= in_segment
            && catalog.index_of(ordinal, facet).is_none()
    };
    let due: Vec<_> = all.filter(lacks_index).collect();
    let is_time = indexing == Indexing::Now
        || due.iter().any(|&(ordinal, _)| out.has_written(&catalog.segments[ordinal].section));
    if is_time { due } else { Vec::new() }
}

/// Adds the indexes that are due. Unless they were asked for, one that fails is put off.
pub(in crate::write) fn build_indexes(
    out: &mut SectionWriter,
    catalog: &mut Catalog,
    indexing: Indexing,
) -> Result<()> {
    let due = due_indexes(out, catalog, indexing);
    if !due.is_empty() {
        catalog
            .sections()
            .iter()
            .filter(|section| !out.has_written(section))
            .for_each(|old| old.forget_checks());
    }
    for (ordinal, facet) in due {
        let build = |out: &mut SectionWriter| {
            write_index(out, &catalog.segments[ordinal], facet, &catalog.dictionary)
        };
        let built = if indexing == Indexing::Now { build(out)? } else { out.attempt(build)?.flatten() };
        catalog.indexes.extend(built.map(Arc::new));
    }
    Ok(())
}
