//! Checking a column's blocks, each when it is first touched.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use bytemuck::Zeroable;

use super::medium::Bytes;
use super::repair::{Bit, flipped_bit_or_checksum};
use crate::format::ALIGNMENT;
use crate::format::section::{BLOCK, ColumnEntry, Tag};

/// Each column has a "checked" bit for each block, then two for its trailer of checksums: known usable, and
/// known unusable.
const TRAILER_BITS: usize = 2;

/// Where a column lies in its section, and in the section's [`Checked`].
#[derive(Clone, Copy)]
pub(super) struct Placement {
    pub entry: ColumnEntry,
    first_bit: usize,
    /// False if the file ends before the column's checksums do.
    is_whole: bool,
}

/// What is wrong, and where in the column.
pub(super) struct Fault {
    pub at: usize,
    pub problem: &'static str,
}

const CUT_SHORT: Fault = Fault { at: 0, problem: "the file ends before the column does" };

impl Placement {
    pub fn absent(tag: Tag) -> Self {
        Self { entry: ColumnEntry { tag, ..Zeroable::zeroed() }, first_bit: 0, is_whole: true }
    }

    pub fn data(&self) -> Range<usize> {
        self.entry.offset as usize..(self.entry.offset + self.entry.length) as usize
    }

    fn blocks(&self) -> usize {
        self.data().len().div_ceil(BLOCK)
    }

    /// The block checksums and the padding after them.
    pub fn trailer(&self) -> Range<usize> {
        let start = self.data().end;
        start..(start + 4 * self.blocks()).next_multiple_of(ALIGNMENT)
    }

    /// Where `blocks` lie in the section.
    fn span_of(&self, blocks: Range<usize>) -> Range<usize> {
        let Range { start, end } = self.data();
        start + blocks.start * BLOCK..end.min(start + blocks.end * BLOCK)
    }

    /// Has `section` read all that it takes to check `blocks`, so that a failure there does not pass for damage.
    pub fn fetch(&self, section: &Bytes, blocks: Range<usize>) -> crate::Result<()> {
        let needed = [self.span_of(blocks), self.trailer()];
        needed.into_iter().filter(|_| self.is_whole).try_for_each(|range| section.get(range).map(drop))
    }

    fn check_block(&self, section: &Bytes, block: usize) -> Result<(), Fault> {
        let sum = self.trailer().start + 4 * block;
        let (data, stored) = (section.get(self.span_of(block..block + 1)), section.get(sum..sum + 4));
        if !data.is_ok_and(|data| stored.is_ok_and(|stored| crc32fast::hash(data).to_le_bytes() == stored)) {
            return Err(Fault { at: block * BLOCK, problem: "a block fails its checksum" });
        }
        Ok(())
    }

    fn trailer_fault(&self) -> Fault {
        Fault { at: self.data().len(), problem: "its checksums fail their checksum" }
    }

    fn has_sound_trailer(&self, section: &Bytes) -> bool {
        section.get(self.trailer()).is_ok_and(|trailer| crc32fast::hash(trailer) == self.entry.trailer_crc)
    }

    /// Whether the trailer's block checksums can be trusted. A damaged trailer can be, since it only fails
    /// the blocks whose checksums were hit. But if the trailer fails its own checksum while every block
    /// agrees with it, both are stale data from another write.
    fn has_usable_trailer(&self, section: &Bytes) -> bool {
        let only_padding_is_wrong = || {
            let Ok(mut mended) = section.get(self.trailer()).map(<[u8]>::to_vec) else { return false };
            mended[4 * self.blocks()..].fill(0);
            crc32fast::hash(&mended) == self.entry.trailer_crc
        };
        self.has_sound_trailer(section)
            || only_padding_is_wrong()
            || (0..self.blocks()).any(|block| self.check_block(section, block).is_err())
    }

    /// The position of the flipped bit in each block that has exactly one.
    pub fn flipped_bits(&self, section: &Bytes) -> Vec<Bit> {
        let blocks = if self.is_whole { 0..self.blocks() } else { 0..0 };
        let bad: Vec<_> = blocks.filter(|&block| self.check_block(section, block).is_err()).collect();
        let find = |&block: &usize| {
            flipped_bit_or_checksum(
                section.all().ok()?,
                self.span_of(block..block + 1),
                self.trailer().start + 4 * block,
            )
        };
        let bits: Vec<_> = bad.iter().filter_map(find).collect();
        // A badly damaged block can look like a single flip by chance, so trust none unless at least half do.
        if 2 * bits.len() >= bad.len() { bits } else { Vec::new() }
    }

    /// Checks every byte, and returns a fault for each run of bad blocks.
    pub fn faults(&self, section: &Bytes) -> Vec<Fault> {
        if !self.is_whole {
            return vec![CUT_SHORT];
        }
        let (mut faults, mut in_bad_run) = (Vec::new(), false);
        for block in 0..self.blocks() {
            let fault = self.check_block(section, block).err();
            let was_in_bad_run = std::mem::replace(&mut in_bad_run, fault.is_some());
            faults.extend(fault.filter(|_| !was_in_bad_run));
        }
        if faults.is_empty() && !self.has_sound_trailer(section) {
            faults.push(self.trailer_fault());
        }
        faults
    }
}

/// Which blocks of a section have passed their checksums.
#[derive(Default)]
pub(super) struct Checked {
    bit_count: usize,
    words: OnceLock<Box<[AtomicU64]>>,
}

impl Checked {
    /// Reserves the bits for a column. `readable` is how many of its section's bytes are in the file.
    pub fn place(&mut self, entry: ColumnEntry, readable: usize) -> Placement {
        let mut column = Placement { entry, first_bit: self.bit_count, is_whole: false };
        column.is_whole = column.trailer().end <= readable;
        // A column that the file does not hold in full gets no bits, so a forged length cannot cause a huge
        // allocation.
        self.bit_count += if column.is_whole { column.blocks() + TRAILER_BITS } else { 0 };
        column
    }

    #[inline(always)]
    pub fn has(&self, column: &Placement, mut blocks: Range<usize>) -> bool {
        let words = self.words.get().filter(|_| column.is_whole);
        words.is_some_and(|words| blocks.all(|block| is_set(words, column.first_bit + block)))
    }

    #[cold]
    pub fn check(&self, section: &Bytes, column: &Placement, blocks: Range<usize>) -> Result<(), Fault> {
        if !column.is_whole {
            return Err(CUT_SHORT);
        }
        let words = self.words.get_or_init(|| (0..self.bit_count.div_ceil(64)).map(|_| 0.into()).collect());
        let (usable, unusable) = (column.first_bit + column.blocks(), column.first_bit + column.blocks() + 1);
        if !is_set(words, usable) {
            if is_set(words, unusable) || !column.has_usable_trailer(section) {
                set(words, unusable);
                return Err(column.trailer_fault());
            }
            set(words, usable);
        }
        for block in blocks.filter(|&block| !is_set(words, column.first_bit + block)) {
            column.check_block(section, block)?;
            set(words, column.first_bit + block);
        }
        Ok(())
    }

    pub fn forget(&self) {
        self.words.get().into_iter().flatten().for_each(|word| word.store(0, Ordering::Relaxed));
    }
}

#[inline(always)]
fn is_set(words: &[AtomicU64], bit: usize) -> bool {
    words[bit / 64].load(Ordering::Relaxed) >> (bit % 64) & 1 == 1
}

fn set(words: &[AtomicU64], bit: usize) {
    words[bit / 64].fetch_or(1 << (bit % 64), Ordering::Relaxed);
}
