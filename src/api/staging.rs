//! A transaction's changes while it is still open which model a new file should have.
//!
//! A task's text may come before the first vector, and storing it must know at once whether to embed it. So
//! the changes go to a file in memory, until a vector, a merge, an import or the commit settles the question.
//! The real file is empty, so every call has the result that it would have there.

use std::sync::Arc;

use crate::catalog::Catalog;
use crate::error::Result;
use crate::models::Automatic;
use crate::query::{Episodes, Filter};
use crate::storage::Writer;
use crate::types::Scope;
use crate::write::Changes;

pub(super) struct Staging {
    pub models: Arc<Automatic>,
    pub changes: Changes,
}

impl Staging {
    pub fn new(models: &Arc<Automatic>, scope: &Scope) -> Result<Box<Self>> {
        let changes = Changes::new(Writer::in_memory()?, Catalog::default(), None)?.scoped(scope)?;
        Ok(Box::new(Self { models: models.clone(), changes }))
    }

    /// Nothing is embedded yet, so a failing embedder cannot lose the changes.
    pub fn move_to(self, file: &mut Changes) -> Result<()> {
        let mut staged = Episodes::new(self.changes.commit()?.catalog.clone(), Filter::new());
        staged.try_for_each(|episode| file.store_again(episode?.to_episode()?))
    }
}
