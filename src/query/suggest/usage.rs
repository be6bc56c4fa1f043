//! What the remembered episodes show of how words are used. No word is known beforehand.

use super::terms::{Key, Term};
use super::transcript::Transcript;
use crate::words::KeyMap;

/// Fewer episodes than this do not show that a word is a fixed part of an action.
const FEWEST_WITNESSES: u32 = 3;

/// A set of the best voters, a bit for each.
type Voters = u64;

/// A stem that tasks have.
#[derive(Default)]
struct Asked {
    by: Voters,
    acted_on_by: Voters,
    /// How much it changes the chance that an episode uses some verb.
    bearing: f32,
}

pub(super) struct Usage {
    verbs: KeyMap<Key, Voters>,
    arguments: KeyMap<Key, ()>,
    asked: KeyMap<Key, Asked>,
    /// The verbs and stems that go together whatever the task.
    fixed: Vec<(Key, Key)>,
}

impl Usage {
    pub fn of<'a>(voters: impl Iterator<Item = &'a Transcript>) -> Self {
        let voters: Vec<&Transcript> = voters.take(Voters::BITS as usize).collect();
        let (mut verbs, mut asked) = (
            KeyMap::<Key, Voters>::default(),
            KeyMap::<Key, Asked>::with_capacity_and_hasher(128, Default::default()),
        );
        for (number, voter) in voters.iter().enumerate() {
            voter.verbs.iter().for_each(|(verb, _)| *verbs.entry(*verb).or_default() |= 1 << number);
            for term in &voter.task {
                let asked = asked.entry(term.stem).or_default();
                asked.by |= 1 << number;
                asked.acted_on_by |= Voters::from(voter.acts_on(term)) << number;
            }
        }
        let users: Vec<Voters> = verbs.values().copied().collect();
        for asked in asked.values_mut() {
            asked.bearing =
                users.iter().map(|&users| bearing(asked.by, users, voters.len())).fold(0.0, f32::max);
        }
        // Only the episodes whose tasks do not ask for a stem can tell whether it is fixed.
        let askers = |stem: &Key| asked.get(stem).map_or(0, |asked| asked.by);
        let mut together = KeyMap::<(Key, Key), u32>::with_capacity_and_hasher(256, Default::default());
        for (number, voter) in voters.iter().enumerate() {
            for &(pair, times) in &voter.uses {
                *together.entry(pair).or_default() += times * u32::from(askers(&pair.1) >> number & 1 == 0);
            }
        }
        let is_fixed = |&(verb, stem): &(Key, Key), with: u32| {
            let witnesses = verbs[&verb] & !askers(&stem);
            let is_witness = |(number, _): &(usize, _)| witnesses >> number & 1 == 1;
            let uses = voters.iter().enumerate().filter(is_witness).flat_map(|(_, voter)| &voter.verbs);
            let is_nearly = |all: u32| with * 5 >= all * 4;
            witnesses.count_ones() >= FEWEST_WITNESSES
                && is_nearly(witnesses.count_ones())
                && is_nearly(uses.filter(|(used, _)| *used == verb).map(|(_, times)| times).sum())
        };
        let fixed =
            together.iter().filter(|(pair, with)| is_fixed(pair, **with)).map(|(&pair, _)| pair).collect();
        let arguments = together.keys().map(|&(_, stem)| (stem, ())).collect();
        Self { verbs, arguments, asked, fixed }
    }

    /// From 0 for a word of a task that says nothing of what will be done, up to 1.
    pub fn bearing(&self, term: &Term) -> f32 {
        self.asked.get(&term.stem).map_or(0.0, |asked| asked.bearing)
    }

    /// Whether a task's `term` may name a thing to act on: it is no verb, and tasks do not use it idly.
    pub fn may_be_thing(&self, term: &Term) -> bool {
        let is_idle = |asked: &Asked| asked.acted_on_by.count_ones() * 4 < asked.by.count_ones();
        !self.asked.get(&term.stem).is_some_and(is_idle) && !self.verbs.contains_key(&term.key)
    }

    pub fn is_argument(&self, term: &Term) -> bool {
        self.arguments.contains_key(&term.stem)
    }

    /// Whether `term` belongs to the verb, as `to` does to `go`, so that no analogy may replace it.
    pub fn is_fixed(&self, verb: Key, term: &Term) -> bool {
        self.fixed.contains(&(verb, term.stem))
    }
}

/// How much likelier an episode is to be among a verb's `users` if it is among a word's `askers`. One episode of
/// each kind is taken to be average, so that a rare word proves little.
fn bearing(askers: Voters, users: Voters, voters: usize) -> f32 {
    let [asking, using, both] = [askers, users, askers & users].map(|set| set.count_ones() as f32);
    let share = |some: f32, all: f32| (some + using / voters as f32) / (all + 1.0);
    share(both, asking) - share(using - both, voters as f32 - asking)
}
