//! A call that is ready to make, or nearly.

use crate::types::JsonValue;

/// A tool's call, from [`Suggestion::call`](crate::Suggestion::call). It displays as a stored action does.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ToolCall {
    /// The tool's name.
    pub tool: String,
    /// The arguments that were found, by name.
    pub arguments: Vec<Argument>,
    /// The names of those that most remembered calls have, and that this conversation does not give.
    pub missing: Vec<String>,
}

/// One argument of a [`ToolCall`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Argument {
    /// Its name.
    pub name: String,
    /// A value of this conversation, or one that all the remembered calls have.
    pub value: JsonValue,
    /// Where the value is from, in words.
    pub source: String,
    /// How often that source gave the value of a remembered call, from 0 to 1. A few calls count for less.
    pub agreement: f32,
}

impl ToolCall {
    /// The arguments as a JSON object.
    pub fn to_json(&self) -> JsonValue {
        self.arguments.iter().map(|argument| (&*argument.name, argument.value.clone())).collect()
    }

    /// The product of the arguments' agreements, or 0 if one is missing. Times the suggestion's confidence, it is a
    /// rough chance that this very call comes next.
    pub fn agreement(&self) -> f32 {
        if self.missing.is_empty() { self.arguments.iter().map(|it| it.agreement).product() } else { 0.0 }
    }
}

impl std::fmt::Display for ToolCall {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.tool, self.to_json())
    }
}
