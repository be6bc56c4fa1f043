//! The rewards of stored states.

use std::collections::HashSet;

use super::filter::{Filter, Predicate};
use super::view::EpisodeView;
use crate::catalog::{Embeddings, Record, Source};
use crate::error::Result;
use crate::format::dictionary::{ABSENT, ObjectId};
use crate::reward::{Progress, Rule, Table, Tracker};
use crate::threads;
use crate::types::State;

/// Fewer episodes than this are scored before other threads could be woken.
const PARALLEL_EPISODES: usize = 2048;
/// With the next, the steps that are scored first, to see whether a table would be quicker for the rest.
const FEWEST_TRIED: usize = 1024;
const STEPS_PER_TRIED: usize = 128;

/// A query for the reward of each stored state, from [`Snapshot::rewards`](crate::Snapshot::rewards).
#[derive(Clone, Debug)]
#[must_use = "a query does nothing until it is run"]
pub struct Rewards<'s> {
    source: Source<'s>,
    rule: Rule,
    progress: bool,
    goal: Option<&'s State>,
    filter: Option<&'s Filter>,
}

impl<'s> Rewards<'s> {
    pub(crate) fn new(source: Source<'s>) -> Self {
        Self { source, rule: Rule::default(), progress: false, goal: None, filter: None }
    }

    /// Scores by `rule` in place of the default.
    pub fn rule(self, rule: Rule) -> Self {
        Self { rule, ..self }
    }

    /// Whether to give [progress](crate::Scorer::progress) from the episode's first state in place of
    /// the reward. Where the goal changes, that state is scored against the new one.
    pub fn progress(self, progress: bool) -> Self {
        Self { progress, ..self }
    }

    /// Scores every state against `goal`, in place of the goal in force at its step.
    pub fn goal(self, goal: &'s State) -> Self {
        Self { goal: Some(goal), ..self }
    }

    /// Scores only the episodes and steps that pass `filter`, which takes the place of any earlier one.
    pub fn filter(self, filter: &'s Filter) -> Self {
        Self { filter: Some(filter), ..self }
    }

    /// A curve for each episode, in the order in which they were added. A state with no goal scores 0.
    pub fn run(&self) -> Result<Vec<RewardCurve>> {
        self.goal.iter().try_for_each(|goal| self.rule.check_goal(goal))?;
        let catalog = self.source.catalog;
        let heads = self.filter.map_or_else(|| catalog.heads(), |filter| filter.select(catalog))?;
        let embeddings = self.source.embed(self.goal.into_iter().flat_map(|goal| self.rule.phrases(goal)))?;
        let predicate = Predicate::new(self.filter, catalog)?;
        let steps = |heads: &[Record]| heads.iter().map(|head| head.positions().end).sum::<usize>();
        let curves = |heads: &[Record<'s>], tracker: &mut Tracker, table: Option<&Table>| -> Result<Vec<_>> {
            let mut progress = Progress::default();
            heads.iter().map(|&head| self.curve(head, &predicate, tracker, table, &mut progress)).collect()
        };
        let all_steps = steps(&heads);
        let tried = FEWEST_TRIED.max(all_steps / STEPS_PER_TRIED);
        let (trial, rest) = heads.split_at(heads.len().min(heads.len() * tried / all_steps.max(1)));
        // At first every phrase is new, so only the later half of the trial says what the rest will take.
        let ((early, late), mut tracker) = (trial.split_at(trial.len() / 2), self.tracker(&embeddings)?);
        let (mut all, before) = (curves(early, &mut tracker, None)?, Table::saving(&tracker));
        all.extend(curves(late, &mut tracker, None)?);
        let saving = (Table::saving(&tracker) - before).saturating_mul(steps(rest)) / steps(late).max(1);
        let goals = || self.goal_objects(rest, &tracker).ok();
        let table = (!self.progress).then(|| Table::if_quicker(&tracker, saving, goals)).flatten();
        if heads.len() < PARALLEL_EPISODES || threads::count() == 1 {
            all.extend(curves(rest, &mut tracker, table.as_ref())?);
        } else {
            let shares = rest.chunks(heads.len().div_ceil(threads::count()));
            let of_share = |share| curves(share, &mut self.tracker(&embeddings)?, table.as_ref());
            all.extend(threads::try_map(shares, of_share)?.into_iter().flatten());
        }
        Ok(all)
    }

    /// The objects of the goals that `heads` are scored against.
    fn goal_objects(&self, heads: &[Record], tracker: &Tracker) -> Result<Vec<ObjectId>> {
        if self.goal.is_some() {
            return Ok(tracker.goal_objects().collect());
        }
        let (catalog, mut met, mut objects) = (self.source.catalog, HashSet::new(), Vec::new());
        for &head in heads {
            let mut in_force = ABSENT;
            for extent in catalog.extents(head, 0)? {
                for row in extent.rows() {
                    let goal = extent.goal_at(row)?;
                    if std::mem::replace(&mut in_force, goal) != goal
                        && met.insert((catalog.layer_of(head.ordinal), goal))
                    {
                        objects.extend(catalog.union().goal(head.ordinal, goal)?.iter());
                    }
                }
            }
        }
        Ok(objects)
    }

    fn tracker(&self, embeddings: &Embeddings) -> Result<Tracker> {
        match self.goal {
            Some(goal) => Tracker::toward(self.source.catalog, self.rule, goal, embeddings),
            None => Tracker::new(self.source.catalog, self.rule),
        }
    }

    fn curve(
        &self,
        head: Record<'s>,
        predicate: &Predicate,
        tracker: &mut Tracker,
        table: Option<&Table>,
        progress: &mut Progress,
    ) -> Result<RewardCurve> {
        let catalog = self.source.catalog;
        let extents = if head.row.first_step > 0 { &catalog.extents(head, 0)?[..] } else { &[head] };
        let room = head.segment.states.as_ref().map_or(0, |_| head.rows().len());
        let (mut rewards, mut positions) = (Vec::with_capacity(room), Vec::with_capacity(room));
        let (mut first, mut in_force, mut met, mut aimed) = (None, None, Vec::new(), None);
        for extent in extents {
            let Some(states) = &extent.segment.states else { continue };
            let own_goal = extent.goal()?;
            for (row, state) in extent.rows().zip(states.at(extent.rows())?) {
                let Some(state) = state else { continue };
                let state = catalog.union().objects(head.ordinal, state);
                let first = first.get_or_insert_with(|| state.clone());
                if !predicate.passes_step(extent, row)? {
                    continue;
                }
                let goal = extent.segment.step_goals.get(row)?.unwrap_or(own_goal);
                if in_force.replace(goal) != Some(goal) {
                    if self.goal.is_none() {
                        tracker.aim_at(&catalog.union().goal(head.ordinal, goal)?)?;
                    }
                    aimed = table.and_then(|table| table.toward(tracker, head.positions().end));
                    if self.progress {
                        progress.start(tracker, first, Some(catalog.serial(&head)))?;
                    }
                }
                let tabled = aimed.as_mut().and_then(|aimed| aimed.reward(&state));
                aimed.take_if(|_| tabled.is_none());
                let reward = tabled.map_or_else(|| tracker.reward(&state), Ok)?;
                met.extend(self.rule.is_met(reward));
                rewards.push(if self.progress { progress.of(tracker, &state)? } else { reward });
                positions.push(extent.position_of(row) as u32);
            }
        }
        let met = self.rule.is_met(1.0).map(|_| met);
        Ok(RewardCurve { episode: EpisodeView::new(catalog, head)?, rewards, met, positions })
    }
}

/// The rewards of one episode's states.
#[derive(Clone, Debug)]
pub struct RewardCurve {
    episode: EpisodeView,
    rewards: Vec<f32>,
    met: Option<Vec<bool>>,
    positions: Vec<u32>,
}

impl RewardCurve {
    /// The episode.
    pub fn episode(&self) -> &EpisodeView {
        &self.episode
    }

    /// One number for each step that has a state, in order.
    pub fn rewards(&self) -> &[f32] {
        &self.rewards
    }

    /// Whether each of those states meets its goal, unless the rule is the [paper's](Rule::paper).
    pub fn met(&self) -> Option<&[bool]> {
        self.met.as_deref()
    }

    /// The positions of those steps in the episode.
    pub fn positions(&self) -> impl ExactSizeIterator<Item = usize> {
        self.positions.iter().map(|&position| position as usize)
    }
}
