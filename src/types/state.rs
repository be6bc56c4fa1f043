//! Factorized world states and goals.

use std::fmt::Display;

use super::Object;
use crate::error::Result;
use crate::limits;

/// The world, or a goal for it, as objects with attributes. With the feature `import`, `import::read_state` makes one
/// of any JSON.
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
        let mut objects = self.objects.iter().enumerate();
        objects.try_for_each(|(index, object)| object.check_limits(format_args!("{place}, object {index}")))
    }

    /// Every text that is embedded when it is stored.
    pub(crate) fn phrases(&self) -> impl Iterator<Item = &str> {
        self.objects
            .iter()
            .flat_map(|object| object.phrases().map(|(_, compared)| compared).chain(object.inner_phrases()))
    }
}

impl FromIterator<Object> for State {
    fn from_iter<I: IntoIterator<Item = Object>>(objects: I) -> Self {
        Self { objects: objects.into_iter().collect() }
    }
}
