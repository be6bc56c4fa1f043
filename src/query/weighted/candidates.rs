//! Approximate ranking: candidate steps come from each facet's index, and the best are rescored exactly.
//!
//! A cursor for each facet yields steps, nearest first. Their scores are estimated on all facets, and the
//! best episodes form a *pool* several times as large as the answer. The *depth* is the number of rows taken
//! from each cursor. The search stops when the second half of the depth added few episodes to the pool, since
//! going deeper would add fewer still. The pool's episodes are then scored in full.

use std::collections::HashMap;

use super::cosines::Cosines;
use super::cursor::{Cursor, WITH_CURSORS};
use super::estimator::{Candidate, Estimator};
use super::step_ranking::{Progress, StepRanking};
use super::step_score::{COMPONENTS, LAST_ACTION};
use crate::catalog::Record;
use crate::catalog::codes::HIGHEST;
use crate::error::Result;
use crate::limits;
use crate::query::plan::Plan;
use crate::query::rank::selection::Prefilter;
use crate::query::rank::top::{Rank, Top};

/// The pool holds twice as many episodes as there are hits, plus this many.
const SPARE_EPISODES: usize = 8;
/// The least pool size for a query that is far from the vectors, where a cursor's order is mostly noise.
const FAR_POOL: usize = 28;
/// The share of the pool that may enter in the second half of the depth, as a multiple of the share of hits
/// that may be missed.
const LATE_PER_MISSED: f32 = 2.6;
/// The pool is made large enough that its allowed late share is at least this many episodes.
const FEWEST_LATE: f32 = 1.5;
/// The least number of rows taken from each facet, for each place in the pool.
const LEAST_DEPTH: usize = 8;
/// Rows taken from a facet at a time.
const STRIDE: usize = 32;
/// Allows for the error in a cursor's estimates.
const FRONTIER_ERROR: f32 = 0.02;
/// A full scan costs about one random read of a code for every this many steps.
const STEPS_PER_CODE: usize = 4;

/// The best episodes so far, by the estimates.
struct Pool<'s> {
    /// Each episode's newest record, and the depth at which it entered the pool.
    top: Top<'s, (Record<'s>, usize)>,
    /// The entry depth and best rank of every episode offered so far, by segment ordinal and record index.
    entries: HashMap<(usize, usize), (usize, Rank<'s>)>,
    size: usize,
    /// The search may stop once at most this share of the pool entered in the second half of the depth.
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
    /// Ranks through the indexes. `None` if no index applies, or if a full scan would be cheaper.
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
        // A pool larger than the number of episodes never fills, so the search would never stop early.
        let most_episodes = limits::HITS.min(catalog.totals.episodes as usize);
        if size > most_episodes || recall.0.is_none() && size * LEAST_DEPTH * COMPONENTS > most_codes {
            return Ok(None);
        }

        let cursors = given().map(|(cursor, query)| Cursor::new(catalog, cursor, query, recall, prefilter));
        let mut cursors: Vec<Cursor> = cursors.collect::<Result<_>>()?;
        let (mut estimator, mut far_cursors) = (Estimator::new(catalog, queries, self.shares), 0);
        for (cursor, ((component, facet), _)) in cursors.iter().zip(given()) {
            // The best matches of a far query are outliers of any list.
            let last = if component == LAST_ACTION { COMPONENTS - 1 } else { component };
            match cursor.is_far()? {
                true => far_cursors += 1,
                false => (component..=last).try_for_each(|it| estimator.use_lists(it, facet, recall))?,
            }
        }
        let size = if 2 * far_cursors >= cursors.len() { size.max(FAR_POOL) } else { size };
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

    /// Reads from the cursors until the pool is stable. Returns false if that takes more than `most_codes`
    /// code reads.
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
                // Any step nearer than the cursor's position has been seen already, so that bounds the rest.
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
                // Equally near episodes come in id order, so while the cursors are still tied, a better
                // outcome may be yet to come.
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

    /// Offers a candidate to the pool. Returns false if its steps were deleted or replaced, or the filter
    /// rejects it.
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
