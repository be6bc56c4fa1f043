//! Changes as data.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Deserializer};

use crate::error::Result;
use crate::{Database, Episode, Transaction, Value};

/// One change. In JSON it is an object with one key, such as `{"delete": "monday"}`.
///
/// A field that is left out changes nothing, and one that is `null` unsets.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are the arguments of the transaction's methods")]
pub enum Edit {
    /// Adds an episode, which in JSON has the native layout.
    Insert(Box<Episode>),
    /// Stores one in place of any with its id.
    Replace(Box<Episode>),
    /// Deletes the episode with this id, if there is one.
    Delete(String),
    /// Changes an episode's outcome and metadata.
    Judge {
        id: String,
        #[serde(default, deserialize_with = "given")]
        outcome: Option<Option<f64>>,
        #[serde(default)]
        metadata: BTreeMap<String, Option<Value>>,
    },
    /// Changes the file's own metadata and its [bounds](crate::Retention), which are in seconds and bytes.
    Configure {
        #[serde(default)]
        metadata: BTreeMap<String, Option<Value>>,
        #[serde(default, deserialize_with = "given")]
        max_age: Option<Option<u64>>,
        #[serde(default, deserialize_with = "given")]
        max_size: Option<Option<u64>>,
    },
}

fn given<'de, D: Deserializer<'de>, T: Deserialize<'de>>(field: D) -> Result<Option<Option<T>>, D::Error> {
    Option::deserialize(field).map(Some)
}

impl Edit {
    fn apply(&self, transaction: &mut Transaction) -> Result<()> {
        match self {
            Self::Insert(episode) => transaction.insert(Episode::clone(episode)),
            Self::Replace(episode) => transaction.replace(Episode::clone(episode)),
            Self::Delete(id) => transaction.delete(id).map(drop),
            Self::Judge { id, outcome, metadata } => {
                outcome.map_or(Ok(()), |outcome| transaction.set_outcome(id, outcome))?;
                metadata.iter().try_for_each(|(key, value)| match value {
                    Some(value) => transaction.set_metadata(id, key, value.clone()),
                    None => transaction.remove_metadata(id, key),
                })
            }
            Self::Configure { metadata, max_age, max_size } => {
                let old = transaction.retention();
                let max_age = max_age.map_or(old.max_age, |seconds| seconds.map(Duration::from_secs));
                transaction.set_retention(old.max_age(max_age).max_size(max_size.unwrap_or(old.max_size)))?;
                metadata.iter().try_for_each(|(key, value)| match value {
                    Some(value) => transaction.set_file_metadata(key, value.clone()),
                    None => transaction.remove_file_metadata(key),
                })
            }
        }
    }
}

impl Database {
    /// Makes all of `edits` in one [transaction](Self::transact), or none of them.
    pub fn edit(&self, edits: &[Edit]) -> Result<()> {
        self.transact(|transaction| edits.iter().try_for_each(|edit| edit.apply(transaction)))
    }
}
