//! Changing what a file holds besides its episodes.

use super::{Database, Transaction};
use crate::error::{Error, Result};
use crate::limits;
use crate::types::{Retention, Value};
use crate::write::{Changes, validate};

/// An empty file takes 13 kB, and one episode with its vectors often as much again.
const LEAST_SIZE: u64 = 100_000;

impl Transaction {
    /// The file is all its tenants', so none of them may change it as a whole.
    pub(crate) fn whole_file(&mut self) -> Result<&mut Changes> {
        match self.changes.scope().is_empty() {
            true => Ok(&mut self.changes),
            false => Err(Error::invalid("the scope", "a scoped handle cannot change the file as a whole")),
        }
    }

    /// Sets a key of the file's own metadata, such as its version, which [`Info`](crate::Info) shows.
    pub fn set_file_metadata(&mut self, key: &str, value: impl Into<Value>) -> Result<()> {
        let (changes, value) = (self.whole_file()?, value.into());
        validate::pair("the file", key, &value)?;
        let metadata = &changes.base().properties.metadata;
        let keys = metadata.len() + usize::from(!metadata.contains_key(key));
        limits::check("the file", keys, "metadata keys", limits::METADATA_KEYS)?;
        changes.set_file_metadata(key, Some(value));
        Ok(())
    }

    /// Removes a key of the file's own metadata, if it has it.
    pub fn remove_file_metadata(&mut self, key: &str) -> Result<()> {
        self.whole_file().map(|changes| changes.set_file_metadata(key, None))
    }

    /// The file's bounds, counting this transaction's changes.
    pub fn retention(&self) -> Retention {
        self.changes.base().properties.retention
    }

    /// Gives the file these bounds, in place of any that it has. It keeps them, and every writer's upkeep then
    /// evicts episodes for good. The age counts in whole seconds.
    pub fn set_retention(&mut self, retention: Retention) -> Result<()> {
        let seconds = retention.max_age.map(|age| age.as_secs());
        if seconds == Some(0) {
            return Err(Error::invalid("the greatest age", "it must be at least a second"));
        }
        if let Some(size) = retention.max_size.filter(|&size| size < LEAST_SIZE) {
            let problem = format!("{size} bytes hold next to nothing: give at least {LEAST_SIZE}");
            return Err(Error::Invalid { place: "the greatest size".into(), problem });
        }
        let (changes, retention) =
            (self.whole_file()?, retention.max_age(seconds.map(std::time::Duration::from_secs)));
        if changes.base().properties.retention != retention {
            changes.properties_mut().retention = retention;
        }
        Ok(())
    }
}

impl Database {
    /// [`Transaction::set_retention`] in a transaction of its own.
    pub fn set_retention(&self, retention: Retention) -> Result<()> {
        let mut transaction = self.write()?;
        transaction.set_retention(retention).and_then(|()| transaction.commit())
    }

    /// How many episodes the upkeep of this handle and its clones has evicted, to keep the file within its bounds.
    pub fn evicted(&self) -> u64 {
        self.shared.keeper.evicted.load(std::sync::atomic::Ordering::Relaxed)
    }

    /// Undoes all that this file does to a [base](crate::OpenOptions::base)'s episode `id`, and returns whether
    /// there was anything. An episode that replaced it is deleted.
    pub fn revert(&self, id: &str) -> Result<bool> {
        let mut transaction = self.write()?;
        let is_in_a_base = transaction.is_in_a_base(id)?;
        let changes = transaction.whole_file()?;
        let was_changed = changes.set_override(id, None) | (is_in_a_base && changes.delete(id)?);
        transaction.commit().map(|()| was_changed)
    }
}
