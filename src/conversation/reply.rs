//! One turn of an agent: what it thought, and what it did.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::joined;
use crate::json::{Json, Kind, Object, Parsed, quoted};

/// The name of the action that a plain reply becomes.
pub(crate) const RESPOND: &str = "respond";

/// A tool call.
#[derive(Serialize, Deserialize)]
pub(crate) struct Call {
    pub id: Option<String>,
    /// The tool's name, a space, and its arguments as canonical JSON.
    pub action: String,
}

impl Call {
    /// The `arguments` may be JSON inside a text. A model's broken JSON is kept as a text.
    pub fn new(id: Option<String>, name: &str, arguments: Option<Json>) -> Parsed<Self> {
        Ok(Self::written(id, name, &arguments.map(Json::words).transpose()?.unwrap_or_default()))
    }

    pub(crate) fn written(id: Option<String>, name: &str, arguments: &str) -> Self {
        let arguments = match serde_json::from_str::<&RawValue>(arguments) {
            Ok(arguments) => Json(arguments).canonical(),
            Err(_) if arguments.trim().is_empty() => "{}".to_owned(),
            Err(_) => quoted(arguments),
        };
        Self { id, action: format!("{name} {arguments}") }
    }

    pub(crate) fn read(call: Json) -> Parsed<Self> {
        Self::of(&call.object()?)
    }

    /// A call as a provider, a framework or a chat template writes it.
    pub(crate) fn of(call: &Object) -> Parsed<Self> {
        let id = call.any(&["call_id", "toolUseId", "toolCallId", "tool_call_id", "id"], call_id)?;
        let read = |call: &Object| {
            let arguments =
                call.any(&["arguments", "input", "args", "parameters", "server_tool_call"], Ok)?;
            let name = call.first_of(&["name", "toolName", "tool_name", "function"]).unwrap_or("name");
            Self::new(id, &call.require(name, Json::text)?, arguments)
        };
        match call.first_of(&["function", "custom"]).filter(|inner| call.text(&[inner]).is_none()) {
            Some(inner) => call.require(inner, |inner| read(&inner.object()?)),
            None => read(call),
        }
    }

    /// One call or a list of them, perhaps inside a text.
    pub(crate) fn read_all(calls: Json) -> Parsed<Vec<Self>> {
        calls.unquoted(|calls| match calls.kind() {
            Kind::List => calls.list(Self::read),
            _ => Self::read(calls).map(|call| vec![call]),
        })
    }
}

/// Rig says with an id who issued it, as in `{"provider": "call_1"}`.
pub(super) fn call_id(id: Json) -> Parsed<String> {
    if id.kind() == Kind::Object { Ok(id.canonical()) } else { id.name() }
}

pub(crate) fn respond(text: &str) -> String {
    format!("{RESPOND} {{\"content\":{}}}", quoted(text.trim()))
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Reply {
    /// The id of the model's response, in logs that give each of its blocks a record.
    pub id: Option<String>,
    pub thoughts: Vec<String>,
    pub texts: Vec<String>,
    pub calls: Vec<Call>,
    /// An action that is no tool call, such as `go north`.
    pub command: Option<String>,
    /// Whether an environment answered the text, which is then a command and not a plain reply.
    pub was_executed: bool,
    /// Whether it is an item of the turn before it, as a call is in logs that list them one by one.
    pub continues: bool,
    /// Whether the turn counts in a training set's loss. Turns of the prompt do not.
    pub is_learned: Option<bool>,
    /// Whether only `"weight": 0` excludes it from the loss. That is a weak sign of a prompt: real turns have it too.
    pub is_weightless: bool,
    pub time: Option<f64>,
}

impl Reply {
    pub(crate) fn acts(&self) -> bool {
        self.command.is_some() || !self.calls.is_empty()
    }

    pub(crate) fn is_silent(&self) -> bool {
        !self.acts() && self.texts.iter().all(|text| text.trim().is_empty())
    }

    pub(crate) fn absorb(&mut self, next: Self) {
        self.thoughts.extend(next.thoughts);
        self.texts.extend(next.texts);
        self.calls.extend(next.calls);
        self.command = joined(self.command.take().into_iter().chain(next.command));
        self.time = self.time.or(next.time);
        self.id = next.id;
    }

    /// Takes out of the text what chat templates put in tags.
    pub(crate) fn read_tags(&mut self) {
        let unless_mentioned =
            |inside: &str, is_in_sentence: bool| (!is_in_sentence).then(|| inside.to_owned());
        for text in &mut self.texts {
            for tag in ["think", "thinking"] {
                self.thoughts.extend(extract(text, tag, unless_mentioned));
            }
            let call = |call: &str, _| Call::read(Json(serde_json::from_str(call).ok()?)).ok();
            self.calls.extend(extract(text, "tool_call", call));
            if self.calls.is_empty() && self.command.is_none() {
                self.command = joined(extract(text, "action", unless_mentioned));
            }
        }
        if !self.acts() {
            self.read_markup();
        }
    }

    /// The action, and the thoughts: the text beside an action is one of them.
    pub(crate) fn into_parts(mut self) -> (Option<String>, Vec<String>) {
        let action = self.command.or_else(|| joined(self.calls.into_iter().map(|call| call.action)));
        if action.is_some() {
            self.thoughts.extend(self.texts);
            return (action, self.thoughts);
        }
        let act = |text: String| if self.was_executed { text.trim().to_owned() } else { respond(&text) };
        (joined(self.texts).map(act), self.thoughts)
    }
}

/// Removes from `text` each `<tag>…</tag>` whose inside can be read. `read` is told if words stand on both sides.
fn extract<T>(text: &mut String, tag: &str, read: impl Fn(&str, bool) -> Option<T>) -> Vec<T> {
    let (open, close) = (format!("<{tag}>"), format!("</{tag}>"));
    let (mut found, mut kept, mut end) = (Vec::new(), String::new(), 0);
    for piece in text.split_inclusive(&close) {
        end += piece.len();
        let parts = piece.strip_suffix(&close).and_then(|piece| piece.split_once(&open));
        let is_in_sentence = |before: &str| {
            before.trim_end_matches(' ').ends_with(|last| !matches!(last, '\n' | '>'))
                && text[end..].trim_start_matches(' ').starts_with(|next| !matches!(next, '\r' | '\n' | '<'))
        };
        match parts.and_then(|(before, inside)| Some((before, read(inside.trim(), is_in_sentence(before))?)))
        {
            Some((before, value)) => {
                kept.push_str(before);
                found.push(value);
            }
            None => kept.push_str(piece),
        }
    }
    *text = kept;
    found
}
