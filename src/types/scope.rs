//! The metadata that confines a handle.

use std::collections::BTreeMap;

use super::Value;
use crate::error::{Error, Result};

/// The keys and values that every episode of a [scoped](crate::Database::scoped) handle has. Most handles have none.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Scope(BTreeMap<String, Value>);

impl Scope {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.0.iter()
    }

    /// A scope can be narrowed by another key, and never left.
    pub fn narrowed(mut self, key: String, value: Value) -> Result<Self> {
        self.check("the scope", &key, Some(&value))?;
        self.0.entry(key).or_insert(value);
        Ok(self)
    }

    /// Refuses to give `key` a value, or to take its value away, if that would leave the scope.
    pub fn check(&self, place: impl ToString, key: &str, value: Option<&Value>) -> Result<()> {
        match self.0.get(key) {
            Some(own) if !value.is_some_and(|value| own.matches(value)) => {
                let problem =
                    format!("its {key:?} must be {:?}, to which this handle is scoped", own.to_string());
                Err(Error::Invalid { place: place.to_string(), problem })
            }
            _ => Ok(()),
        }
    }

    /// Gives an episode's `metadata` the scope's values, unless it says that it belongs elsewhere.
    pub fn stamp(&self, id: &str, metadata: &mut BTreeMap<String, Value>) -> Result<()> {
        for (key, own) in &self.0 {
            self.check(format_args!("episode {id:?}"), key, metadata.get(key).or(Some(own)))?;
            metadata.insert(key.clone(), own.clone());
        }
        Ok(())
    }
}
