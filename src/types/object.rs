//! One thing in a state.

use std::fmt::Display;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use super::JsonValue;
use super::python::printed;
use crate::error::Result;
use crate::limits;

/// The key of a sentence, or of any other value that was given without one.
pub(crate) const SENTENCE_KEY: &str = "state";
/// Dropped from the front of a key before it is compared.
const KEY_PREFIXES: [&str; 2] = ["goal_", "intermediate_"];

/// One thing in a [`State`](super::State): a name, and an ordered list of keys and values, or any JSON value.
///
/// ```
/// use episodb::{JsonValue, Object};
///
/// let order = Object::new("order").attribute("status", "paid").typed_attribute("amount", 250);
/// assert_eq!(order.value().to_string(), r#"{"status":"paid","amount":250}"#);
/// assert_eq!(order, Object::with_value("order", order.value()));
/// assert_eq!(Object::with_value("refunded", true).value(), JsonValue::Bool(true));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Object {
    pub(crate) name: String,
    /// Shared, since an episode's states repeat their objects.
    pub(crate) attributes: Arc<Vec<(String, String)>>,
    /// Present unless the attributes say everything. They are then derived from it, for the paper's rule.
    pub(crate) typed: Option<Arc<Typed>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Typed {
    pub value: JsonValue,
    /// Whether it is an item of a list, and so has no name.
    pub is_item: bool,
    leaves: OnceLock<Vec<(String, String)>>,
}

impl Typed {
    pub fn new(value: JsonValue, is_item: bool) -> Arc<Self> {
        Arc::new(Self { value, is_item, leaves: OnceLock::new() })
    }
}

impl PartialEq for Typed {
    fn eq(&self, other: &Self) -> bool {
        (&self.value, self.is_item) == (&other.value, other.is_item)
    }
}

impl Eq for Typed {}

/// The attributes tell nearly all objects apart.
impl Hash for Typed {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl Object {
    /// An object with no attributes yet.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), attributes: Arc::default(), typed: None }
    }

    /// A bare sentence: an object of that name, whose `description` is the sentence again.
    pub fn sentence(sentence: impl Into<String>) -> Self {
        let sentence = sentence.into();
        Self::new(sentence.clone()).attribute("description", sentence)
    }

    /// A field of a JSON state. If the value is a map, its fields are the object's attributes.
    pub fn with_value(name: impl Into<String>, value: impl Into<JsonValue>) -> Self {
        Self::of(name.into(), value.into(), false)
    }

    /// A field, or else an item of a state that is a JSON list.
    pub(crate) fn of(name: String, value: JsonValue, is_item: bool) -> Self {
        let has_only_texts = |fields: &[(String, JsonValue)]| {
            fields.len() <= limits::ATTRIBUTES && fields.iter().all(|(_, value)| value.as_text().is_some())
        };
        let is_plain = !is_item && matches!(&value, JsonValue::Map(fields) if has_only_texts(fields));
        let attributes = Arc::new(attributes_of(&value));
        Self { name, attributes, typed: (!is_plain).then(|| Typed::new(value, is_item)) }
    }

    /// Adds an attribute. A goal's key is compared without a leading `goal_` or `intermediate_`.
    pub fn attribute(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        if self.typed.is_some() {
            return self.typed_attribute(key, value.into());
        }
        Arc::make_mut(&mut self.attributes).push((key.into(), value.into()));
        self
    }

    /// Adds an attribute whose value is any JSON: a number, a boolean, a list, or a goal's condition.
    pub fn typed_attribute(self, key: impl Into<String>, value: impl Into<JsonValue>) -> Self {
        let mut fields = match self.value() {
            JsonValue::Map(fields) => fields,
            other => vec![(SENTENCE_KEY.to_owned(), other)],
        };
        fields.push((key.into(), value.into()));
        Self::with_value(self.name, JsonValue::Map(fields))
    }

    /// What the object is called.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its keys and values as texts. A value of another type is as Python prints it, which is how the
    /// [paper's rule](crate::Rule::paper) compares it.
    pub fn attributes(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        self.attributes.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// What it was given as, with its types: a map of its attributes, unless it has another
    /// [value](Self::with_value).
    pub fn value(&self) -> JsonValue {
        let texts = || self.attributes().map(|(key, value)| (key, value.into())).collect();
        self.typed.as_ref().map_or_else(texts, |typed| typed.value.clone())
    }

    /// Each innermost value as a text, with its path, such as `items[0].price`. The path of an object that is
    /// one value is empty.
    pub fn leaves(&self) -> &[(String, String)] {
        let Some(typed) = &self.typed else { return &self.attributes };
        typed.leaves.get_or_init(|| {
            if typed.value.check_limits("").is_err() {
                return self.attributes.to_vec();
            }
            let mut leaves = Vec::new();
            typed.value.leaves(String::new(), &mut leaves);
            leaves
        })
    }

    /// For people: a line for each of those values, or else the name alone.
    pub fn lines(&self) -> Vec<String> {
        if self.leaves().is_empty() || *self == Self::sentence(self.name()) {
            return vec![self.name.clone()];
        }
        self.leaves().iter().map(|(key, value)| line(&self.name, key, value)).collect()
    }

    pub(crate) fn check_limits(&self, place: impl Display) -> Result<()> {
        self.typed.iter().try_for_each(|typed| typed.value.check_limits(&place))?;
        limits::check(&place, self.attributes.len(), "attributes", limits::ATTRIBUTES)?;
        self.phrases()
            .try_for_each(|(text, _)| limits::check(&place, text.len(), "bytes", limits::TEXT_BYTES))
    }

    /// The name, then each key and its value, each as a pair: the text as written, and the text that is
    /// embedded.
    pub(crate) fn phrases(&self) -> impl Iterator<Item = (&str, &str)> {
        let attributes = self.attributes().flat_map(|(key, value)| [(key, bare_key(key)), (value, value)]);
        [(self.name(), self.name())].into_iter().chain(attributes)
    }

    /// The keys and strings of its typed value, as they are embedded.
    pub(crate) fn inner_phrases(&self) -> Vec<&str> {
        let mut phrases = Vec::new();
        if let Some(typed) = &self.typed {
            typed
                .value
                .walk(|key, value, _| phrases.extend(key.map(bare_key).into_iter().chain(value.as_text())));
        }
        phrases
    }
}

pub(crate) fn line(name: &str, key: &str, value: &str) -> String {
    format!("{name}{}{key}: {value}", if name.is_empty() || key.is_empty() { "" } else { ", " })
}

/// What StateFactory makes of a value. Where it makes nothing of one, the whole is a single attribute.
fn attributes_of(value: &JsonValue) -> Vec<(String, String)> {
    let entries = match value {
        JsonValue::Null => &[],
        JsonValue::Text(text) if text.is_empty() => &[],
        JsonValue::List(items) => &items[..],
        other => std::slice::from_ref(other),
    };
    let mut pairs = Vec::new();
    for entry in entries {
        match entry {
            JsonValue::Map(fields) => pairs.extend(fields.iter().map(|(key, value)| (key.as_str(), value))),
            other => pairs.push((SENTENCE_KEY, other)),
        }
    }
    if pairs.len() > limits::ATTRIBUTES {
        pairs = vec![(SENTENCE_KEY, value)];
    }
    pairs.into_iter().map(|(key, value)| (key.to_owned(), printed(value))).collect()
}

pub(crate) fn bare_key(mut key: &str) -> &str {
    while let Some(rest) = KEY_PREFIXES.iter().find_map(|prefix| key.strip_prefix(prefix)) {
        key = rest;
    }
    key
}
