//! Asking any kind of query for a recall, and showing its plan.

use std::io::Write;

use anyhow::Result;
use episodb::{Continuations, Matches, Plan, Query, Search, Similar, Suggestions};
use serde::Serialize;

use crate::terminal::{Output, count};

/// The methods that each kind of query has for itself.
pub trait Planned<'s>: Query<'s> {
    fn with_recall(self, recall: f32) -> Self;

    fn run_and_explain(&self) -> episodb::Result<(Vec<Self::Hit>, Plan)>;

    /// None for a query that does not leave failed episodes out.
    fn count_left_out(&self) -> episodb::Result<Option<usize>> {
        Ok(None)
    }
}

macro_rules! planned {
    ($($query:ident $(with $left_out:ident)?),*) => {$(
        impl<'s> Planned<'s> for $query<'s, '_> {
            fn with_recall(self, recall: f32) -> Self {
                self.recall(recall)
            }

            fn run_and_explain(&self) -> episodb::Result<(Vec<Self::Hit>, Plan)> {
                self.run_with_plan()
            }

            $(fn count_left_out(&self) -> episodb::Result<Option<usize>> {
                self.$left_out().map(Some)
            })?
        }
    )*};
}

planned!(Continuations with failed_left_out, Matches, Search, Similar, Suggestions with failed_left_out);

#[derive(Serialize)]
pub struct PlanJson {
    used_index: bool,
    listed_filter: bool,
    lists_probed: usize,
    codes_scanned: usize,
    vectors_scored: usize,
}

impl From<Plan> for PlanJson {
    fn from(
        Plan { used_index, listed_filter, lists_probed, codes_scanned, vectors_scored, .. }: Plan,
    ) -> Self {
        Self { used_index, listed_filter, lists_probed, codes_scanned, vectors_scored }
    }
}

pub(super) fn write_plan(out: &mut Output, plan: Plan) -> Result<()> {
    Ok(writeln!(
        out,
        "\nPlan: {}{}; {} probed, {} scanned, {} scored.",
        if plan.used_index { "by index" } else { "exact" },
        if plan.listed_filter { ", with the rows that pass listed first" } else { "" },
        count(plan.lists_probed as u64, "list"),
        count(plan.codes_scanned as u64, "code"),
        count(plan.vectors_scored as u64, "vector"),
    )?)
}
