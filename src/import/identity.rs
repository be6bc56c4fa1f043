//! Giving episodes their ids, and knowing those that a database already has.

use std::collections::HashMap;

use twox_hash::XxHash3_128;

use super::entry::Id;
use super::options::OnConflict;
use crate::types::{Input, vector};
use crate::{Episode, Result, Snapshot, State, Step, Value};

/// A hash of an episode as the database would keep it, without its id.
///
/// Ids are made of it and stored, so how it is computed must never change.
#[derive(Clone, Copy)]
pub(super) struct Print {
    without_states: u128,
    with_first_goal: u128,
    whole: u128,
    /// The whole once states have been derived for it.
    derived: Option<u128>,
}

impl Print {
    pub fn of(episode: &Episode) -> Self {
        let mut bytes = Bytes::default();
        bytes.input(&episode.task);
        [episode.outcome, episode.start_time].into_iter().for_each(|number| bytes.number(number));
        bytes.count(episode.unfinished.into());
        bytes.count(episode.metadata.len());
        for (key, value) in &episode.metadata {
            bytes.text(Some(key));
            bytes.text(Some(&match value {
                Value::Text(text) => format!("text {text}"),
                Value::Float(number) => format!("float {}", number.to_bits()),
                other => other.to_string(),
            }));
        }
        for step in &episode.steps {
            bytes.input(&step.observation);
            bytes.input(&step.action);
            bytes.text(step.thought.as_deref());
            [step.time, step.reward, step.progress].into_iter().for_each(|number| bytes.number(number));
        }
        let without_states = bytes.0.finish_128();

        let mut goal = episode.goal.as_ref();
        bytes.state(0, goal);
        let with_first_goal = bytes.0.finish_128();
        for (position, step) in episode.steps.iter().enumerate() {
            bytes.state(2 * position + 1, step.state.as_ref());
            let new_goal = step.goal.as_ref().filter(|&new| Some(new) != goal);
            bytes.state(2 * position + 2, new_goal);
            goal = new_goal.or(goal);
        }
        Self { without_states, with_first_goal, whole: bytes.0.finish_128(), derived: None }
    }

    /// Derived states are no part of an id, so that an episode is known again with or without them.
    pub fn with_derived(self, episode: &Episode) -> Self {
        Self { derived: Some(Self::of(episode).whole), ..self }
    }

    /// States may have been added to the `stored` episode since it was imported.
    fn is_in(self, stored: Self) -> bool {
        [stored.whole, stored.with_first_goal, stored.without_states].contains(&self.whole)
            || self.derived == Some(stored.whole)
    }
}

#[derive(Default)]
struct Bytes(XxHash3_128);

impl Bytes {
    fn count(&mut self, count: usize) {
        self.0.write(&(count as u64).to_le_bytes());
    }

    fn text(&mut self, text: Option<&str>) {
        self.count(text.map_or(0, |text| text.len() + 1));
        self.0.write(text.unwrap_or_default().as_bytes());
    }

    fn number(&mut self, number: Option<f64>) {
        self.0.write(&number.map_or(u64::MAX, f64::to_bits).to_le_bytes());
    }

    fn input(&mut self, Input { text, vector, origin: _ }: &Input) {
        self.text(text.as_deref());
        let written = vector.as_deref().unwrap_or_default();
        let stored =
            vector.as_ref().and_then(|vector| vector::unit(vector, None, "").ok()).unwrap_or(written.into());
        self.count(stored.len());
        self.0.write(&Vec::from_iter(stored.iter().flat_map(|number| number.to_le_bytes())));
    }

    fn state(&mut self, slot: usize, state: Option<&State>) {
        let Some(state) = state else { return };
        self.count(slot);
        self.count(state.objects().len());
        for object in state.objects() {
            self.text(Some(object.name()));
            self.count(object.attributes().len());
            object.attributes().flat_map(|(key, value)| [key, value]).for_each(|text| self.text(Some(text)));
        }
    }
}

/// What is to become of an episode.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Add,
    /// It is added, under another id than its file gave.
    Rename,
    Replace,
    /// The database has it already, or an earlier file did.
    Present,
    /// Another has its id, and stays.
    Yield,
    Conflict,
}

pub(super) struct Ids<'a> {
    before: &'a Snapshot,
    on_conflict: OnConflict,
    /// The ids that episodes of this import have.
    claimed: HashMap<String, Print>,
    /// How often each pair of an id and a content has come up in the present file.
    repeats: HashMap<(Option<String>, u128), u64>,
}

impl<'a> Ids<'a> {
    pub fn new(before: &'a Snapshot, on_conflict: OnConflict) -> Self {
        Self { before, on_conflict, claimed: HashMap::new(), repeats: HashMap::new() }
    }

    /// Equal episodes in one file are separate attempts, but in two files they are copies.
    pub fn begin_file(&mut self) {
        self.repeats = HashMap::new();
    }

    /// About how much memory it takes to compare `episode` with the one that is stored under `id`.
    pub fn comparison_bytes(&self, id: Option<&Id>, episode: &Episode) -> Result<usize> {
        let Some(stored) = id.map(|id| self.before.episode(&id.name)).transpose()?.flatten() else {
            return Ok(0);
        };
        let texts =
            episode.steps.iter().flat_map(|step| [&step.observation.text, &step.action.text, &step.thought]);
        Ok(stored
            .step_count()
            .saturating_mul(3 * size_of::<Step>())
            .saturating_add(texts.flatten().map(String::len).sum()))
    }

    pub fn decide(&mut self, id: Option<Id>, print: Print) -> Result<(Verdict, String)> {
        let count = self.repeats.entry((id.as_ref().map(|id| id.name.clone()), print.whole)).or_default();
        *count += 1;
        let (is_repeat, ending) = (*count > 1, if *count > 1 { format!("-{count}") } else { String::new() });
        let stem = id.as_ref().map_or("episode", |id| &id.name);
        let derived = format!("{stem}-{:020x}{ending}", print.whole >> 48);
        let is_derived = || {
            Ok::<_, crate::Error>(
                self.claimed.contains_key(&derived) || self.before.episode(&derived)?.is_some(),
            )
        };
        let Some(Id { name, may_repeat }) = id else {
            return Ok((if is_derived()? { Verdict::Present } else { Verdict::Add }, derived));
        };
        let claim = self.claimed.get(&name).copied();
        let stored =
            || self.before.episode(&name)?.map(|stored| Ok(Print::of(&stored.to_episode()?))).transpose();
        let holder = claim.map_or_else(stored, |claim| Ok::<_, crate::Error>(Some(claim)))?;
        Ok(match (holder, self.on_conflict) {
            (Some(holder), _) if print.is_in(holder) && !is_repeat => (Verdict::Present, name),
            _ if is_derived()? => (Verdict::Present, derived),
            (None, _) => (Verdict::Add, name),
            _ if may_repeat && claim.is_some() => (Verdict::Rename, derived),
            (_, OnConflict::Rename) => (Verdict::Rename, derived),
            (_, OnConflict::Replace) => (Verdict::Replace, name),
            (_, OnConflict::Keep) => (Verdict::Yield, name),
            (_, OnConflict::Fail) => (Verdict::Conflict, name),
        })
    }

    pub fn claim(&mut self, id: String, print: Print) {
        self.claimed.insert(id, print);
    }
}
