//! How far along a task is, as told by the actions that every episode of its kind takes.

use super::analogy::Analogy;
use super::terms::{Action, Key, Term};
use super::transcript::{Present, Transcript};
use super::usage::Usage;

/// The less like mine an episode's task is, the less it shows of what mine takes.
const OTHER_TASK: f32 = 6.0;
const TELLING_WORDS: f32 = 60.0;

/// A verb, and the first thing of the present task that it acts on.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Deed {
    pub verb: Key,
    pub thing: Key,
}

pub(super) struct Milestones {
    /// Each deed of the voters, with its weight: from 1 if every episode does it equally often, down to 0.
    deeds: Vec<(Deed, f32)>,
    /// For each step of each voter, the place of its deed among those.
    theirs: Vec<Vec<Option<u32>>>,
    mine: Vec<Deed>,
}

impl Milestones {
    pub fn new<'a>(
        present: &Present,
        things: &[Term],
        voters: impl Iterator<Item = (&'a Transcript, &'a Analogy<'a>)>,
        usage: &Usage,
    ) -> Self {
        let is_thing = |stem: &Key| things.iter().any(|thing| thing.stem == *stem);
        // For each deed, the weight of the voters that do it once, twice and so on.
        let (mut support, mut all) = (Vec::<(Deed, Vec<f32>)>::new(), 0.0);
        let (mut theirs, mut times) = (Vec::new(), Vec::<usize>::new());
        for (voter, analogy) in voters {
            let weight = (-OTHER_TASK * analogy.unexplained - TELLING_WORDS * analogy.telling).exp();
            let mut place = |action: &Action| {
                let verb = action.verb();
                let thing = action
                    .arguments()
                    .iter()
                    .map(|term| analogy.stem_of(verb, term, usage))
                    .find(is_thing)?;
                let known = support.iter().position(|(deed, _)| *deed == Deed { verb, thing });
                let place = known.unwrap_or(support.len());
                if known.is_none() {
                    support.push((Deed { verb, thing }, Vec::new()));
                    times.push(0);
                }
                times[place] += 1;
                Some(place as u32)
            };
            theirs.push(voter.turns.iter().map(|turn| place(&turn.action)).collect());
            for ((_, support), times) in support.iter_mut().zip(&mut times).filter(|(_, times)| **times > 0) {
                support.resize(support.len().max(*times), 0.0);
                support[std::mem::take(times) - 1] += weight;
            }
            all += weight;
        }
        let weigh = |(deed, support): (Deed, Vec<f32>)| (deed, support.into_iter().fold(0.0, f32::max) / all);
        let deed = |action: &Action| {
            let thing = action.arguments().iter().map(|term| term.stem).find(is_thing)?;
            Some(Deed { verb: action.verb(), thing })
        };
        Self {
            deeds: support.into_iter().map(weigh).collect(),
            theirs,
            mine: present.actions().filter_map(deed).collect(),
        }
    }

    /// The deed of a voter's step, and its weight.
    pub fn at(&self, voter: usize, step: usize) -> Option<(Deed, f32)> {
        self.theirs[voter][step].map(|place| self.deeds[place as usize])
    }

    /// How each step of the voter stands to the milestones.
    pub fn progress(&self, voter: usize) -> impl Iterator<Item = Progress> {
        let lacks = |(place, _): &(usize, _)| !self.theirs[voter].contains(&Some(*place as u32));
        let missed =
            self.deeds.iter().enumerate().filter(lacks).map(|(_, (_, weight))| weight * weight).sum();
        // The most that the steps so far share with each beginning of my deeds.
        let (mut best, mut theirs) = (vec![0.0f32; self.mine.len() + 1], 0.0);
        (0..self.theirs[voter].len()).map(move |step| {
            let (shared, here) = (best[self.mine.len()], self.at(voter, step));
            let before = Progress {
                shared,
                theirs: theirs - shared,
                missed,
                here: here.map_or(0.0, |(_, weight)| weight),
            };
            if let Some((deed, weight)) = here {
                let mut diagonal = 0.0;
                for (at, mine) in self.mine.iter().enumerate() {
                    let matched = if *mine == deed { diagonal + weight } else { 0.0 };
                    diagonal = best[at + 1];
                    best[at + 1] = diagonal.max(best[at]).max(matched);
                }
                theirs += weight;
            }
            before
        })
    }
}

/// The weights of the milestones before a step: those that we have both passed, in order, and those that only they have.
pub(super) struct Progress {
    pub shared: f32,
    pub theirs: f32,
    /// Those that the episode never passes.
    pub missed: f32,
    /// That of the step itself.
    pub here: f32,
}
