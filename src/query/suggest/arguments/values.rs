//! The values that a conversation has shown so far, by where they stand.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::call::ToolCall;
use super::source::{Origin, Pick};
use crate::conversation::exchange::Exchange;
use crate::conversation::personal::may_be_name;
use crate::json::Json;
use crate::query::suggest::terms::{shape, words};
use crate::types::JsonValue;
use crate::types::json::{is_number, joined};

/// The rest of a text is not looked at, and a longer result is read as text and not as JSON.
const MOST_WORDS: usize = 512;
const MOST_JSON_BYTES: usize = 256 << 10;
/// A longer value is not looked for in what the user wrote.
const LONGEST_SAID: usize = 200;
/// A longer list is read from its start.
const MOST_ITEMS: usize = 64;

#[derive(Default)]
pub(in crate::query::suggest) struct Values {
    /// Each value with its turn, in order.
    pub(super) found: BTreeMap<Origin, Vec<(usize, JsonValue)>>,
    /// Each of the user's turns, [spaced].
    said: Vec<String>,
    pub(super) turn: usize,
    /// The tool that was called last, unless the user has spoken since.
    pub(super) last_tool: Option<Arc<str>>,
    /// The calls that a tool has rejected.
    rejected: Vec<(Arc<str>, Arguments)>,
}

type Arguments = Vec<(String, JsonValue)>;

/// The tool's name, and its arguments.
pub(super) fn parse<'a>(call: &Exchange<'a>) -> Option<(&'a str, Arguments)> {
    let JsonValue::Map(arguments) = call.arguments?.value().ok()? else { return None };
    Some((call.tool, arguments))
}

impl Values {
    /// `steps` are pairs of an observation and an action, and the last may have no action.
    pub(in crate::query::suggest) fn of<'a>(
        task: &str,
        steps: impl IntoIterator<Item = [&'a str; 2]>,
    ) -> Self {
        Self::walk(task, steps, |_, _, _| {})
    }

    /// Shows `before_action` the values that each step's action could draw on.
    pub(super) fn walk<'a>(
        task: &str,
        steps: impl IntoIterator<Item = [&'a str; 2]>,
        mut before_action: impl FnMut(&Self, usize, &'a str),
    ) -> Self {
        let (mut values, mut last) = (Self::default(), "");
        values.hear(task);
        for (step, [observation, action]) in steps.into_iter().enumerate() {
            (values.turn, values.last_tool) = (values.turn + 1, None);
            let calls = Exchange::of(last, Some(observation));
            calls.iter().filter(|call| !call.is_reply()).for_each(|call| values.take(call));
            if calls.iter().all(Exchange::is_reply) {
                values.hear(observation);
            }
            before_action(&values, step, action);
            last = action;
        }
        values
    }

    fn add(&mut self, origin: Origin, value: JsonValue) {
        self.found.entry(origin).or_default().push((self.turn, value));
    }

    fn hear(&mut self, text: &str) {
        if text.trim().is_empty() {
            return;
        }
        self.add(Origin::Message, text.trim().into());
        self.add_words(None, text);
        let words: Vec<(usize, &str)> = words(text).take(MOST_WORDS).collect();
        for (at, (_, before)) in words.iter().enumerate().filter(|(_, (_, word))| !may_be_name(word)) {
            let mut end = None;
            for &(start, word) in words[at + 1..].iter().take_while(|(_, word)| may_be_name(word)) {
                if end.is_some_and(|end| &text[end..start] != " ") {
                    break;
                }
                end = Some(start + word.len());
            }
            if let Some(end) = end {
                self.add(Origin::NameAfter(before.to_lowercase()), text[words[at + 1].0..end].into());
            }
        }
        self.said.push(spaced(text));
    }

    fn add_words(&mut self, tool: Option<&Arc<str>>, text: &str) {
        for (_, word) in words(text).take(MOST_WORDS) {
            let word = word.trim_matches('*');
            let is_path = word.contains(['/', '.', '_']) && word.contains(char::is_alphabetic);
            if let Some(shape) = shape(word).or(is_path.then_some(0)) {
                self.add(Origin::Word { tool: tool.cloned(), shape }, word.into());
            }
        }
    }

    fn take(&mut self, call: &Exchange) {
        let (tool, result): (Arc<str>, _) = (call.tool.into(), call.result.unwrap_or_default());
        let arguments = parse(call).map(|(_, arguments)| arguments).unwrap_or_default();
        self.rejected.extend((call.is_rejected() == Some(true)).then(|| (tool.clone(), arguments.clone())));
        self.last_tool = Some(tool.clone());
        for (name, value) in arguments {
            self.add(Origin::Argument { tool: tool.clone(), name }, value);
        }
        let json = Some(result).filter(|text| text.len() <= MOST_JSON_BYTES);
        match json.and_then(|text| Json(serde_json::from_str(text).ok()?).value().ok()) {
            Some(value) => self.add_json(&tool, String::new(), value),
            None => self.add_words(Some(&tool), result),
        }
    }

    /// A key that is an identifier is a value too, and `*` in the paths below it.
    fn add_json(&mut self, tool: &Arc<str>, path: String, value: JsonValue) {
        match value {
            JsonValue::Map(fields) => {
                for (key, value) in fields.into_iter().take(4 * MOST_ITEMS) {
                    let is_value =
                        shape(&key).is_some() && key.bytes().filter(u8::is_ascii_digit).count() > 1;
                    if is_value {
                        self.add(
                            Origin::Result { tool: tool.clone(), path: joined(&path, "*~") },
                            key.as_str().into(),
                        );
                    }
                    self.add_json(tool, joined(&path, if is_value { "*" } else { &key }), value);
                }
            }
            JsonValue::Null => {}
            value => {
                if let JsonValue::List(items) = &value {
                    items
                        .iter()
                        .take(MOST_ITEMS)
                        .for_each(|item| self.add_json(tool, format!("{path}[]"), item.clone()));
                }
                self.add(Origin::Result { tool: tool.clone(), path }, value);
            }
        }
    }

    /// The value that `pick` takes from those `found` at an origin, in the form of `like`, for an argument of a tool.
    pub(super) fn pick(
        found: &[(usize, JsonValue)],
        pick: Pick,
        like: &JsonValue,
        used: &[(usize, JsonValue)],
    ) -> Option<JsonValue> {
        let latest = latest(found);
        let is_new = |value: &JsonValue| used.iter().rev().all(|(_, used)| used != value);
        match pick {
            Pick::Earliest => shaped(&found.first()?.1, like),
            Pick::Last => shaped(&latest.last()?.1, like),
            Pick::First => shaped(&latest.first()?.1, like),
            Pick::Unused => {
                latest.iter().take(MOST_ITEMS).map_while(|(_, value)| shaped(value, like)).find(is_new)
            }
        }
    }

    /// What the argument `name` of `tool` has been so far.
    pub(super) fn used(&self, tool: &str, name: &str) -> &[(usize, JsonValue)] {
        self.found.get(&Origin::Argument { tool: tool.into(), name: name.into() }).map_or(&[], Vec::as_slice)
    }

    pub(super) fn was_rejected(&self, call: &ToolCall) -> bool {
        let is_given = |(name, value): &(String, JsonValue)| {
            call.arguments.iter().any(|it| it.name == *name && it.value == *value)
        };
        let mut of_tool = self.rejected.iter().filter(|(tool, _)| **tool == call.tool);
        of_tool
            .any(|(_, arguments)| arguments.len() == call.arguments.len() && arguments.iter().all(is_given))
    }

    /// The last of the user's turns that has `value` as whole words, with spaces for its underscores or not, and where
    /// it ends there.
    pub(super) fn last_said(&self, value: &JsonValue) -> Option<(usize, usize)> {
        let text = value.as_text().filter(|text| (3..=LONGEST_SAID).contains(&text.len()))?;
        let spellings = [spaced(text), spaced(&text.replace('_', " "))];
        let end = |said: &String| {
            spellings.iter().filter(|it| it.len() > 1).filter_map(|it| Some(said.rfind(it)? + it.len())).max()
        };
        self.said.iter().enumerate().rev().find_map(|(turn, said)| Some((turn, end(said)?)))
    }
}

/// Those of the values `found` at an origin that the latest turn has.
pub(super) fn latest(found: &[(usize, JsonValue)]) -> &[(usize, JsonValue)] {
    found.chunk_by(|a, b| a.0 == b.0).next_back().unwrap_or_default()
}

/// The words of `text` in lower case, with a space on either side of each.
fn spaced(text: &str) -> String {
    let words = words(text).take(MOST_WORDS).flat_map(|(_, word)| [word.trim_matches('*'), " "]);
    String::from_iter([" "].into_iter().chain(words)).to_lowercase()
}

/// `value` with the type of `like`, and of a list's objects only the fields that `like` has. Nothing is made up.
fn shaped(value: &JsonValue, like: &JsonValue) -> Option<JsonValue> {
    use JsonValue::{Bool, List, Map, Number, Text};
    match (value, like) {
        (Text(_), Text(_)) | (Number(_), Number(_)) | (Bool(_), Bool(_)) => Some(value.clone()),
        (Text(text), Number(_)) => is_number(text).then(|| Number(text.clone())),
        (Number(number), Text(_)) => Some(Text(number.clone())),
        (List(items), List(like)) => {
            items.iter().map(|item| shaped(item, like.first()?)).collect::<Option<_>>().map(List)
        }
        (Text(_) | Number(_), List(like)) => Some(List(vec![shaped(value, like.first()?)?])),
        (Map(fields), Map(like)) => {
            let field = |(key, like): &(String, JsonValue)| {
                Some((key.clone(), shaped(&fields.iter().find(|(own, _)| own == key)?.1, like)?))
            };
            like.iter().map(field).collect::<Option<_>>().map(Map)
        }
        _ => None,
    }
}
