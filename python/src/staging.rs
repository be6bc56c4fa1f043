//! A transaction that waits to learn which model a new file should have.
//!
//! A task's text may come before the first vector, and the library must know at once whether to embed it. So
//! the changes go to a database in memory, until a vector, a merge or the commit settles the question. The
//! file is empty and locked meanwhile, so every call has the result that it would have there.

use episodb::{Database, Transaction};

use crate::handle::{Begun, Handle};
use crate::models::Shared;

pub struct Staging {
    pub handle: Handle,
    file: Transaction,
    stage: Option<Stage>,
}

struct Stage {
    database: Database,
    transaction: Transaction,
}

impl Staging {
    pub fn begin(handle: Handle) -> episodb::Result<Self> {
        match handle.begin()? {
            Begun::Ready(file) => Ok(Self { handle, file, stage: None }),
            Begun::Unsettled(file) => {
                let database = Database::in_memory()?.with_indexing(false);
                Ok(Self { handle, file, stage: Some(Stage { transaction: database.write()?, database }) })
            }
        }
    }

    /// Where changes go for now.
    pub fn transaction(&mut self) -> &mut Transaction {
        self.stage.as_mut().map_or(&mut self.file, |stage| &mut stage.transaction)
    }

    /// The handle, as long as the model is still to be chosen.
    pub fn unsettled(&self) -> Option<&Handle> {
        self.stage.as_ref().map(|_| &self.handle)
    }

    /// Moves the changes so far to the file, which gets `embedder`.
    pub fn settle(self, embedder: Option<Shared>) -> episodb::Result<Self> {
        let Self { handle, mut file, stage } = self;
        if let Some(Stage { database, transaction }) = stage {
            embedder.into_iter().try_for_each(|embedder| file.set_embedder(embedder))?;
            transaction.commit()?;
            database
                .snapshot()?
                .episodes()?
                .iter()
                .try_for_each(|staged| file.insert(staged.to_episode()?))?;
        }
        Ok(Self { handle, file, stage: None })
    }

    /// Call it once the model is settled.
    pub fn commit(self) -> episodb::Result<()> {
        self.file.commit()
    }
}
