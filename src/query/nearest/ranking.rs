//! Top-k search on one facet: takes its vectors from the nearest down, and ranks the rows of each that pass
//! the filter.

use std::collections::{HashMap, VecDeque};

use super::neighbours::{Neighbour, Neighbours};
use super::prefetch::{MOST_AHEAD, prefetch_rows};
use crate::catalog::{Catalog, Contenders, Record};
use crate::error::Result;
use crate::format::segment::FacetKind;
use crate::query::filter::Predicate;
use crate::query::plan::{Plan, Recall};
use crate::query::rank::preference::Preference;
use crate::query::rank::selection::{Prefilter, Selections};
use crate::query::rank::top::{Rank, Ranked, Top};

/// When ranking one step per episode, the *surplus* is the rows visited that add no new episode. At this
/// surplus, the search checks whether enough episodes exist to fill the result.
const SURPLUS_BEFORE_COUNTING: usize = 32;
/// With the next two, sets the surplus at which a full scan (a sweep) is cheaper: a base, some for each hit,
/// and more in a large file.
const LEAST_SURPLUS: usize = 256;
const SURPLUS_PER_HIT: usize = 4;
const STEPS_PER_SURPLUS: u64 = 32;

/// A row that passed the filter.
pub(in crate::query) struct Admitted<'s> {
    pub head: Record<'s>,
    pub position: usize,
    /// From 0 to 1.
    pub recency: f32,
}

pub(in crate::query) struct Found<'s> {
    pub row: Admitted<'s>,
    pub cosine: f32,
}

/// How a cosine and a recency add up to a score.
#[derive(Clone, Copy)]
pub(in crate::query) struct Mix {
    pub cosine: f32,
    pub recency: f32,
}

impl Mix {
    fn score(self, cosine: f32, recency: f32) -> f32 {
        self.cosine * cosine + self.recency * recency
    }
}

pub(in crate::query) struct Nearest<'s, 'q> {
    pub catalog: &'s Catalog,
    pub selections: &'s Selections,
    pub query: &'q [f32],
    pub predicate: &'q Predicate<'q>,
    pub mix: Mix,
    pub recall: Recall,
    pub limit: usize,
    /// None where outcomes play no part.
    pub preference: Option<Preference>,
    /// What a shared scan has found in each segment.
    pub contenders: &'q [Option<Contenders>],
}

type Hits<'s> = Vec<Ranked<'s, Found<'s>>>;

impl<'s, 'q> Nearest<'s, 'q> {
    /// Ranks by the cosine alone.
    pub fn by_cosine(
        catalog: &'s Catalog,
        selections: &'s Selections,
        query: &'q [f32],
        predicate: &'q Predicate<'q>,
        recall: Recall,
        limit: usize,
    ) -> Self {
        let mix = Mix { cosine: 1.0, recency: 0.0 };
        Self { catalog, selections, query, predicate, mix, recall, limit, preference: None, contenders: &[] }
    }

    /// The steps with the nearest observations, or actions.
    pub fn steps(&self, facet: FacetKind, plan: &mut Plan) -> Result<Hits<'s>> {
        let admit = |ordinal, row| self.admit_step(ordinal, row, |_, _| Ok(Some(0.0)));
        self.run(plan, |prefilter, plan| self.all_rows(facet, prefilter, plan, admit))
    }

    /// The episodes with the nearest tasks, among those that `admit` takes.
    pub fn episodes(
        &self,
        plan: &mut Plan,
        admit: impl Fn(Record<'s>) -> Result<Option<Admitted<'s>>>,
    ) -> Result<Hits<'s>> {
        let admit = |ordinal, index| {
            self.predicate.admit_head(self.catalog, ordinal, index)?.map_or(Ok(None), &admit)
        };
        self.run(plan, |prefilter, plan| self.all_rows(FacetKind::Tasks, prefilter, plan, admit))
    }

    /// Of each episode, the step with the nearest observation, among those to which `recency` gives a score.
    /// None if so many near steps belong to the same few episodes that a sweep will be quicker.
    pub fn best_steps(
        &self,
        plan: &mut Plan,
        recency: impl Fn(&Record, usize) -> Result<Option<f32>>,
    ) -> Result<Option<Hits<'s>>> {
        let for_size = (self.catalog.totals.steps / STEPS_PER_SURPLUS) as usize + LEAST_SURPLUS;
        let most_surplus = self.limit.saturating_mul(SURPLUS_PER_HIT).saturating_add(for_size);
        self.run(plan, |prefilter, plan| {
            let (mut top, mut best_of, mut rows_met) = (Top::new(self.limit)?, HashMap::new(), 0);
            let admit = |ordinal, row| self.admit_step(ordinal, row, &recency);
            self.walk(FacetKind::Observations, prefilter, plan, &mut top, admit, |top, hit| {
                let known = best_of.len();
                if let Some(Ranked { rank, found }) = hit.filter(|hit| top.would_keep(&hit.rank))
                    && best_of.get(rank.id).is_none_or(|earlier| rank.beats(earlier))
                {
                    if best_of.insert(rank.id, rank).is_some() {
                        top.withdraw(rank.id);
                    }
                    top.offer(rank, found);
                }
                rows_met += 1;
                let surplus = rows_met - best_of.len();
                if surplus == SURPLUS_BEFORE_COUNTING && best_of.len() == known && top.room() > 0 {
                    top.expect_at_most(self.count_episodes(prefilter, &recency)?);
                }
                Ok(surplus <= most_surplus)
            })?;
            Ok((rows_met - best_of.len() <= most_surplus).then(|| top.into_sorted()))
        })
    }

    fn run<T>(&self, plan: &mut Plan, query: impl FnMut(&Prefilter, &mut Plan) -> Result<T>) -> Result<T> {
        self.selections.run(self.catalog, self.predicate, self.limit, plan, query)
    }

    fn admit_step(
        &self,
        ordinal: usize,
        row: usize,
        recency: impl Fn(&Record, usize) -> Result<Option<f32>>,
    ) -> Result<Option<Admitted<'s>>> {
        let Some((record, head)) = self.predicate.admit_step(self.catalog, ordinal, row)? else {
            return Ok(None);
        };
        Ok(recency(&record, row)?.map(|recency| Admitted {
            head,
            position: record.position_of(row),
            recency,
        }))
    }

    /// How many episodes have a step that could be a hit, up to the limit.
    fn count_episodes(
        &self,
        prefilter: &Prefilter,
        recency: impl Fn(&Record, usize) -> Result<Option<f32>>,
    ) -> Result<usize> {
        let may_hit =
            |record: &_, row| Ok(self.predicate.passes_step(record, row)? && recency(record, row)?.is_some());
        let mut count = 0;
        for (ordinal, segment) in self.catalog.segments.iter().enumerate() {
            let listed = prefilter.passing(ordinal, FacetKind::Tasks).map(|passing| passing.rows.ones());
            let unlisted = if listed.is_some() { 0..0 } else { 0..segment.records.len() as u32 };
            for index in listed.into_iter().flatten().chain(unlisted) {
                match self.predicate.admit_head(self.catalog, ordinal, index as usize)? {
                    Some(head) if self.catalog.first_step_where(head, may_hit)?.is_some() => count += 1,
                    _ => drop(prefilter.turn_down()),
                }
                if count == self.limit || prefilter.has_given_up() {
                    return Ok(self.limit);
                }
            }
        }
        Ok(count)
    }

    /// The best of the rows that `admit` takes.
    fn all_rows(
        &self,
        kind: FacetKind,
        prefilter: &Prefilter,
        plan: &mut Plan,
        admit: impl Fn(usize, usize) -> Result<Option<Admitted<'s>>>,
    ) -> Result<Hits<'s>> {
        let mut top = Top::new(self.limit)?;
        self.walk(kind, prefilter, plan, &mut top, admit, |top, hit| {
            hit.into_iter().for_each(|Ranked { rank, found }| top.offer(rank, found));
            Ok(true)
        })?;
        Ok(top.into_sorted())
    }

    /// Calls `meet` for each row that could still enter `top`, nearest first, with `None` if `admit` rejects
    /// it. Stops when `meet` returns false.
    fn walk(
        &self,
        kind: FacetKind,
        prefilter: &Prefilter,
        plan: &mut Plan,
        top: &mut Top<'s, Found<'s>>,
        admit: impl Fn(usize, usize) -> Result<Option<Admitted<'s>>>,
        mut meet: impl FnMut(&mut Top<'s, Found<'s>>, Option<Ranked<'s, Found<'s>>>) -> Result<bool>,
    ) -> Result<()> {
        let Self { catalog, query, mix, limit, recall, preference, .. } = *self;
        let recall = recall.over(limit, catalog, kind)?;
        let mut neighbours = Neighbours::new(catalog, kind, query, recall, self.contenders, prefilter)?;
        let mut ahead = VecDeque::with_capacity(MOST_AHEAD);
        'neighbours: loop {
            let worth = |cosine| mix.score(cosine, 1.0) >= top.floor();
            if ahead.is_empty() {
                while ahead.len() < top.room().clamp(1, MOST_AHEAD)
                    && let Some(neighbour) = neighbours.next(worth)?
                {
                    ahead.push_back(neighbour);
                }
                prefetch_rows(catalog, kind, ahead.make_contiguous());
            }
            let Some(Neighbour { ordinal, key, cosine }) = ahead.pop_front() else { break };
            let (Some(facet), passing) =
                (catalog.segments[ordinal].facet(kind), prefilter.passing(ordinal, kind))
            else {
                continue;
            };
            for row in facet.each_row_of(key)? {
                let row = row?;
                if passing.is_some_and(|passing| !passing.rows.has(row)) {
                    continue;
                }
                let hit = match admit(ordinal, row)? {
                    Some(row) => {
                        let (score, position) = (mix.score(cosine, row.recency), row.position);
                        let plain = Rank::new(score, row.head.id, position);
                        let outcome = preference.map_or(plain.outcome, |preference| preference.best);
                        // A key's rows are stored in tie-break order, so if this one cannot enter `top`, nor
                        // can the rest.
                        if !top.would_keep(&Rank { score: mix.score(cosine, 1.0), outcome, ..plain }) {
                            break;
                        }
                        let rank = preference.map_or(plain, |it| it.rank(&row.head, score, position));
                        Some(Ranked { rank, found: Found { row, cosine } })
                    }
                    None if prefilter.turn_down() => break 'neighbours,
                    None => None,
                };
                if !meet(top, hit)? || prefilter.has_given_up() {
                    break 'neighbours;
                }
            }
        }
        neighbours.report(plan);
        Ok(())
    }
}
