//! The stretch of a stored episode around a step that matched.

use std::cell::OnceCell;

use super::likeness::Wording;
use super::personal::is_particular;
use crate::conversation::exchange::Exchange;
use crate::json::{Json, Kind};
use crate::{EpisodeView, StepView};

/// How many of a call's options are compared.
const CHOICES: usize = 32;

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

pub(super) struct Call<'a> {
    pub exchange: Exchange<'a>,
    /// That of its step.
    pub position: usize,
    /// What was seen before it.
    pub seen: &'a str,
    is_rejected: OnceCell<Option<bool>>,
    wording: OnceCell<Wording>,
    choices: OnceCell<Vec<(String, String)>>,
}

impl<'a> Run<'a> {
    /// `steps` run on from the one before `position`.
    pub fn new(episode: &'a EpisodeView, steps: &'a [StepView], position: usize, score: f32) -> Self {
        let mut calls = Vec::new();
        for (index, step) in steps.iter().enumerate() {
            let next = steps.get(index + 1);
            // The result of the last one was not read, unless the episode ended without one.
            if next.is_some() || step.position() + 1 == episode.step_count() && episode.is_finished() {
                let exchanges =
                    Exchange::of(step.action().unwrap_or_default(), next.and_then(StepView::observation));
                calls.extend(exchanges.into_iter().map(|exchange| Call::new(exchange, step)));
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

impl<'a> Call<'a> {
    fn new(exchange: Exchange<'a>, step: &'a StepView) -> Self {
        let (position, seen) = (step.position(), step.observation().unwrap_or_default());
        Self {
            exchange,
            position,
            seen,
            is_rejected: OnceCell::new(),
            wording: OnceCell::new(),
            choices: OnceCell::new(),
        }
    }

    pub fn is_reply(&self) -> bool {
        self.exchange.is_reply()
    }

    pub fn was_rejected(&self) -> bool {
        self.verdict() == Some(true)
    }

    pub fn was_accepted(&self) -> bool {
        self.verdict() == Some(false)
    }

    fn verdict(&self) -> Option<bool> {
        *self.is_rejected.get_or_init(|| self.exchange.is_rejected())
    }

    /// Whether the two are the same but for their ids and numbers.
    pub fn is_like(&self, other: &Self) -> bool {
        self.exchange.tool == other.exchange.tool && self.wording().is_like(other.wording())
    }

    /// Whether they are alike, and make the same choices too: the same flags, and the same named options.
    pub fn agrees(&self, other: &Self) -> bool {
        let is_shared = |(key, own): &(String, String)| {
            other.choices().iter().all(|(other, value)| other != key || value == own)
        };
        self.is_like(other) && self.choices().iter().all(is_shared)
    }

    fn choices(&self) -> &[(String, String)] {
        let is_option =
            |text: &str| text.trim_matches('"').chars().all(|char| char.is_lowercase() || char == '_');
        let is_choice = |(key, value): &(String, Json)| {
            value.kind() == Kind::Bool
                || value.kind() == Kind::Text && is_option(value.source()) && !is_particular(key)
        };
        self.choices.get_or_init(|| {
            let arguments = self.exchange.arguments.filter(|_| !self.is_reply());
            let fields = arguments.and_then(|arguments| arguments.fields().ok()).unwrap_or_default();
            fields
                .into_iter()
                .filter(is_choice)
                .take(CHOICES)
                .map(|(key, value)| (key, value.source().to_owned()))
                .collect()
        })
    }

    fn wording(&self) -> &Wording {
        self.wording.get_or_init(|| Wording::of_call(&self.exchange))
    }
}
