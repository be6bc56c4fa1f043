//! One call of a stored step, and whether another is like it.

use std::cell::OnceCell;

use super::likeness::Wording;
use crate::StepView;
use crate::conversation::exchange::Exchange;
use crate::conversation::keys::is_particular;
use crate::json::{Json, Kind};

/// How many of a call's options are compared.
const CHOICES: usize = 32;

pub(crate) struct Call<'a> {
    pub exchange: Exchange<'a>,
    /// That of its step.
    pub position: usize,
    /// Its place among the parallel calls of that step.
    pub index: usize,
    /// What was seen before it.
    pub seen: &'a str,
    is_rejected: OnceCell<Option<bool>>,
    wording: OnceCell<Wording>,
    choices: OnceCell<Vec<(String, String)>>,
}

impl<'a> Call<'a> {
    /// The calls of `step`, whose results are what the `next` one saw.
    pub fn of(step: &'a StepView, next: Option<&'a StepView>) -> impl Iterator<Item = Self> {
        let (position, seen) = (step.position(), step.observation().unwrap_or_default());
        let exchanges = Exchange::of(step.action().unwrap_or_default(), next.and_then(StepView::observation));
        exchanges.into_iter().enumerate().map(move |(index, exchange)| {
            let (is_rejected, wording, choices) = Default::default();
            Self { exchange, position, index, seen, is_rejected, wording, choices }
        })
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

    /// Whether the argument `key` is a flag or a named option.
    pub fn chooses(&self, key: &str) -> bool {
        self.choices().iter().any(|(own, _)| own == key)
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
