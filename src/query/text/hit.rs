//! What a search of the texts finds.

use std::fmt;
use std::sync::Arc;

use super::parse::Parsed;
use super::snippet::Snippet;
use crate::error::Result;
use crate::format::lists::TextField;
use crate::query::view::{EpisodeView, StepView};

/// A step that a [`TextSearch`](crate::TextSearch) found.
#[derive(Clone)]
pub struct TextHit {
    episode: EpisodeView,
    step: Option<StepView>,
    score: f32,
    field: TextField,
    /// The query and its terms' weights, from which a snippet is made if one is wanted.
    pub(crate) query: Arc<(String, Vec<f32>)>,
}

impl TextHit {
    pub(crate) fn new(
        episode: EpisodeView,
        position: usize,
        score: f32,
        field: TextField,
        query: Arc<(String, Vec<f32>)>,
    ) -> Result<Self> {
        let step = match episode.step_count() {
            0 => None,
            _ => episode.found_steps(position..position.saturating_add(1), position)?.pop(),
        };
        Ok(Self { episode, step, score, field, query })
    }

    /// The episode that the text is in.
    pub fn episode(&self) -> &EpisodeView {
        &self.episode
    }

    /// The step that has the text. For a task it is the first step that passes the filter, and none only if the
    /// episode has no steps.
    pub fn step(&self) -> Option<&StepView> {
        self.step.as_ref()
    }

    /// From 0 to 1 by how well the text matches, and 1 more if it has a rare word of the query.
    pub fn score(&self) -> f32 {
        self.score
    }

    /// Which of the step's texts matched best.
    pub fn field(&self) -> TextField {
        self.field
    }

    /// The whole of that text.
    pub fn text(&self) -> &str {
        let text = match self.field {
            TextField::Task => self.episode.task(),
            TextField::Observation => self.step().and_then(StepView::observation),
            TextField::Action => self.step().and_then(StepView::action),
            TextField::Thought => self.step().and_then(StepView::thought),
        };
        text.unwrap_or_default()
    }

    /// Up to 240 bytes of the text, where most of the query's words are. Each call reads the whole text.
    pub fn snippet(&self) -> Snippet {
        let (query, weights) = &*self.query;
        Snippet::new(self.text(), &Parsed::new(query), weights)
    }

    /// The action that came after the text: the step's own or, if that is what matched, the next step's.
    pub fn next_action(&self) -> Result<Option<String>> {
        let position =
            self.step().map_or(0, StepView::position) + usize::from(self.field == TextField::Action);
        let step = self.episode.steps_in(position..position + 1)?.pop();
        Ok(step.and_then(|step| step.action().filter(|action| !action.is_empty()).map(Into::into)))
    }
}

impl fmt::Debug for TextHit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut hit = f.debug_struct("TextHit");
        hit.field("episode", &self.episode.id()).field("step", &self.step().map(StepView::position));
        hit.field("score", &self.score).field("field", &self.field).finish_non_exhaustive()
    }
}
