//! Hiding the episodes that are outside a scope.
//!
//! Every read gets an episode from the catalog's `find`, `head_of` or `heads`. In a scoped catalog those take the others
//! for deleted, so a query needs no code of its own for scopes.

use std::sync::Arc;

use super::metadata::OneOf;
use super::{Catalog, Dictionary, Record};
use crate::error::Result;
use crate::types::{Scope, is_failure};

/// A scope, prepared for one commit.
#[derive(Clone, Default)]
pub(crate) struct Membership {
    pub scope: Scope,
    tests: Arc<[OneOf]>,
}

impl Membership {
    pub fn new(scope: &Scope, dictionary: &Dictionary) -> Result<Self> {
        let tests =
            scope.iter().map(|(key, value)| OneOf::new(key, &value.clone().equivalents(), dictionary));
        Ok(Self { scope: scope.clone(), tests: tests.collect::<Result<_>>()? })
    }

    /// `head`, if its episode is in the scope.
    #[inline]
    pub fn admit<'a>(&self, head: Option<Record<'a>>) -> Result<Option<Record<'a>>> {
        for test in &*self.tests {
            if !head.map_or(Ok(false), |head| test.passes(&head))? {
                return Ok(None);
            }
        }
        Ok(head)
    }
}

impl Catalog {
    /// The same commit, with only the episodes of `scope`. It is for reading: upkeep must see them all.
    pub fn scoped(&self, scope: &Scope) -> Result<Self> {
        let membership = Membership::new(scope, &self.dictionary)?;
        let (mut totals, has_hidden_origin) = (self.totals, self.has_origin());
        // A receipt does not say whose episodes its log gave.
        let scoped = Self { membership, has_hidden_origin, receipts: None, ..self.clone() };
        let heads = scoped.heads()?;
        totals.episodes = heads.len() as u64;
        totals.steps = heads.iter().map(|head| head.positions().end as u64).sum();
        totals.failed_episodes = heads.iter().filter(|head| is_failure(head.outcome())).count() as u64;
        Ok(Self { totals, ..scoped })
    }
}
