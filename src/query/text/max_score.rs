//! The texts with the highest BM25, by MaxScore.
//!
//! Texts are taken a window at a time. The terms whose weights together cannot reach the threshold are only looked
//! up, for the texts that the other, *essential*, terms find.

use std::cmp::Reverse;

use super::bm25::{Bm25, Part, Saturation};
use crate::catalog::lists::Cursor;
use crate::error::Result;
use crate::format::dictionary::TextId;

/// The first windows are small, so that a threshold is known early.
const FIRST_WINDOW: u32 = 128;
const WINDOW: usize = 4096;

/// Every text whose score reaches the threshold.
pub(super) struct Best {
    /// Scores and ids, the best first.
    pub texts: Vec<(u32, TextId)>,
    /// At 1, no text with a term is left out.
    pub threshold: u32,
    wanted: usize,
    /// With this many texts, the threshold is raised.
    crowded: usize,
}

impl Best {
    /// At least `wanted` texts, if there are as many. Ties are all kept, since only their steps can break them.
    pub fn find(bm25: &Bm25, wanted: usize) -> Result<Self> {
        let mut best = Self { texts: Vec::new(), threshold: 1, wanted, crowded: wanted };
        let mut window = Window { sums: [0; WINDOW], is_touched: [0; WINDOW / 64], width: FIRST_WINDOW };
        bm25.parts.iter().try_for_each(|part| best.search(bm25, part, &mut window))?;
        best.raise_threshold();
        best.texts.sort_unstable_by_key(|&(score, id)| (Reverse(score), id));
        Ok(best)
    }

    fn raise_threshold(&mut self) {
        if self.texts.len() >= self.wanted {
            self.threshold =
                self.texts.select_nth_unstable_by_key(self.wanted - 1, |&(score, _)| Reverse(score)).1.0;
            self.texts.retain(|&(score, _)| score >= self.threshold);
            self.crowded = self.texts.len() + self.texts.len().div_ceil(4);
        }
    }

    fn search(&mut self, bm25: &Bm25, part: &Part, window: &mut Window) -> Result<()> {
        let (lengths, saturation) = (part.range.lists.lengths()?, bm25.saturation);
        let mut lists = Vec::from_iter(
            part.lists.iter().zip(&bm25.weights).filter_map(|(list, &weight)| Some((list.as_ref()?, weight))),
        );
        lists.sort_by(|a, b| a.1.total_cmp(&b.1));
        let (mut terms, mut total) = (Vec::with_capacity(lists.len()), 0);
        for (list, weight) in lists {
            total += weight as u32;
            terms.push(Term { cursor: list.cursor()?, weight, up_to_here: total });
        }

        let (mut start, mut candidates) = (0, Vec::new());
        loop {
            let (threshold, lesser) =
                (self.threshold, terms.partition_point(|term| term.up_to_here < self.threshold));
            let (lesser, essential) = terms.split_at_mut(lesser);
            let Some(next) = essential.iter().filter_map(|term| term.cursor.least_ahead()).min() else {
                break;
            };
            start = next.max(start);
            let end = start.saturating_add(window.width);
            let least = threshold.saturating_sub(lesser.last().map_or(0, |term| term.up_to_here));
            let mut offer = |text, score| candidates.extend((score >= least).then_some((score, text)));
            if let [only] = essential {
                only.score_below(end, total, threshold, saturation, lengths, &mut offer)?;
            } else {
                for term in essential {
                    let add = |text: u32, score| window.add(text.wrapping_sub(start), score);
                    term.score_below(end, total, threshold, saturation, lengths, add)?;
                }
                window.drain(|place, score| offer(start.saturating_add(place), score));
            }
            for Term { cursor, weight, up_to_here } in lesser.iter_mut().rev() {
                let least = threshold.saturating_sub(*up_to_here - *weight as u32);
                saturation.add(cursor, *weight, lengths, &mut candidates, |score, _| score >= least)?;
            }
            let first = part.range.texts.start;
            self.texts.extend(candidates.drain(..).map(|(score, text)| (score, first.saturating_add(text))));
            if self.texts.len() >= self.crowded {
                self.raise_threshold();
            }
            if end as usize >= lengths.len() {
                break;
            }
            (start, window.width) = (end, (2 * window.width).min(WINDOW as u32));
        }
        Ok(())
    }
}

struct Term<'a> {
    cursor: Cursor<'a>,
    weight: f32,
    /// The sum of its weight and those of the lighter terms.
    up_to_here: u32,
}

impl Term<'_> {
    /// Visits the texts below `end` with this term's score, but for blocks that cannot reach `threshold` even with
    /// the other terms, whose weights and its own come to `total`.
    #[inline]
    fn score_below(
        &mut self,
        end: u32,
        total: u32,
        threshold: u32,
        saturation: Saturation,
        lengths: &[u16],
        mut visit: impl FnMut(u32, u32),
    ) -> Result<()> {
        let (weight, others) = (self.weight, total - self.weight as u32);
        let worth = |skip| saturation.ceiling(weight, skip) + others >= threshold;
        let score = |text, count| visit(text, saturation.score(weight, count, lengths[text as usize]));
        self.cursor.take_below(end, worth, score)
    }
}

/// The sums of the essential terms' scores, for a range of texts.
struct Window {
    sums: [u32; WINDOW],
    is_touched: [u64; WINDOW / 64],
    width: u32,
}

impl Window {
    /// A place is out of range only in a forged file, whose scores do not matter.
    #[inline]
    fn add(&mut self, place: u32, score: u32) {
        let place = place as usize % WINDOW;
        self.sums[place] = self.sums[place].wrapping_add(score) % (1 << 31);
        self.is_touched[place / 64] |= 1 << (place % 64);
    }

    #[inline]
    fn drain(&mut self, mut visit: impl FnMut(u32, u32)) {
        for (word, bits) in self.is_touched.iter_mut().enumerate() {
            while *bits != 0 {
                let place = 64 * word + bits.trailing_zeros() as usize;
                visit(place as u32, std::mem::take(&mut self.sums[place]));
                *bits &= *bits - 1;
            }
        }
    }
}
