//! States with no language model: the JSON that tools return, folded into the entities that it describes.

use serde_json::value::RawValue;

use crate::conversation::rejection::{is_error, is_status_of_call};
use crate::conversation::reply::RESPOND;
use crate::json::Json;
use crate::reward::is_identifier;
use crate::{Episode, JsonValue, Object, State, limits};

/// The last words of a key that holds an id.
const ID_WORDS: [&str; 7] = ["id", "uuid", "number", "code", "sku", "key", "ref"];
/// Words of a tool's name that say nothing of what it is about.
const VAGUE_WORDS: [&str; 18] = [
    "detail",
    "info",
    "information",
    "status",
    "data",
    "all",
    "list",
    "get",
    "fetch",
    "retrieve",
    "lookup",
    "search",
    "find",
    "create",
    "update",
    "cancel",
    "delete",
    "request",
];
/// Their ids are those of a call, and of no thing.
const CALL_KINDS: [&str; 3] = ["request", "trace", "correlation"];
/// Fields in which a tool speaks of the call.
const REMARKS: [&str; 6] = ["message", "detail", "success", "ok", "errorMessages", "documentation_url"];
/// What follows one of these in a tool's name is how it looks things up.
const PREPOSITIONS: [&str; 6] = ["by", "for", "from", "to", "with", "in"];
/// Fields that only wrap a result, and so name no kind of entity.
const ENVELOPES: [&str; 8] = ["result", "data", "item", "record", "value", "response", "output", "node"];

type Field = (String, JsonValue);
type Fields = Vec<Field>;
/// The kind that an id's key names, and the id.
type Id = (String, String);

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
            if call.words != [RESPOND] {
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
    fn subject(&self) -> Option<&str> {
        let words = self.words.iter().take_while(|word| !PREPOSITIONS.contains(&word.as_str()));
        words.map(String::as_str).filter(|word| !VAGUE_WORDS.contains(word)).last()
    }

    fn entities(&self, result: &JsonValue) -> Vec<Entity> {
        let mut entities = Vec::new();
        let JsonValue::Map(fields) = result else {
            self.collect(result, None, &[], &mut entities);
            return entities;
        };
        if is_error(fields) {
            return entities;
        }
        if let Some(entity) = self.named(fields, None, &[]) {
            return vec![entity];
        }
        let is_envelope = |(key, value): &Field| {
            !value.is_scalar() && (fields.len() == 1 || ENVELOPES.contains(&&*singular(key)))
        };
        if self.asked_for().is_none() || fields.iter().any(is_envelope) {
            self.collect(result, None, &[], &mut entities);
        }
        let facts: Fields = fields.iter().filter(|field| !is_remark(field)).cloned().collect();
        if entities.is_empty() && !facts.is_empty() {
            let (kind, id) = self.asked_for().unzip();
            entities.push(Entity::new(kind.or(self.subject()), false, id, &facts));
        }
        entities
    }

    /// Adds the outermost records in `value` that have ids. `holder` is the field that it is in, and `shared` has the
    /// ids that several records of its list have, which are therefore references.
    fn collect(&self, value: &JsonValue, holder: Option<&str>, shared: &[Id], entities: &mut Vec<Entity>) {
        match value {
            JsonValue::List(items) => {
                let records = items
                    .iter()
                    .filter_map(|item| if let JsonValue::Map(fields) = item { Some(fields) } else { None });
                let mut all: Vec<_> = records.flat_map(ids).filter(|(kind, _)| !kind.is_empty()).collect();
                all.sort();
                let shared: Vec<_> =
                    all.chunk_by(Id::eq).filter(|same| same.len() > 1).map(|same| same[0].clone()).collect();
                items.iter().for_each(|item| self.collect(item, holder, &shared, entities));
            }
            JsonValue::Map(fields) => {
                let first_id = || {
                    own_ids(fields, shared)
                        .next()
                        .map(|(kind, id)| Entity::new(Some(&kind), false, Some(id), fields))
                };
                let Some(entity) = self.named(fields, holder, shared).or_else(first_id) else {
                    return fields.iter().for_each(|(key, value)| {
                        let kind = words(key)
                            .pop()
                            .filter(|kind| !ENVELOPES.contains(&&**kind) && !is_identifier(key));
                        self.collect(value, kind.as_deref().or(holder), &[], entities)
                    });
                };
                entities.push(entity);
            }
            _ => {}
        }
    }

    /// The entity that a record is, if one of its ids is plainly its own, and no reference to another.
    fn named(&self, fields: &Fields, holder: Option<&str>, shared: &[Id]) -> Option<Entity> {
        if let Some((_, id)) = ids(fields).find(|(kind, _)| kind.is_empty()) {
            // The id of `create_comment`'s result may equal that of the ticket by chance.
            let is_about = |kind: &str| !kind.is_empty() && (self.mentions(kind) || self.subject().is_none());
            let argument = ids(&self.arguments).find(|(kind, other)| is_about(kind) && *other == id);
            let stated = fields.iter().find(|(key, _)| key == "object").and_then(|(_, kind)| kind.as_text());
            let sure = stated.or(argument.as_ref().map(|(kind, _)| kind.as_str()));
            return Some(Entity::new(sure.or(holder).or(self.subject()), sure.is_none(), Some(id), fields));
        }
        // `get_user_orders` returns orders, but `update_reservation_flights` a reservation.
        let about = holder.or(self.subject());
        let closest =
            own_ids(fields, shared).find(|(kind, _)| about.is_some_and(|about| kind.ends_with(about)));
        let mentioned = || own_ids(fields, shared).find(|(kind, _)| holder.is_none() && self.mentions(kind));
        closest.or_else(mentioned).map(|(kind, id)| Entity::new(Some(&kind), false, Some(id), fields))
    }

    /// The entity that the call names, as `get_user {"user_id": 7}` does.
    fn asked_for(&self) -> Option<(&str, String)> {
        let (kind, id) = ids(&self.arguments).find(|(kind, _)| kind.is_empty() || self.mentions(kind))?;
        let word = self.words.iter().find(|word| kind.ends_with(*word));
        Some((word.map(String::as_str).or(self.subject())?, id))
    }

    fn mentions(&self, kind: &str) -> bool {
        kind.rsplit(' ').next().is_some_and(|last| self.words.iter().any(|word| word == last))
    }
}

impl Entity {
    fn new(kind: Option<&str>, is_guessed: bool, id: Option<String>, fields: &Fields) -> Self {
        Self { kind: kind.unwrap_or("result").into(), is_guessed, id, fields: fields.clone() }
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
        // An issue may have an `id` and a `number`, and a result only one of them.
        let bare_ids: Vec<_> = self
            .fields
            .iter()
            .filter(|field| id_in(field).is_some_and(|(kind, _)| kind.is_empty()))
            .map(|(key, id)| (key.as_str(), id.shown()))
            .collect();
        let has_other_id = |object: &Object| {
            object.name().rsplit_once(' ').is_some_and(|(kind, _)| kind == self.kind)
                && object
                    .attributes()
                    .any(|(key, value)| bare_ids.iter().any(|(own, id)| *own == key && id == value))
        };
        let place = objects.iter().position(|object| object.name() == name);
        let place = place.or_else(|| objects.iter().position(has_other_id));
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

fn is_remark((key, value): &Field) -> bool {
    REMARKS.contains(&key.as_str()) || key == "errors" || key == "status" && is_status_of_call(value)
}

/// The id that a field holds, if any. A bare `id` names no kind.
fn id_in((key, value): &Field) -> Option<Id> {
    let (JsonValue::Text(id) | JsonValue::Number(id)) = value else { return None };
    let mut words = words(key);
    let (last, kind) = (words.pop().filter(|last| ID_WORDS.contains(&&**last))?, words.join(" "));
    // Alone, "code" is as likely a status or a program.
    let is_id = !CALL_KINDS.contains(&&*kind) && (!kind.is_empty() || last != "code");
    (is_id && (1..=limits::ID_BYTES).contains(&id.len())).then(|| (kind, id.clone()))
}

fn ids(fields: &Fields) -> impl Iterator<Item = Id> {
    fields.iter().filter_map(id_in)
}

/// `shared` is in order.
fn own_ids(fields: &Fields, shared: &[Id]) -> impl Iterator<Item = Id> {
    ids(fields).filter(|id| shared.binary_search(id).is_err())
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
