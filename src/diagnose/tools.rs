//! Counting each tool's calls and errors.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::diagnosis::{Outcomes, Tool, ToolError};
use super::excerpt::{error_in, excerpt};
use super::run::{Run, calls};
use crate::calls::{Call, SAME_ERROR, Wording};
use crate::error::Result;

/// How many errors of a tool are given.
const ERRORS: usize = 5;
/// An error joins any earlier one that has the same words, or one of so many that has nearly the same.
const COMPARED: usize = 100;

#[derive(Default)]
pub(super) struct Tools(HashMap<String, Tally>);

#[derive(Default)]
struct Tally {
    calls: u64,
    unclear: u64,
    used: Outcomes,
    errors: Vec<(Wording, ToolError)>,
    places: HashMap<Wording, usize>,
}

impl Tools {
    pub fn add(&mut self, run: &Run) -> Result<()> {
        let (steps, mut used) = (run.episode.steps()?, HashSet::new());
        for call in calls(&steps) {
            let tally = self.0.entry(call.exchange.tool.to_owned()).or_default();
            tally.calls += 1;
            if used.insert(call.exchange.tool) {
                tally.used.count(run.verdict);
            }
            if call.was_rejected() {
                tally.add_error(run, &call);
            } else if !call.was_accepted() {
                tally.unclear += 1;
            }
        }
        Ok(())
    }

    /// `all` are the episodes that were added.
    pub fn ranked(self, all: Outcomes) -> Vec<Tool> {
        let mut tallies = Vec::from_iter(self.0);
        tallies.sort_by(|(name, one), (other_name, other)| (other.calls, name).cmp(&(one.calls, other_name)));
        let tool = |(name, Tally { calls, unclear, used, errors, .. }): (String, Tally)| {
            let mut commonest_errors = Vec::from_iter(errors.into_iter().map(|(_, error)| error));
            let errors = commonest_errors.iter().map(|error| error.count).sum();
            commonest_errors.sort_by_key(|error| Reverse(error.count));
            commonest_errors.truncate(ERRORS);
            Tool {
                name: excerpt(&name),
                calls,
                errors,
                unclear,
                commonest_errors,
                used,
                unused: all.without(used),
            }
        };
        tallies.into_iter().map(tool).collect()
    }
}

impl Tally {
    fn add_error(&mut self, run: &Run, call: &Call) {
        let (message, errors) = (error_in(call.exchange.result.unwrap_or_default()), &mut self.errors);
        let place = *self.places.entry(Wording::of(&message)).or_insert_with_key(|wording| {
            let same =
                errors.iter().take(COMPARED).position(|(known, _)| known.overlap(wording) >= SAME_ERROR);
            same.unwrap_or_else(|| {
                let error = ToolError { message, count: 0, outcomes: Outcomes::default(), calls: Vec::new() };
                errors.push((wording.clone(), error));
                errors.len() - 1
            })
        });
        let (_, error) = &mut errors[place];
        if error.calls.last().is_none_or(|last| last.episode != run.episode.id()) {
            error.outcomes.count(run.verdict);
        }
        error.count += 1;
        error.calls.push(run.place(Some(call)));
    }
}
