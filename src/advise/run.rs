//! The stretch of a stored episode around a step that matched.

use crate::calls::Call;
use crate::{EpisodeView, StepView};

pub(super) struct Run<'a> {
    pub episode: &'a EpisodeView,
    /// How relevant it is, from 0 to 1.
    pub score: f32,
    /// The cosine of its task with the present one, measured from the usual.
    pub task: Option<f32>,
    /// What was seen at the match.
    pub seen: Option<&'a str>,
    /// The calls of the step before the match, and then those from it on.
    pub calls: Vec<Call<'a>>,
    /// How many of those come before the match.
    pub behind: usize,
}

impl<'a> Run<'a> {
    /// `steps` run on from the one before `position`.
    pub fn new(episode: &'a EpisodeView, steps: &'a [StepView], position: usize, score: f32) -> Self {
        let mut calls = Vec::new();
        for (index, step) in steps.iter().enumerate() {
            let next = steps.get(index + 1);
            // The result of the last one was not read, unless the episode ended without one.
            if next.is_some() || step.position() + 1 == episode.step_count() && episode.is_finished() {
                calls.extend(Call::of(step, next));
            }
        }
        let seen = steps.iter().find(|step| step.position() == position).and_then(StepView::observation);
        let behind = calls.partition_point(|call| call.position < position);
        Self { episode, score, task: None, seen, calls, behind }
    }

    pub fn ahead(&self) -> &[Call<'a>] {
        &self.calls[self.behind..]
    }

    /// Whether it is known to have gone well, or is a demonstration.
    pub fn went_well(&self) -> bool {
        self.episode.is_finished() && !self.episode.failed()
    }
}
