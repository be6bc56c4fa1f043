//! Committing a factorized episode, with no model at work under the write lock.

use super::pending::{Redo, starting_point};
use crate::error::Result;
use crate::{Database, Episode, ErrorKind, Transaction};

pub(super) enum Saved {
    Committed,
    Unneeded,
    Refused { cause: String, kind: ErrorKind },
}

pub(super) struct Saver<'a> {
    database: &'a Database,
    redo: Option<Redo<'a>>,
}

impl<'a> Saver<'a> {
    /// Loads the model, so that no reply is paid for that could not be stored.
    pub fn new(database: &'a Database, redo: Option<Redo<'a>>) -> Result<Self> {
        database.load_model().map(|()| Self { database, redo })
    }

    /// Stores `after`, if the episode is still as it was `before`.
    pub fn save(&self, before: &Episode, after: Episode) -> Result<Saved> {
        match self.database.transact(|transaction| self.replace(transaction, before, &after)) {
            Err(flaw) if flaw.kind() == ErrorKind::Input => {
                Ok(Saved::Refused { cause: flaw.to_string(), kind: flaw.kind() })
            }
            saved => saved,
        }
    }

    fn replace(&self, transaction: &mut Transaction, before: &Episode, after: &Episode) -> Result<Saved> {
        let Some(stored) = transaction.before()?.episode(&before.id)? else { return Ok(Saved::Unneeded) };
        if stored.to_episode()? != *before {
            let changed = |_| Saved::Refused {
                cause: "another writer changed it meanwhile".into(),
                kind: ErrorKind::Busy,
            };
            return Ok(starting_point(&stored, self.redo)?.map_or(Saved::Unneeded, changed));
        }
        transaction.replace(after.clone()).map(|()| Saved::Committed)
    }
}
