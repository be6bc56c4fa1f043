//! Whether the text between two labels of a log holds the start of another episode.
//!
//! Observations have rules, blank lines and questions of their own, so one sign is seldom enough.

use super::transcript::{is_reset, outcome};
use crate::conversation::after;
use crate::conversation::label::Label;
use crate::conversation::task::task_line;

const TASK_AS_TEXT: &str = "a line that looks like a new task is read as part of an observation; \
    if it begins an episode, put a blank line before it and number the steps anew";
const TASK_AGAIN: &str = "a task that is stated again after a blank line is taken to begin another episode";

/// A label, or a prompt, which has none.
pub(super) struct Marker<'l> {
    pub label: Option<Label>,
    /// The number of a thought or an action.
    pub number: Option<u32>,
    pub rest: &'l str,
}

pub(super) enum Opening {
    Reset,
    Task {
        label: &'static str,
        text: String,
        /// Whether more text stood before the task's line, and after it.
        has_lead: bool,
        has_trail: bool,
    },
}

impl Opening {
    pub fn stated_in(lines: &[String]) -> Option<Self> {
        let (index, task) =
            lines.iter().enumerate().find_map(|(index, line)| Some((index, task_line(line)?)))?;
        let [has_lead, has_trail] =
            [&lines[..index], &lines[index + 1..]].map(|lines| lines.iter().any(|line| is_text(line)));
        Some(Self::Task { label: task.label, text: task.rest.to_owned(), has_lead, has_trail })
    }
}

/// What is known of the episode so far.
#[derive(Default)]
pub(super) struct Course {
    pub opening: Option<Opening>,
    /// The line that announced its demonstrations.
    pub announcement: Option<String>,
    /// The number of its last action.
    pub number: Option<u32>,
    /// The text after the label of the current observation, on the same line.
    pub observed: Option<String>,
    /// Whether its observations repeat the task.
    pub restates_task: bool,
    pub notes: Vec<&'static str>,
}

impl Course {
    /// The line of `gap` on which another episode begins. `next` is what follows, unless the log ends.
    pub fn end(&mut self, gap: &[String], next: Option<&Marker>, begins_run: bool) -> Option<usize> {
        let number = next.and_then(|next| next.number);
        let starts_over = begins_run
            || next.is_some_and(|next| next.label == Some(Label::Action) && is_reset(next.rest))
            || number.is_some_and(|number| number <= self.number.unwrap_or(1).min(1));
        let goes_on =
            !starts_over && number.is_some() && number == self.number.and_then(|last| last.checked_add(1));
        let rule = gap.iter().position(|line| is_rule(line));
        let start = (gap.iter().position(|line| Some(line) == self.announcement.as_ref()))
            .or_else(|| self.new_task(gap, next.is_some(), starts_over, goes_on))
            .or_else(|| {
                let is_ruled_off =
                    next.is_some() && !goes_on && rule.is_some_and(|rule| self.divides(gap, rule));
                (starts_over || is_ruled_off).then_some(gap.len())
            })?;
        let blank = || gap[..start].iter().rposition(String::is_empty);
        // If episodes open directly with their task, text between a rule and the next task still belongs to this one.
        let under_rule = || gap[..start].iter().rev().take_while(|line| !is_rule(line));
        let is_in_text = matches!(self.opening, Some(Opening::Task { has_lead: false, .. }))
            && gap[..start].last().is_some_and(String::is_empty)
            && under_rule().any(|line| is_text(line))
            && under_rule().all(|line| heading_number(line).is_none());
        Some(rule.filter(|&rule| rule < start && !is_in_text).or_else(blank).unwrap_or(start))
    }

    fn new_task(
        &mut self,
        gap: &[String],
        has_next: bool,
        starts_over: bool,
        goes_on: bool,
    ) -> Option<usize> {
        let last_text = gap.iter().rposition(|line| is_text(line));
        let mut has_said = self.observed.as_ref().is_none_or(|said| !said.is_empty());
        let mut is_apart = self.observed.as_deref().is_none_or(|said| outcome(said).is_some());
        let (mut has_rule, mut follows_rule, mut is_doubtful) = (false, false, false);
        for (index, line) in gap.iter().enumerate() {
            if let Some(task) = task_line(line) {
                let trails = Some(index) < last_text;
                let begins = match &self.opening {
                    Some(Opening::Task { label, text, has_lead, has_trail }) if *label == task.label => {
                        if has_rule || starts_over {
                            true
                        } else if task.is_said_once || text != task.rest {
                            is_doubtful = true;
                            is_apart || has_next && (*has_trail || !trails)
                        } else {
                            // The same task begins a new trial only if the text around it is laid out as in the opening.
                            let follows_blank = has_said && gap[..index].last().is_some_and(String::is_empty);
                            self.restates_task |= !follows_blank || *has_lead || *has_trail != trails;
                            let is_trial = !self.restates_task && has_next && !goes_on;
                            self.notes.extend(is_trial.then_some(TASK_AGAIN));
                            is_trial
                        }
                    }
                    Some(Opening::Task { .. }) => follows_rule,
                    _ => has_rule,
                };
                if begins && !goes_on {
                    return Some(index);
                }
            }
            has_rule |= is_rule(line);
            follows_rule = is_rule(line) || follows_rule && !is_text(line);
            is_apart |= line.is_empty() || outcome(line).is_some();
            has_said |= is_text(line);
        }
        self.notes.extend(is_doubtful.then_some(TASK_AS_TEXT));
        None
    }

    /// Whether a rule (a line of dashes) ends the episode. If episodes open with a task or a reset, a rule in
    /// the midst of text is only part of an observation.
    fn divides(&self, gap: &[String], rule: usize) -> bool {
        let (above, below) = gap.split_at(rule);
        self.opening.is_none()
            || above.last().is_some_and(String::is_empty)
                && (below.iter().any(|line| heading_number(line).is_some())
                    || !below.iter().any(|line| is_text(line)))
    }
}

fn is_text(line: &str) -> bool {
    !line.is_empty() && !is_rule(line) && heading_number(line).is_none()
}

pub(super) fn is_rule(line: &str) -> bool {
    line.len() >= 3 && ['-', '=', '#', '*', '_'].iter().any(|&mark| line.chars().all(|char| char == mark))
}

/// The 7 of `7`, `Episode 7`, `=== Trial 7 ===` or `Environment #7:`.
pub(super) fn heading_number(line: &str) -> Option<&str> {
    let line = line.trim_matches(['-', '=', '#', '*', ' ', ':']);
    let number =
        ["episode", "environment", "trial", "game", "run", "task"].iter().find_map(|word| after(line, word));
    let number = number.unwrap_or(line).trim_start_matches([' ', '#']);
    (!number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit())).then_some(number)
}
