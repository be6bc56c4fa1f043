//! What a layout is given, and what it gives back.

use std::mem::take;
use std::ops::Deref;
use std::path::Path;

use serde_json::value::RawValue;

use super::options::{Field, Options};
use crate::conversation;
use crate::json::{Json, Mark, Parsed, same_name};
use crate::types::{Episode, Input, Step};

/// What a record is read with.
pub(super) struct Context<'a> {
    pub options: &'a Options,
    /// A stream has none.
    pub path: Option<&'a Path>,
    /// Whether the file was found in a folder, and not named.
    pub is_in_folder: bool,
    /// The documents that continue this file's trajectory, in order.
    pub sequels: &'a [Box<RawValue>],
    pub messages: conversation::Context<'a>,
}

impl<'a> Deref for Context<'a> {
    type Target = conversation::Context<'a>;

    fn deref(&self) -> &Self::Target {
        &self.messages
    }
}

impl<'a> Context<'a> {
    pub fn new(options: &'a Options, path: Option<&'a Path>, sequels: &'a [Box<RawValue>]) -> Self {
        let messages = conversation::Context {
            time_field: options.name_of(Field::Time),
            task_pattern: options.task_pattern.as_ref(),
            action_pattern: options.action_pattern.as_ref(),
            keeps_prompts: options.keeps_prompts,
            ..Default::default()
        };
        Self { options, path, is_in_folder: false, sequels, messages }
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
}

/// What a file calls an episode.
pub(super) struct Id {
    pub name: String,
    pub kind: IdKind,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum IdKind {
    Unique,
    /// It really names a task or a session, of which there may be several episodes.
    Repeatable,
    /// Its log may tell the episode anew, and the later telling holds.
    Revisable,
}

impl Id {
    pub fn unique(name: String) -> Self {
        Self { name, kind: IdKind::Unique }
    }

    pub fn repeatable(name: String) -> Self {
        Self { name, kind: IdKind::Repeatable }
    }

    pub fn revisable(name: String) -> Self {
        Self { name, kind: IdKind::Revisable }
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
    /// Whether it is in one of episodb's own layouts, and so is stored exactly.
    pub is_backup: bool,
    /// Whether it was exported from a reduced copy, and has vectors.
    pub is_rounded: bool,
    /// The file in which the episode goes on.
    pub sequel: Option<String>,
    /// Everything else. Its own id is still empty.
    pub episode: Episode,
}

impl Entry {
    pub fn new(id: Option<Id>, episode: Episode) -> Self {
        Self { id, embedder: None, is_backup: false, is_rounded: false, sequel: None, episode }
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
