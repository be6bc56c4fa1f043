//! Exact ranking: a scan of all steps, pruned by upper bounds (*ceilings*).
//!
//! The quantised codes give a ceiling for every distinct vector, and a pass adds those up into a ceiling for
//! every episode. Episodes are visited from the highest down, until none can reach the *floor*, the score
//! needed to enter the top k.
//!
//! In a small file that usually ends soon, so the actions' codes are scanned only if it does not. In a large
//! file the episodes with the nearest tasks go first, and the floor that they set rules out most others on
//! their task alone.

use std::ops::Range;

use super::cosines::Cosines;
use super::state_component::StateComponent;
use super::step_ranking::{Progress, StepRanking};
use super::step_score::{COMPONENTS, Components, LAST_ACTION, MARGIN, TASK, recent_actions};
use crate::catalog::Segment;
use crate::error::Result;
use crate::format::segment::{FacetKind, RecordRow, unpack_number};
use crate::query::rank::best_first::{BestFirst, NEVER, Visit};
use crate::query::rank::selection::Prefilter;
use crate::query::situation::Recency;
use crate::query::weights::Shares;

/// Visiting one record costs about as much as tightening this many records' ceilings with their actions.
const RECORDS_PER_VISIT: usize = 16;
/// Further visits allowed before the actions' codes are scanned, since a small file has many codes for its
/// number of steps.
const LEAST_PATIENCE: usize = 48;
/// A file with at least this many records counts as large.
const LARGE: usize = 1024;
/// How many tasks are sampled to set the first round's cut-off, and how many of the sample should reach it.
const SAMPLED: usize = 256;
const SAMPLED_FIRST: usize = 4;

impl<'s: 'q, 'q> StepRanking<'s, 'q> {
    pub(super) fn sweep(&mut self, limit: usize, prefilter: &Prefilter) -> Result<Progress<'s, 'q>> {
        let records: usize = self.catalog.segments.iter().map(|segment| segment.records.len()).sum();
        let (is_large, mut progress) = (records >= LARGE, self.begin(limit, Cosines::dense)?);
        for components in &mut progress.components {
            components[..if is_large { COMPONENTS } else { LAST_ACTION }]
                .iter_mut()
                .try_for_each(Cosines::scan)?;
        }
        let has_rounds = is_large && self.queries[TASK].is_some();
        let cut = if has_rounds { self.first_cut(&progress.components, records)? } else { f32::NEG_INFINITY };
        // Ceilings fall during the first round, so one of its episodes may drop below the cut-off and recur
        // in the second.
        progress.may_repeat = has_rounds;
        self.round(cut..f32::INFINITY, is_large, &mut progress, prefilter)?;
        if has_rounds && !prefilter.has_given_up() {
            self.round(f32::NEG_INFINITY..cut, is_large, &mut progress, prefilter)?;
        }
        Ok(progress)
    }

    /// The first round's cut-off: a ceiling that only the nearest few tasks reach, estimated from a sample.
    fn first_cut(&self, components: &[Components], records: usize) -> Result<f32> {
        let mut sample = Vec::with_capacity(2 * SAMPLED);
        for (segment, components) in self.catalog.segments.iter().zip(components) {
            sample.extend(
                segment
                    .tasks
                    .keys
                    .all()?
                    .iter()
                    .step_by(records / SAMPLED)
                    .map(|&key| components[TASK].at(key)),
            );
        }
        Ok(*sample.select_nth_unstable_by(SAMPLED_FIRST - 1, |a, b| b.total_cmp(a)).1)
    }

    /// Visits the records whose tasks have a ceiling in `band`.
    fn round(
        &mut self,
        band: Range<f32>,
        is_large: bool,
        progress: &mut Progress<'s, 'q>,
        prefilter: &Prefilter,
    ) -> Result<()> {
        let floor = progress.top.floor();
        let choose = |(ordinal, components): (usize, &Components)| {
            self.choose(ordinal, components, &band, floor, prefilter)
        };
        let chosen: Vec<Vec<u32>> =
            progress.components.iter().enumerate().map(choose).collect::<Result<_>>()?;
        let weighs_actions = self.shares.actions > 0.0;
        let floor = (is_large && weighs_actions).then_some(floor);
        let mut records = BestFirst::new(self.ceilings(&chosen, &progress.components, floor)?);
        let mut patience = LEAST_PATIENCE + chosen.iter().map(Vec::len).sum::<usize>() / RECORDS_PER_VISIT;
        while let Some(Visit { ordinal, index, .. }) = records.next(|ceiling| ceiling >= progress.top.floor())
        {
            patience = patience.wrapping_sub(1);
            if patience == 0 && weighs_actions && !is_large {
                progress.components.iter_mut().flatten().try_for_each(Cosines::scan)?;
                records.lower(self.ceilings(&chosen, &progress.components, Some(progress.top.floor()))?);
            }
            match self.catalog.head_of(self.catalog.record(ordinal, chosen[ordinal][index] as usize)?)? {
                Some(head) if self.predicate.passes_episode(&head)? => self.visit(head, progress)?,
                _ if prefilter.turn_down() => break,
                _ => {}
            }
        }
        Ok(())
    }

    /// The records of one segment whose task ceiling is in `band`, and high enough for their score to reach
    /// `floor`.
    fn choose(
        &self,
        ordinal: usize,
        components: &Components,
        band: &Range<f32>,
        floor: f32,
        prefilter: &Prefilter,
    ) -> Result<Vec<u32>> {
        let (tasks, task) = (self.catalog.segments[ordinal].tasks.keys.all()?, &components[TASK]);
        let (share, others) = (self.shares.task, 1.0 - self.shares.task + MARGIN);
        let (mut chosen, mut count) = (vec![0; tasks.len() + 1], 0);
        for (index, &key) in tasks.iter().enumerate() {
            // Branchless, because which records are chosen is hard to predict.
            let ceiling = task.at(key);
            chosen[count] = index as u32;
            count += usize::from(
                (ceiling >= band.start) & (ceiling < band.end) & (share * ceiling + others >= floor),
            );
        }
        chosen.truncate(count);
        if let Some(passing) = prefilter.passing(ordinal, FacetKind::Tasks) {
            chosen.retain(|&index| passing.rows.has(index as usize));
        }
        Ok(chosen)
    }

    fn ceilings(
        &self,
        chosen: &[Vec<u32>],
        components: &[Components],
        floor: Option<f32>,
    ) -> Result<Vec<Vec<f32>>> {
        let Self { shares, recency, .. } = *self;
        let sweep = |(ordinal, (records, components)): (usize, (&Vec<u32>, &Components))| {
            let segment = &self.catalog.segments[ordinal];
            let pass = Pass { segment, ordinal, components, shares, state: self.state.as_ref(), recency };
            let (mut ceilings, rows) = (pass.ceilings(records, floor)?, segment.records.all()?);
            for (ceiling, &index) in ceilings.iter_mut().zip(records) {
                // Take the penalty from the episode's newest record, since this one's outcome may be out of
                // date.
                if self.preference.penalty(&rows[index as usize]) > 0.0
                    && let Some(head) = self.catalog.head_of(segment.record(ordinal, index as usize)?)?
                {
                    *ceiling -= self.preference.penalty(head.row);
                }
            }
            Ok(ceilings)
        };
        chosen.iter().zip(components).enumerate().map(sweep).collect()
    }
}

/// One pass over some of a segment's records.
struct Pass<'a> {
    segment: &'a Segment,
    ordinal: usize,
    components: &'a Components<'a>,
    shares: Shares,
    state: Option<&'a StateComponent>,
    recency: Option<Recency>,
}

impl Pass<'_> {
    /// For each of the ascending `records`, a ceiling on its steps' scores. The actions are assumed to match
    /// perfectly, unless `floor` is given and the record reaches it: then their own ceilings are used.
    fn ceilings(&self, records: &[u32], floor: Option<f32>) -> Result<Vec<f32>> {
        let Self { segment, shares, components, .. } = *self;
        let (all, tasks, observations) =
            (segment.records.all()?, segment.tasks.keys.all()?, segment.observations.keys.all()?);
        let actions = if floor.is_some() { segment.actions.keys.all()? } else { &[] };
        let [task, observation, lags @ ..] = components;
        let (mut ceilings, mut next_row) = (Vec::with_capacity(records.len()), 0);
        for &index in records {
            let record = &all[index as usize];
            let rows = record.first_row as usize..record.first_row as usize + record.row_count as usize;
            let Some(keys) = observations.get(rows.clone()).filter(|_| rows.start >= next_row) else {
                return Err(segment.records.corrupt("an episode's steps are out of place"));
            };
            next_row = rows.end;
            let state = self.state.map_or(0.0, |state| state.ceiling(self.ordinal, rows.clone()));
            let recency =
                self.recency.map_or(Ok(0.0), |recency| freshest(segment, record, rows.clone(), recency))?;
            let shared = shares.task * task.at(tasks[index as usize])
                + shares.state * state
                + shares.recency * recency
                + MARGIN;
            let seen = keys.iter().map(|&key| shares.observation * observation.at(key));
            let mut best_step = highest(seen.clone()) + shares.actions;
            if floor.is_some_and(|floor| shared + best_step >= floor) {
                let done = recent_actions(record, &actions[rows]);
                let done =
                    done.map(|keys| shares.actions_score(std::array::from_fn(|lag| lags[lag].at(keys[lag]))));
                best_step = highest(seen.zip(done).map(|(seen, done)| seen + shares.actions * done));
            }
            ceilings.push(shared + best_step);
        }
        Ok(ceilings)
    }
}

#[inline]
fn highest(values: impl Iterator<Item = f32>) -> f32 {
    values.fold(NEVER, |highest, value| if highest > value { highest } else { value })
}

/// A recency that none of the steps at `rows` exceeds.
fn freshest(segment: &Segment, record: &RecordRow, rows: Range<usize>, recency: Recency) -> Result<f32> {
    let latest = segment.times.packed(rows)?.iter().fold(record.start_time, |latest, &time| latest.max(time));
    Ok(recency.score(unpack_number(latest)))
}
