//! From turns to steps: all that was said since the agent last acted is its next observation.

use std::collections::{HashMap, VecDeque};
use std::mem::take;

use super::label::{Label, is_nod};
use super::markup::{matches, read_executed};
use super::reply::Reply;
use super::{Context, SYSTEM_PROMPT, Turn, gathered, joined, preamble, task_in};
use crate::{Episode, Input, Step};

/// The episode of a conversation, whose task and actions may have to be found in its text.
pub(crate) fn episode(turns: Vec<Turn>, context: &Context) -> Episode {
    let mut turns = gathered(turns);
    read_replies(&mut turns, context);
    let marked = context.task_pattern.and_then(|pattern| {
        turns.iter().find_map(|turn| match turn {
            Turn::User(text) | Turn::System(text) => matches(pattern, text).last().map(str::to_owned),
            _ => None,
        })
    });
    let metadata = context.keeps_prompts.then(|| system_prompt(&turns)).flatten();
    let metadata = metadata.map(|prompt| (SYSTEM_PROMPT.to_owned(), prompt.into())).into_iter().collect();
    turns.drain(..preamble::length(&turns));
    let first = || {
        turns.iter().find_map(|turn| match turn {
            Turn::User(text) if !text.trim().is_empty() => Some(task_in(text).to_owned()),
            _ => None,
        })
    };
    let (task, steps) = (Input::new(marked.or_else(first), None), steps(turns));
    Episode { task, start_time: steps.iter().find_map(|step| step.time), steps, metadata, ..Episode::new("") }
}

/// What the system says before the agent first speaks.
fn system_prompt(turns: &[Turn]) -> Option<String> {
    let opening = turns.iter().take_while(|turn| !matches!(turn, Turn::Agent(_)));
    joined(opening.filter_map(|turn| if let Turn::System(text) = turn { Some(text.clone()) } else { None }))
}

/// The steps of [gathered] turns, as they stand.
pub(crate) fn steps(turns: Vec<Turn>) -> Vec<Step> {
    let (mut steps, mut pending) = (Vec::new(), Pending::default());
    let mut turns = turns.into_iter().peekable();
    while let Some(turn) = turns.next() {
        match turn {
            Turn::System(text) => pending.notices.extend((!steps.is_empty()).then_some(text)),
            Turn::User(text) => pending.hear(None, text),
            Turn::Result { call, text } => pending.hear(call, text),
            Turn::Agent(reply) => {
                if reply.is_silent() && turns.peek().is_some_and(follows_aside) {
                    turns.next_if(|next| matches!(next, Turn::User(_)));
                    pending.thoughts.extend(reply.thoughts);
                } else {
                    steps.push(pending.answered_by(reply));
                }
            }
        }
    }
    let last = pending.answered_by(Reply::default());
    steps.extend((last != Step::new()).then_some(last));
    steps
}

/// Whether the reply before `next` was only a thought: the agent spoke again, or was answered just "OK".
fn follows_aside(next: &Turn) -> bool {
    matches!(next, Turn::Agent(_)) || matches!(next, Turn::User(text) if is_nod(text))
}

/// Finds the thoughts and actions that are written into the text of replies.
fn read_replies(turns: &mut [Turn], context: &Context) {
    let asides: Vec<_> = (turns.iter().enumerate())
        .filter(|(_, turn)| matches!(turn, Turn::Agent(_)))
        .map(|(index, _)| turns.get(index + 1).is_some_and(follows_aside))
        .collect();
    let mut replies: Vec<_> = turns.iter_mut().filter_map(Turn::reply_mut).collect();
    for reply in &mut replies {
        context.action_pattern.into_iter().for_each(|pattern| reply.read_pattern(pattern));
        reply.read_tags();
    }
    // An ordinary chat may have a line that begins with "Action:" too.
    let has_action = |reply: &Reply| reply.labels().any(|(_, label)| label == Label::Action);
    let opens_with_label = |reply: &Reply| matches!(reply.labels().next(), Some((0, _)));
    let with_action = replies.iter().filter(|reply| has_action(reply)).count();
    let is_labelled =
        replies.iter().any(|reply| opens_with_label(reply)) || with_action > (replies.len() / 2).max(1);
    if is_labelled && replies.iter().all(|reply| reply.calls.is_empty()) {
        replies.iter_mut().zip(asides).for_each(|(reply, is_aside)| reply.read_labels(is_aside));
    }
    read_executed(turns);
}

/// The step that is being put together.
#[derive(Default)]
struct Pending {
    /// The positions of the last turn's calls that are still unanswered, by id.
    calls: HashMap<String, VecDeque<usize>>,
    /// Each text, and the position of the call that it answers.
    heard: Vec<(usize, String)>,
    /// What the system said, which is the observation only if there is no other.
    notices: Vec<String>,
    thoughts: Vec<String>,
}

impl Pending {
    fn hear(&mut self, call: Option<String>, text: String) {
        let position = call.and_then(|id| self.calls.get_mut(&id)?.pop_front());
        self.heard.push((position.unwrap_or(usize::MAX), text));
    }

    fn answered_by(&mut self, reply: Reply) -> Step {
        let Self { mut heard, notices, thoughts, .. } = take(self);
        for (position, call) in reply.calls.iter().enumerate() {
            call.id.iter().for_each(|id| self.calls.entry(id.clone()).or_default().push_back(position));
        }
        heard.sort_by_key(|(position, _)| *position);
        let silence = (!heard.is_empty()).then(String::new);
        let observation =
            joined(heard.into_iter().map(|(_, text)| text)).or(silence).or_else(|| joined(notices));
        let time = reply.time;
        let (action, more) = reply.into_parts();
        let thought = joined(thoughts.iter().chain(&more).map(|thought| thought.trim().to_owned()));
        Step {
            observation: Input::new(observation, None),
            action: Input::new(action, None),
            thought,
            time,
            ..Step::new()
        }
    }
}
