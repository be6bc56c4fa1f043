//! A set of a segment's rows or keys, as a bitmap.

#[derive(Clone)]
pub(crate) struct Bits(Vec<u64>);

impl Bits {
    pub fn new(count: usize) -> Self {
        Self(vec![0; count.div_ceil(64)])
    }

    /// An index that is out of range is ignored.
    pub fn set(&mut self, index: usize, is_set: bool) {
        if let Some(word) = self.0.get_mut(index / 64) {
            *word = *word & !(1 << (index % 64)) | u64::from(is_set) << (index % 64);
        }
    }

    #[inline]
    pub fn has(&self, index: usize) -> bool {
        self.0.get(index / 64).is_some_and(|word| word >> (index % 64) & 1 == 1)
    }

    pub fn ones(&self) -> impl Iterator<Item = u32> {
        let words = self.0.iter().zip((0..).step_by(64)).filter(|&(&word, _)| word != 0);
        words.flat_map(|(&word, first)| {
            let without_lowest = |&rest: &u64| Some(rest & (rest - 1)).filter(|&rest| rest != 0);
            std::iter::successors(Some(word), without_lowest).map(move |rest| first + rest.trailing_zeros())
        })
    }
}
