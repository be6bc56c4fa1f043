//! Keeping the best k of what a query meets.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use crate::error::Result;
use crate::limits;

/// A hit's place in a result: the higher score less penalty first, then the higher outcome, then the lower
/// id, then the lower step.
#[derive(Clone, Copy)]
pub(in crate::query) struct Rank<'s> {
    pub score: f32,
    /// Never negative, so an upper bound on the score also bounds the score less the penalty.
    pub penalty: f32,
    pub outcome: f64,
    pub id: &'s str,
    pub position: usize,
}

impl<'s> Rank<'s> {
    /// For a query in which outcomes play no part.
    pub fn new(score: f32, id: &'s str, position: usize) -> Self {
        Self { score, penalty: 0.0, outcome: 0.0, id, position }
    }

    fn net_score(&self) -> f32 {
        self.score - self.penalty + 0.0
    }

    pub fn beats(&self, other: &Self) -> bool {
        self.order(other).is_lt()
    }

    fn order(&self, other: &Self) -> Ordering {
        other.net_score().total_cmp(&self.net_score()).then_with(|| {
            // Subtracting the penalty may round two different scores to the same value, so compare them too.
            let by_score = (other.score + 0.0).total_cmp(&(self.score + 0.0));
            let by_place = (self.id, self.position).cmp(&(other.id, other.position));
            other.outcome.total_cmp(&self.outcome).then(by_score).then(by_place)
        })
    }
}

pub(in crate::query) struct Ranked<'s, T> {
    pub rank: Rank<'s>,
    pub found: T,
}

impl<T> Ord for Ranked<'_, T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.rank.order(&other.rank)
    }
}

impl<T> PartialOrd for Ranked<'_, T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for Ranked<'_, T> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<T> Eq for Ranked<'_, T> {}

pub(in crate::query) struct Top<'s, T> {
    limit: usize,
    /// The worst is on top.
    kept: BinaryHeap<Ranked<'s, T>>,
}

impl<'s, T> Top<'s, T> {
    pub fn new(limit: usize) -> Result<Self> {
        limits::check("the query", limit, "hits", limits::HITS)?;
        Ok(Self { limit, kept: BinaryHeap::with_capacity(limit.min(64) + 1) })
    }

    /// How many more it takes before any is pushed out.
    pub fn room(&self) -> usize {
        self.limit - self.kept.len()
    }

    /// Lowers the limit to `most`, the number of hits that exist, so that pruning can start once they are all
    /// found.
    pub fn expect_at_most(&mut self, most: usize) {
        self.limit = self.limit.min(most).max(self.kept.len());
    }

    fn is_full(&self) -> bool {
        self.kept.len() >= self.limit
    }

    /// The pruning threshold: a score below this cannot enter the top k.
    pub fn floor(&self) -> f32 {
        if self.is_full() {
            self.kept.peek().map_or(f32::INFINITY, |worst| worst.rank.net_score())
        } else {
            f32::MIN
        }
    }

    pub fn would_keep(&self, rank: &Rank) -> bool {
        !self.is_full() || self.kept.peek().is_some_and(|worst| rank.beats(&worst.rank))
    }

    pub fn offer(&mut self, rank: Rank<'s>, found: T) {
        if self.would_keep(&rank) {
            if self.is_full() {
                self.kept.pop();
            }
            self.kept.push(Ranked { rank, found });
        }
    }

    /// Drops what has been kept of episode `id`, and returns whether there was any.
    pub fn withdraw(&mut self, id: &str) -> bool {
        let before = self.kept.len();
        self.kept.retain(|kept| kept.rank.id != id);
        self.kept.len() < before
    }

    /// In no order.
    pub fn iter(&self) -> impl Iterator<Item = &Ranked<'s, T>> {
        self.kept.iter()
    }

    /// Best first.
    pub fn into_sorted(self) -> Vec<Ranked<'s, T>> {
        self.kept.into_sorted_vec()
    }
}
