//! The quick way to the best steps: looking at those that are nearest in some one facet.
//!
//! Each facet's index leads to steps, from its nearest down. Their scores are estimated on every facet, and
//! the best episodes form a pool, several times as large as the answer. A hit is missed only if it lies
//! deep in every facet, and how likely that is shows in the pool: if the latest half of the depth added
//! little to it, more depth would add less. The pool's episodes are then scored in full.

use std::collections::HashMap;

use super::cosines::Cosines;
use super::cursor::{Cursor, WITH_CURSORS};
use super::estimator::{Candidate, Estimator};
use super::step_ranking::{Progress, StepRanking};
use super::step_score::COMPONENTS;
use crate::catalog::Record;
use crate::catalog::codes::HIGHEST;
use crate::error::Result;
use crate::limits;
use crate::query::plan::Plan;
use crate::query::rank::selection::Prefilter;
use crate::query::rank::top::{Rank, Top};

/// The pool holds twice the hits and these.
const SPARE_EPISODES: usize = 8;
/// It holds at least these for a query that is far from the vectors, where a cursor's order is mostly noise.
const FAR_POOL: usize = 28;
/// The share of the pool that may have come late, as a multiple of the share of hits that may be missed.
const LATE_PER_MISSED: f32 = 2.6;
/// The pool is large enough for that share to be this many episodes.
const FEWEST_LATE: f32 = 1.5;
/// The least number of rows taken from each facet, for each place in the pool.
const LEAST_DEPTH: usize = 8;
/// Rows taken from a facet at a time.
const STRIDE: usize = 32;
/// Allows for the error in a cursor's estimates.
const FRONTIER_ERROR: f32 = 0.02;
/// A sweep costs about as much as reading one scattered code for every so many steps.
const STEPS_PER_CODE: usize = 4;

/// The best episodes so far, by the estimates.
struct Pool<'s> {
    /// Each head, and the depth at which it came in.
    top: Top<'s, (Record<'s>, usize)>,
    /// The same depth for each episode that has ever come in, and its best rank.
    entries: HashMap<(usize, usize), (usize, Rank<'s>)>,
    size: usize,
    /// The share that may have come in over the latest half of the depth, for the search to end.
    late_share: f32,
}

impl<'s> Pool<'s> {
    fn offer(&mut self, head: Record<'s>, rank: Rank<'s>, mut depth: usize) {
        if let Some(&(earlier_depth, earlier)) = self.entries.get(&(head.ordinal, head.index)) {
            if !rank.beats(&earlier) {
                return;
            }
            if self.top.withdraw(head.id) {
                depth = earlier_depth;
            }
        }
        self.entries.insert((head.ordinal, head.index), (depth, rank));
        self.top.offer(rank, (head, depth));
    }

    fn has_settled(&self, depth: usize) -> bool {
        let late = self.top.iter().filter(|entry| entry.found.1 > depth / 2).count();
        self.top.room() == 0 && late as f32 <= self.late_share * self.size as f32
    }
}

impl<'s: 'q, 'q> StepRanking<'s, 'q> {
    /// None if no index serves the query, or the candidates do not settle it.
    pub(super) fn follow_candidates(
        &mut self,
        limit: usize,
        prefilter: &Prefilter,
        plan: &mut Plan,
    ) -> Result<Option<Progress<'s, 'q>>> {
        let (catalog, queries, recall) = (self.catalog, self.queries, self.recall);
        let given = || WITH_CURSORS.into_iter().filter_map(|cursor| Some((cursor, queries[cursor.0]?)));
        let mut missed = None;
        for ((_, facet), _) in given() {
            missed =
                missed.or(recall.routes(catalog, facet)?.iter().flatten().next().map(|it| it.effort.missed));
        }
        let Some(late_share) = missed.map(|missed| LATE_PER_MISSED * missed) else { return Ok(None) };
        let size = limit
            .saturating_mul(2)
            .saturating_add(SPARE_EPISODES)
            .max((FEWEST_LATE / late_share).ceil() as usize);
        let steps: usize = catalog.segments.iter().map(|segment| segment.steps.len()).sum();
        let most_codes = steps / STEPS_PER_CODE;
        // A pool that cannot be filled never settles.
        let most_episodes = limits::HITS.min(catalog.totals.episodes as usize);
        if size > most_episodes || recall.0.is_none() && size * LEAST_DEPTH * COMPONENTS > most_codes {
            return Ok(None);
        }

        let cursors = given().map(|(cursor, query)| Cursor::new(catalog, cursor, query, recall, prefilter));
        let mut cursors: Vec<Cursor> = cursors.collect::<Result<_>>()?;
        let far_cursors =
            cursors.iter().map(|cursor| cursor.is_far().map(usize::from)).sum::<Result<usize>>()?;
        let size = if 2 * far_cursors >= cursors.len() { size.max(FAR_POOL) } else { size };
        let mut estimator = Estimator::new(catalog, queries, self.shares);
        let mut pool = Pool { top: Top::new(size)?, entries: HashMap::with_capacity(64), size, late_share };
        let is_settled = self.fill(&mut pool, &mut cursors, &mut estimator, most_codes, prefilter)?;
        cursors.iter().for_each(|cursor| cursor.report(plan));
        plan.codes_scanned += estimator.codes_read;
        plan.used_index = is_settled;
        if !is_settled {
            return Ok(None);
        }
        let mut progress = self.begin(limit, Cosines::sparse)?;
        pool.top.into_sorted().into_iter().try_for_each(|entry| self.visit(entry.found.0, &mut progress))?;
        Ok(Some(progress))
    }

    /// Returns false once the pool has cost `most_codes` without settling.
    fn fill(
        &mut self,
        pool: &mut Pool<'s>,
        cursors: &mut [Cursor],
        estimator: &mut Estimator,
        most_codes: usize,
        prefilter: &Prefilter,
    ) -> Result<bool> {
        // The estimates leave out the state and the recency, which may each add their whole share.
        let others = self.shares.state + self.shares.recency;
        for depth in (STRIDE..).step_by(STRIDE) {
            let mut stretches = Vec::with_capacity(cursors.len() * STRIDE);
            for cursor in cursors.iter_mut() {
                // A step that is nearer than this has been met already.
                estimator.hopes[cursor.component] = (cursor.frontier() + FRONTIER_ERROR).min(HIGHEST);
                stretches.extend(cursor.take(STRIDE)?);
            }
            let mut candidates = estimator.sift(&stretches, pool.top.floor() - others, prefilter)?;
            candidates.sort_unstable_by(|a, b| b.score.total_cmp(&a.score));
            for candidate in &candidates {
                if candidate.score + others < pool.top.floor() {
                    break;
                }
                if !self.admit(candidate, depth, pool)? && prefilter.turn_down() {
                    return Ok(true);
                }
            }
            if cursors.iter().any(Cursor::has_given_all) {
                return Ok(true);
            }
            if depth >= LEAST_DEPTH * pool.size {
                // Episodes that are equally near come in the order of their ids, so a better outcome may come last.
                let may_be_outdone = cursors.iter().all(Cursor::is_tied_with_first)
                    && pool.top.iter().any(|entry| entry.rank.outcome < self.preference.best);
                if pool.has_settled(depth) && !may_be_outdone {
                    return Ok(true);
                }
                if estimator.codes_read.max(depth) > most_codes {
                    break;
                }
            }
        }
        Ok(false)
    }

    /// Offers a candidate to the pool. Returns false if its episode is gone, or the filter turns it down.
    fn admit(
        &mut self,
        &Candidate { ordinal, record, row, mut score, .. }: &Candidate,
        depth: usize,
        pool: &mut Pool<'s>,
    ) -> Result<bool> {
        let record = self.catalog.record(ordinal, record)?;
        let Some(head) = self.catalog.head_of(record)? else { return Ok(false) };
        if !self.predicate.passes_episode(&head)? || !self.predicate.passes_step(&record, row)? {
            return Ok(false);
        }
        if let Some(recency) = self.recency {
            score += self.shares.recency * recency.score(record.time_at(row)?);
        }
        let state_ceiling = self.state.as_ref().map_or(0.0, |state| state.ceiling(ordinal, row..row + 1));
        if score + self.shares.state * state_ceiling >= pool.top.floor()
            && record.has_action_at(row)?
            && (!self.needs_states || self.has_states_around(head, &record, row)?)
        {
            if let Some(state) = &mut self.state {
                score += self.shares.state * state.score(&record, row)?;
            }
            pool.offer(head, self.preference.rank(&head, score, 0), depth);
        }
        Ok(true)
    }
}
