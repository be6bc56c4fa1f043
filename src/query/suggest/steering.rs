//! Steering among admissible actions toward success, and not merely toward what was done.
//!
//! A file holds no admissible actions, and no outcome of the actions that were not taken, so it cannot fit these
//! weights. They were chosen by playing games.

use super::analogy::Analogy;
use super::features::Feature::{self, *};
use super::milestones::Milestones;
use super::terms::{Action, Key, Term};
use super::transcript::{Present, Transcript};
use super::votes::{Vote, Voter};
use crate::words::KeyMap;

/// Added to the fitted weights. Left to itself, an imitator goes round in circles and strays into other tasks.
const FIRMER: [(Feature, f32); 6] = [
    (Repeats, -3.0),
    (KnownForNew, -1.0),
    (TellingWords, -30.0),
    (MissedMilestones, -2.0),
    (SharedMilestones, 1.0),
    (TheirMilestones, -1.0),
];
/// For each word in which an admissible action differs from the one voted for.
pub(super) const CHANGED_WORD: f32 = 3.0;
/// For a step that is a milestone, and what is left of that one step earlier.
const PROMISE: f32 = 2.0;
const FADE: f32 = 0.6;
/// For an action that is e times as likely as an unknown one to show what is sought.
const PROSPECT: f32 = 2.5;

/// The chance that an unknown action shows a thing, and how many steps' worth of evidence that guess is given.
const CHANCE: f32 = 0.05;
const PRIOR_STEPS: f32 = 3.0;
/// The weight from which a milestone ends a search.
const FIRM: f32 = 0.4;

pub(super) struct Steering<'a> {
    milestones: &'a Milestones,
    horizon: usize,
    /// For each step of each voter, the thing of the present task that it was a search for.
    sought: Vec<Vec<Option<Key>>>,
    /// How many steps of searching, mine included, had each last word.
    spent: KeyMap<Key, f32>,
    /// How many of those showed each thing.
    shown: KeyMap<(Key, Key), f32>,
    in_sight: Vec<Key>,
}

impl<'a> Steering<'a> {
    pub fn new(
        present: &Present,
        things: &[Term],
        (voters, analogies): (&[Voter], &[Analogy]),
        milestones: &'a Milestones,
        horizon: usize,
    ) -> Self {
        let (mut spent, mut shown) = (KeyMap::<Key, f32>::default(), KeyMap::<(Key, Key), f32>::default());
        let mut sought = Vec::new();
        for (number, (voter, analogy)) in voters.iter().zip(analogies).enumerate() {
            sought.push(searches(voter.transcript, number, analogy, milestones));
            for (turns, sought) in voter.transcript.turns.windows(2).zip(&sought[number]) {
                // Whatever they were after, they saw whether my things were there.
                let Some(word) = sought.and(last_word(&turns[0].action)) else { continue };
                *spent.entry(word).or_default() += 1.0;
                for thing in things.iter().filter(|thing| thing.is_named_in(&turns[1].observation)) {
                    *shown.entry((word, thing.stem)).or_default() += 1.0;
                }
            }
        }
        present.actions().filter_map(last_word).for_each(|word| *spent.entry(word).or_default() += 1.0);
        let in_sight = things.iter().filter(|thing| present.sees(thing)).map(|thing| thing.stem).collect();
        Self { milestones, horizon, sought, spent, shown, in_sight }
    }

    /// What is added to a vote, whichever action it goes to.
    pub fn of_step(&self, vote: &Vote) -> f32 {
        let weight = |step| self.milestones.at(vote.voter, step).map_or(0.0, |(_, weight)| weight);
        let ahead = (vote.step..self.sought[vote.voter].len()).take(self.horizon);
        let promise = ahead.rev().fold(0.0, |later: f32, step| weight(step).max(later * FADE));
        PROMISE * promise
            + FIRMER.iter().map(|&(feature, weight)| weight * vote.features[feature]).sum::<f32>()
    }

    /// What is added to a vote for my `action`. If its step was a search for what I cannot see, that depends on how
    /// often actions like mine have shown it.
    pub fn of(&self, vote: &Vote, action: &Action) -> f32 {
        let thing = self.sought[vote.voter][vote.step].filter(|thing| !self.in_sight.contains(thing));
        let odds = last_word(action).zip(thing).map_or(1.0, |(word, thing)| {
            let (shown, spent) = (self.shown.get(&(word, thing)), self.spent.get(&word));
            (shown.unwrap_or(&0.0) / CHANCE + PRIOR_STEPS) / (spent.unwrap_or(&0.0) + PRIOR_STEPS)
        });
        self.of_step(vote) + PROSPECT * odds.ln()
    }
}

fn last_word(action: &Action) -> Option<Key> {
    action.arguments().last().map(|term| term.stem)
}

/// The steps between two milestones are a search if the second acts on a thing that has just come into view.
fn searches(
    voter: &Transcript,
    number: usize,
    analogy: &Analogy,
    milestones: &Milestones,
) -> Vec<Option<Key>> {
    let (mut sought, mut thing) = (vec![None; voter.turns.len()], None);
    for (step, turn) in voter.turns.iter().enumerate().rev() {
        let Some((deed, _)) = milestones.at(number, step).filter(|(_, weight)| *weight >= FIRM) else {
            sought[step] = thing;
            continue;
        };
        let theirs =
            analogy.things.iter().find(|thing| thing.mine[0].stem == deed.thing).map(|thing| thing.theirs[0]);
        let was_found = |theirs: Term| {
            step > 0
                && theirs.is_named_in(&turn.observation)
                && !voter.turns[step - 1].action.mentions(&theirs)
        };
        thing = theirs.is_some_and(was_found).then_some(deed.thing);
    }
    sought
}
