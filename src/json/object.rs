//! The fields of a record, by name.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;

use super::{Fault, Json, Kind, Parsed};
use crate::Value;

/// An object with no name twice, and the position of each field. A null field counts as absent.
#[derive(Clone)]
pub(crate) struct Object<'a>(BTreeMap<String, (Json<'a>, usize)>);

/// Whether two names differ only in letter case and in what stands between their words.
pub(crate) fn same_name(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|char| char.is_alphanumeric()).map(|char| char.to_ascii_lowercase())
    }
    letters(one).eq(letters(other))
}

impl<'a> Object<'a> {
    pub fn new(written: impl IntoIterator<Item = (String, Json<'a>)>) -> Parsed<Self> {
        let mut fields = BTreeMap::new();
        for (name, value) in written {
            if fields.contains_key(&name) {
                return Err(Fault::new(format!("duplicate key {name:?}")));
            }
            fields.insert(name, (value, fields.len()));
        }
        Ok(Self(fields))
    }

    /// Adds a last field, unless there is one of that name.
    pub fn add(&mut self, name: &str, value: Json<'a>) {
        if self.spelling(name).is_none() {
            self.0.insert(name.to_owned(), (value, self.0.len()));
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.0.keys().map(String::as_str)
    }

    /// The names in the order in which they were written.
    pub fn order(&self) -> Vec<String> {
        let mut names: Vec<_> = self.0.iter().collect();
        names.sort_by_key(|(_, (_, position))| position);
        names.into_iter().map(|(name, _)| name.clone()).collect()
    }

    /// The fields that are not null.
    pub fn values(&self) -> impl Iterator<Item = (&str, Json<'a>)> {
        self.0
            .iter()
            .map(|(name, (value, _))| (name.as_str(), *value))
            .filter(|(_, value)| value.kind() != Kind::Null)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// How this object spells `name`, if it has such a field.
    pub fn spelling(&self, name: &str) -> Option<&str> {
        let exact = self.0.get_key_value(name).map(|(name, _)| name.as_str());
        exact.or_else(|| self.names().find(|written| same_name(written, name)))
    }

    /// The field called `path`, or else the one that its dots lead to.
    pub fn value(&self, path: &str) -> Option<Json<'a>> {
        let field = |name| self.0.get(name).map(|(value, _)| *value);
        let nested = || {
            let (outer, inner) = path.split_once('.')?;
            field(outer).filter(|outer| outer.kind() == Kind::Object)?.object().ok()?.value(inner)
        };
        field(path).or_else(nested).filter(|value| value.kind() != Kind::Null)
    }

    /// The first of `paths` that has a value.
    pub fn first_of<'p>(&self, paths: &[&'p str]) -> Option<&'p str> {
        paths.iter().copied().find(|path| self.value(path).is_some())
    }

    /// The first of `paths` that holds a text. Values of other kinds are passed over.
    pub fn text(&self, paths: &[&str]) -> Option<String> {
        paths.iter().find_map(|path| self.value(path).filter(|value| value.kind() == Kind::Text)?.text().ok())
    }

    pub fn is_true(&self, path: &str) -> bool {
        self.value(path).and_then(Json::truth) == Some(true)
    }

    /// The fields whose names pass `keeps`.
    pub fn retaining(&self, keeps: impl Fn(&str) -> bool) -> Self {
        Self(
            self.0
                .iter()
                .filter(|(name, _)| keeps(name))
                .map(|(name, field)| (name.clone(), *field))
                .collect(),
        )
    }

    /// Refuses any other field, which would otherwise be lost without a word.
    pub fn allow_only(&self, known: &[&str]) -> Parsed<()> {
        let unknown: Vec<_> = self.names().filter(|name| !known.contains(name)).collect();
        let known = || known.join(", ");
        match unknown[..] {
            [] => Ok(()),
            [name] => Err(Fault::new(format!("unknown field {name:?}; the fields here are {}", known()))),
            _ => Err(Fault::new(format!("unknown fields {unknown:?}; the fields here are {}", known()))),
        }
    }

    pub fn get<T>(&self, path: &str, read: impl FnOnce(Json<'a>) -> Parsed<T>) -> Parsed<Option<T>> {
        self.value(path).map(read).transpose().map_err(|fault| fault.in_field(path))
    }

    /// Reads the first of `paths` that has a value.
    pub fn any<T>(&self, paths: &[&str], read: impl FnOnce(Json<'a>) -> Parsed<T>) -> Parsed<Option<T>> {
        self.first_of(paths).map_or(Ok(None), |path| self.get(path, read))
    }

    pub fn require<T>(&self, path: &str, read: impl FnOnce(Json<'a>) -> Parsed<T>) -> Parsed<T> {
        self.get(path, read)?.ok_or_else(|| Fault::new(format!("the field {path:?} is missing or null")))
    }

    /// An empty list counts as absent.
    pub fn vector(&self, name: &str) -> Parsed<Option<Vec<f32>>> {
        Ok(self.get(name, |vector| vector.list(Json::number))?.filter(|vector| !vector.is_empty()))
    }

    /// Every field but the null ones and those in `except`.
    pub fn metadata(
        &self,
        except: &[&str],
        read: fn(Json<'a>) -> Parsed<Value>,
    ) -> Parsed<BTreeMap<String, Value>> {
        let mut metadata = BTreeMap::new();
        for name in self.names().filter(|name| !except.contains(name)) {
            metadata.extend(self.get(name, read)?.map(|value| (name.to_owned(), value)));
        }
        Ok(metadata)
    }

    /// The object as a type that has a schema.
    pub fn parse<T: DeserializeOwned>(&self) -> Parsed<T> {
        super::parse(&self.to_json())
    }

    pub fn to_json(&self) -> String {
        let field =
            |(name, (value, _)): (&String, &(Json, _))| format!("{}:{}", super::quoted(name), value.source());
        format!("{{{}}}", self.0.iter().map(field).collect::<Vec<_>>().join(","))
    }
}
