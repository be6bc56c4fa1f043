//! Signed feature hashing: each feature adds its weight to a few components that its hash picks.

use crate::words::KeyMap;

/// The count table starts with room for a text of up to this many features, and grows from there.
const MOST_RESERVED: usize = 1 << 14;

/// The finaliser of SplitMix64.
#[inline]
pub(super) fn mix(bits: u64) -> u64 {
    let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

/// FNV-1a, mixed so that all its bits are usable.
#[inline]
pub(super) fn hash(bytes: &[u8]) -> u64 {
    let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    mix(bytes.iter().fold(0xcbf2_9ce4_8422_2325, step))
}

/// The hash of one feature followed by another.
#[inline]
pub(super) fn chain(first: u64, second: u64) -> u64 {
    mix(first.rotate_left(21) ^ second)
}

pub(super) struct Sketch {
    sums: Vec<i64>,
    counts: KeyMap<u64, u32>,
}

impl Sketch {
    pub fn new(dimension: usize, features: usize) -> Self {
        Self {
            sums: vec![0; dimension],
            counts: KeyMap::with_capacity_and_hasher(features.min(MOST_RESERVED), Default::default()),
        }
    }

    /// Counts an occurrence of `feature`, and returns how much that adds to its weight, in sixteenths.
    ///
    /// The weight follows 1 + ln(count), in steps at the counts 1, 2, 3, 4, 6, 8, 12, 16 and so on. So what a log
    /// repeats does not drown what it says once, and most repeats cost nothing further.
    #[inline]
    pub fn count(&mut self, feature: u64) -> i64 {
        let count = self.counts.entry(feature).or_default();
        *count = count.saturating_add(1);
        match (*count, *count >> count.trailing_zeros()) {
            (1, _) => 16,
            (2, _) => 11,
            (_, 3) => 6,
            (_, 1) => 5,
            _ => 0,
        }
    }

    /// Each quarter of the hash gives a component and a sign. With one component, two words would be the same
    /// word once in a few hundred times.
    #[inline]
    pub fn add(&mut self, feature: u64, weight: i64) {
        let dimension = self.sums.len();
        for quarter in [0, 16, 32, 48].map(|shift| usize::from((feature >> shift) as u16)) {
            self.sums[((quarter >> 1) * dimension) >> 15] += weight * (1 - 2 * (quarter & 1) as i64);
        }
    }

    /// Counts `feature`, and adds it.
    #[inline]
    pub fn note(&mut self, feature: u64, weight: i64) {
        match self.count(feature) {
            0 => {}
            gain => self.add(feature, gain * weight),
        }
    }

    pub fn into_unit_vector(mut self) -> Vec<f32> {
        let mut squares: u128 = self.sums.iter().map(|sum| u128::from(sum.unsigned_abs()).pow(2)).sum();
        // There was no feature, or they cancelled out. The database takes no vector without a direction.
        if squares == 0 {
            (self.sums[0], squares) = (1, 1);
        }
        let scale = 1.0 / (squares as f64).sqrt();
        self.sums.iter().map(|&sum| (sum as f64 * scale) as f32).collect()
    }
}
