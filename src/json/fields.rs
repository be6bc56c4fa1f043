//! Looking up what a record says about itself, wherever and however it spells that.

use serde_json::value::RawValue;

use super::{Json, Kind, Object, same_name};

/// Where a field is looked for when the record itself has none. Each is an object, or one as text.
const GROUPS: &[&str] = &["metadata", "meta", "info", "extra", "reward_info"];

/// The texts, numbers and booleans of a record, and then those of its groups.
pub(crate) struct Fields<'a> {
    record: &'a Object<'a>,
    /// Each with its path and its name.
    grouped: Vec<(String, String, Box<RawValue>)>,
}

impl<'a> Fields<'a> {
    pub fn of(record: &'a Object<'a>) -> Self {
        let scalars = |group: &&str| {
            let field = |(name, value): (&str, Json)| {
                (format!("{group}.{name}"), name.to_owned(), value.0.to_owned())
            };
            let read =
                |inner: Json| Ok(Vec::from_iter(inner.object()?.values().filter(is_scalar).map(field)));
            record.value(group)?.unquoted(read).ok()
        };
        Self { record, grouped: GROUPS.iter().filter_map(scalars).flatten().collect() }
    }

    /// The first field called `name`, and its path.
    pub fn find(&self, name: &str) -> Option<(&str, Json<'_>)> {
        let own = self.record.spelling(name).and_then(|name| Some((name, self.record.value(name)?)));
        let grouped = || self.grouped.iter().find(|(_, written, _)| same_name(written, name));
        own.filter(is_scalar).or_else(|| grouped().map(|(path, _, value)| (path.as_str(), Json(value))))
    }

    pub fn value(&self, name: &str) -> Option<Json<'_>> {
        self.find(name).map(|(_, value)| value)
    }
}

fn is_scalar((_, value): &(&str, Json)) -> bool {
    !matches!(value.kind(), Kind::List | Kind::Object)
}
