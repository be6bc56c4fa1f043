//! A step's vote, and the values of its features.

use super::analogy::Analogy;
use super::features::Feature::*;
use super::features::Features;
use super::history::Standing;
use super::milestones::Progress;
use super::transcript::{Present, Transcript, Turn};

/// Unless a situation is a whole episode, no history may as well be an untold one, and says little.
const UNTOLD: f32 = 0.2;

/// A remembered episode, around the step that matched.
pub(super) struct Voter<'a> {
    pub transcript: &'a Transcript,
    /// The position in the episode of the transcript's first step.
    pub start: usize,
    /// One for each step, and none for a step that may not vote.
    pub likeness: Vec<Option<Likeness>>,
    /// What its state, its recency, its gain and its outcome add to its score in `next`.
    pub bonus: f32,
    /// The outcome that it is ranked by.
    pub outcome: f64,
    pub relevance: f32,
}

/// What the task, the observation, the last action and the two before it add to a step's score in `next`.
pub(super) type Likeness = [f32; 4];

#[derive(Clone, Copy)]
pub(super) struct Vote {
    pub voter: usize,
    pub step: usize,
    /// Which of the poll's wordings it is for.
    pub wording: usize,
    pub features: Features,
    /// The part of the logarithm of its weight that the query sets, and that no file could be fitted to.
    pub bonus: f32,
    /// Another such part, for leading toward success.
    pub steering: f32,
    /// What it loses for going to an admissible action that differs from its own. No other action gains that.
    pub doubt: f32,
}

impl Vote {
    /// How well its step fits the present.
    pub fn fit(&self, weights: &Features) -> f32 {
        weights.dot(&self.features) + self.bonus - self.doubt
    }

    /// The logarithm of its weight.
    pub fn strength(&self, weights: &Features) -> f32 {
        self.fit(weights) + self.steering
    }
}

/// The features that compare a step's moment with the present. `in_sight` says which of the analogy's things I see.
pub(super) fn of_moment(
    present: &Present,
    analogy: &Analogy,
    in_sight: &[bool],
    (turn, position): (&Turn, usize),
    likeness: Likeness,
    progress: Progress,
) -> Features {
    let (mut values, mine, theirs) = (Features::ZERO, &present.signature, &turn.signature);
    [values[Task], values[Observation], values[LastAction], values[EarlierActions]] = likeness;
    [values[OtherTask], values[TellingWords]] = [analogy.unexplained, analogy.telling];
    values[MissedMilestones] = progress.missed;
    values[Milestone] = progress.here;
    if !present.observation.is_empty() {
        let things = analogy.things.iter().zip(in_sight);
        let differ =
            things.filter(|&(thing, &i_see)| thing.theirs[0].is_named_in(&turn.observation) != i_see);
        values[Sight] = differ.count() as f32 / in_sight.len().max(1) as f32;
        values[Opening] = (mine.opening == theirs.opening).into();
        values[Words] = overlap(&mine.words, &theirs.words);
        values[FreshShapes] = (mine.fresh == theirs.fresh).into();
    }
    if present.history.steps == 0 {
        values[Start] = f32::from(position == 0) * if present.is_whole { 1.0 } else { UNTOLD };
        return values;
    }
    [values[SharedMilestones], values[TheirMilestones]] = [progress.shared, progress.theirs];
    values[SameStep] = (position == present.history.steps).into();
    values[RecentVerbs] = (mine.recent == theirs.recent).into();
    values[Distance] =
        position.abs_diff(present.history.steps) as f32 / (position + present.history.steps) as f32;
    values[LastVerb] = (mine.recent[0] == theirs.recent[0]).into();
    let list_ended = !present.history.has_gaps && mine.continues_list != theirs.continues_list;
    // In a list, what is left says more than how far one has come.
    [values[ListEnded], values[Streak]] =
        [list_ended, !list_ended && mine.streak == theirs.streak].map(f32::from);
    values[Verbs] = overlap(&[mine.verbs], &[theirs.verbs]);
    values
}

/// Adds the features that compare how my action would stand with how theirs stood.
pub(super) fn with_action(
    mut values: Features,
    present: &Present,
    mine: &Standing,
    theirs: &Standing,
) -> Features {
    let more = |one: f32, other: f32| (one - other).max(0.0);
    if !present.task().is_empty() {
        [values[LessInTask], values[MoreInTask]] =
            [more(theirs.in_task, mine.in_task), more(mine.in_task, theirs.in_task)];
    }
    if !present.observation.is_empty() {
        [values[LessInSight], values[MoreInSight]] =
            [more(theirs.in_sight, mine.in_sight), more(mine.in_sight, theirs.in_sight)];
    }
    if !present.history.has_gaps && !present.observation.is_empty() {
        values[ContinuesList] = mine.continues_list.into();
        values[Lacking] = (theirs.needs & !mine.at_hand != 0).into();

        values[Unseen] = more(mine.unseen, theirs.unseen) / mine.unseen.max(1.0);
    }
    if present.history.steps == 0 {
        return values;
    }
    let [my_times, their_times] = [mine.times as f32, theirs.times as f32];
    values[Repeats] = more(my_times, their_times) / (their_times + 1.0);
    values[FewerRepeats] = more(their_times, my_times) / their_times.max(1.0);
    values[NewVerb] = (mine.is_first_of_verb && !theirs.is_first_of_verb).into();
    values[OtherFocus] = (mine.in_last_action - theirs.in_last_action).abs();
    for uses in mine.last_uses.iter().flatten().zip(theirs.last_uses.iter().flatten()) {
        match uses {
            (mine, theirs) if mine == theirs => {}
            (Some(_), Some(_)) => values[OtherUse] += 1.0,
            (Some(_), None) => values[KnownForNew] += 1.0,
            (None, _) => values[NewForKnown] += 1.0,
        }
    }
    values
}

/// The Jaccard index of two sets of bits.
fn overlap(one: &[u64], other: &[u64]) -> f32 {
    let count = |merge: fn(u64, u64) -> u64| {
        one.iter().zip(other).map(|(&a, &b)| merge(a, b).count_ones()).sum::<u32>()
    };
    count(|a, b| a & b) as f32 / count(|a, b| a | b).max(1) as f32
}
