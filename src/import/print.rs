//! Hashes of episodes, by which they are known again.

use twox_hash::XxHash3_128;

use crate::types::{Input, vector};
use crate::{Episode, State, Step, Value};

/// A hash of an episode as the database would keep it, without its id.
///
/// Ids are made of it and stored, so how it is computed must never change.
#[derive(Clone, Copy)]
pub(super) struct Print {
    without_states: u128,
    with_first_goal: u128,
    pub whole: u128,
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
    pub fn is_in(self, stored: Self) -> bool {
        [stored.whole, stored.with_first_goal, stored.without_states].contains(&self.whole)
            || self.derived == Some(stored.whole)
    }
}

/// For each number of `steps` from none to all, a hash of `task` and of what was seen and done in so many.
pub(super) fn prefixes<'e>(task: &str, steps: &'e [Step]) -> impl Iterator<Item = u128> + use<'e> {
    let extended = |hash: &mut u128, step: &Step| {
        let parts = [step.observation.as_text(), step.action.as_text()]
            .map(|text| XxHash3_128::oneshot(text.as_bytes()));
        *hash = XxHash3_128::oneshot(bytemuck::cast_slice(&[*hash, parts[0], parts[1]]));
        Some(*hash)
    };
    let first = XxHash3_128::oneshot(task.as_bytes());
    [first].into_iter().chain(steps.iter().scan(first, extended))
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
