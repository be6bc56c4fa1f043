//! States with no language model: the JSON that tools return, folded into the entities that it describes.

use serde_json::value::RawValue;

use super::json::Json;
use crate::reward::is_identifier;
use crate::{Episode, JsonValue, Object, State, limits};

/// The last words of a key that holds an id.
const ID_WORDS: [&str; 7] = ["id", "uuid", "number", "code", "sku", "key", "ref"];
/// Words at the end of a tool's name that say nothing of what it is about.
const VAGUE_WORDS: [&str; 8] = ["details", "detail", "info", "information", "status", "data", "list", "all"];
/// What follows one of these in a tool's name is how it looks things up.
const PREPOSITIONS: [&str; 6] = ["by", "for", "from", "to", "with", "in"];
/// Fields that only wrap a result, and so name no kind of entity.
const ENVELOPES: [&str; 8] = ["result", "data", "item", "record", "value", "response", "output", "node"];
/// The action that stands for a reply to the user, whose answer is no tool's.
const REPLY: &str = "respond";

type Fields = Vec<(String, JsonValue)>;

/// Derives states from the JSON that tools return. Each record with an id is an object, such as `order 17`, and a
/// later result replaces the fields that it has.
///
/// ```
/// use episodb::State;
/// use episodb::import::ToolResults;
///
/// let seen = ToolResults::fold(&State::new(), r#"get_order {"id":17}"#, r#"{"id":17,"status":"new","total":250}"#);
/// let paid = ToolResults::fold(&seen, r#"pay {"order_id":17}"#, r#"{"order_id":17,"status":"paid"}"#);
/// assert_eq!(paid.objects()[0].name(), "order 17");
/// assert_eq!(paid.objects()[0].value().to_string(), r#"{"id":17,"status":"paid","total":250,"order_id":17}"#);
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct ToolResults;

impl ToolResults {
    /// The state after `action` was answered with `observation`. Errors, and what is not JSON, change nothing.
    pub fn fold(before: &State, action: &str, observation: &str) -> State {
        let (calls, results) = (Vec::from_iter(action.lines().map(Call::read)), results(observation));
        let (mut objects, unknown) = (before.objects.clone(), Call::default());
        for (index, (line, result)) in results.iter().enumerate() {
            // Parallel calls are answered in order, but some answers may not be JSON.
            let place = if results.len() == calls.len() { index } else { *line };
            let is_known =
                calls.len() == 1 || [results.len(), observation.lines().count()].contains(&calls.len());
            let call = calls.get(place).or(calls.first()).filter(|_| is_known).unwrap_or(&unknown);
            if call.words != [REPLY] {
                call.entities(result).into_iter().for_each(|entity| entity.merge_into(&mut objects, call));
            }
        }
        // The oldest go, so that the state can still be the goal of a query.
        objects.split_off(objects.len().saturating_sub(limits::ASSIGNED_OBJECTS)).into_iter().collect()
    }

    /// Gives a state to each step that lacks one. Those that it has are kept, and built on.
    pub(super) fn fill_in(episode: &mut Episode) {
        let (mut state, mut action) = (State::new(), "");
        for step in &mut episode.steps {
            let fold = || Self::fold(&state, action, step.observation.as_text());
            state = step.state.get_or_insert_with(fold).clone();
            action = step.action.as_text();
        }
    }
}

#[cfg(feature = "llm")]
impl crate::llm::Factorizer for ToolResults {
    type Error = crate::llm::LlmError;

    fn factorize(&self, scene: &crate::llm::Scene) -> Result<crate::llm::Factorization, Self::Error> {
        let state = Self::fold(scene.state, scene.action, scene.observation);
        Ok(crate::llm::Factorization::new(state, scene.goal.clone()))
    }

    fn derives_goals(&self) -> bool {
        false
    }
}

/// The lists and maps that stand on lines of their own, each with its first line.
fn results(observation: &str) -> Vec<(usize, JsonValue)> {
    let (mut found, mut rest, mut line) = (Vec::new(), observation, 0);
    while !rest.is_empty() {
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<&RawValue>();
        let lines = match rest.starts_with(['{', '[']).then(|| values.next()).flatten() {
            Some(Ok(value)) => {
                let after = rest[values.byte_offset()..].lines().next().unwrap_or_default();
                found.extend(
                    Json(value).value().ok().filter(|_| after.trim().is_empty()).map(|value| (line, value)),
                );
                value.get().lines().count()
            }
            // What was read is not read again, which keeps this linear.
            Some(Err(error)) => error.line().saturating_sub(1).max(1),
            None => 1,
        };
        (rest, line) = (rest.splitn(lines + 1, '\n').nth(lines).unwrap_or_default(), line + lines);
    }
    found
}

#[derive(Default)]
struct Call {
    /// Those of the tool's name, in the singular.
    words: Vec<String>,
    arguments: Fields,
}

struct Entity {
    kind: String,
    /// Whether the kind is only what the tool or the enclosing field is called.
    is_guessed: bool,
    id: Option<String>,
    fields: Fields,
}

impl Call {
    fn read(action: &str) -> Self {
        let name = action.split([' ', '(', '{']).next().unwrap_or_default();
        let arguments =
            action.find('{').zip(action.rfind('}')).and_then(|(start, end)| action.get(start..=end));
        let arguments = arguments.and_then(|arguments| serde_json::from_str(arguments).ok());
        let arguments = match arguments.and_then(|raw| Json(raw).value().ok()) {
            Some(JsonValue::Map(fields)) => fields,
            _ => Vec::new(),
        };
        Self { words: words(name), arguments }
    }

    /// What the tool is about: "order" for `get_order_details` or `find_orders_by_email`.
    fn subject(&self) -> &str {
        let words = self.words.iter().take_while(|word| !PREPOSITIONS.contains(&word.as_str()));
        let is_vague = |word: &&String| VAGUE_WORDS.iter().any(|vague| singular(vague) == **word);
        words.filter(|word| !is_vague(word)).last().map_or("result", String::as_str)
    }

    fn entities(&self, result: &JsonValue) -> Vec<Entity> {
        let mut entities = Vec::new();
        match result {
            JsonValue::Map(fields) if is_error(fields) => {}
            JsonValue::Map(fields) => {
                let asked = || self.asked_for().map(|(kind, id)| Entity::new(kind, false, Some(id), fields));
                let is_envelope = |(key, value): &(String, JsonValue)| {
                    !value.is_scalar() && (fields.len() == 1 || ENVELOPES.contains(&&*singular(key)))
                };
                let whole =
                    self.named(fields, None).or_else(|| asked().filter(|_| !fields.iter().any(is_envelope)));
                match whole {
                    Some(entity) => entities.push(entity),
                    None => self.collect(result, None, &mut entities),
                }
                if entities.is_empty() && !fields.is_empty() {
                    entities
                        .push(asked().unwrap_or_else(|| Entity::new(self.subject(), false, None, fields)));
                }
            }
            _ => self.collect(result, None, &mut entities),
        }
        entities
    }

    /// Adds the outermost records in `value` that have ids. `holder` is the field that it is in.
    fn collect(&self, value: &JsonValue, holder: Option<&str>, entities: &mut Vec<Entity>) {
        match value {
            JsonValue::List(items) => items.iter().for_each(|item| self.collect(item, holder, entities)),
            JsonValue::Map(fields) => {
                let first_id = || {
                    ids(fields)
                        .find(|(kind, _)| !kind.is_empty())
                        .map(|(kind, id)| Entity::new(&kind, false, Some(id), fields))
                };
                let Some(entity) = self.named(fields, holder).or_else(first_id) else {
                    return fields.iter().for_each(|(key, value)| {
                        let kind = words(key)
                            .pop()
                            .filter(|kind| !ENVELOPES.contains(&&**kind) && !is_identifier(key));
                        self.collect(value, kind.as_deref().or(holder), entities)
                    });
                };
                entities.push(entity);
            }
            _ => {}
        }
    }

    /// The entity that a record is, if one of its ids is plainly its own, and no reference to another.
    fn named(&self, fields: &Fields, holder: Option<&str>) -> Option<Entity> {
        if let Some((_, id)) = ids(fields).find(|(kind, _)| kind.is_empty()) {
            let argument = ids(&self.arguments).find(|(kind, other)| !kind.is_empty() && *other == id);
            let kind = argument.as_ref().map_or(holder.unwrap_or(self.subject()), |(kind, _)| kind);
            return Some(Entity::new(kind, argument.is_none(), Some(id), fields));
        }
        // The record's own order decides: `update_reservation_flights` returns a reservation.
        let is_own = |kind: &str| holder.map_or_else(|| self.mentions(kind), |holder| kind.ends_with(holder));
        ids(fields)
            .find(|(kind, _)| is_own(kind))
            .map(|(kind, id)| Entity::new(&kind, false, Some(id), fields))
    }

    /// The entity that the call names, as `get_user {"user_id": 7}` does.
    fn asked_for(&self) -> Option<(&str, String)> {
        let (kind, id) = ids(&self.arguments).find(|(kind, _)| kind.is_empty() || self.mentions(kind))?;
        let word = self.words.iter().find(|word| kind.ends_with(*word));
        Some((word.map_or(self.subject(), String::as_str), id))
    }

    fn mentions(&self, kind: &str) -> bool {
        kind.rsplit(' ').next().is_some_and(|last| self.words.iter().any(|word| word == last))
    }
}

impl Entity {
    fn new(kind: &str, is_guessed: bool, id: Option<String>, fields: &Fields) -> Self {
        Self { kind: kind.into(), is_guessed, id, fields: fields.clone() }
    }

    fn merge_into(self, objects: &mut Vec<Object>, call: &Call) {
        let id = self
            .id
            .map(|id| id.replace(' ', "_"))
            .map(|id| if is_identifier(&id) { id } else { format!("#{id}") });
        let name = id.as_ref().map_or(self.kind.clone(), |id| format!("{} {id}", self.kind));
        // `close_ticket_thread` returns the ticket that is known under this id.
        let is_known_as = |object: &Object| {
            object
                .name()
                .rsplit_once(' ')
                .is_some_and(|(kind, other)| Some(other) == id.as_deref() && call.mentions(kind))
        };
        let place = objects.iter().position(|object| object.name() == name);
        let place =
            place.or_else(|| objects.iter().position(|object| self.is_guessed && is_known_as(object)));
        let (name, mut fields) = match place.map(|place| (objects[place].name(), objects[place].value())) {
            Some((name, JsonValue::Map(fields))) => (name.to_owned(), fields),
            _ => (name, Vec::new()),
        };
        let known: std::collections::HashMap<_, _> =
            fields.iter().map(|(key, _)| key.clone()).zip(0..).collect();
        for (key, value) in self.fields {
            match known.get(&key) {
                Some(&at) => fields[at] = (key, value),
                None => fields.push((key, value)),
            }
        }
        let object = Object::with_value(name, JsonValue::Map(fields));
        match place {
            // A result that is too large for a state is still in its observation.
            _ if object.check_limits("").is_err() => {}
            Some(place) => objects[place] = object,
            None => objects.push(object),
        }
    }
}

fn is_error(fields: &Fields) -> bool {
    fields.iter().any(|(key, value)| match (&*key.to_lowercase(), value) {
        ("error" | "errors", JsonValue::Null | JsonValue::Bool(false)) => false,
        ("error" | "errors", value) => !["", "[]", "{}"].contains(&&*value.shown()),
        ("success" | "ok", value) => *value == JsonValue::Bool(false),
        ("status", value) => value.as_text() == Some("error"),
        _ => false,
    })
}

/// Each field that holds an id, as the kind that its key names and the id. A bare `id` names no kind.
fn ids(fields: &Fields) -> impl Iterator<Item = (String, String)> {
    fields.iter().filter_map(|(key, value)| {
        let (JsonValue::Text(id) | JsonValue::Number(id)) = value else { return None };
        let mut words = words(key);
        let last = words.pop().filter(|last| ID_WORDS.contains(&&**last))?;
        // Alone, "code" is as likely a status or a program.
        let is_id = (1..=limits::ID_BYTES).contains(&id.len()) && !(words.is_empty() && last == "code");
        is_id.then(|| (words.join(" "), id.clone()))
    })
}

/// The words of `get_orderItems`, in lower case and in the singular.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for char in name.chars() {
        let begins_word = char.is_uppercase() && spaced.ends_with(char::is_lowercase);
        spaced.extend(begins_word.then_some(' ').into_iter().chain([char]));
    }
    spaced
        .to_lowercase()
        .split(|char: char| !char.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(singular)
        .collect()
}

fn singular(word: &str) -> String {
    let stem = |ending| word.strip_suffix(ending).filter(|stem| stem.len() > 1);
    match (stem("ies"), stem("es"), stem("s")) {
        (Some(stem), ..) => format!("{stem}y"),
        (_, Some(stem), _) if ["ss", "ch", "sh", "x"].iter().any(|ending| stem.ends_with(ending)) => {
            stem.into()
        }
        (.., Some(stem)) if !stem.ends_with(['s', 'u']) => stem.into(),
        _ => word.into(),
    }
}
