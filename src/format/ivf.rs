//! The layout of an inverted-file (IVF) index. It indexes one facet of the segment that has the same span.

use bytemuck::{Pod, Zeroable};

use super::section::{Kind, NEEDED_TO_READ, Tag};
use super::segment::FacetKind;

/// Each list's one-bit codes, in blocks of `SLOTS` vectors: the rows of sign bits, then `FACTOR_ROWS` more
/// rows.
pub(crate) const BLOCKS: Tag = Tag::new("blocks");
/// The facet's key in each slot of each block.
pub(crate) const SLOT_KEYS: Tag = Tag::new("keys");
pub(crate) const LISTS: Tag = Tag::new("lists");
/// Each list's centre as seven-bit numbers, of which `CENTRE_ZERO` stands for 0.
pub(crate) const CENTRES: Tag = Tag::new("centres");
pub(crate) const CENTRE_SCALES: Tag = Tag::new("scales");
/// The root mean square of the distances from each list's vectors to its centre.
pub(crate) const RADII: Tag = Tag::new("radii");
pub(crate) const EFFORTS: Tag = Tag::new("efforts");

pub(crate) const CENTRE_ZERO: u8 = 64;
/// Vectors in a block.
pub(crate) const SLOTS: usize = 32;
/// The rows that hold a block's factors: a scale for each slot, then an offset for each.
pub(crate) const FACTOR_ROWS: usize = 2 * size_of::<f32>();
/// The largest dimension that can be indexed. Above it, the scan's 16-bit sums would overflow.
pub(crate) const WIDEST: usize = 4096;

pub(crate) const fn kind(facet: FacetKind) -> Kind {
    let tag = match facet {
        FacetKind::Tasks => Tag::new("tsk.ivf1"),
        FacetKind::Observations => Tag::new("obs.ivf1"),
        FacetKind::Actions => Tag::new("act.ivf1"),
        FacetKind::Names => Tag::new("nam.ivf1"),
    };
    Kind {
        tag,
        need: NEEDED_TO_READ,
        columns: &[BLOCKS, SLOT_KEYS, LISTS, CENTRES, CENTRE_SCALES, RADII, EFFORTS],
    }
}

/// The facet that a section of this kind indexes, if it is an index.
pub(crate) fn facet_of(tag: Tag) -> Option<FacetKind> {
    FacetKind::ALL.into_iter().find(|&facet| kind(facet).tag == tag)
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct ListRow {
    pub first_block: u32,
    pub count: u32,
}

/// Search parameters that miss at most the share `missed` of the true neighbours, as calibrated on the
/// index's own vectors. They are stored in descending order of `missed`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Effort {
    pub missed: f32,
    /// The upper bound on a list's cosines is its centre's score plus this many radii.
    pub reach: f32,
    /// The upper bound on a vector's cosine is its estimate plus this many standard errors.
    pub margin: f32,
    /// How many of the nearest lists are always scanned, whatever their bounds.
    pub probes: f32,
}
