//! Ranking by one facet: its vectors from the nearest down, and the rows of each that pass.

use std::collections::{HashMap, VecDeque};

use super::neighbours::{Neighbour, Neighbours};
use super::selection::{Gate, Selections};
use super::top::{Rank, Ranked, Top};
use super::warm::{MOST_AHEAD, warm};
use crate::error::Result;
use crate::format::segment::FacetKind;
use crate::index::{Catalog, Record};
use crate::query::filter::Sieve;
use crate::query::plan::{Plan, Recall};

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
    pub const COSINE: Self = Self { cosine: 1.0, recency: 0.0 };

    fn score(self, cosine: f32, recency: f32) -> f32 {
        self.cosine * cosine + self.recency * recency
    }
}

pub(in crate::query) struct Nearest<'s, 'q> {
    pub catalog: &'s Catalog,
    pub selections: &'s Selections,
    pub query: &'q [f32],
    pub sieve: &'q Sieve<'q>,
    pub mix: Mix,
    pub recall: Recall,
    pub limit: usize,
}

type Hits<'s> = Vec<Ranked<'s, Found<'s>>>;

impl<'s> Nearest<'s, '_> {
    /// The steps with the nearest observations, among those to which `recency` gives a score, and with
    /// `one_each` only the best of an episode.
    pub fn steps(
        &self,
        one_each: bool,
        plan: &mut Plan,
        recency: impl Fn(&Record, usize) -> Result<Option<f32>>,
    ) -> Result<Hits<'s>> {
        self.run(FacetKind::Observations, one_each, plan, |age, row| {
            let record = self.catalog.segments[age].record_of(age, row)?;
            let Some(head) = self.catalog.head_of(record)? else { return Ok(None) };
            if !self.sieve.passes_step(&record, row)? || !self.sieve.passes_episode(&head)? {
                return Ok(None);
            }
            Ok(recency(&record, row)?.map(|recency| Admitted {
                head,
                position: record.position_of(row),
                recency,
            }))
        })
    }

    /// The episodes with the nearest tasks, among those that `admit` takes.
    pub fn episodes(
        &self,
        plan: &mut Plan,
        admit: impl Fn(Record<'s>) -> Result<Option<Admitted<'s>>>,
    ) -> Result<Hits<'s>> {
        self.run(FacetKind::Tasks, false, plan, |age, index| {
            match self.catalog.head_of(self.catalog.record(age, index)?)? {
                // Every version of an episode repeats its task; the newest speaks for them.
                Some(head) if head.age == age && self.sieve.passes_episode(&head)? => admit(head),
                _ => Ok(None),
            }
        })
    }

    fn run(
        &self,
        facet: FacetKind,
        one_each: bool,
        plan: &mut Plan,
        admit: impl Fn(usize, usize) -> Result<Option<Admitted<'s>>>,
    ) -> Result<Hits<'s>> {
        let rank = |gate: &Gate, plan: &mut Plan| self.rank(facet, one_each, gate, plan, &admit);
        self.selections.run(self.catalog, self.sieve, self.limit, plan, rank)
    }

    fn rank(
        &self,
        kind: FacetKind,
        one_each: bool,
        gate: &Gate,
        plan: &mut Plan,
        admit: impl Fn(usize, usize) -> Result<Option<Admitted<'s>>>,
    ) -> Result<Hits<'s>> {
        let Self { catalog, query, mix, limit, recall, .. } = *self;
        let (mut top, mut best_of) = (Top::new(limit)?, HashMap::new());
        let recall = recall.over(limit, catalog, kind)?;
        let mut neighbours = Neighbours::new(catalog, kind, query, recall, gate)?;
        let mut ahead = VecDeque::with_capacity(MOST_AHEAD);
        'neighbours: loop {
            let worth = |cosine| mix.score(cosine, 1.0) >= top.floor();
            if ahead.is_empty() {
                while ahead.len() < top.room().clamp(1, MOST_AHEAD)
                    && let Some(neighbour) = neighbours.next(worth)?
                {
                    ahead.push_back(neighbour);
                }
                warm(catalog, kind, ahead.make_contiguous());
            }
            let Some(Neighbour { age, key, cosine }) = ahead.pop_front() else { break };
            let (Some(facet), passing) = (catalog.segments[age].facet(kind), gate.passing(age, kind)) else {
                continue;
            };
            for row in facet.each_row_of(key)? {
                let row = row?;
                if passing.is_some_and(|passing| !passing.rows.has(row)) {
                    continue;
                }
                let Some(row) = admit(age, row)? else {
                    if gate.turn_down() {
                        break 'neighbours;
                    }
                    continue;
                };
                let at_best = Rank { score: mix.score(cosine, 1.0), id: row.head.id, position: row.position };
                // A key's rows are in the order that breaks ties, so the rest would lose too.
                if !top.would_keep(&at_best) {
                    break;
                }
                let rank = Rank { score: mix.score(cosine, row.recency), ..at_best };
                if one_each && top.would_keep(&rank) {
                    match best_of.get(rank.id) {
                        Some(earlier) if !rank.beats(earlier) => continue,
                        Some(_) => drop(top.withdraw(rank.id)),
                        None => {}
                    }
                    best_of.insert(rank.id, rank);
                }
                top.offer(rank, Found { row, cosine });
            }
        }
        neighbours.report(plan);
        Ok(top.into_sorted())
    }
}
