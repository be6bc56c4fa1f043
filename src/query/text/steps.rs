//! The best steps so far, where one step may be offered through several of its fields.

use std::collections::BTreeMap;

use crate::catalog::Record;
use crate::format::lists::TextField;
use crate::query::rank::top::{Rank, Ranked};
use crate::words::KeyMap;

pub(super) struct BestSteps<'s> {
    limit: usize,
    /// The best first, each with its episode's head.
    kept: BTreeMap<Ranked<'s, ()>, (Record<'s>, TextField)>,
    /// By the place of the episode's head, and the position.
    scores: KeyMap<[u64; 2], f32>,
}

impl<'s> BestSteps<'s> {
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            kept: BTreeMap::new(),
            scores: KeyMap::with_capacity_and_hasher(limit.min(64), Default::default()),
        }
    }

    /// The rank to beat, once there are enough steps.
    fn worst(&self) -> Option<&Rank<'s>> {
        self.kept.last_key_value().filter(|_| self.kept.len() >= self.limit).map(|(worst, _)| &worst.rank)
    }

    /// A score below this cannot be kept.
    pub fn floor(&self) -> f32 {
        self.worst().map_or(f32::MIN, |worst| worst.score)
    }

    /// Whether `rank` would be kept, or is so already.
    pub fn has_room_for(&self, rank: &Rank) -> bool {
        self.worst().is_none_or(|worst| !worst.beats(rank))
    }

    /// A step keeps its best score, with the first field that has it.
    pub fn offer(&mut self, rank: Rank<'s>, head: Record<'s>, mut field: TextField) {
        if !self.has_room_for(&rank) {
            return;
        }
        let key = |score| Ranked { rank: Rank { score, ..rank }, found: () };
        let best = self
            .scores
            .entry([(head.ordinal as u64) << 32 | head.index as u64, rank.position as u64])
            .or_insert(f32::MIN);
        if rank.score < *best {
            return;
        }
        if *best > f32::MIN
            && let Some((_, earlier)) = self.kept.remove(&key(*best))
            && rank.score == *best
        {
            field = field.min(earlier);
        }
        *best = rank.score;
        self.kept.insert(key(rank.score), (head, field));
        if self.kept.len() > self.limit {
            self.kept.pop_last();
        }
    }

    /// Best first.
    pub fn into_sorted(self) -> impl Iterator<Item = (Rank<'s>, Record<'s>, TextField)> {
        self.kept.into_iter().map(|(Ranked { rank, .. }, (head, field))| (rank, head, field))
    }
}
