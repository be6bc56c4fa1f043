//! Hash tables whose keys are hashes already. The standard hasher would take most of their users' time.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hasher, RandomState};

pub(crate) type KeyMap<K, V> = HashMap<K, V, KeyHasher>;

/// A random multiplier, which is enough to keep a crafted text from crowding the table.
#[derive(Clone, Copy)]
pub(crate) struct KeyHasher {
    multiplier: u64,
    state: u64,
}

impl Default for KeyHasher {
    fn default() -> Self {
        Self { multiplier: RandomState::new().hash_one(()) | 1, state: 0 }
    }
}

impl BuildHasher for KeyHasher {
    type Hasher = Self;

    fn build_hasher(&self) -> Self {
        *self
    }
}

impl Hasher for KeyHasher {
    fn write(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        words.iter().for_each(|&word| self.write_u64(u64::from_le_bytes(word)));
        rest.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    #[inline]
    fn write_u64(&mut self, key: u64) {
        let product = u128::from(self.multiplier) * u128::from(self.state ^ key);
        self.state = product as u64 ^ (product >> 64) as u64;
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.state
    }
}
