//! Hiding the episodes that are outside a scope.
//!
//! Every read gets an episode from the catalog's `find`, `head_of` or `heads`. In a scoped catalog those take the others
//! for deleted, so a query needs no code of its own for scopes.

use std::sync::Arc;

use super::metadata::OneOf;
use super::{Bits, Catalog, Earlier, MemoKey, Record};
use crate::error::Result;
use crate::types::{Scope, is_failure};

/// How many scopes' views of a commit are kept, and their members in a segment.
pub(crate) const MOST_SCOPES: usize = 64;

/// A scope, prepared for one commit.
#[derive(Clone, Default)]
pub(crate) struct Membership {
    pub scope: Scope,
    tests: Arc<[OneOf]>,
}

impl Membership {
    pub fn new(scope: &Scope, catalog: &Catalog) -> Result<Self> {
        let tests = scope.iter().map(|(key, value)| OneOf::new(key, &value.clone().equivalents(), catalog));
        Ok(Self { scope: scope.clone(), tests: tests.collect::<Result<_>>()? })
    }

    pub(super) fn tests(&self) -> &[OneOf] {
        &self.tests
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

/// The heads in one segment that are in a scope, and their part of its totals.
#[derive(Clone)]
pub(crate) struct Members {
    heads: Bits,
    episodes: u64,
    steps: u64,
    failed: u64,
}

impl MemoKey for Scope {
    type Value = Members;
}

impl Members {
    fn set(&mut self, head: Record, is_member: bool) {
        let sign = if is_member { 1 } else { -1 };
        self.heads.set(head.index, is_member);
        self.episodes = self.episodes.saturating_add_signed(sign);
        self.steps = self.steps.saturating_add_signed(sign * head.positions().end as i64);
        self.failed = self.failed.saturating_add_signed(sign * i64::from(is_failure(head.outcome())));
    }

    fn of(catalog: &Catalog, ordinal: usize, earlier: Option<Earlier<Self>>) -> Result<Arc<Self>> {
        let Some(Earlier { value: mut members, revised }) = earlier else {
            let heads = Bits::new(catalog.segments[ordinal].records.len());
            let mut members = Self { heads, episodes: 0, steps: 0, failed: 0 };
            catalog.for_each_shortlisted_head(ordinal, &[], |head| members.set(head, true))?;
            return Ok(Arc::new(members));
        };
        // An overridden record is no longer a head. The one that took its place counts in its own segment.
        for index in revised {
            if members.heads.has(index as usize) {
                Arc::make_mut(&mut members).set(catalog.record(ordinal, index as usize)?, false);
            }
        }
        Ok(members)
    }
}

impl Catalog {
    /// The same commit, with only the episodes of `scope`. It is for reading: upkeep must see them all.
    pub fn scoped(&self, scope: &Scope) -> Result<Self> {
        let membership = Membership::new(scope, self)?;
        let (mut totals, has_hidden_origin) = (self.totals, self.has_origin());
        // A receipt does not say whose episodes its log gave.
        let scoped = Self { membership, has_hidden_origin, receipts: None, ..self.clone() };
        let key = Arc::new(scope.clone());
        (totals.episodes, totals.steps, totals.failed_episodes) = (0, 0, 0);
        for (ordinal, segment) in scoped.segments.iter().enumerate() {
            let members = scoped
                .carry(ordinal, &segment.members, &key, |earlier| Members::of(&scoped, ordinal, earlier))?;
            totals.episodes += members.episodes;
            totals.steps += members.steps;
            totals.failed_episodes += members.failed;
        }
        Ok(Self { totals, ..scoped })
    }
}
