//! Estimating the scores of many steps from their short codes, a term at a time.
//!
//! The codes lie all over the file. Each term's are asked for together, and only for the steps that the
//! terms before it have left in the running.

use super::lead::Stretch;
use super::selection::Gate;
use super::step_score::{LAST_ACTION, OBSERVATION, TASK, TERMS, facet_of};
use crate::error::Result;
use crate::format::segment::{FacetKind, RECENT_ACTIONS};
use crate::index::Catalog;
use crate::index::codes::{HIGHEST, RoundedQuery};
use crate::query::situation::Shares;

/// How many steps ahead of the one being estimated a code is asked for.
const AHEAD: usize = 12;

pub(super) struct Candidate {
    pub age: usize,
    pub record: usize,
    pub row: usize,
    keys: [u32; TERMS],
    /// With the best that can be hoped for in place of what has not been estimated.
    pub score: f32,
}

pub(super) struct Estimator<'a> {
    catalog: &'a Catalog,
    queries: [Option<(&'a [f32], RoundedQuery)>; TERMS],
    weights: [f32; TERMS],
    /// What a cosine is taken to be at most, until it is estimated.
    pub hopes: [f32; TERMS],
    pub codes_read: usize,
}

impl<'a> Estimator<'a> {
    pub fn new(catalog: &'a Catalog, queries: [Option<&'a [f32]>; TERMS], shares: Shares) -> Self {
        let queries = queries.map(|query| query.map(|query| (query, RoundedQuery::new(query))));
        Self { catalog, queries, weights: shares.of_terms(), hopes: [HIGHEST; TERMS], codes_read: 0 }
    }

    /// The steps of `stretches` whose scores, without state and recency, may reach `floor`.
    pub fn sift(&mut self, stretches: &[Stretch], floor: f32, gate: &Gate) -> Result<Vec<Candidate>> {
        let score = self.weights.iter().zip(self.hopes).map(|(weight, hope)| weight * hope).sum();
        let mut records = Vec::with_capacity(stretches.len());
        for (place, &Stretch { age, record, .. }) in stretches.iter().enumerate() {
            let keys = [*self.catalog.segments[age].tasks.keys.get(record)?, 0, 0, 0, 0];
            records.push(Candidate { age, record, row: place, keys, score });
        }
        self.estimate(TASK, &mut records, floor)?;

        let mut steps = Vec::with_capacity(stretches.len());
        for Candidate { age, record, row: place, keys: [task, ..], score } in records {
            let (segment, rows) = (&self.catalog.segments[age], stretches[place].rows.clone());
            let row_of_record = segment.records.get(record)?;
            let first = rows.start.saturating_sub(RECENT_ACTIONS).max(row_of_record.first_row as usize);
            let actions = segment.actions.keys.slice(first..rows.end)?;
            let passing = gate.passing(age, FacetKind::Observations);
            for (row, &seen) in rows.clone().zip(segment.observations.keys.slice(rows)?) {
                if passing.is_none_or(|passing| passing.rows.has(row)) {
                    let mut earlier = actions[..row - first].iter().rev().chain(&row_of_record.lead_in);
                    let mut done = || earlier.next().copied().unwrap_or(0);
                    steps.push(Candidate {
                        age,
                        record,
                        row,
                        keys: [task, seen, done(), done(), done()],
                        score,
                    });
                }
            }
        }
        for term in [OBSERVATION].into_iter().chain(LAST_ACTION..TERMS) {
            self.estimate(term, &mut steps, floor)?;
        }
        Ok(steps)
    }

    /// Puts one term's estimate in place of its hope, and drops the candidates that fall below `floor`.
    fn estimate(&mut self, term: usize, candidates: &mut Vec<Candidate>, floor: f32) -> Result<()> {
        let Some((query, rounded)) = &self.queries[term] else { return Ok(()) };
        let (weight, hope) = (self.weights[term], self.hopes[term]);
        let facet = |candidate: &Candidate| facet_of(&self.catalog.segments[candidate.age], term);
        let ask = |candidate: &Candidate| facet(candidate).prefetch_code(candidate.keys[term], rounded);
        candidates.iter().take(AHEAD).for_each(ask);
        for index in 0..candidates.len() {
            candidates.get(index + AHEAD).into_iter().for_each(ask);
            let candidate = &mut candidates[index];
            let (facet, key) = (facet(candidate), candidate.keys[term] as usize);
            let cosine = match facet.estimate_of(key, rounded)? {
                Some(estimate) => estimate,
                None => facet.cosine(key, query, &self.catalog.dictionary)?,
            };
            candidate.score += weight * (cosine - hope);
        }
        self.codes_read += candidates.len();
        candidates.retain(|candidate| candidate.score >= floor);
        Ok(())
    }
}
