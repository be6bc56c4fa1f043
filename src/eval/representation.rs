//! Predicting rewards from more or less of the structure of states, as StateFactory's ablation does.

use crate::error::Result;
use crate::named::named;
use crate::reward::NEARLY_ONE;
use crate::{EpisodeView, Filter, Object, Rule, Snapshot, State, StepView};

named! {
    /// What rewards are predicted from.
    Representation {
        /// The cosine of each raw observation and the task. It needs no states.
        Observations = "observations" | "observation" | "raw",
        /// Each attribute as a plain sentence, with no objects.
        Sentences = "sentences",
        /// Each object with its values joined in one description, with no keys.
        Objects = "objects",
        /// Objects with their attributes, as they are stored.
        Attributes = "attributes",
    }
}

pub(super) struct Predictor<'s> {
    pub snapshot: &'s Snapshot,
    pub representation: Representation,
    pub rule: Rule,
    pub progress: bool,
}

impl Predictor<'_> {
    /// The steps that can be scored, each with its prediction.
    pub fn predict(&self, episode: &EpisodeView) -> Result<Vec<(StepView, f32)>> {
        let steps = episode.steps()?;
        match self.representation {
            Representation::Observations => self.by_observations(episode, steps),
            Representation::Sentences => self.by_recast_states(steps, sentences),
            Representation::Objects => self.by_recast_states(steps, descriptions),
            Representation::Attributes => self.by_stored_states(episode, &steps),
        }
    }

    fn by_observations(&self, episode: &EpisodeView, steps: Vec<StepView>) -> Result<Vec<(StepView, f32)>> {
        let Some(task) = episode.task_vector()? else { return Ok(Vec::new()) };
        let (mut predictions, mut first) = (Vec::new(), None);
        for step in steps {
            let cosine: f32 = match step.observation_vector()? {
                Some(seen) => seen.iter().zip(&*task).map(|(seen, task)| seen * task).sum(),
                None if step.observation() == Some("") => 0.0,
                None => continue,
            };
            let prediction = match *first.get_or_insert(cosine) {
                _ if !self.progress => cosine,
                NEARLY_ONE.. => 0.0,
                first => ((cosine - first) / (1.0 - first)).max(0.0),
            };
            predictions.push((step, prediction));
        }
        Ok(predictions)
    }

    fn by_stored_states(&self, episode: &EpisodeView, steps: &[StepView]) -> Result<Vec<(StepView, f32)>> {
        let only = Filter::new().episodes([episode.id()]);
        let curves = self.snapshot.rewards().rule(self.rule).progress(self.progress).filter(&only).run()?;
        let scores = curves.iter().flat_map(|curve| curve.positions().zip(curve.rewards()));
        Ok(scores.filter_map(|(position, &reward)| Some((steps.get(position)?.clone(), reward))).collect())
    }

    fn by_recast_states(
        &self,
        steps: Vec<StepView>,
        recast: fn(&State) -> State,
    ) -> Result<Vec<(StepView, f32)>> {
        let mut recasts = Vec::new();
        for step in steps {
            if let Some(state) = step.state()? {
                let goal = step.goal()?.unwrap_or_default();
                recasts.push((step, recast(&state), goal));
            }
        }
        let mut predictions = Vec::new();
        for run in recasts.chunk_by(|(.., goal), (.., next_goal)| goal == next_goal) {
            let mut scorer = self.snapshot.scorer(&recast(&run[0].2)).rule(self.rule);
            // Scored together, their new phrases are embedded together.
            let rewards = scorer.rewards(run.iter().map(|(_, state, _)| state))?;
            for ((step, state, _), reward) in run.iter().zip(rewards) {
                predictions.push((
                    step.clone(),
                    if self.progress { scorer.progress(&recasts[0].1, state)? } else { reward },
                ));
            }
        }
        Ok(predictions)
    }
}

/// A value that does not name its object is no sentence yet.
fn sentences(state: &State) -> State {
    let of_object = |object: &Object| {
        let name = object.name();
        let sentence = |(key, value): (&str, &str)| match value.to_lowercase().contains(&name.to_lowercase())
        {
            true => Object::sentence(value),
            false => Object::sentence(format!("{name}, {key}: {value}")),
        };
        let bare = (object.attributes().len() == 0).then(|| Object::sentence(name));
        object.attributes().map(sentence).chain(bare).collect::<Vec<_>>()
    };
    state.objects().iter().flat_map(of_object).collect()
}

/// Joined, because the paper's rule compares only the first of several sentences under one key.
fn descriptions(state: &State) -> State {
    let describe = |object: &Object| {
        let values: Vec<_> = object.attributes().map(|(_, value)| value).collect();
        let bare = Object::new(object.name());
        if values.is_empty() { bare } else { bare.attribute("description", values.join(" ")) }
    };
    state.objects().iter().map(describe).collect()
}
