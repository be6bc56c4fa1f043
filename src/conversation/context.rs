//! What the caller says about a log, and what reading it had to assume or leave out.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

use crate::json::time::{Time, is_elapsed};
use crate::json::{Fields, Json, Mark, Parsed};

const STARTS: &[&str] = &["start_time", "started_at", "start_timestamp"];
/// These may hold anything, such as a duration, so they count only if they surely hold a time.
const STAMPS: &[&str] = &["timestamp", "created_at", "created", "create_time", "datetime", "time", "date"];
/// How many kinds are counted under their own names, and how much of each name.
const KINDS: usize = 64;
const KIND_BYTES: usize = 60;

#[derive(Default)]
pub(crate) struct Context<'a> {
    /// The field that holds times.
    pub time_field: Option<&'a str>,
    /// What marks the task in a user's turn, and the action in a reply.
    pub task_pattern: Option<&'a Regex>,
    pub action_pattern: Option<&'a Regex>,
    /// Whether the system prompt and the tools' definitions become metadata.
    pub keeps_prompts: bool,
    pub remarks: RefCell<Remarks>,
}

#[derive(Default)]
pub(crate) struct Remarks {
    pub notes: BTreeSet<String>,
    /// How often each kind of record met each fate.
    pub counts: BTreeMap<(&'static str, String), u64>,
}

impl Context<'_> {
    pub fn note(&self, note: impl Into<String>) {
        self.remarks.borrow_mut().notes.insert(note.into());
    }

    /// Counts a record or a block that says nothing of what the agent saw or did.
    pub fn skip(&self, kind: &str) {
        self.count("skipped as bookkeeping", kind);
    }

    /// Counts something that the agent did, for which there is no rule.
    pub fn keep(&self, kind: &str) {
        self.count("kept as text, being of an unknown type", kind);
    }

    pub fn count(&self, fate: &'static str, kind: &str) {
        let counts = &mut self.remarks.borrow_mut().counts;
        let key = (fate, kind[..kind.floor_char_boundary(KIND_BYTES)].to_owned());
        let key =
            if counts.len() < KINDS || counts.contains_key(&key) { key } else { (fate, "others".into()) };
        *counts.entry(key).or_default() += 1;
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
            Time::Number(seconds) if is_elapsed(seconds) || self.time_field.is_some() => seconds,
            Time::Number(_) => {
                let fault = value
                    .is_not("a date such as 2026-01-31, as this number could be a year or a count of days");
                return Err(fault.advising("if it is seconds, name its field as time"));
            }
        }))
    }

    /// The time in a field that a format keeps for one, unless it cannot be read.
    pub fn moment(&self, value: Option<Json>) -> Option<f64> {
        let unread = |_: &_| self.note("times that are neither ISO 8601 nor Unix time are left out");
        self.time(value?, Mark::Point).inspect_err(unread).ok()?
    }

    /// The time in a field that is named for the start. One that cannot be read is an error.
    pub fn start(&self, fields: &Fields, mark: Mark) -> Parsed<Option<f64>> {
        let Some((path, time)) = STARTS.iter().find_map(|name| fields.find(name)) else { return Ok(None) };
        self.time(time, mark).map_err(|fault| fault.in_field(path))
    }

    /// The time in any other field that usually holds one.
    pub fn stamp(&self, fields: &Fields) -> Option<f64> {
        self.moment(STAMPS.iter().filter_map(|name| fields.value(name)).find(|stamp| stamp.is_date()))
    }
}
