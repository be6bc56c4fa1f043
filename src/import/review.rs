//! What the episodes of an import look like as a whole, and the signs that they were misread.

use std::collections::HashMap;

use twox_hash::XxHash3_128;

use super::options::Format;
use crate::Episode;
use crate::conversation::looks_like_result;
use crate::conversation::reply::RESPOND;

/// Tasks that agree in so many of their first bytes are likelier a prompt than a request.
const LONG_TASK_BYTES: usize = 200;
/// How many names are counted, how many are given, and how much of each.
const NAMES: usize = 10_000;
const NAMES_GIVEN: usize = 10;
const NAME_BYTES: usize = 60;

#[derive(Default)]
pub(super) struct Review {
    /// How often each action was taken, by its first word.
    names: HashMap<String, u64>,
    /// How many episodes took their task from a message, and how many of them begin with each long text.
    prompted: u64,
    long_tasks: HashMap<u128, u64>,
    /// In the present file: the actions, the replies among them, those that were answered, and those that a
    /// tool seems to have answered.
    actions: u64,
    replies: u64,
    answered: u64,
    executed: u64,
}

impl Review {
    pub fn add(&mut self, format: Format, episode: &Episode) {
        let is_prompted = !format.is_of_coding_agent() && format != Format::Native;
        for (position, step) in episode.steps.iter().enumerate() {
            let Some(action) = step.action.text.as_deref().filter(|action| !action.is_empty()) else {
                continue;
            };
            // Parallel calls are a line each, but a script is one action.
            let is_call = |line: &&str| {
                line.split_once(' ').is_some_and(|(_, rest)| rest.starts_with('{') && rest.ends_with('}'))
            };
            let mut lines = action.trim_start().lines();
            for line in lines.next().into_iter().chain(lines.take_while(is_call)) {
                let name = line.split([' ', '(', '[']).next().unwrap_or_default();
                let name = &name[..name.floor_char_boundary(NAME_BYTES)];
                let has_room = self.names.len() < NAMES;
                match self.names.get_mut(name) {
                    Some(count) => *count += 1,
                    None => self.names.extend(has_room.then(|| (name.to_owned(), 1))),
                }
            }
            self.actions += 1;
            if is_prompted && action.strip_prefix(RESPOND).is_some_and(|rest| rest.starts_with(" {")) {
                let answer =
                    episode.steps.get(position + 1).and_then(|next| next.observation.text.as_deref());
                self.replies += 1;
                self.answered += u64::from(answer.is_some());
                self.executed += u64::from(answer.is_some_and(looks_like_result));
            }
        }
        self.prompted += u64::from(is_prompted);
        if let Some(start) = episode.task.as_text().as_bytes().get(..LONG_TASK_BYTES).filter(|_| is_prompted)
        {
            *self.long_tasks.entry(XxHash3_128::oneshot(start)).or_default() += 1;
        }
    }

    /// Returns a note if the file's calls seem to have been read as replies.
    pub fn end_file(&mut self) -> Option<String> {
        let is_misread = self.replies * 2 > self.actions && self.executed * 2 > self.answered;
        (self.actions, self.replies, self.answered, self.executed) = Default::default();
        is_misread.then(|| {
            format!(
                "most actions are read as `{RESPOND}`, but their results look like a tool's; if the replies hold \
                 commands, mark those with --action-pattern, as in '(?s)<run>(.*?)</run>'"
            )
        })
    }

    /// A note if most tasks seem to be a prompt.
    pub fn shared_task(&self) -> Option<String> {
        let most = self.long_tasks.values().max().filter(|&&most| most > 1 && most * 2 > self.prompted)?;
        Some(format!(
            "the tasks of {most} of {} episodes begin with the same long text, which may be a prompt; mark the task \
             in it with --task-pattern, as in '(?s)Question:(.*)', or name its field with --field task=NAME",
            self.prompted
        ))
    }

    pub fn commonest_actions(self) -> Vec<(String, u64)> {
        let mut names = Vec::from_iter(self.names);
        names.sort_by(|one, other| other.1.cmp(&one.1).then_with(|| one.0.cmp(&other.0)));
        names.truncate(NAMES_GIVEN);
        names
    }
}
