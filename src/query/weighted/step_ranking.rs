//! Ranking episodes by their best step, over several facets at once.
//!
//! The episodes to visit come from a [sweep](super::sweep) or from [candidates](super::candidates). Within an
//! episode, each step starts with an upper bound (*ceiling*) for each component of its score. Exact cosines
//! replace those one at a time, until the step falls below the *floor*, the score needed to enter the top k.

use std::collections::HashSet;

use super::cosines::Cosines;
use super::state_component::StateComponent;
use super::step_score::{
    COMPONENTS, Components, LAST_ACTION, MARGIN, OBSERVATION, Parts, TASK, facet_of, recent_actions,
};
use crate::catalog::{Catalog, Facet, Record, Segment};
use crate::error::Result;
use crate::query::continuation::FacetScores;
use crate::query::filter::Predicate;
use crate::query::plan::{Plan, Recall};
use crate::query::rank::preference::Preference;
use crate::query::rank::selection::Prefilter;
use crate::query::rank::top::{Rank, Ranked, Top};
use crate::query::situation::Recency;
use crate::query::weights::Shares;

/// The order in which exact cosines are computed: first the component likeliest to rule a step out.
const SETTLING_ORDER: [usize; COMPONENTS] =
    [LAST_ACTION, TASK, OBSERVATION, LAST_ACTION + 1, LAST_ACTION + 2];

pub(super) struct BestStep<'s> {
    pub head: Record<'s>,
    pub parts: Parts,
}

pub(in crate::query) struct StepRanking<'s, 'q> {
    pub catalog: &'s Catalog,
    pub queries: [Option<&'q [f32]>; COMPONENTS],
    pub state: Option<StateComponent>,
    pub recency: Option<Recency>,
    /// Whether a step counts only if it and the next have states, so that its action can be judged.
    pub needs_states: bool,
    pub shares: Shares,
    pub predicate: &'q Predicate<'q>,
    pub recall: Recall,
    pub preference: Preference,
}

/// What one run has found out so far.
pub(super) struct Progress<'s, 'q> {
    pub components: Vec<Components<'q>>,
    pub top: Top<'s, BestStep<'s>>,
    /// Whether any episode may be visited twice. One whose steps span several records always may.
    pub may_repeat: bool,
    visited: HashSet<(usize, usize)>,
    contenders: Vec<Contender>,
}

/// A step that could be its episode's best.
#[derive(Clone, Copy)]
struct Contender {
    extent: usize,
    row: usize,
    keys: [u32; COMPONENTS],
    parts: Parts,
    ceiling: f32,
}

impl<'s: 'q, 'q> StepRanking<'s, 'q> {
    /// The head and the facets' scores of each of the best episodes.
    pub fn run(
        &mut self,
        limit: usize,
        prefilter: &Prefilter,
        plan: &mut Plan,
    ) -> Result<Vec<Ranked<'s, (Record<'s>, FacetScores)>>> {
        let progress = match self.follow_candidates(limit, prefilter, plan)? {
            Some(progress) => progress,
            None => self.sweep(limit, prefilter)?,
        };
        progress.components.iter().flatten().for_each(|component| component.report(plan));
        let best = progress.top.into_sorted().into_iter().take(limit);
        Ok(best
            .map(|Ranked { rank, found }| Ranked { rank, found: (found.head, self.facets(found.parts)) })
            .collect())
    }

    pub(super) fn begin(
        &self,
        limit: usize,
        cosines: fn(&'q Facet, Option<&'q [f32]>) -> Cosines<'q>,
    ) -> Result<Progress<'s, 'q>> {
        let components = |segment: &'s Segment| {
            std::array::from_fn(|component| cosines(facet_of(segment, component), self.queries[component]))
        };
        Ok(Progress {
            components: self.catalog.segments.iter().map(|segment| components(segment)).collect(),
            top: Top::new(limit)?,
            may_repeat: false,
            visited: HashSet::new(),
            contenders: Vec::with_capacity(32),
        })
    }

    /// Offers the best step of an episode that passes the filter.
    pub(super) fn visit(&mut self, head: Record<'s>, progress: &mut Progress<'s, 'q>) -> Result<()> {
        let is_split = head.row.first_step > 0;
        if (is_split || progress.may_repeat) && !progress.visited.insert((head.ordinal, head.index)) {
            return Ok(());
        }
        let extents = if is_split { &self.catalog.extents(head, 0)?[..] } else { &[head] };
        progress.contenders.clear();
        let floor = progress.top.floor() + self.preference.penalty(head.row) - MARGIN;
        (0..extents.len()).try_for_each(|extent| self.find_contenders(extents, extent, floor, progress))?;
        progress.contenders.sort_unstable_by(|a, b| b.ceiling.total_cmp(&a.ceiling));
        if let Some((rank, parts)) = self.settle(extents, floor, progress)? {
            progress
                .top
                .offer(self.preference.rank(&head, rank.score, rank.position), BestStep { head, parts });
        }
        Ok(())
    }

    /// Adds the steps of one `extent` that may give a continuation and could reach `floor`.
    fn find_contenders(
        &self,
        extents: &[Record],
        extent: usize,
        floor: f32,
        progress: &mut Progress,
    ) -> Result<()> {
        let (record, shares) = (&extents[extent], self.shares);
        let (segment, rows, components) =
            (record.segment, record.rows(), &mut progress.components[record.ordinal]);
        let task = *segment.tasks.keys.get(record.index)?;
        let (observations, actions) =
            (segment.observations.keys.slice(rows.clone())?, segment.actions.keys.slice(rows.clone())?);
        let task_ceiling = components[TASK].tighten(task)?;
        let at_best = shares.task * task_ceiling + shares.actions + shares.state + shares.recency + MARGIN;
        if at_best + shares.observation < floor {
            return Ok(());
        }
        components[OBSERVATION].prefetch(observations);
        let steps = observations.iter().zip(actions).zip(recent_actions(record.row, actions));
        for (row, ((&observation, &action), [last, second, third])) in rows.zip(steps) {
            let seen = components[OBSERVATION].tighten(observation)?;
            if at_best + shares.observation * seen < floor {
                continue;
            }
            let keys = [task, observation, last, second, third];
            let done = |lag: usize, key| components[LAST_ACTION + lag].at(key);
            let parts = Parts {
                cosines: [task_ceiling, seen, done(0, last), done(1, second), done(2, third)],
                state: self.state.as_ref().map_or(0.0, |state| state.ceiling(record.ordinal, row..row + 1)),
                recency: self
                    .recency
                    .map_or(Ok(0.0), |recency| record.time_at(row).map(|time| recency.score(time)))?,
            };
            let ceiling = shares.score(parts);
            if ceiling >= floor
                && (action != 0 || record.has_action_at(row)?)
                && self.predicate.passes_step(record, row)?
                && (!self.needs_states || has_states_around(&extents[extent..], row)?)
            {
                components[LAST_ACTION].prefetch(&keys[LAST_ACTION..]);
                progress.contenders.push(Contender { extent, row, keys, parts, ceiling });
            }
        }
        Ok(())
    }

    /// Scores one episode's contenders exactly, highest ceiling first, and returns the best if it reaches
    /// `floor`.
    fn settle(
        &mut self,
        extents: &[Record<'s>],
        mut floor: f32,
        progress: &mut Progress,
    ) -> Result<Option<(Rank<'s>, Parts)>> {
        let (mut best, shares): (Option<(Rank, Parts)>, _) = (None, self.shares);
        'steps: for &Contender { extent, row, keys, mut parts, ceiling } in &progress.contenders {
            if ceiling < floor {
                break;
            }
            let (record, components) = (&extents[extent], &mut progress.components[extents[extent].ordinal]);
            for component in SETTLING_ORDER {
                parts.cosines[component] = components[component].tighten(keys[component])?;
                if shares.score(parts) < floor {
                    continue 'steps;
                }
            }
            for component in SETTLING_ORDER {
                if shares.score(parts) < floor {
                    continue 'steps;
                }
                parts.cosines[component] = components[component]
                    .settle(keys[component], self.catalog.dictionary_of(record.ordinal))?;
            }
            if let Some(state) = self.state.as_mut().filter(|_| shares.score(parts) >= floor) {
                parts.state = state.score(record, row)?;
            }
            let (score, position) = (shares.score(parts), record.position_of(row));
            if score > floor || score == floor && best.is_none_or(|(best, _)| position < best.position) {
                (best, floor) = (Some((Rank::new(score, record.id, position), parts)), score);
            }
        }
        Ok(best)
    }

    /// Whether the step at `row` of `record`, one of the records of `head`'s episode, and the next step both
    /// have states.
    pub fn has_states_around(&self, head: Record<'s>, record: &Record, row: usize) -> Result<bool> {
        has_states_around(&self.catalog.extents(head, record.position_of(row))?, row)
    }

    fn facets(
        &self,
        Parts { cosines: [task, observation, actions @ ..], state, recency }: Parts,
    ) -> FacetScores {
        let has_actions = self.queries[LAST_ACTION..].iter().any(Option::is_some);
        FacetScores {
            task: self.queries[TASK].map(|_| task),
            observation: self.queries[OBSERVATION].map(|_| observation),
            history: has_actions.then(|| self.shares.actions_score(actions)),
            state: self.state.as_ref().map(|_| state),
            recency: self.recency.map(|_| recency),
        }
    }
}

/// Whether the step at `row` of the first of `extents` has a state, and the next step has too.
fn has_states_around(extents: &[Record], row: usize) -> Result<bool> {
    let next = extents[0].position_of(row) + 1;
    let Some(later) = extents.iter().find(|extent| extent.positions().contains(&next)) else {
        return Ok(false);
    };
    Ok(extents[0].segment.state_at(row)?.is_some() && later.segment.state_at(later.row_of(next))?.is_some())
}
