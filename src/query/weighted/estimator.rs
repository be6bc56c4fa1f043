//! Estimating the scores of many steps from their quantised codes, one component (the task, the observation
//! or a recent action) at a time.
//!
//! The codes are scattered over the file, so they are prefetched, and read only for the steps that earlier
//! components have not ruled out. Before any is read, the index list that a vector is in bounds its cosine.

use super::cursor::Stretch;
use super::step_score::{COMPONENTS, OBSERVATION, TASK, facet_of};
use crate::catalog::Catalog;
use crate::catalog::codes::{HIGHEST, RoundedQuery};
use crate::catalog::ivf::IvfQuery;
use crate::error::Result;
use crate::format::segment::{FacetKind, RECENT_ACTIONS};
use crate::query::plan::Recall;
use crate::query::rank::selection::Prefilter;
use crate::query::weights::Shares;

/// How many candidates ahead a code is prefetched.
const AHEAD: usize = 12;

#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub ordinal: usize,
    pub record: usize,
    pub row: usize,
    keys: [u32; COMPONENTS],
    /// The upper bound on each component's cosine that the score has, until that is estimated.
    hopes: [f32; COMPONENTS],
    /// The estimated score, using an upper bound for each component not yet estimated.
    pub score: f32,
}

/// One segment's index of a component's facet.
struct Lists<'a> {
    of_key: &'a [u16],
    ceilings: Vec<f32>,
}

pub(super) struct Estimator<'a> {
    catalog: &'a Catalog,
    queries: [Option<(&'a [f32], RoundedQuery)>; COMPONENTS],
    weights: [f32; COMPONENTS],
    /// For each segment.
    lists: Vec<[Option<Lists<'a>>; COMPONENTS]>,
    /// The upper bound assumed for each component's cosine until it is estimated.
    pub hopes: [f32; COMPONENTS],
    pub codes_read: usize,
}

impl<'a> Estimator<'a> {
    pub fn new(catalog: &'a Catalog, queries: [Option<&'a [f32]>; COMPONENTS], shares: Shares) -> Self {
        let queries = queries.map(|query| query.map(|query| (query, RoundedQuery::new(query))));
        Self {
            catalog,
            queries,
            weights: shares.of_components(),
            lists: catalog.segments.iter().map(|_| Default::default()).collect(),
            hopes: [HIGHEST; COMPONENTS],
            codes_read: 0,
        }
    }

    /// Lets the lists of the indexes of `facet` bound a component.
    pub fn use_lists(&mut self, component: usize, facet: FacetKind, recall: Recall) -> Result<()> {
        let Some((query, _)) = self.queries[component] else { return Ok(()) };
        let query = IvfQuery::new(query);
        for (lists, route) in self.lists.iter_mut().zip(recall.routes(self.catalog, facet)?) {
            if let Some(route) = route {
                lists[component] =
                    Some(Lists { of_key: route.ivf.list_of_key()?, ceilings: route.list_ceilings(&query)? });
            }
        }
        Ok(())
    }

    /// Lowers the upper bound on one component to the ceiling of the list that its key is in.
    #[inline]
    fn bound(&self, candidate: &mut Candidate, component: usize) {
        if let Some(Lists { of_key, ceilings }) = &self.lists[candidate.ordinal][component]
            && let Some(&list) = of_key.get(candidate.keys[component] as usize)
            && let Some(&ceiling) = ceilings.get(usize::from(list))
        {
            let hope = candidate.hopes[component];
            candidate.hopes[component] = if ceiling < hope { ceiling } else { hope };
            candidate.score += self.weights[component] * (candidate.hopes[component] - hope);
        }
    }

    /// The steps of `stretches` whose scores, without state and recency, may reach `floor`.
    pub fn sift(
        &mut self,
        stretches: &[Stretch],
        floor: f32,
        prefilter: &Prefilter,
    ) -> Result<Vec<Candidate>> {
        let score = self.weights.iter().zip(self.hopes).map(|(weight, hope)| weight * hope).sum();
        let (mut records, hopes) = (Vec::with_capacity(stretches.len()), self.hopes);
        for (place, &Stretch { ordinal, record, .. }) in stretches.iter().enumerate() {
            let keys = [*self.catalog.segments[ordinal].tasks.keys.get(record)?, 0, 0, 0, 0];
            records.push(Candidate { ordinal, record, row: place, keys, hopes, score });
        }
        self.narrow(TASK, &mut records, floor);
        self.estimate(TASK, &mut records, floor)?;

        let mut steps =
            Vec::with_capacity(records.iter().map(|record| stretches[record.row].rows.len()).sum());
        for Candidate { ordinal, record, row: place, keys: [task, ..], score, .. } in records {
            let (segment, rows) = (&self.catalog.segments[ordinal], stretches[place].rows.clone());
            let row_of_record = segment.records.get(record)?;
            let first = rows.start.saturating_sub(RECENT_ACTIONS).max(row_of_record.first_row as usize);
            let actions = segment.actions.keys.slice(first..rows.end)?;
            let passing = prefilter.passing(ordinal, FacetKind::Observations);
            for (row, &seen) in rows.clone().zip(segment.observations.keys.slice(rows)?) {
                if passing.is_none_or(|passing| passing.rows.has(row)) {
                    let mut earlier = actions[..row - first].iter().rev().chain(&row_of_record.lead_in);
                    let mut done = || earlier.next().copied().unwrap_or(0);
                    steps.push(Candidate {
                        ordinal,
                        record,
                        row,
                        keys: [task, seen, done(), done(), done()],
                        hopes,
                        score,
                    });
                }
            }
        }
        (OBSERVATION..COMPONENTS).for_each(|component| self.narrow(component, &mut steps, floor));
        (OBSERVATION..COMPONENTS).try_for_each(|component| self.estimate(component, &mut steps, floor))?;
        Ok(steps)
    }

    /// [Bounds](Self::bound) one component, and drops the candidates that fall below `floor`.
    fn narrow(&self, component: usize, candidates: &mut Vec<Candidate>, floor: f32) {
        candidates.iter_mut().for_each(|candidate| self.bound(candidate, component));
        drop_below(candidates, floor);
    }

    /// Replaces one component's upper bound with its estimate, and drops the candidates that fall below
    /// `floor`.
    fn estimate(&mut self, component: usize, candidates: &mut Vec<Candidate>, floor: f32) -> Result<()> {
        let Some((query, rounded)) = &self.queries[component] else { return Ok(()) };
        let facet = |candidate: &Candidate| facet_of(&self.catalog.segments[candidate.ordinal], component);
        let ask = |candidate: &Candidate| facet(candidate).prefetch_code(candidate.keys[component], rounded);
        candidates.iter().take(AHEAD).for_each(ask);
        for index in 0..candidates.len() {
            candidates.get(index + AHEAD).into_iter().for_each(ask);
            let candidate = &mut candidates[index];
            let (facet, key) = (facet(candidate), candidate.keys[component] as usize);
            let cosine = match facet.estimate_of(key, rounded)? {
                Some(estimate) => estimate,
                None => facet.cosine(key, query, self.catalog.dictionary_of(candidate.ordinal))?,
            };
            candidate.score += self.weights[component] * (cosine - candidate.hopes[component]);
        }
        self.codes_read += candidates.len();
        drop_below(candidates, floor);
        Ok(())
    }
}

/// Branchless, because which candidates stay is hard to predict.
fn drop_below(candidates: &mut Vec<Candidate>, floor: f32) {
    let mut kept = 0;
    for index in 0..candidates.len() {
        let candidate = candidates[index];
        candidates[kept] = candidate;
        kept += usize::from(candidate.score >= floor);
    }
    candidates.truncate(kept);
}
