//! Factorized world states and goals.

use std::fmt::Display;

use crate::error::Result;
use crate::limits;

/// Dropped from the front of a key before it is compared.
const KEY_PREFIXES: [&str; 2] = ["goal_", "intermediate_"];

/// The world, or a goal for it, as objects with attributes.
///
/// ```
/// use episodb::{Object, State};
///
/// let kitchen = State::new()
///     .object(Object::new("mug").attribute("location", "The mug is on the table."))
///     .object(Object::new("fridge").attribute("openness", "The fridge is closed."));
/// assert_eq!(kitchen.objects()[1].name(), "fridge");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct State {
    pub(crate) objects: Vec<Object>,
}

impl State {
    /// A state with no objects. It scores 0 against every goal, and as a goal.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an object. Several may have one name.
    pub fn object(mut self, object: Object) -> Self {
        self.objects.push(object);
        self
    }

    /// The objects, in the order in which they were added.
    pub fn objects(&self) -> &[Object] {
        &self.objects
    }

    /// Whether it has no objects.
    pub fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }

    pub(crate) fn check_limits(&self, place: impl Display) -> Result<()> {
        limits::check(&place, self.objects.len(), "objects", limits::OBJECTS)?;
        self.objects.iter().enumerate().try_for_each(|(index, object)| {
            let place = format_args!("{place}, object {index}");
            limits::check(place, object.attributes.len(), "attributes", limits::ATTRIBUTES)?;
            object
                .phrases()
                .try_for_each(|(text, _)| limits::check(place, text.len(), "bytes", limits::TEXT_BYTES))
        })
    }

    /// Every text that is compared, object by object.
    pub(crate) fn phrases(&self) -> impl Iterator<Item = &str> {
        self.objects.iter().flat_map(Object::phrases).map(|(_, compared)| compared)
    }
}

impl FromIterator<Object> for State {
    fn from_iter<I: IntoIterator<Item = Object>>(objects: I) -> Self {
        Self { objects: objects.into_iter().collect() }
    }
}

/// One thing in a [`State`]: a name, and an ordered list of keys and values.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Object {
    pub(crate) name: String,
    pub(crate) attributes: Vec<(String, String)>,
}

impl Object {
    /// An object with no attributes yet.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), attributes: Vec::new() }
    }

    /// A bare sentence: an object of that name, whose `description` is the sentence again.
    pub fn sentence(sentence: impl Into<String>) -> Self {
        let sentence = sentence.into();
        Self::new(sentence.clone()).attribute("description", sentence)
    }

    /// Adds an attribute. Its key is compared without a leading `goal_` or `intermediate_`.
    pub fn attribute(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.attributes.push((key.into(), value.into()));
        self
    }

    /// What the object is called.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its keys and values, as they were given.
    pub fn attributes(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        self.attributes.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// The name, then each key and its value, each as a pair: the text as written, and the text that is
    /// embedded.
    pub(crate) fn phrases(&self) -> impl Iterator<Item = (&str, &str)> {
        let attributes = self.attributes().flat_map(|(key, value)| [(key, bare_key(key)), (value, value)]);
        [(self.name(), self.name())].into_iter().chain(attributes)
    }
}

fn bare_key(mut key: &str) -> &str {
    while let Some(rest) = KEY_PREFIXES.iter().find_map(|prefix| key.strip_prefix(prefix)) {
        key = rest;
    }
    key
}
