//! A commit, and what it holds.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use crate::catalog::{Catalog, MOST_SCOPES};
use crate::error::Result;
use crate::mutex::hold;
use crate::query::{Selections, Statistics};
use crate::storage::Commit;
use crate::types::Scope;

pub(crate) struct Version {
    pub commit: Arc<Commit>,
    pub catalog: Arc<Catalog>,
    pub selections: Selections,
    pub statistics: Statistics,
    /// The latest first.
    scoped: Mutex<VecDeque<Arc<Self>>>,
}

impl Version {
    pub fn new(commit: Arc<Commit>, catalog: Catalog) -> Self {
        let (selections, statistics, scoped) = Default::default();
        Self { commit, catalog: Arc::new(catalog), selections, statistics, scoped }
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
        let new = Arc::new(Self::new(self.commit.clone(), self.catalog.scoped(scope)?));
        let mut all = hold(&self.scoped);
        all.push_front(new.clone());
        all.truncate(MOST_SCOPES);
        Ok(new)
    }
}
