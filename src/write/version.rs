//! A commit, and what it holds.

use std::sync::Arc;

use crate::catalog::Catalog;
use crate::query::{Selections, Statistics};
use crate::storage::Commit;

pub(crate) struct Version {
    pub commit: Arc<Commit>,
    pub catalog: Arc<Catalog>,
    pub selections: Selections,
    pub statistics: Statistics,
}

impl Version {
    pub fn new(commit: Arc<Commit>, catalog: Catalog) -> Self {
        let catalog = Arc::new(catalog);
        Self { commit, catalog, selections: Selections::default(), statistics: Statistics::default() }
    }
}
