//! A commit, and what it holds.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use crate::catalog::{Catalog, MOST_SCOPES};
use crate::error::Result;
use crate::mutex::hold;
use crate::query::{Readings, Selections, Statistics};
use crate::storage::Commit;
use crate::types::Scope;

pub(crate) struct Version {
    pub commit: Arc<Commit>,
    pub catalog: Arc<Catalog>,
    /// If the catalog [spans](super::Stack) bases, each as it is by itself. The commit is the top file's.
    pub bases: Vec<Arc<Self>>,
    pub selections: Selections,
    pub statistics: Statistics,
    pub readings: Readings,
    /// The latest first.
    pub(super) scoped: Mutex<VecDeque<Arc<Self>>>,
}

impl Version {
    pub fn new(commit: Arc<Commit>, catalog: Catalog) -> Self {
        let (bases, selections, statistics, readings, scoped) = Default::default();
        Self { commit, catalog: Arc::new(catalog), bases, selections, statistics, readings, scoped }
    }

    /// Its commit, after those of its bases.
    pub fn commits(&self) -> impl Iterator<Item = &Arc<Commit>> {
        self.bases.iter().map(|base| &base.commit).chain([&self.commit])
    }

    /// What `scope` sees of it. The caches are the scope's own, since they depend on the episodes.
    pub fn scoped(self: Arc<Self>, scope: &Scope) -> Result<Arc<Self>> {
        if scope.is_empty() {
            return Ok(self);
        }
        let known = hold(&self.scoped).iter().find(|known| known.catalog.membership.scope == *scope).cloned();
        if let Some(known) = known {
            return Ok(known);
        }
        let new = Self::new(self.commit.clone(), self.catalog.scoped(scope)?);
        let new = Arc::new(Self { bases: self.bases.clone(), ..new });
        let mut all = hold(&self.scoped);
        all.push_front(new.clone());
        all.truncate(MOST_SCOPES);
        Ok(new)
    }
}
