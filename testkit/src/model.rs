//! A database as a plain list.

use std::collections::BTreeMap;

use episodb::{Episode, Step, Value};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Content {
    pub text: Option<String>,
    pub vector: Option<Vec<f32>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModelStep {
    pub observation: Content,
    pub action: Content,
    pub thought: Option<String>,
    pub time: Option<f64>,
    pub reward: Option<f64>,
    pub progress: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ModelEpisode {
    pub id: String,
    pub task: Content,
    pub outcome: Option<f64>,
    pub start_time: Option<f64>,
    pub metadata: BTreeMap<String, Value>,
    pub unfinished: bool,
    pub steps: Vec<ModelStep>,
}

/// The episodes, in the order of their arrival.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Model(pub Vec<ModelEpisode>);

/// Calls a builder's `set` if there is a `value`.
pub(crate) fn with<B, T>(builder: B, value: Option<T>, set: impl FnOnce(B, T) -> B) -> B {
    match value {
        Some(value) => set(builder, value),
        None => builder,
    }
}

impl ModelStep {
    pub fn has_action(&self) -> bool {
        self.action.vector.is_some() || self.action.text.as_ref().is_some_and(|text| !text.is_empty())
    }

    pub fn to_step(&self) -> Step {
        let mut step = with(Step::new(), self.observation.text.clone(), Step::observation);
        step = with(step, self.observation.vector.clone(), Step::observation_vector);
        step = with(step, self.action.text.clone(), Step::action);
        step = with(step, self.action.vector.clone(), Step::action_vector);
        step = with(step, self.thought.clone(), Step::thought);
        step = with(step, self.time, Step::time);
        step = with(step, self.reward, Step::reward);
        with(step, self.progress, Step::progress)
    }
}

impl ModelEpisode {
    pub fn failed(&self) -> bool {
        self.outcome.is_some_and(|outcome| outcome <= 0.0)
    }

    pub fn time_at(&self, position: usize) -> Option<f64> {
        self.steps[position].time.or(self.start_time)
    }

    pub fn to_episode(&self) -> Episode {
        let mut episode = Episode::new(&self.id).steps(self.steps.iter().map(ModelStep::to_step));
        episode = with(episode, self.task.text.clone(), Episode::task);
        episode = with(episode, self.task.vector.clone(), Episode::task_vector);
        episode = with(episode, self.outcome, Episode::outcome);
        episode = with(episode, self.start_time, Episode::start_time);
        episode =
            self.metadata.iter().fold(episode, |episode, (key, value)| episode.metadata(key, value.clone()));
        if self.unfinished { episode.unfinished() } else { episode }
    }
}

impl Model {
    pub fn get(&mut self, id: &str) -> Option<&mut ModelEpisode> {
        self.0.iter_mut().find(|episode| episode.id == id)
    }

    pub fn episodes(&self) -> Vec<Episode> {
        self.0.iter().map(ModelEpisode::to_episode).collect()
    }
}
