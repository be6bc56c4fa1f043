//! Prefetching the first row and record of several neighbours together.
//!
//! Getting from a vector to its episode is a chain of dependent cache misses, which take longer than the
//! search. Following each link for all the neighbours at once lets the misses overlap.

use super::neighbours::Neighbour;
use crate::catalog::{Catalog, Facet, Segment};
use crate::format::segment::FacetKind;

pub(super) const MOST_AHEAD: usize = 16;

/// Damage is ignored here, and reported when the row is read.
pub(super) fn prefetch_rows(catalog: &Catalog, kind: FacetKind, neighbours: &[Neighbour]) {
    let mut places = [None; MOST_AHEAD];
    places.iter_mut().zip(neighbours).for_each(|(place, neighbour)| *place = Some(neighbour.key));
    let mut follow = |link: &dyn Fn(&Segment, &Facet, usize) -> Option<u32>| {
        for (place, neighbour) in places.iter_mut().zip(neighbours) {
            let segment = &*catalog.segments[neighbour.ordinal];
            *place =
                place.and_then(|place| link(segment, segment.facet(kind)?, place)).map(|next| next as usize);
        }
    };
    follow(&|_, facet, key| facet.starts.get(key).ok().copied());
    follow(&|_, facet, start| facet.rows.get(start).ok().copied());
    if kind != FacetKind::Tasks {
        follow(&|segment, _, row| segment.steps.get(row).ok().map(|step| step.record));
    }
    follow(&|segment, _, record| {
        segment.records.prefetch(record, 1);
        segment.records.get(record).ok().map(|record| record.id_start)
    });
    follow(&|segment, _, id| {
        segment.ids.prefetch(id, 1);
        None
    });
}
