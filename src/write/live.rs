//! A database's file, and the newest version of it that has been seen.

use std::sync::{Arc, Mutex};

use super::changes::Changes;
use super::policy::Policy;
use super::version::Version;
use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::mutex::hold;
use crate::storage::{Commit, Store, Writer};
use crate::types::Embedder;

pub(crate) struct LiveFile {
    /// None for a database that is a buffer.
    store: Option<Arc<Store>>,
    /// The next version mostly shares its sections.
    known: Mutex<Arc<Version>>,
}

impl LiveFile {
    pub fn new(store: Option<Arc<Store>>, commit: Arc<Commit>) -> Result<Self> {
        let catalog = Catalog::open(&commit, &Catalog::default())?;
        Ok(Self { store, known: Mutex::new(Arc::new(Version::new(commit, catalog))) })
    }

    pub fn known(&self) -> Arc<Version> {
        hold(&self.known).clone()
    }

    /// The newest version, whichever process made it.
    pub fn latest(&self) -> Result<Arc<Version>> {
        self.after(&self.known())
    }

    /// The newest version, which [continues](Version::is_continued_by) `known` unless the file was replaced.
    pub fn after(&self, known: &Arc<Version>) -> Result<Arc<Version>> {
        match &self.store {
            Some(store) => self.version_at(store.latest(&known.commit)?, known),
            None => Ok(known.clone()),
        }
    }

    /// The store, or the error that a write would get, without waiting for the lock.
    pub fn writable(&self) -> Result<&Arc<Store>> {
        let store = self.store.as_ref().ok_or(Error::ReadOnly)?;
        store.check_writable().map(|()| store)
    }

    /// Waits for the right to write, and reads the newest version with it as [`after`](Self::after) does.
    pub fn lock(&self, known: &Arc<Version>, policy: &Policy) -> Result<(Writer, Arc<Version>)> {
        let store = self.writable()?;
        let (lock, commit) = store.lock_latest(&known.commit, policy.busy_timeout, &policy.interrupt)?;
        let version = self.version_at(commit, known)?;
        version.catalog.check_writable()?;
        let writer = Writer::append(store.clone(), lock, version.commit.clone())?;
        Ok((writer.interruptible(&policy.interrupt), version))
    }

    /// Begins sections that are written without the lock, from `version`.
    pub fn scratch(&self, version: &Version, policy: &Policy) -> Result<Writer> {
        let store = self.writable()?;
        version.catalog.check_writable()?;
        Ok(Writer::scratch(store.clone()).interruptible(&policy.interrupt))
    }

    pub fn remember(&self, version: Arc<Version>) -> Arc<Version> {
        // Bound to a name, the old version is unmapped after the mutex is released.
        let _old = std::mem::replace(&mut *hold(&self.known), version.clone());
        version
    }

    fn version_at(&self, commit: Arc<Commit>, known: &Arc<Version>) -> Result<Arc<Version>> {
        if Arc::ptr_eq(&commit, &known.commit) {
            return Ok(known.clone());
        }
        let catalog = Catalog::open(&commit, &known.catalog)?;
        Ok(self.remember(Arc::new(Version::new(commit, catalog))))
    }
}

impl Version {
    /// Whether `later`, which was read [after](LiveFile::after) this version, is of the same file.
    pub fn is_continued_by(&self, later: &Self) -> bool {
        Arc::ptr_eq(&self.commit.file, &later.commit.file)
    }

    /// Begins changes to this version.
    pub fn change(
        &self,
        writer: Writer,
        policy: &Policy,
        embedder: Option<Arc<dyn Embedder>>,
    ) -> Result<Changes> {
        let mut changes = Changes::new(writer, Catalog::clone(&self.catalog), embedder)?;
        changes.bounds = policy.bounds;
        Ok(changes)
    }
}
