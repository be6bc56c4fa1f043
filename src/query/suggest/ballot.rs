//! The votes, each given to one of my actions.

use super::admissible::{StandIn, stand_ins};
use super::features::DEFAULTS;
use super::features::Feature::{self, NamedInLastAction, NamedInSight, NamedInTask, Reworded};
use super::history::Standing;
use super::steering::{CHANGED_WORD, Steering};
use super::terms::{Action, Key, Term};
use super::transcript::{Present, Turn};
use super::votes::{Vote, with_action};
use crate::words::KeyMap;

/// Decides between admissible actions that are otherwise as good.
const TIE: f32 = 1e-3;

/// An action of mine, as a vote worded it or as it was listed.
struct Wording {
    action: Action,
    kind: Key,
    standing: Standing,
    named_in: [f32; 3],
    /// The admissible actions that may stand for it.
    stand_ins: Vec<StandIn>,
}

pub(super) struct Ballot<'a> {
    present: &'a Present<'a>,
    things: &'a [Term],
    /// There is some if the actions are listed.
    steering: Option<&'a Steering<'a>>,
    /// The text of each wording. The admissible actions come first.
    pub texts: Vec<String>,
    wordings: Vec<Wording>,
    places: KeyMap<Key, usize>,
    /// The votes for each action.
    pub choices: Vec<Vec<Vote>>,
}

impl<'a> Ballot<'a> {
    pub fn new(present: &'a Present<'a>, things: &'a [Term], steering: Option<&'a Steering<'a>>) -> Self {
        let (texts, wordings, places, choices) = Default::default();
        let mut ballot = Self { present, things, steering, texts, wordings, places, choices };
        for (text, action) in present.admissible.iter().flatten() {
            ballot.add((*text).into(), action.clone(), Vec::new());
        }
        ballot
    }

    /// Counts the `vote` of the step `turn`: for its action as the analogy `reworded` it, and for the `others`
    /// wordings that differ from that.
    pub fn cast(&mut self, vote: &Vote, turn: &Turn, reworded: String, others: Vec<(Feature, String)>) {
        let first = self.wording(reworded, turn.action.is_call);
        self.give(vote, turn, first);
        for (feature, text) in others {
            let (mut vote, other) = (*vote, self.wording(text, turn.action.is_call));
            if self.wordings[other].kind != self.wordings[first].kind {
                vote.features[feature] = 1.0;
                self.give(&vote, turn, other);
            }
        }
    }

    /// Among admissible actions, the vote goes to the best of each kind that is like its own.
    fn give(&mut self, vote: &Vote, turn: &Turn, wording: usize) {
        let given = |wording: usize| {
            let Wording { kind, standing, named_in, .. } = &self.wordings[wording];
            let mut features = with_action(vote.features, self.present, standing, &turn.standing);
            features[Reworded] = (*kind != turn.kind).into();
            [features[NamedInTask], features[NamedInSight], features[NamedInLastAction]] = *named_in;
            Vote { features, wording, ..*vote }
        };
        let Some(steering) = self.steering else {
            // With no list to go by, an instance's number is a guess, so actions that differ only there are one.
            return self.count(self.wordings[wording].kind, given(wording));
        };
        let mut best = Vec::<(Key, f32, Vote)>::new();
        for &StandIn { number, changed_words, remoteness } in &self.wordings[wording].stand_ins {
            let (Wording { action, kind, .. }, mut vote) = (&self.wordings[number], given(number));
            (vote.doubt, vote.steering) = (CHANGED_WORD * changed_words as f32, steering.of(&vote, action));
            let merit = vote.strength(&DEFAULTS) - TIE * remoteness as f32;
            match best.iter_mut().find(|(known, ..)| known == kind) {
                Some(known) if merit > known.1 => *known = (*kind, merit, vote),
                Some(_) => {}
                None => best.push((*kind, merit, vote)),
            }
        }
        best.into_iter().for_each(|(_, _, vote)| self.count(vote.wording as Key, vote));
    }

    fn wording(&mut self, text: String, is_call: bool) -> usize {
        let listed = self.present.admissible.as_ref().map_or(0, Vec::len);
        if let Some(known) = self.texts[listed..].iter().position(|known| *known == text) {
            return listed + known;
        }
        let action = if is_call { Action::call(&text, 0, "") } else { Action::new(&text, 0) };
        let stand_ins = stand_ins(self.present, self.things, (&text, &action));
        self.add(text, action, stand_ins)
    }

    fn add(&mut self, text: String, action: Action, stand_ins: Vec<StandIn>) -> usize {
        let (standing, named_in) = (self.present.standing(&action), self.present.speaks_of(&text, &action));
        self.wordings.push(Wording { kind: action.kind(), action, standing, named_in, stand_ins });
        self.texts.push(text);
        self.texts.len() - 1
    }

    fn count(&mut self, choice: Key, vote: Vote) {
        let place = *self.places.entry(choice).or_insert(self.choices.len());
        self.choices.resize_with(self.places.len(), Vec::new);
        self.choices[place].push(vote);
    }
}
