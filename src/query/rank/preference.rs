//! Ranking episodes with better outcomes higher, in the queries that advise an agent.

use super::top::Rank;
use crate::catalog::Record;
use crate::format::segment::{RecordRow, UNFINISHED, unpack_number};

/// The score penalty for an outcome of zero. Outcomes between zero and the best are penalised by the square
/// of their shortfall, so that a near miss in a closer situation still ranks well.
const OUTCOME_PENALTY: f32 = 0.1;
/// The penalty for an unfinished episode. It exceeds any outcome's, since nothing shows that its actions
/// worked.
const UNFINISHED_PENALTY: f32 = 0.2;
/// The outcome that an unfinished episode counts as having.
pub(in crate::query) const LOWEST: f64 = f64::NEG_INFINITY;

/// The outcome that an episode is ranked by. One that ended without any is a demonstration, and gets
/// `default`.
#[inline]
pub(in crate::query) fn counted_outcome(head: &RecordRow, default: f64) -> f64 {
    // Adding zero turns -0 into 0, so that the two tie.
    if head.flags & UNFINISHED == 0 { unpack_number(head.outcome).unwrap_or(default) + 0.0 } else { LOWEST }
}

#[derive(Clone, Copy)]
pub(in crate::query) struct Preference {
    /// The highest counted outcome in the file.
    pub best: f64,
    /// Whether outcomes only break ties, as for a caller who wants to see failures too.
    pub breaks_ties_only: bool,
}

impl Preference {
    /// What is taken off the scores of an episode's steps when they are ranked.
    #[inline]
    pub fn penalty(self, head: &RecordRow) -> f32 {
        match counted_outcome(head, self.best) {
            outcome if outcome >= self.best => 0.0,
            LOWEST => UNFINISHED_PENALTY,
            _ if self.breaks_ties_only => 0.0,
            outcome => OUTCOME_PENALTY * ((self.best - outcome) / self.best.abs()).min(1.0).powi(2) as f32,
        }
    }

    pub fn rank<'s>(self, head: &Record<'s>, score: f32, position: usize) -> Rank<'s> {
        let (penalty, outcome) = (self.penalty(head.row), counted_outcome(head.row, self.best));
        Rank { penalty, outcome, ..Rank::new(score, head.id, position) }
    }
}
