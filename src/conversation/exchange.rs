//! From a stored step back to its calls, each with its result.

use serde_json::value::RawValue;

use super::rejection::is_rejection;
use super::reply::RESPOND;
use crate::json::Json;

const NAME_BYTES: usize = 128;

/// One thing that an agent did, and what came of it.
#[derive(Clone, Copy)]
pub(crate) struct Exchange<'a> {
    /// The call's line of the action, or the whole of a command.
    pub text: &'a str,
    /// The tool's name, or a command's first word.
    pub tool: &'a str,
    /// None for a command, such as `go north`.
    pub arguments: Option<Json<'a>>,
    pub result: Option<&'a str>,
    /// Whether `result` is that of several parallel calls, and cannot be divided among them.
    pub is_shared: bool,
}

impl<'a> Exchange<'a> {
    /// The calls of `action`, which was answered with `observation`.
    pub fn of(action: &'a str, observation: Option<&'a str>) -> Vec<Self> {
        let calls: Option<Vec<_>> = action.lines().map(Self::call).collect();
        let command = || {
            let tool =
                action.trim_start().split(|char: char| char.is_whitespace() || "([".contains(char)).next();
            vec![Self {
                text: action,
                tool: tool.unwrap_or_default(),
                arguments: None,
                result: None,
                is_shared: false,
            }]
        };
        let mut calls = calls.unwrap_or_else(command);
        let results = observation.and_then(|all| divided(all, calls.len()));
        for (index, call) in calls.iter_mut().enumerate() {
            call.result = results.as_ref().map_or(observation, |results| Some(results[index]));
            call.is_shared = observation.is_some() && results.is_none();
        }
        calls
    }

    fn call(text: &'a str) -> Option<Self> {
        let (tool, arguments) = text.split_once(' ')?;
        let is_name = (1..=NAME_BYTES).contains(&tool.len())
            && tool.chars().all(|char| char.is_alphanumeric() || "_-.:/".contains(char));
        // A tool such as `apply_patch` takes one text, but `echo "hello"` is a command.
        let is_call =
            is_name && (arguments.starts_with('{') || arguments.starts_with('"') && tool.contains('_'));
        let arguments = is_call.then(|| serde_json::from_str(arguments).ok()).flatten()?;
        Some(Self { text, tool, arguments: Some(Json(arguments)), result: None, is_shared: false })
    }

    /// Whether it is a reply to the user, whose answer is then the result.
    pub fn is_reply(&self) -> bool {
        self.tool == RESPOND && self.arguments.is_some()
    }

    /// What a reply says.
    pub fn reply(&self) -> Option<String> {
        self.arguments.filter(|_| self.is_reply())?.object().ok()?.text(&["content"])
    }

    /// None if one of several parallel calls was rejected, and it cannot be told which.
    pub fn is_rejected(&self) -> Option<bool> {
        let Some(result) = self.result.filter(|_| !self.is_reply()) else { return Some(false) };
        match self.is_shared {
            true => {
                (!result.lines().any(|line| !line.starts_with(' ') && is_rejection(line))).then_some(false)
            }
            false => Some(is_rejection(result)),
        }
    }
}

/// Parallel calls' results are stored in their order, with a line break between them.
fn divided(results: &str, count: usize) -> Option<Vec<&str>> {
    if count == 1 {
        return Some(vec![results]);
    }
    let values = serde_json::Deserializer::from_str(results).into_iter::<&RawValue>();
    let values: Option<Vec<_>> = values.map(|value| Some(value.ok()?.get())).collect();
    let parts = values.unwrap_or_else(|| results.lines().collect());
    (parts.len() == count).then_some(parts)
}
