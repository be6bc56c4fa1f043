//! Committing a factorized episode, with no model at work under the write lock.

use std::sync::Arc;

use super::pending::{Redo, starting_point};
use crate::error::Result;
use crate::{Database, Embedder, Episode, ErrorKind, State};

pub(super) enum Saved {
    Committed,
    Unneeded,
    Refused { cause: String, kind: ErrorKind },
}

pub(super) struct Saver<'a> {
    database: &'a Database,
    redo: Option<Redo<'a>>,
    model: Option<Arc<dyn Embedder>>,
}

impl<'a> Saver<'a> {
    /// Loads the model, so that no reply is paid for that could not be stored.
    pub fn new(database: &'a Database, redo: Option<Redo<'a>>) -> Result<Self> {
        Ok(Self { database, redo, model: database.load_model()? })
    }

    /// Stores `after`, if the episode is still as it was `before`.
    pub fn save(&self, before: &Episode, after: Episode) -> Result<Saved> {
        match self.try_to_save(before, after) {
            Err(flaw) if flaw.kind() == ErrorKind::Input => {
                Ok(Saved::Refused { cause: flaw.to_string(), kind: flaw.kind() })
            }
            saved => saved,
        }
    }

    fn try_to_save(&self, before: &Episode, after: Episode) -> Result<Saved> {
        let database = self.having_embedded(&after)?;
        let mut transaction = database.write()?;
        // Under the lock, this is the version that would be replaced.
        let Some(stored) = database.snapshot()?.episode(&before.id)? else { return Ok(Saved::Unneeded) };
        if stored.to_episode()? != *before {
            let changed = |_| Saved::Refused {
                cause: "another writer changed it meanwhile".into(),
                kind: ErrorKind::Busy,
            };
            return Ok(starting_point(&stored, self.redo)?.map_or(Saved::Unneeded, changed));
        }
        transaction.replace(after)?;
        transaction.commit().map(|()| Saved::Committed)
    }

    /// A handle that already has the embeddings of the episode's new phrases.
    fn having_embedded(&self, episode: &Episode) -> Result<Database> {
        let Some(model) = &self.model else { return Ok(self.database.clone()) };
        let database = self.database.remembering(model.clone());
        let states = || episode.steps.iter().flat_map(|step| [&step.state, &step.goal]).flatten();
        states().try_for_each(|state| state.check_limits("the reply"))?;
        database.snapshot()?.source().embed(states().flat_map(State::phrases))?;
        Ok(database)
    }
}
