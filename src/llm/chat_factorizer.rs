//! Factorizing by asking a language model three questions a step.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::chat::Completed;
use super::exchange::json_text;
use super::objects::{Objects, Reply, reply_format};
use super::{Client, Factorization, Factorizer, LlmError, Message, Scene};
use crate::{Object, Secrets, State};

struct Question {
    instructions: &'static str,
    may_remove_objects: bool,
}

const EXTRACT: Question =
    Question { instructions: include_str!("prompts/extract.txt"), may_remove_objects: false };
const MERGE: Question =
    Question { instructions: include_str!("prompts/merge.txt"), may_remove_objects: true };
const GOAL: Question = Question { instructions: include_str!("prompts/goal.txt"), may_remove_objects: false };
const CONVENTIONS: &str = include_str!("prompts/conventions.txt");
/// No server truncates a prompt to fewer tokens than this. A lower count means that the server left cached
/// tokens out of it.
const SHORTEST_CUT_PROMPT: u64 = 1024;

/// The user's turn. As JSON strings, stored texts cannot pass for any other part of the prompt.
#[derive(Default, Serialize)]
struct Facts<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    task: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    goal: Option<Objects>,
    state: Option<Objects>,
    action: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    observation: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    seen: Option<Objects>,
}

impl Facts<'_> {
    /// Servers read the likes of `<|im_end|>` and `[INST]` as the end of a turn even between quotes, so
    /// their brackets are escaped. Outside a string, JSON has no bracket of either sort.
    fn to_prompt(&self) -> String {
        let json = Secrets::new().mask(&json_text(self)).into_owned();
        let mut prompt = String::with_capacity(json.len());
        for (at, char) in json.char_indices() {
            match char {
                '<' => prompt += r"\u003c",
                '[' if json[at + 1..].starts_with(|next| matches!(next, '/' | 'A'..='Z')) => {
                    prompt += r"\u005b"
                }
                _ => prompt.push(char),
            }
        }
        prompt
    }
}

/// A [`Factorizer`] that asks a chat model, for replies that follow a JSON schema.
///
/// A step takes up to three requests: to extract the objects that the observation tells of, to merge
/// them into the state, and to reinterpret the goal.
#[derive(Clone, Debug)]
pub struct ChatFactorizer {
    client: Client,
}

impl ChatFactorizer {
    /// Asks the model of `client`.
    pub fn new(client: Client) -> Self {
        Self { client }
    }

    fn next_state(&self, scene: &Scene) -> Result<State, LlmError> {
        if scene.is_blank() {
            return Ok(scene.state.clone());
        }
        let (seen, _) = self.ask(&EXTRACT, &facts(scene, scene.state))?;
        if seen.is_empty() || scene.state.is_empty() {
            return Ok(apply(scene.state, &seen, &[]));
        }
        // The merge is not shown the task or the goal, so the model cannot mistake the goal for the present
        // state.
        let (state, seen) = (Some(scene.state.into()), Some((&seen).into()));
        let (changed, gone) =
            self.ask(&MERGE, &Facts { state, action: scene.action, seen, ..Facts::default() })?;
        Ok(apply(scene.state, &changed, &gone))
    }

    fn next_goal(&self, scene: &Scene, state: &State) -> Result<State, LlmError> {
        if scene.task.trim().is_empty() && scene.goal.is_empty() {
            return Ok(State::new());
        }
        let (goal, _) = self.ask(&GOAL, &facts(scene, state))?;
        // An empty goal means that the model dropped conditions that are met. They still count, so keep the
        // old goal.
        Ok(if goal.is_empty() { scene.goal.clone() } else { goal })
    }

    /// Returns the reply's objects, and the names of those that are gone.
    fn ask(&self, question: &Question, facts: &Facts) -> Result<(State, Vec<String>), LlmError> {
        let (instructions, facts) = (format!("{}\n{CONVENTIONS}", question.instructions), facts.to_prompt());
        let words = count_words(&instructions) + count_words(&facts);
        let messages = [Message::system(instructions), Message::user(facts)];
        let format = reply_format(question.may_remove_objects);
        let Completed { text, prompt_tokens } = self.client.complete(&messages, Some(&format))?;
        // Ollama drops the start of a prompt that is over its context, and answers all the same.
        if let Some(read) = prompt_tokens.filter(|read| (SHORTEST_CUT_PROMPT..words).contains(read)) {
            return Err(self.client.unusable(format_args!(
                "the server cut a prompt of {words} words to {read} tokens; give the model a longer context"
            )));
        }
        let Reply { objects, gone } = Reply::parse(&text)
            .map_err(|cause| self.client.unusable(format_args!("it is not the JSON asked for ({cause})")))?;
        let objects = State::from(objects);
        if objects.objects().iter().any(|object| object.name().is_empty()) {
            return Err(self.client.unusable("an object has no name"));
        }
        for (written, _) in objects.objects().iter().flat_map(Object::phrases) {
            self.client.check_keyless(written)?;
        }
        Ok((objects, gone))
    }
}

impl Factorizer for ChatFactorizer {
    type Error = LlmError;

    fn factorize(&self, scene: &Scene) -> Result<Factorization, LlmError> {
        let state = self.next_state(scene)?;
        let goal = self.next_goal(scene, &state)?;
        Ok(Factorization::new(state, goal))
    }
}

/// Counts words, as a lower bound on the number of tokens.
fn count_words(text: &str) -> u64 {
    text.split(|char: char| !char.is_alphanumeric()).filter(|word| !word.is_empty()).count() as u64
}

fn facts<'a>(scene: &Scene<'a>, state: &State) -> Facts<'a> {
    Facts {
        task: Some(scene.task),
        goal: Some(scene.goal.into()),
        state: Some(state.into()),
        action: scene.action,
        observation: Some(scene.observation),
        seen: None,
    }
}

/// Replaces the objects that share a name with one in `changed`, appends the new ones, and removes those that
/// are `gone`. The model never rewrites the others, so it can neither forget nor reword them.
fn apply(state: &State, changed: &State, gone: &[String]) -> State {
    let gone: HashSet<&str> = gone.iter().map(|name| name.trim()).collect();
    let mut waiting = HashMap::<&str, Vec<&Object>>::new();
    changed.objects().iter().for_each(|object| waiting.entry(object.name()).or_default().push(object));
    let mut objects = Vec::new();
    for object in state.objects().iter().chain(changed.objects()) {
        match waiting.get_mut(object.name()) {
            Some(namesakes) => objects.append(namesakes),
            None if gone.contains(object.name()) => {}
            None => objects.push(object),
        }
    }
    objects.into_iter().cloned().collect()
}
