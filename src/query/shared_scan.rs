//! Letting the queries of a batch share their exact scans, as one matrix product.

use std::borrow::Cow;

use super::filter::Filter;
use super::plan::Recall;
use super::probe::Probe;
use crate::catalog::{Catalog, Contenders, Embeddings, SharedScan, Source};
use crate::error::Result;
use crate::format::segment::FacetKind;
use crate::kernel::COLUMNS;
use crate::threads;

/// A shared scan costs the same however few take part, and about as much as this many of their own.
const FEWEST_SHARING: usize = 24;
/// In a smaller facet, most vectors would be contenders at some point of the scan.
const FEWEST_VECTORS: usize = 4096;

/// A search for the nearest vectors of one facet.
pub struct NearestTo<'q> {
    pub(super) facet: FacetKind,
    pub(super) probe: Probe<'q>,
    pub(super) limit: usize,
    pub(super) recall: Recall,
    pub(super) filter: Option<&'q Filter>,
}

struct Sharer<'q> {
    place: usize,
    facet: FacetKind,
    /// The segments that it would scan.
    ordinals: Vec<usize>,
    vector: Cow<'q, [f32]>,
    limit: usize,
}

/// For each query, its contenders in each segment. One that shares no scan gets none, and so does one that meets an
/// error, which it will meet again by itself.
pub(super) fn contenders_of<'q>(
    source: Source<'q>,
    known: &'q Embeddings,
    queries: impl ExactSizeIterator<Item = Option<NearestTo<'q>>>,
) -> Vec<Vec<Option<Contenders>>> {
    let (catalog, mut all) = (source.catalog, Vec::from_iter((0..queries.len()).map(|_| Vec::new())));
    let sharer = |(place, query): (usize, Option<NearestTo<'q>>)| {
        let NearestTo { facet, probe, limit, recall, filter } = query?;
        // The nearest vectors may all be filtered out.
        if filter.is_some_and(Filter::has_condition) || !catalog.membership.scope.is_empty() {
            return None;
        }
        let routes = recall.routes(catalog, facet).ok()?;
        let coded =
            |ordinal: usize| catalog.segments[ordinal].facet(facet).map_or(0, |facet| facet.scales.len());
        let ordinals = Vec::from_iter(
            (0..routes.len()).filter(|&it| routes[it].is_none() && coded(it) >= FEWEST_VECTORS),
        );
        ordinals.first()?;
        Some(Sharer { place, facet, ordinals, vector: source.resolve(probe, known, "").ok()?, limit })
    };
    let mut sharers = Vec::from_iter(queries.enumerate().filter_map(sharer));
    sharers.sort_by(|a, b| (a.facet as u8, &a.ordinals).cmp(&(b.facet as u8, &b.ordinals)));
    let alike = sharers.chunk_by(|a, b| (a.facet, &a.ordinals) == (b.facet, &b.ordinals));
    let panels = alike.flat_map(|alike| alike.chunks(COLUMNS)).filter(|panel| panel.len() >= FEWEST_SHARING);
    for (panel, found) in threads::map(panels, |panel| (panel, scan(catalog, panel))) {
        panel.iter().zip(found.unwrap_or_default()).for_each(|(sharer, found)| all[sharer.place] = found);
    }
    all
}

fn scan(catalog: &Catalog, sharers: &[Sharer]) -> Result<Vec<Vec<Option<Contenders>>>> {
    let mut scan = SharedScan::new(&Vec::from_iter(sharers.iter().map(|it| (&*it.vector, it.limit))));
    let mut all =
        Vec::from_iter(sharers.iter().map(|_| Vec::from_iter(catalog.segments.iter().map(|_| None))));
    for &ordinal in &sharers[0].ordinals {
        if let Some(facet) = catalog.segments[ordinal].facet(sharers[0].facet) {
            all.iter_mut().zip(scan.scan(facet)?).for_each(|(own, found)| own[ordinal] = found);
        }
    }
    Ok(all)
}
