//! Which facets get an index, and when.
//!
//! An index belongs to one segment and is trained on that alone. So it is trained afresh whenever
//! segments merge, and rows of a new kind never land in lists that were made for others.

use crate::catalog::Catalog;
use crate::format::ivf::WIDEST;
use crate::format::segment::FacetKind;
use crate::write::policy::Indexing;

/// A facet is indexed automatically once the whole file has this many vectors in it.
const FEWEST_IN_FILE: usize = 16_384;
/// Even then, only segments with this many of the facet's vectors get an index.
const FEWEST_IN_SEGMENT: usize = 2048;
const FEWEST_ON_DEMAND: usize = 256;

/// The facets of segment `ordinal` that should have an index and do not.
pub(in crate::write) fn due_indexes(catalog: &Catalog, ordinal: usize, indexing: Indexing) -> Vec<FacetKind> {
    let (in_file, in_segment) = match indexing {
        _ if catalog.dictionary.dimension.is_none_or(|dimension| dimension > WIDEST) => return Vec::new(),
        Indexing::Off => return Vec::new(),
        Indexing::WhenDue => (FEWEST_IN_FILE, FEWEST_IN_SEGMENT),
        Indexing::Now => (0, FEWEST_ON_DEMAND),
    };
    let is_due = |&facet: &FacetKind| {
        catalog.segments[ordinal].distinct_vectors(facet) >= in_segment
            && catalog.index_of(ordinal, facet).is_none()
            && catalog.distinct_vectors(facet) >= in_file
    };
    FacetKind::ALL.into_iter().filter(is_due).collect()
}
