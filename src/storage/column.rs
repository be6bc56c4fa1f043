//! A typed array inside a section, read in place with every index and checksum checked.

use std::fmt::Display;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;

use super::Section;
use super::checksums::Placement;
use crate::error::{Error, Result};

pub(crate) struct Column<T> {
    section: Arc<Section>,
    placement: Placement,
    element: PhantomData<T>,
}

impl<T: Pod> Column<T> {
    pub(super) fn new(section: Arc<Section>, placement: Placement) -> Result<Self> {
        let column = Self { section, placement, element: PhantomData };
        if !placement.entry.length.is_multiple_of(size_of::<T>() as u64) {
            return Err(column.corrupt("it ends in the middle of a record"));
        }
        Ok(column)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.placement.entry.length as usize / size_of::<T>()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn slice(&self, range: Range<usize>) -> Result<&[T]> {
        if range.start > range.end || range.end > self.len() {
            return Err(self.out_of_range(range));
        }
        if range.is_empty() {
            return Ok(&[]);
        }
        let bytes = range.start * size_of::<T>()..range.end * size_of::<T>();
        let bytes = self.section.checked_bytes(&self.placement, bytes)?;
        bytemuck::try_cast_slice(bytes).map_err(|_| self.corrupt("it is not aligned"))
    }

    /// Prefetches `count` rows into the CPU's cache. An out-of-range `start` is harmless.
    #[inline(always)]
    pub fn prefetch(&self, start: usize, count: usize) {
        let start = start.wrapping_mul(size_of::<T>());
        self.section.prefetch(&self.placement, start..start.wrapping_add(count * size_of::<T>()));
    }

    /// The `count` rows from `start`. Both numbers come from the file, so they may be out of range.
    #[inline]
    pub fn run(&self, start: impl Into<u64>, count: u32) -> Result<&[T]> {
        let start = usize::try_from(start.into()).unwrap_or(usize::MAX);
        self.slice(start..start.saturating_add(count as usize))
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Result<&T> {
        Ok(&self.slice(index..index.wrapping_add(1))?[0])
    }

    /// Like [`run`](Self::run), but skips the block checksums. The caller must verify the rows some other
    /// way.
    pub fn unchecked_run(&self, start: u64, count: u32) -> Option<&[T]> {
        let start = usize::try_from(start).ok()?.checked_mul(size_of::<T>())?;
        let bytes = start..start.checked_add((count as usize).checked_mul(size_of::<T>())?)?;
        bytemuck::try_cast_slice(self.section.unchecked_bytes(&self.placement, bytes)?).ok()
    }

    pub fn all(&self) -> Result<&[T]> {
        self.slice(0..self.len())
    }

    /// The first index for which `is_before` is false, by binary search.
    pub fn partition_point(&self, mut is_before: impl FnMut(&T) -> Result<bool>) -> Result<usize> {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low + (high - low) / 2;
            if is_before(self.get(middle)?)? {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        Ok(low)
    }

    /// Refuses a column that does not have exactly `rows` rows.
    pub fn expect_len(self, rows: usize) -> Result<Self> {
        if self.len() != rows {
            return Err(self.corrupt(format_args!("it has {} rows where {rows} are needed", self.len())));
        }
        Ok(self)
    }

    #[cold]
    fn out_of_range(&self, range: Range<usize>) -> Error {
        self.corrupt(format_args!("rows {range:?} are asked for, and it has {}", self.len()))
    }

    #[cold]
    pub fn corrupt(&self, problem: impl Display) -> Error {
        self.section.corrupt_in(&self.placement, 0, problem)
    }
}

impl Column<u8> {
    /// The text of `length` bytes at `start`.
    pub fn text(&self, start: impl Into<u64>, length: u32) -> Result<&str> {
        str::from_utf8(self.run(start, length)?).map_err(|_| self.corrupt("a text is not UTF-8"))
    }

    /// A text that has been read and checked before. Its bytes never change, so this cannot fail.
    pub fn text_again(&self, start: u64, length: u32) -> &str {
        self.unchecked_run(start, length).and_then(|bytes| str::from_utf8(bytes).ok()).unwrap_or_default()
    }
}
