//! Choices drawn from a string of bytes.

use arbitrary::Unstructured;

/// Once the bytes run out, every choice is the first.
pub struct Dice<'a>(Unstructured<'a>);

pub fn seeded_bytes(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

impl<'a> Dice<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(Unstructured::new(bytes))
    }

    pub fn is_spent(&self) -> bool {
        self.0.is_empty()
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.0.choose_index(count).unwrap_or(0)
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    /// One time in `count`, what `draw` gives.
    pub fn maybe<T>(&mut self, count: usize, draw: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.one_in(count).then(|| draw(self))
    }

    /// Fewer than `limit` of what `draw` gives.
    pub fn several<T>(&mut self, limit: usize, mut draw: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.below(limit)).map(|_| draw(self)).collect()
    }
}
