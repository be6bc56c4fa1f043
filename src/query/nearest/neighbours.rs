//! A lazy iterator over one facet's distinct vectors, nearest to the query first.
//!
//! This is a best-first search. IVF lists, quantised vectors and scored vectors each have a *ceiling*, an
//! upper bound on the cosine. Whichever has the highest is advanced: a list is scanned, a quantised vector is
//! scored, a scored vector is returned. The ceilings of an exact search are guaranteed, and those of an index
//! only probable.

use std::borrow::Cow;
use std::collections::BinaryHeap;

use crate::catalog::codes::RoundedQuery;
use crate::catalog::ivf::{IvfQuery, Route, Spread};
use crate::catalog::{Bits, Catalog, Contenders, Facet};
use crate::error::Result;
use crate::format::segment::FacetKind;
use crate::kernel::{ordered, prefetch};
use crate::query::plan::{Plan, Recall};
use crate::query::rank::best_first::{BestFirst, NEVER, Visit};
use crate::query::rank::selection::Prefilter;

/// Vectors fetched together, so that their cache misses overlap.
const BATCH: usize = 8;
/// A rough search may return vectors out of order, so it scales down the allowance for a list's radius by
/// this.
const ROUGH_REACH: f32 = 0.75;
/// The lists on which a far query measures how widely the cosines are spread.
const MEASURED_LISTS: usize = 4;

pub(in crate::query) struct Neighbour {
    pub ordinal: usize,
    pub key: usize,
    pub cosine: f32,
}

pub(in crate::query) struct Neighbours<'a> {
    catalog: &'a Catalog,
    query: &'a [f32],
    ivf_query: IvfQuery<'a>,
    /// For each segment, its index and search parameters, or `None` to scan it exactly.
    routes: Vec<Option<Route<'a>>>,
    contenders: &'a [Option<Contenders>],
    /// A run for each segment. With contenders, all the other keys count as one list.
    lists: BestFirst,
    /// Which keys each run of `coded` is about.
    runs: Vec<Run<'a>>,
    coded: BestFirst,
    /// A cosine as a sortable integer and as its bits, then the run and the key.
    scored: BinaryHeap<(i32, u32, u32, u32)>,
    facet: FacetKind,
    /// Whether an index's estimate may stand for a cosine.
    is_rough: bool,
    has_widened: bool,
    prefilter: &'a Prefilter<'a>,
    plan: Plan,
}

#[derive(Clone, Copy)]
struct Run<'a> {
    ordinal: usize,
    facet: &'a Facet,
    /// `None` stands for all of the facet's keys, in order.
    keys: Option<&'a [u32]>,
    /// Whether its estimates are returned as cosines, without reading the vectors.
    is_rough: bool,
}

impl Run<'_> {
    fn key(&self, index: usize) -> u32 {
        self.keys.map_or(index as u32, |keys| keys[index])
    }
}

impl<'a> Neighbours<'a> {
    pub fn new(
        catalog: &'a Catalog,
        facet: FacetKind,
        query: &'a [f32],
        recall: Recall,
        contenders: &'a [Option<Contenders>],
        prefilter: &'a Prefilter<'a>,
    ) -> Result<Self> {
        Self::begin(catalog, facet, query, recall.routes(catalog, facet)?, contenders, false, prefilter)
    }

    /// A rough search: where there is an index, its estimates are returned as the cosines, and no vector is
    /// read.
    pub fn roughly(
        catalog: &'a Catalog,
        facet: FacetKind,
        query: &'a [f32],
        recall: Recall,
        prefilter: &'a Prefilter<'a>,
    ) -> Result<Self> {
        let mut routes = recall.routes(catalog, facet)?;
        for Route { effort, far, .. } in routes.iter_mut().flatten() {
            (effort.margin, effort.reach) = (0.0, ROUGH_REACH * effort.reach);
            (far.margin, far.deviations) = (0.0, ROUGH_REACH * far.deviations);
        }
        Self::begin(catalog, facet, query, routes, &[], true, prefilter)
    }

    fn begin(
        catalog: &'a Catalog,
        facet: FacetKind,
        query: &'a [f32],
        routes: Vec<Option<Route<'a>>>,
        contenders: &'a [Option<Contenders>],
        is_rough: bool,
        prefilter: &'a Prefilter<'a>,
    ) -> Result<Self> {
        let mut neighbours = Self {
            catalog,
            query,
            ivf_query: IvfQuery::new(query),
            routes,
            contenders,
            is_rough,
            has_widened: false,
            lists: BestFirst::default(),
            runs: Vec::with_capacity(16),
            coded: BestFirst::default(),
            scored: BinaryHeap::with_capacity(64),
            facet,
            prefilter,
            plan: Plan::default(),
        };
        let mut rounded = None;
        (0..catalog.segments.len()).try_for_each(|ordinal| neighbours.enter(ordinal, &mut rounded))?;
        Ok(neighbours)
    }

    /// Adds the work done so far to `plan`.
    pub fn report(&self, plan: &mut Plan) {
        plan.used_index |= self.plan.used_index;
        plan.lists_probed += self.plan.lists_probed;
        plan.codes_scanned += self.plan.codes_scanned;
        plan.vectors_scored += self.plan.vectors_scored;
    }

    /// Whether a hit with this `cosine` would be far from the query, by the measure of an index that is
    /// searched.
    pub fn is_far(&self, cosine: f32) -> Result<bool> {
        self.routes
            .iter()
            .flatten()
            .try_fold(false, |is_far, route| Ok(is_far || cosine < route.far_cosine()?))
    }

    /// Gives a ceiling to each list of one segment, or else to each of its vectors.
    fn enter(&mut self, ordinal: usize, rounded: &mut Option<RoundedQuery>) -> Result<()> {
        let Some(facet) = self.catalog.segments[ordinal].facet(self.facet) else { return Ok(()) };
        let few_keys =
            self.prefilter.passing(ordinal, self.facet).and_then(|passing| passing.few_keys.as_deref());
        self.routes[ordinal].take_if(|_| few_keys.is_some());
        if let Some(route) = self.routes[ordinal] {
            let mut lists = BestFirst::new(vec![route.list_ceilings(&self.ivf_query)?]);
            let nearest = (0..route.effort.probes.round() as usize).map_while(|_| lists.next(|_| true));
            let nearest = Vec::from_iter(nearest.map(|list| list.index));
            nearest.first().into_iter().for_each(|&list| route.ivf.prefetch_list(list));
            for (place, &list) in nearest.iter().enumerate() {
                nearest.get(place + 1).into_iter().for_each(|&next| route.ivf.prefetch_list(next));
                self.probe(ordinal, list, None)?;
            }
            self.lists.extend(lists.into_runs());
            self.plan.used_index = true;
            // Key 0, of the rows without a vector, is in no list, so add it separately.
            self.add(Run { ordinal, facet, keys: Some(&[0]), is_rough: false }, vec![0.0]);
            return Ok(());
        }
        if let Some(Some(Contenders { keys, ceilings, rest })) = self.contenders.get(ordinal) {
            self.plan.codes_scanned += facet.vectors.len();
            self.lists.extend([vec![*rest]]);
            self.add(Run { ordinal, facet, keys: Some(keys), is_rough: false }, ceilings.clone());
            return Ok(());
        }
        let rounded = rounded.get_or_insert_with(|| RoundedQuery::new(self.query));
        let ceilings =
            few_keys.map_or_else(|| facet.ceilings(rounded), |keys| facet.ceilings_of(keys, rounded))?;
        self.plan.codes_scanned += ceilings.len();
        self.lists.extend([Vec::new()]);
        self.add(Run { ordinal, facet, keys: few_keys, is_rough: false }, ceilings);
        Ok(())
    }

    /// Called once before the search ends. If the hits are far from the query, probes a few more lists to
    /// measure the spread of their cosines, and recomputes the other lists' ceilings from it.
    fn widen(&mut self, worth: impl Fn(f32) -> bool) -> Result<()> {
        self.has_widened = true;
        let mut far_routes = Vec::new();
        for (ordinal, route) in self.routes.iter().enumerate() {
            if let Some(route) = route
                && worth(route.far_cosine()?)
            {
                far_routes.push((ordinal, *route));
            }
        }
        if far_routes.is_empty() {
            return Ok(());
        }
        let mut runs = std::mem::take(&mut self.lists).into_runs();
        for (ordinal, route) in far_routes {
            let (mut lists, mut spread) =
                (BestFirst::new(vec![std::mem::take(&mut runs[ordinal])]), Spread::default());
            for _ in 0..MEASURED_LISTS {
                let Some(list) = lists.next(|_| true) else { break };
                self.probe(ordinal, list.index, Some(&mut spread))?;
            }
            let (left, raised) =
                (lists.into_runs().concat(), route.list_ceilings_for(&self.ivf_query, spread)?);
            runs[ordinal] = left
                .into_iter()
                .zip(raised)
                .map(|(left, raised)| if left == NEVER { NEVER } else { raised })
                .collect();
        }
        self.lists = BestFirst::new(runs);
        Ok(())
    }

    fn probe(&mut self, ordinal: usize, list: usize, spread: Option<&mut Spread>) -> Result<()> {
        let Some(facet) = self.catalog.segments[ordinal].facet(self.facet) else { return Ok(()) };
        if let Some(route) = &self.routes[ordinal] {
            let (keys, ceilings) = route.scan_and_measure(&self.ivf_query, list, spread)?;
            self.plan.lists_probed += 1;
            self.plan.codes_scanned += keys.len();
            self.add(Run { ordinal, facet, keys: Some(keys), is_rough: self.is_rough }, ceilings);
        } else if let Some(Some(contenders)) = self.contenders.get(ordinal) {
            let mut ceilings = facet.ceilings(&RoundedQuery::new(self.query))?;
            contenders.keys.iter().for_each(|&key| ceilings[key as usize] = NEVER);
            self.plan.codes_scanned += ceilings.len();
            self.add(Run { ordinal, facet, keys: None, is_rough: false }, ceilings);
        }
        Ok(())
    }

    fn add(&mut self, run: Run<'a>, mut ceilings: Vec<f32>) {
        if let Some(passing) = self.prefilter.passing(run.ordinal, self.facet) {
            match run.keys {
                Some(keys) => shut_out(&mut ceilings, keys.iter().map(|&key| key as usize), &passing.keys),
                None => shut_out(&mut ceilings, 0.., &passing.keys),
            }
        }
        self.runs.push(run);
        self.coded.extend([ceilings]);
    }

    /// The nearest vector not yet returned, if `worth` accepts its cosine.
    pub fn next(&mut self, worth: impl Fn(f32) -> bool) -> Result<Option<Neighbour>> {
        loop {
            let scored = self.scored.peek().map_or(NEVER, |&(_, bits, ..)| f32::from_bits(bits));
            let (coded, list) = (self.coded.highest(), self.lists.highest());
            let highest = scored.max(coded).max(list);
            if highest == NEVER || !worth(highest) {
                if self.has_widened || list == NEVER {
                    return Ok(None);
                }
                self.widen(&worth)?;
                continue;
            }
            if scored == highest {
                let neighbour = |(_, _, run, key)| Neighbour {
                    ordinal: self.runs[run as usize].ordinal,
                    key: key as usize,
                    cosine: scored,
                };
                return Ok(self.scored.pop().map(neighbour));
            }
            if coded == highest {
                if let Some(run) = self.coded.best_run().map(|run| self.runs[run]).filter(|run| run.is_rough)
                {
                    let neighbour = |Visit { index, .. }| Neighbour {
                        ordinal: run.ordinal,
                        key: run.key(index) as usize,
                        cosine: coded,
                    };
                    return Ok(self.coded.next(|_| true).map(neighbour));
                }
                self.score_batch(|ceiling| ceiling >= list && worth(ceiling))?;
            } else if let Some(Visit { ordinal, index, .. }) = self.lists.next(|_| true) {
                self.probe(ordinal, index, None)?;
            }
        }
    }

    /// Scores the next few coded vectors. Each step toward them is taken for all at once, so that the cache misses
    /// overlap.
    fn score_batch(&mut self, worth: impl Fn(f32) -> bool) -> Result<()> {
        let (mut batch, mut count) = ([(0, 0, 0); BATCH], 0);
        while count < BATCH
            && let Some(Visit { ordinal: run, index, .. }) = self.coded.next(&worth)
        {
            self.runs[run].keys.into_iter().for_each(|keys| prefetch(&keys[index..=index]));
            batch[count] = (run, index as u32, 0);
            count += 1;
        }
        let batch = &mut batch[..count];
        for (run, key, _) in batch.iter_mut() {
            let run = &self.runs[*run];
            *key = run.key(*key as usize);
            run.facet.vectors.prefetch(*key as usize, 1);
            // Those that prove to be near will have their rows looked up next.
            run.facet.starts.prefetch(*key as usize, 1);
        }
        for (run, key, id) in batch.iter_mut() {
            let Run { ordinal, facet, .. } = self.runs[*run];
            *id = *facet.vectors.get(*key as usize)?;
            self.catalog.dictionary_of(ordinal).prefetch_vector_entry(*id);
            facet.prefetch_rows_of(*key as usize);
        }
        let mut vectors: [Cow<[f32]>; BATCH] = Default::default();
        for (vector, &(run, _, id)) in vectors.iter_mut().zip(&*batch).filter(|(_, (_, key, _))| *key != 0) {
            *vector = self.catalog.dictionary_of(self.runs[run].ordinal).vector(id)?;
        }
        vectors[..count].iter().for_each(|vector| prefetch(vector));
        for (vector, &(run, key, _)) in vectors.iter().zip(&*batch) {
            let cosine =
                if key == 0 { 0.0 } else { self.runs[run].facet.checked_cosine(self.query, vector)? };
            self.scored.push((ordered(cosine), cosine.to_bits(), run as u32, key));
            self.plan.vectors_scored += usize::from(key != 0);
        }
        Ok(())
    }
}

fn shut_out(ceilings: &mut [f32], keys: impl Iterator<Item = usize>, passing: &Bits) {
    for (ceiling, key) in ceilings.iter_mut().zip(keys) {
        *ceiling = if passing.has(key) { *ceiling } else { NEVER };
    }
}
