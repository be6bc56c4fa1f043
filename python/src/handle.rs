//! A database whose model may not be known yet.
//!
//! If the embedder is left to the default, a new file has none until its first episodes show what it should
//! have. Another handle or process may be the one that stores them.

use std::sync::{Arc, OnceLock, Weak};

use episodb::{Database, EmbedderId, Episode, Recorder, Snapshot, Transaction};
use pyo3::prelude::*;

use crate::errors::{EmbedderError, OrRaise, message};
use crate::models::{Models, Shared};

/// The model that a new file's first episodes call for.
pub enum Origin {
    /// The one that their vectors go with, if any.
    Known(Option<EmbedderId>),
    Named(String),
}

#[derive(Clone)]
pub struct Handle(Arc<Inner>);

pub struct WeakHandle(Weak<Inner>);

struct Inner {
    /// The database with no embedder.
    bare: Database,
    /// The caller's own embedder.
    given: Option<Shared>,
    settled: OnceLock<Settled>,
    models: Models,
}

struct Settled {
    database: Database,
    model: Option<EmbedderId>,
}

/// A transaction that has just begun.
pub enum Begun {
    Ready(Transaction),
    /// The file is new, and the transaction has no embedder yet.
    Unsettled(Transaction),
}

impl Handle {
    /// A handle with the file's own model.
    pub fn automatic(bare: Database) -> episodb::Result<Self> {
        let handle =
            Self(Arc::new(Inner { bare, given: None, settled: OnceLock::new(), models: Models::default() }));
        handle.settled()?;
        Ok(handle)
    }

    /// A handle with the caller's embedder, or with none.
    pub fn explicit(bare: Database, given: Option<Shared>) -> episodb::Result<Self> {
        let settled = Settled::new(&bare, given.clone())?.into();
        Ok(Self(Arc::new(Inner { bare, given, settled, models: Models::default() })))
    }

    pub fn downgrade(&self) -> WeakHandle {
        WeakHandle(Arc::downgrade(&self.0))
    }

    /// Erases what was deleted. Clones still work.
    pub fn close(self) -> episodb::Result<()> {
        self.0.bare.clone().close()
    }

    /// For work that embeds nothing.
    pub fn bare(&self) -> &Database {
        &self.0.bare
    }

    pub fn given(&self) -> Option<&Shared> {
        self.0.given.as_ref()
    }

    pub fn is_settled(&self) -> episodb::Result<bool> {
        Ok(self.settled()?.is_some())
    }

    pub fn snapshot(&self) -> episodb::Result<Snapshot> {
        // Even a new file can score states.
        let provisional =
            |bare: &Database| bare.clone().with_embedder(self.0.models.provisional())?.snapshot();
        self.either(provisional, Database::snapshot)
    }

    pub fn record(&self, episode: Episode) -> episodb::Result<Recorder> {
        let record = |database: &Database| database.record(episode.clone());
        self.either(record, record)
    }

    pub fn begin(&self) -> episodb::Result<Begun> {
        self.either(|bare| bare.write().map(Begun::Unsettled), |database| database.write().map(Begun::Ready))
    }

    /// Begins a transaction for episodes that are known already. Only a new file asks for their `origin`.
    pub fn write(&self, origin: impl FnOnce() -> PyResult<Origin>) -> PyResult<Transaction> {
        // A download should not keep other writers waiting, so it comes before the lock.
        let embedder = if self.is_settled().or_raise()? { None } else { self.embedder_for(origin()?)? };
        match self.begin().or_raise()? {
            Begun::Ready(transaction) => Ok(transaction),
            Begun::Unsettled(mut transaction) => {
                embedder
                    .into_iter()
                    .try_for_each(|embedder| transaction.set_embedder(embedder))
                    .or_raise()?;
                Ok(transaction)
            }
        }
    }

    /// The name of the model that [`write`](Self::write) would use.
    pub fn model_name(&self, origin: impl FnOnce() -> PyResult<Origin>) -> PyResult<Option<String>> {
        let model = match self.settled().or_raise()? {
            Some(settled) => settled.model.clone(),
            None => match origin()? {
                Origin::Known(model) => model,
                Origin::Named(name) => return Ok(Some(name)),
            },
        };
        Ok(model.map(|id| id.name().into()))
    }

    pub fn embedder_for(&self, origin: Origin) -> PyResult<Option<Shared>> {
        match origin {
            Origin::Known(model) => Ok(model.map(|id| self.0.models.recorded(id))),
            Origin::Named(name) => self.0.models.load(&name).map(Some).map_err(|source| {
                let (advice, cause) = ("give the database that or another embedder", message(&source));
                EmbedderError::new_err(format!("these episodes need the model {name:?}; {advice}: {cause}"))
            }),
        }
    }

    /// None while the file is new.
    fn settled(&self) -> episodb::Result<Option<&Settled>> {
        let Inner { bare, settled, models, .. } = &*self.0;
        if settled.get().is_none() {
            let info = bare.snapshot()?.info();
            if !info.is_new() {
                drop(settled.set(Settled::new(bare, info.embedder.map(|id| models.recorded(id)))?));
            }
        }
        Ok(settled.get())
    }

    /// What `if_new` gives counts only if the file is still new afterwards.
    fn either<T>(
        &self,
        if_new: impl FnOnce(&Database) -> episodb::Result<T>,
        otherwise: impl FnOnce(&Database) -> episodb::Result<T>,
    ) -> episodb::Result<T> {
        let settled = match self.settled()? {
            Some(settled) => settled,
            None => {
                let tried = if_new(&self.0.bare);
                let Some(settled) = self.settled()? else { return tried };
                settled
            }
        };
        otherwise(&settled.database)
    }
}

impl WeakHandle {
    pub fn is_alive(&self) -> bool {
        self.0.strong_count() > 0
    }

    pub fn upgrade(&self) -> Option<Handle> {
        self.0.upgrade().map(Handle)
    }
}

impl Settled {
    fn new(bare: &Database, embedder: Option<Shared>) -> episodb::Result<Self> {
        let model = embedder.as_ref().map(|embedder| embedder.id());
        Ok(Self { database: embedder.into_iter().try_fold(bare.clone(), Database::with_embedder)?, model })
    }
}
