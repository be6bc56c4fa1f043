//! What a layout is given, and what it gives back.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::mem::take;
use std::path::Path;

use serde_json::value::RawValue;

use super::json::{Json, Mark, Parsed, same_name};
use super::options::{Field, Options};
use super::time::{Time, is_elapsed};
use crate::types::{Episode, Input, Step};

/// What a record is read with.
pub(super) struct Context<'a> {
    pub options: &'a Options,
    /// A stream has none.
    pub path: Option<&'a Path>,
    /// The documents that continue this file's trajectory, in order.
    pub sequels: &'a [Box<RawValue>],
    /// What the reader assumed or left out.
    pub notes: RefCell<BTreeSet<String>>,
}

impl Context<'_> {
    pub fn note(&self, note: impl Into<String>) {
        self.notes.borrow_mut().insert(note.into());
    }

    /// The outcome in a field that the caller did not name. Free text there is no outcome, and no error.
    pub fn usual_outcome(&self, name: &str, value: Json, mark: Mark) -> Parsed<Option<f64>> {
        const ADVICE: &str = "if another field holds the outcome, name it as outcome";
        // In these, other words are likelier a verdict that would be lost than a description.
        const STRICT: [&str; 4] = ["reward", "success", "resolved", "won"];
        if value.is_prose() && !STRICT.iter().any(|strict| same_name(name, strict)) {
            self.note(format!("{name:?} is no outcome where it is free text; {ADVICE}"));
            return Ok(None);
        }
        value.verdict(mark).map_err(|fault| fault.advising(ADVICE))
    }

    /// A time in another tool's file.
    pub fn time(&self, value: Json, mark: Mark) -> Parsed<Option<f64>> {
        let Some(time) = value.any_time(mark)? else { return Ok(None) };
        Ok(Some(match time {
            Time::Exact(seconds) => seconds,
            Time::Day(seconds) | Time::Zoneless(seconds) => {
                self.note("times without a zone are taken to be UTC");
                seconds
            }
            Time::Number(seconds) if is_elapsed(seconds) || self.options.name_of(Field::Time).is_some() => {
                seconds
            }
            Time::Number(_) => {
                let fault = value
                    .is_not("a date such as 2026-01-31, as this number could be a year or a count of days");
                return Err(fault.advising("if it is seconds, name its field as time"));
            }
        }))
    }
}

/// What a file calls an episode.
pub(super) struct Id {
    pub name: String,
    /// Whether it really names a task or a session, of which there may be several episodes.
    pub may_repeat: bool,
}

impl Id {
    pub fn unique(name: String) -> Self {
        Self { name, may_repeat: false }
    }

    pub fn repeatable(name: String) -> Self {
        Self { name, may_repeat: true }
    }

    pub fn of_trial(self, trial: Option<String>) -> Self {
        let Some(trial) = trial else { return self };
        Self { name: format!("{}-trial-{trial}", self.name), ..self }
    }
}

/// An episode as a file gives it.
pub(super) struct Entry {
    pub id: Option<Id>,
    /// The model that the record asks for.
    pub embedder: Option<String>,
    /// Whether it was exported from a reduced copy, and has vectors.
    pub is_rounded: bool,
    /// The file in which the episode goes on.
    pub sequel: Option<String>,
    /// Everything else. Its own id is still empty.
    pub episode: Episode,
}

impl Entry {
    pub fn new(id: Option<Id>, episode: Episode) -> Self {
        Self { id, embedder: None, is_rounded: false, sequel: None, episode }
    }
}

pub(super) fn text_input(text: Option<String>) -> Input {
    Input::new(text, None)
}

/// Turns rows that each hold an action and what came *after* it into steps.
pub(super) fn shifted(mut rows: Vec<Step>) -> Vec<Step> {
    if !rows.is_empty() {
        rows.insert(0, Step::new());
    }
    for next in 1..rows.len() {
        rows[next - 1].action = take(&mut rows[next].action);
        rows[next - 1].thought = rows[next].thought.take();
        rows[next - 1].time = rows[next].time.take();
    }
    rows
}
