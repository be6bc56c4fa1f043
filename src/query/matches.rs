//! State matching: the stored steps that best satisfy a partial state.

use super::batch::{Query, sealed::Runnable};
use super::filter::{Filter, Predicate};
use super::plan::{Plan, Recall, recall_methods};
use super::rank::best_first::{BestFirst, Visit};
use super::rank::top::{Rank, Ranked, Top};
use super::search::StepHit;
use crate::catalog::{Embeddings, Record, Source};
use crate::error::{Error, Result};
use crate::format::segment::FacetKind;
use crate::format::states::BLOCK_STEPS;
use crate::reward::{BlockCeilings, Rule, Tracker};
use crate::types::State;

/// Scoring one block of steps costs about as much as this many block updates in `BlockCeilings`.
const MARKS_PER_VISIT: usize = 500;

/// A query for the steps whose states best satisfy a partial one, from
/// [`Snapshot::matches`](crate::Snapshot::matches).
#[derive(Clone, Debug)]
#[must_use = "a query does nothing until it is run"]
pub struct Matches<'s> {
    source: Source<'s>,
    wanted: &'s State,
    rule: Rule,
    recall: Recall,
    limit: usize,
    filter: Option<&'s Filter>,
}

impl<'s> Matches<'s> {
    pub(crate) fn new(source: Source<'s>, wanted: &'s State) -> Self {
        Self { source, wanted, rule: Rule::default(), recall: Recall::EXACT, limit: 10, filter: None }
    }

    /// How many steps to return, at most. The default is 10.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// Scores by `rule` in place of the default.
    pub fn rule(self, rule: Rule) -> Self {
        Self { rule, ..self }
    }

    recall_methods!(StepHit, "1, and a lower one searches many distinct names of objects by their index");

    /// Considers only the steps that pass `filter`, which takes the place of any earlier one.
    pub fn filter(self, filter: &'s Filter) -> Self {
        Self { filter: Some(filter), ..self }
    }

    /// The best of the steps that have a state, best first. Ties go to the lower episode id, then the
    /// earlier step.
    pub fn run(&self) -> Result<Vec<StepHit>> {
        self.run_alone()
    }

    /// Scores blocks of steps in descending order of their upper bounds (ceilings). Whenever the scoring has
    /// cost as much as tightening the bounds would, it tightens them.
    fn rank(
        &self,
        tracker: &mut Tracker,
        predicate: &Predicate,
        plan: &mut Plan,
    ) -> Result<Vec<Ranked<'s, Record<'s>>>> {
        let (union, mut top) = (self.source.catalog.union(), Top::new(self.limit)?);
        let routes = self.recall.routes(self.source.catalog, FacetKind::Names)?;
        plan.used_index = routes.iter().any(Option::is_some);
        let indexes = routes.into_iter().enumerate().map(|(ordinal, route)| {
            union.states(ordinal).map(|states| BlockCeilings::new(states, route, tracker)).transpose()
        });
        let mut indexes: Vec<_> = indexes.collect::<Result<_>>()?;
        let mut lower = |tracker: &mut Tracker, effort| -> Result<Vec<_>> {
            let lower =
                |index: &mut Option<BlockCeilings>| index.as_mut().map(|index| index.lower(tracker, effort));
            indexes.iter_mut().map(lower).map(|lowered| lowered.unwrap_or(Ok(Vec::new()))).collect()
        };
        let ceilings = lower(tracker, 1)?;
        let round =
            ceilings.iter().map(Vec::len).sum::<usize>() * self.wanted.objects.len() / MARKS_PER_VISIT + 16;
        let (mut blocks, mut effort, mut visits) = (BestFirst::new(ceilings), 1, 0);
        while let Some(visit) = blocks.next(|ceiling| ceiling >= top.floor()) {
            if !self.visit(&visit, tracker, predicate, &mut top)? {
                blocks.retire(visit.ordinal);
            }
            // Count visits only once `top` is full: until then, no bound can rule a block out.
            visits += usize::from(top.room() == 0);
            if visits == round * effort {
                (effort, visits) = (effort * 3, 0);
                blocks.lower(lower(tracker, effort)?);
            }
        }
        plan.lists_probed = indexes.iter().flatten().map(BlockCeilings::lists_probed).sum();
        plan.codes_scanned = indexes.iter().flatten().map(BlockCeilings::codes_scanned).sum();
        plan.vectors_scored = tracker.comparisons();
        Ok(top.into_sorted())
    }

    /// Offers the steps of one block to `top`. Returns false if even the block's ceiling would not enter
    /// `top`, in which case the segment's remaining blocks cannot either.
    fn visit(
        &self,
        block: &Visit,
        tracker: &mut Tracker,
        predicate: &Predicate,
        top: &mut Top<'s, Record<'s>>,
    ) -> Result<bool> {
        let (catalog, segment) = (self.source.catalog, &self.source.catalog.segments[block.ordinal]);
        let Some(states) = &segment.states else { return Ok(false) };
        let mut rest = block.index * BLOCK_STEPS..segment.steps.len().min((block.index + 1) * BLOCK_STEPS);
        while !rest.is_empty() {
            let record = segment.record_of(block.ordinal, rest.start)?;
            let rows = rest.start..rest.end.min(record.rows().end);
            rest.start = rows.end;
            let rank = |score, row| Rank::new(score, record.id, record.position_of(row));
            if !top.would_keep(&rank(block.ceiling, rows.start)) {
                return Ok(false);
            }
            let Some(head) = catalog.head_of(record)? else { continue };
            if !predicate.passes_episode(&head)? {
                continue;
            }
            for (row, state) in rows.clone().zip(states.at(rows)?) {
                if let Some(state) = state
                    && predicate.passes_step(&record, row)?
                {
                    top.offer(rank(tracker.reward_in(block.ordinal, state)?, row), head);
                }
            }
        }
        Ok(true)
    }
}

impl Query for Matches<'_> {
    type Hit = StepHit;
}

impl<'s> Runnable<StepHit> for Matches<'s> {
    fn source(&self) -> Source<'_> {
        self.source
    }

    fn check_limits(&self) -> Result<()> {
        self.wanted.check_limits("the query's state").and_then(|()| self.rule.check_goal(self.wanted))
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.rule.phrases(self.wanted)
    }

    fn answer(&self, embeddings: &Embeddings, plan: &mut Plan) -> Result<Vec<StepHit>> {
        if self.wanted.is_empty() {
            return Err(Error::invalid(
                "the query's state",
                "it has no objects, so there is nothing to match",
            ));
        }
        let catalog = self.source.catalog;
        let mut tracker = Tracker::toward(catalog, self.rule, self.wanted, embeddings)?;
        let ranked = self.rank(&mut tracker, &Predicate::new(self.filter, catalog)?, plan)?;
        let hit = |Ranked { rank, found }| {
            StepHit::new(catalog, found, rank).map(|hit| StepHit { met: self.rule.is_met(hit.score), ..hit })
        };
        ranked.into_iter().map(hit).collect()
    }
}
