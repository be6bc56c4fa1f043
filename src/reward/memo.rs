//! A bounded cache of the scores of pairs of ids.

const FEWEST_SLOTS: usize = 1 << 8;
const MOST_SLOTS: usize = 1 << 18;

#[derive(Clone, Copy, Default)]
struct Slot {
    /// No pair has an id of 0, so that marks an empty slot.
    pair: [u32; 2],
    similarity: f32,
}

/// A two-way set-associative cache that evicts the older entry. It starts empty and grows, so that a small
/// query allocates little.
#[derive(Default)]
pub(super) struct Memo {
    sets: Vec<[Slot; 2]>,
    insertions: usize,
}

impl Memo {
    fn with_slots(slots: usize) -> Self {
        Self { sets: vec![Default::default(); slots / 2], insertions: 0 }
    }

    #[inline]
    fn place(&self, [a, b]: [u32; 2]) -> usize {
        let mixed = (u64::from(a) << 32 | u64::from(b)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        (((mixed >> 32) * self.sets.len() as u64) >> 32) as usize
    }

    #[inline]
    pub fn get(&self, pair: [u32; 2]) -> Option<f32> {
        self.sets.get(self.place(pair))?.iter().find(|slot| slot.pair == pair).map(|slot| slot.similarity)
    }

    pub fn insert(&mut self, pair: [u32; 2], similarity: f32) {
        let slots = 2 * self.sets.len();
        if self.insertions >= slots / 4 && slots < MOST_SLOTS {
            let old = std::mem::replace(self, Self::with_slots(FEWEST_SLOTS.max(4 * slots)));
            let used = old.sets.into_iter().flatten().filter(|slot| slot.pair != [0, 0]);
            used.for_each(|slot| self.insert(slot.pair, slot.similarity));
        }
        let place = self.place(pair);
        self.sets[place] = [Slot { pair, similarity }, self.sets[place][0]];
        self.insertions += 1;
    }
}
