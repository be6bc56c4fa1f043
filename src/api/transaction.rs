//! Changing a database.

use std::fmt;
use std::sync::Arc;

use super::staging::Staging;
use super::{Database, Snapshot};
use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::limits;
use crate::models::{Automatic, fit};
use crate::query::EpisodeView;
use crate::storage::Writer;
use crate::types::{
    CachedEmbedder, DEFAULT_MODEL, Embedder, EmbedderId, Episode, Input, Override, Scope, Step, Value,
    check_origins,
};
use crate::write::{Changes, Copier, Staged, Version};

/// Changes that take effect together, at [`commit`](Self::commit), or not at all.
///
/// One from [`Database::write`] holds the one write lock until it is committed or dropped, and dropping it rolls it
/// back. A call that is refused leaves the transaction as it was, and usable. Texts are embedded in
/// batches, so an embedder's failure may show at a later call than the one that brought the text.
///
/// ```
/// # use episodb::{Database, Episode, Step};
/// let memory = Database::in_memory()?;
/// let mut transaction = memory.write()?;
/// transaction.insert(Episode::new("today").task("make tea").unfinished())?;
/// transaction.append("today", Step::new().observation("An empty kettle.").action("fill kettle"))?;
/// transaction.commit()?;
///
/// let mut transaction = memory.write()?;
/// transaction.append("today", Step::new().observation("A full kettle."))?;
/// transaction.set_outcome("today", 1.0)?;
/// transaction.finish("today")?;
/// transaction.commit()?;
/// assert_eq!(memory.snapshot()?.info().steps, 2);
/// # Ok::<(), episodb::Error>(())
/// ```
#[must_use = "a transaction is rolled back unless it is committed"]
pub struct Transaction {
    /// Declared first so that it is dropped first: if `database` is the last handle, dropping it may erase,
    /// which needs the lock.
    pub(super) changes: Changes,
    database: Database,
    /// The file without the changes.
    base: Arc<Version>,
    /// The same over its bases, in every scope.
    pub(super) before: Arc<Version>,
    /// Where the changes go while a new file's model is still to be chosen.
    staging: Option<Box<Staging>>,
    /// Whether staged changes were lost on their way to the file.
    has_failed: bool,
}

impl Transaction {
    /// `attempts` are earlier ones at the same changes.
    pub(super) fn new(
        database: Database,
        writer: Writer,
        base: Arc<Version>,
        attempts: Vec<Arc<Catalog>>,
    ) -> Result<Self> {
        let before = database.bases.under(&database.shared, base.clone())?;
        let embedder = database.attached.for_writing(&before.catalog).map(CachedEmbedder::for_storing);
        let mut changes =
            base.change(writer, &database.settings.policy, embedder)?.scoped(&database.scope)?;
        if !before.bases.is_empty() && before.catalog.has_origin() {
            changes.adopt(before.catalog.embedder.as_ref(), before.catalog.dictionary.dimension)?;
        }
        changes.embedded = before.bases.iter().map(|base| base.catalog.clone()).chain(attempts).collect();
        let staging = database.attached.undecided(&before.catalog);
        let staging = staging.map(|models| Staging::new(models, changes.scope())).transpose()?;
        Ok(Self { changes, database, base, before, staging, has_failed: false })
    }

    fn changes(&mut self) -> Result<&mut Changes> {
        if self.has_failed {
            return Err(Error::TransactionFailed);
        }
        Ok(self.staging.as_mut().map_or(&mut self.changes, |staging| &mut staging.changes))
    }

    /// Gives a new file the model that `choose` returns, unless it has been decided. If that fails, the
    /// transaction is as it was.
    pub(crate) fn decide<E: From<Error>>(
        &mut self,
        choose: impl FnOnce(&Automatic) -> Result<Option<Arc<dyn Embedder>>, E>,
    ) -> Result<(), E> {
        let Some(staging) = &self.staging else { return Ok(()) };
        let embedder = choose(&staging.models)?;
        self.has_failed = true;
        embedder.map_or(Ok(()), |embedder| self.changes.set_embedder(embedder))?;
        self.staging.take().map_or(Ok(()), |staging| staging.move_to(&mut self.changes))?;
        self.has_failed = false;
        Ok(())
    }

    /// The model that the database has, or will have when this is committed.
    #[cfg(feature = "import")]
    pub(crate) fn embedder_id(&self) -> Option<&EmbedderId> {
        self.changes.base().embedder.as_ref()
    }

    /// The database without this transaction's changes.
    #[cfg(any(feature = "import", feature = "llm"))]
    pub(crate) fn before(&self) -> Result<Snapshot> {
        self.database.snapshot_at(self.before.clone())
    }

    /// Says that about so many episodes are to come.
    #[cfg(feature = "import")]
    pub(crate) fn expect(&mut self, episodes: usize) {
        self.changes.expect(episodes);
    }

    /// If the database is new, narrows its permissions to those of the file at `path`.
    #[cfg(feature = "import")]
    pub(crate) fn restrict_if_new(&mut self, path: &std::path::Path) -> Result<()> {
        let failed = |source| crate::Error::Io { action: "inspect", path: path.to_owned(), source };
        let access = || crate::storage::medium::Access::at(path).map_err(failed);
        if self.changes.is_new { self.changes.writer.restrict_to(access()?) } else { Ok(()) }
    }

    /// Whether episode `id` exists, counting this transaction's changes.
    pub fn contains(&self, id: &str) -> Result<bool> {
        let changes = self.staging.as_ref().map_or(&self.changes, |staging| &staging.changes);
        Ok(changes.contains(id)? || self.inherited(id)?.is_some())
    }

    /// Adds an episode whose id is not taken.
    ///
    /// Supplied vectors that were [copied](crate::EpisodeView::to_episode) from a database of another model are
    /// refused, with [`Error::EmbedderMismatch`]. Take them out, and their texts are embedded.
    pub fn insert(&mut self, episode: Episode) -> Result<()> {
        self.changes()?.check_unused(&episode.id)?;
        self.check_not_inherited(&episode.id)?;
        self.replace(episode)
    }

    /// Stores an episode in place of the one with its id, or as a new one if there is none.
    pub fn replace(&mut self, episode: Episode) -> Result<()> {
        let called_for = self.check_vectors(&episode.id, || episode.inputs())?;
        self.replacing(&episode.id.clone(), |this| this.changes()?.store(episode))?;
        called_for.map_or(Ok(()), |model| self.inherit(model))
    }

    /// Stores a later copy of an episode, which has no vectors, in its place.
    #[cfg(feature = "import")]
    pub(crate) fn extend(&mut self, episode: Episode) -> Result<()> {
        self.replacing(&episode.id.clone(), |this| this.changes()?.store_as(episode, true))
    }

    /// Says which logs have been imported. A file that is still to get its model has no episodes of theirs, a
    /// scope has them only for itself, and a base may lose them.
    #[cfg(feature = "import")]
    pub(crate) fn set_receipts(&mut self, receipts: Vec<crate::format::commit::Receipt>) {
        let are_own = self.changes.scope().is_empty() && self.before.bases.is_empty();
        self.changes.receipts = Some(receipts).filter(|_| self.staging.is_none() && are_own);
    }

    /// Adds a step to an [unfinished](Episode::unfinished) episode.
    pub fn append(&mut self, id: &str, step: Step) -> Result<()> {
        if let Some(inherited) = self.inherited(id)? {
            return match inherited.is_finished() {
                true => Err(Error::Finished { id: id.into() }),
                false => self.replace(self.copy_of(&inherited)?.step(step)),
            };
        }
        let called_for = self.check_vectors(id, || step.inputs())?;
        self.changes()?.append(id, step)?;
        called_for.map_or(Ok(()), |model| self.inherit(model))
    }

    /// Refuses vectors that were copied from a file of another model. If this file's model is still to be
    /// chosen and there are vectors, returns the one that they call for, which may be none.
    fn check_vectors<'a, I: Iterator<Item = &'a Input>>(
        &self,
        id: &str,
        inputs: impl Fn() -> I,
    ) -> Result<Option<Option<EmbedderId>>> {
        if self.staging.is_none() {
            return check_origins(id, inputs(), self.changes.base().embedder.as_ref()).map(|()| None);
        }
        let model = inputs().find_map(Input::copied_from).cloned().flatten();
        check_origins(id, inputs(), model.as_ref())?;
        Ok(inputs().any(|input| input.vector.is_some()).then_some(model))
    }

    fn inherit(&mut self, model: Option<EmbedderId>) -> Result<()> {
        self.decide(|models| Ok(model.map(|id| models.inherit(&id, None))))
    }

    /// Ends an episode, so that it takes no more steps. Its outcome and metadata can still be set.
    pub fn finish(&mut self, id: &str) -> Result<()> {
        match self.inherited(id)? {
            Some(inherited) if inherited.is_finished() => Ok(()),
            Some(inherited) => self.replace(Episode { unfinished: false, ..self.copy_of(&inherited)? }),
            None => self.changes()?.finish(id),
        }
    }

    /// Sets an episode's outcome, or unsets it with `None`.
    pub fn set_outcome(&mut self, id: &str, outcome: impl Into<Option<f64>>) -> Result<()> {
        match self.inherited(id)? {
            Some(_) => self.judge_outcome(id, outcome.into()),
            None => self.changes()?.set_outcome(id, outcome.into()),
        }
    }

    /// Sets one of an episode's metadata keys.
    pub fn set_metadata(&mut self, id: &str, key: &str, value: impl Into<Value>) -> Result<()> {
        self.change_metadata(id, key, Some(value.into()))
    }

    /// Removes one of an episode's metadata keys, if it has it.
    pub fn remove_metadata(&mut self, id: &str, key: &str) -> Result<()> {
        self.change_metadata(id, key, None)
    }

    fn change_metadata(&mut self, id: &str, key: &str, value: Option<Value>) -> Result<()> {
        match self.inherited(id)? {
            Some(inherited) => self.judge_metadata(&inherited, key, value),
            None => self.changes()?.set_metadata(id, key, value.as_ref()),
        }
    }

    /// Deletes an episode, and returns whether there was one. Its bytes are
    /// [erased](crate::OpenOptions::erasing) when the handle is closed. One of a base is only hidden.
    pub fn delete(&mut self, id: &str) -> Result<bool> {
        let existed = self.inherited(id)?.is_some() || self.changes()?.delete(id)?;
        if existed && self.is_in_a_base(id)? {
            self.changes.set_override(id, Some(Override::Hidden));
        }
        Ok(existed)
    }

    /// Adds every episode of another database, without embedding anything again.
    ///
    /// The two must have the same embedder, or both none, and no id in common. This file's permissions are
    /// narrowed to those of `other`. If its model is [outdated](EmbedderId::is_outdated) and this file's is not,
    /// the texts that it may have misread are embedded again. What `other` does to the episodes of bases, this file
    /// then does too, unless either is scoped.
    pub fn merge(&mut self, other: &Snapshot) -> Result<()> {
        let source = other.catalog();
        if !self.changes.scope().is_empty() {
            other.episodes().try_for_each(|episode| check_stamp(self.changes.scope(), &episode?))?;
        }
        let takes_overrides = source.passes_on_overrides() && self.changes.scope().is_empty();
        let overrides = takes_overrides.then_some(&source.properties.overrides);
        if !self.before.bases.is_empty() {
            let is_override = |id: &str| overrides.is_some_and(|overrides| overrides.contains_key(id));
            let check = |id| if is_override(id) { Ok(()) } else { self.check_not_inherited(id) };
            source.each_head(0)?.try_for_each(|head| check(head?.id))?;
        }
        if let Some(embedder) = self.changes()?.embedder.clone() {
            fit(embedder, source)?;
        }
        if let Some(staging) = self.staging.as_ref().filter(|_| source.has_origin()) {
            // A merge that is refused must not choose the model.
            source.check_writable()?;
            source.each_head(0)?.try_for_each(|head| staging.changes.check_unused(head?.id))?;
            self.decide(|models| {
                Ok::<_, Error>(source.embedder.as_ref().map(|id| models.inherit(id, Some(source))))
            })?;
        }
        self.changes.writer.restrict_to(other.access()?)?;
        Copier::copy_all(source, &mut self.changes)?;
        for (id, overriding) in overrides.into_iter().flatten() {
            self.changes.set_override(id, Some(overriding.clone()));
        }
        Ok(())
    }

    /// Embeds the texts that are still waiting, which [`commit`](Self::commit) would otherwise do.
    ///
    /// If the embedder fails here, the transaction is kept, and the call can be tried again.
    pub fn embed_pending(&mut self) -> Result<()> {
        self.decide_for_texts()?;
        self.changes()?.embed_pending()
    }

    /// Makes the changes durable, and visible to every new snapshot.
    ///
    /// After any error but [`CommitUncertain`](crate::Error::CommitUncertain), none of them was made.
    pub fn commit(mut self) -> Result<()> {
        self.decide_for_texts()?;
        if self.changes.is_empty() {
            return self.changes.check_sound();
        }
        let Database { shared, settings, .. } = &self.database;
        let deletes = settings.erasing && self.changes.deletes_content();
        drop((self.base, self.before));
        shared.commit(self.changes, deletes).map(|version| shared.after_commit(version, deletes, settings))
    }

    /// Ends a transaction that was made in scratch. It gives `None` if that changed nothing.
    pub(super) fn stage(mut self) -> Result<Option<Staged>> {
        self.decide_for_texts()?;
        self.changes.check_sound()?;
        (!self.changes.is_empty()).then(|| Staged::new(self.changes, self.base)).transpose()
    }

    fn decide_for_texts(&mut self) -> Result<()> {
        if self.changes()?.is_empty() {
            Ok(())
        } else {
            self.decide(|models| models.load(DEFAULT_MODEL).map(Some))
        }
    }
}

/// Refuses an episode that belongs to another scope, or has no room for the stamp.
fn check_stamp(scope: &Scope, episode: &EpisodeView) -> Result<()> {
    let (id, own) = (episode.id(), episode.metadata()?);
    let mut metadata = own.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
    scope.stamp(id, &mut metadata)?;
    limits::check(format_args!("episode {id:?}"), metadata.len(), "metadata keys", limits::METADATA_KEYS)
}

impl fmt::Debug for Transaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transaction").finish_non_exhaustive()
    }
}
