//! Giving each vote to one of my actions, and keeping together those for the same.

use std::collections::HashMap;

use super::fit::{Standing, distance};
use super::scene::Present;
use super::terms::{Action, OBSERVATION_TERMS, Term, terms};

/// Decides between admissible actions that are otherwise as good.
const TIE: f32 = 1e-3;

/// One step's vote for an action.
pub(super) struct Vote {
    pub action: String,
    pub voter: usize,
    pub step: usize,
    /// The logarithm of its weight.
    pub strength: f32,
    /// The part of that which it has for leading to a milestone.
    pub promise: f32,
    /// The penalty that it had for going to an admissible action that differs from its own. No other action gains it.
    pub doubt: f32,
}

#[derive(PartialEq, Eq, Hash)]
enum Choice {
    Admissible(usize),
    /// With no list to go by, an instance's number is a guess, so actions that differ only there are one.
    Kind(Vec<u64>),
    Verbatim(String),
}

struct StandIn {
    /// Its place among the admissible actions.
    number: usize,
    distance: f32,
    tie: f32,
}

pub(super) struct Ballot<'a, 't> {
    present: &'a Present<'t>,
    things: &'a [Term<'t>],
    /// One for each admissible action.
    standings: Vec<Standing>,
    /// For each wording that was voted for, the admissible actions that may stand for it.
    stand_ins: HashMap<String, Vec<StandIn>>,
    places: HashMap<Choice, usize>,
    /// A group for each choice.
    pub votes: Vec<Vec<Vote>>,
}

impl<'a, 't> Ballot<'a, 't> {
    pub fn new(present: &'a Present<'t>, things: &'a [Term<'t>]) -> Self {
        let standings = present
            .admissible
            .iter()
            .flatten()
            .map(|action| Standing::of(action, &present.history))
            .collect();
        Self {
            present,
            things,
            standings,
            stand_ins: HashMap::new(),
            places: HashMap::new(),
            votes: Vec::new(),
        }
    }

    /// Counts `vote` and returns its final strength, unless no admissible action is like its own. `theirs` is how
    /// that stood to the voter's history, and `appeal` is added for an admissible action.
    pub fn cast(&mut self, vote: Vote, theirs: &Standing, appeal: impl Fn(&Action) -> f32) -> Option<f32> {
        let (history, wanted) = (&self.present.history, Action::new(&vote.action));
        let strangeness = |mine: &Standing| if history.is_empty() { 0.0 } else { mine.cost_beside(theirs) };
        let (choice, action, cost, doubt) = match &self.present.admissible {
            None => (kind_of(&wanted), wanted.text, strangeness(&Standing::of(&wanted, history)), 0.0),
            Some(admissible) => {
                let stand_in = |(number, mine)| {
                    let distance = distance(&wanted, mine, self.things)?;
                    Some(StandIn { number, distance, tie: TIE * remoteness(mine, &wanted, self.present) })
                };
                let find = || admissible.iter().enumerate().filter_map(stand_in).collect();
                let costs =
                    self.stand_ins.entry(vote.action.clone()).or_insert_with(find).iter().map(|mine| {
                        (
                            mine,
                            mine.distance + strangeness(&self.standings[mine.number])
                                - appeal(&admissible[mine.number]),
                        )
                    });
                let (best, cost) = costs.min_by(|a, b| (a.1 + a.0.tie).total_cmp(&(b.1 + b.0.tie)))?;
                (Choice::Admissible(best.number), admissible[best.number].whole, cost, best.distance)
            }
        };
        let place = *self.places.entry(choice).or_insert(self.votes.len());
        self.votes.resize_with(self.places.len(), Vec::new);
        let strength = vote.strength - cost;
        self.votes[place].push(Vote { action: action.to_owned(), strength, doubt, ..vote });
        Some(strength)
    }
}

/// 0 for the very action wanted. Of the calls of one tool, the best has the most arguments that are spoken of here.
fn remoteness(mine: &Action, wanted: &Action, present: &Present) -> f32 {
    let is_verbatim = mine.whole == wanted.whole;
    if wanted.is_call {
        let is_here = |term: &&Term| present.sees(term) || present.task.iter().any(|asked| term.names(asked));
        let spoken_of = terms(mine.whole, OBSERVATION_TERMS).iter().skip(1).filter(is_here).count();
        return if is_verbatim { 0.0 } else { 0.5 } - spoken_of as f32;
    }
    f32::from(u8::from(!is_verbatim) + u8::from(!mine.is(wanted)))
}

fn kind_of(action: &Action) -> Choice {
    match action.verb() {
        Some(verb) => {
            Choice::Kind([verb].into_iter().chain(action.arguments().iter().map(|term| term.stem)).collect())
        }
        None => Choice::Verbatim(action.text.to_owned()),
    }
}
