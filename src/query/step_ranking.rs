//! Exact ranking of episodes by their best step, over several facets at once.
//!
//! Each facet's codes give a ceiling for every distinct vector. One pass over the steps adds those
//! up into a ceiling for every episode. Episodes are then visited from the highest down, and true
//! cosines replace ceilings one at a time, for as long as a step could still win.

use std::collections::HashSet;

use super::best_first::{BestFirst, NEVER, Visit};
use super::continuation::FacetScores;
use super::filter::Sieve;
use super::situation::{Recency, Shares};
use super::top::{Rank, Ranked, Top};
use crate::error::Result;
use crate::format::segment::{RECENT_ACTIONS, RecordRow, unpack_number};
use crate::index::codes::{HIGHEST, RoundedQuery};
use crate::index::{Catalog, Facet, Record, Segment};

/// The task, the observation, and the recent actions from the latest back.
const TERMS: usize = 2 + RECENT_ACTIONS;
/// Covers the rounding between an episode's ceiling and a step's score, which are summed in different orders.
const MARGIN: f32 = 1e-5;

pub(super) struct BestStep<'s> {
    pub head: Record<'s>,
    pub facets: FacetScores,
}

pub(super) struct StepRanking<'s, 'q> {
    pub catalog: &'s Catalog,
    pub queries: [Option<&'q [f32]>; TERMS],
    pub recency: Option<Recency>,
    pub shares: Shares,
    pub sieve: Sieve<'q>,
}

/// One term's cosine with each key of one segment: a ceiling until it is `settled`.
struct Cosines {
    values: Vec<f32>,
    settled: Vec<bool>,
}

impl Cosines {
    /// A key that is out of range gets the highest ceiling, so that it is visited and refused.
    #[inline]
    fn at(&self, key: u32) -> f32 {
        self.values.get(key as usize).copied().unwrap_or(HIGHEST)
    }
}

/// A step that could be its episode's best.
#[derive(Clone, Copy)]
struct Contender {
    extent: usize,
    row: usize,
    keys: [u32; TERMS],
    recency: f32,
    ceiling: f32,
}

fn facet_of(segment: &Segment, term: usize) -> &Facet {
    [&segment.tasks, &segment.observations, &segment.actions][term.min(2)]
}

impl<'s> StepRanking<'s, '_> {
    pub fn run(&self, limit: usize) -> Result<Vec<Ranked<'s, BestStep<'s>>>> {
        let mut top = Top::new(limit)?;
        let segments = &self.catalog.segments;
        let rounded = self.queries.map(|query| query.map(RoundedQuery::new));
        let mut cosines =
            segments.iter().map(|segment| self.scan(segment, &rounded)).collect::<Result<Vec<_>>>()?;
        let ceilings =
            segments.iter().zip(&cosines).map(|(segment, cosines)| self.record_ceilings(segment, cosines));
        let mut records = BestFirst::new(ceilings.collect::<Result<_>>()?);

        let (mut visited, mut contenders) = (HashSet::new(), Vec::new());
        while let Some(Visit { age, index }) = records.next(|ceiling| ceiling >= top.floor()) {
            let Some(head) = self.catalog.head_of(self.catalog.record(age, index)?)? else { continue };
            let is_split = head.row.first_step > 0;
            if !self.sieve.passes_episode(&head)? || is_split && !visited.insert(head.id) {
                continue;
            }
            let extents = if is_split { &self.catalog.extents(head, 0)?[..] } else { &[head] };
            self.find_contenders(extents, &cosines, top.floor(), &mut contenders)?;
            if let Some((rank, facets)) = self.settle(extents, &contenders, &mut cosines, top.floor())? {
                top.offer(rank, BestStep { head, facets });
            }
        }
        Ok(top.into_sorted())
    }

    fn scan(&self, segment: &Segment, rounded: &[Option<RoundedQuery>; TERMS]) -> Result<[Cosines; TERMS]> {
        let mut cosines = [(); TERMS].map(|()| Cosines { values: Vec::new(), settled: Vec::new() });
        for (term, (cosines, query)) in cosines.iter_mut().zip(rounded).enumerate() {
            let Some(query) = query else { continue };
            cosines.values = facet_of(segment, term).ceilings(query)?;
            cosines.settled = vec![false; cosines.values.len()];
        }
        Ok(cosines)
    }

    /// For each record, a score that none of its extent's steps exceeds.
    fn record_ceilings(&self, segment: &Segment, cosines: &[Cosines; TERMS]) -> Result<Vec<f32>> {
        let [task, observation, last, second, third] = cosines;
        let (shares, [of_last, of_second, of_third]) =
            (self.shares, self.shares.lags.map(|lag| lag * self.shares.actions));
        let (observation_keys, action_keys) = (segment.observations.keys.all()?, segment.actions.keys.all()?);
        let mut ceilings = Vec::with_capacity(segment.records.len());
        let mut next_row = 0;
        for (record, &task_key) in segment.records.all()?.iter().zip(segment.tasks.keys.all()?) {
            let rows = next_row..next_row + record.row_count as usize;
            if record.first_row as usize != rows.start || rows.end > action_keys.len() {
                return Err(segment.records.corrupt("an episode's steps are out of place"));
            }
            next_row = rows.end;
            // What the actions so far add to the next step, and to the two after it.
            let mut carried = [0.0; RECENT_ACTIONS];
            let mut carry = |key| {
                let next = carried[1] + of_last * last.at(key);
                carried = [next, carried[2] + of_second * second.at(key), of_third * third.at(key)];
                next
            };
            let mut actions = record.lead_in.iter().rev().fold(0.0, |_, &key| carry(key));
            let mut best = NEVER;
            for (&observation_key, &action_key) in
                observation_keys[rows.clone()].iter().zip(&action_keys[rows.clone()])
            {
                let ceiling = shares.observation * observation.at(observation_key) + actions;
                best = if ceiling > best { ceiling } else { best };
                actions = carry(action_key);
            }
            let recency = self.recency.map_or(Ok(0.0), |recency| freshest(segment, record, rows, recency))?;
            ceilings.push(best + shares.task * task.at(task_key) + shares.recency * recency + MARGIN);
        }
        Ok(ceilings)
    }

    /// The steps that may give a continuation and could reach `floor`, the likeliest first.
    fn find_contenders(
        &self,
        extents: &[Record],
        cosines: &[[Cosines; TERMS]],
        floor: f32,
        contenders: &mut Vec<Contender>,
    ) -> Result<()> {
        contenders.clear();
        for (extent, record) in extents.iter().enumerate() {
            let segment = record.segment;
            let task = *segment.tasks.keys.get(record.index)?;
            let (observations, actions) =
                (segment.observations.keys.slice(record.rows())?, segment.actions.keys.slice(record.rows())?);
            let [mut last, mut second, mut third] = record.row.lead_in;
            for (row, (&observation, &action)) in record.rows().zip(observations.iter().zip(actions)) {
                let keys = [task, observation, last, second, third];
                (last, second, third) = (action, last, second);
                let recency = self
                    .recency
                    .map_or(Ok(0.0), |recency| record.time_at(row).map(|time| recency.score(time)))?;
                let ceiling = self.score(&cosines[record.age], keys, recency);
                if ceiling >= floor
                    && (action != 0 || record.has_action_at(row)?)
                    && self.sieve.passes_step(record, row)?
                {
                    contenders.push(Contender { extent, row, keys, recency, ceiling });
                }
            }
        }
        contenders.sort_unstable_by(|a, b| b.ceiling.total_cmp(&a.ceiling));
        Ok(())
    }

    /// The best of one episode's `contenders`, if it reaches `floor`.
    fn settle(
        &self,
        extents: &[Record<'s>],
        contenders: &[Contender],
        cosines: &mut [[Cosines; TERMS]],
        mut floor: f32,
    ) -> Result<Option<(Rank<'s>, FacetScores)>> {
        let mut best: Option<(Rank, FacetScores)> = None;
        for step in contenders {
            if step.ceiling < floor {
                break;
            }
            let record = &extents[step.extent];
            let cosines = &mut cosines[record.age];
            let mut score = self.score(cosines, step.keys, step.recency);
            for term in [1, 0, 2, 3, 4] {
                let (Some(query), key) = (self.queries[term], step.keys[term] as usize) else { continue };
                if score >= floor && cosines[term].settled.get(key) != Some(&true) {
                    let cosine =
                        facet_of(record.segment, term).cosine(key, query, &self.catalog.dictionary)?;
                    (cosines[term].values[key], cosines[term].settled[key]) = (cosine, true);
                    score = self.score(cosines, step.keys, step.recency);
                }
            }
            let position = record.position_of(step.row);
            if score > floor || score == floor && best.is_none_or(|(best, _)| position < best.position) {
                best = Some((Rank { score, id: record.id, position }, self.facets(cosines, step)));
                floor = score;
            }
        }
        Ok(best)
    }

    /// Rounding is monotonic, so with ceilings among the cosines this is a ceiling of the score.
    #[inline]
    fn score(&self, cosines: &[Cosines; TERMS], keys: [u32; TERMS], recency: f32) -> f32 {
        self.shares.task * cosines[0].at(keys[0])
            + self.shares.observation * cosines[1].at(keys[1])
            + self.shares.actions * self.actions_score(cosines, keys)
            + self.shares.recency * recency
    }

    #[inline]
    fn actions_score(&self, cosines: &[Cosines; TERMS], keys: [u32; TERMS]) -> f32 {
        (0..RECENT_ACTIONS).map(|lag| self.shares.lags[lag] * cosines[2 + lag].at(keys[2 + lag])).sum()
    }

    fn facets(&self, cosines: &[Cosines; TERMS], step: &Contender) -> FacetScores {
        let cosine = |term: usize| self.queries[term].map(|_| cosines[term].at(step.keys[term]));
        FacetScores {
            task: cosine(0),
            observation: cosine(1),
            actions: self.queries[2..]
                .iter()
                .any(Option::is_some)
                .then(|| self.actions_score(cosines, step.keys)),
            recency: self.recency.map(|_| step.recency),
        }
    }
}

/// A recency that none of the steps at `rows` exceeds.
fn freshest(
    segment: &Segment,
    record: &RecordRow,
    rows: std::ops::Range<usize>,
    recency: Recency,
) -> Result<f32> {
    let latest = segment.times.packed(rows)?.iter().fold(record.start_time, |latest, &time| latest.max(time));
    Ok(recency.score(unpack_number(latest)))
}
