//! One list: ascending numbers, each with a count.

use std::borrow::Cow;
use std::hint::select_unpredictable;

use super::array::Array;
use super::varint;
use crate::error::Result;
use crate::format::lists::{BLOCK_POSTINGS, Skip};

#[derive(Clone)]
pub(crate) struct Postings<'a> {
    pub count: usize,
    pub(super) bytes: Cow<'a, [u8]>,
    /// Every number is below this.
    pub(super) limit: u32,
    /// What is blamed for damage.
    pub(super) column: &'a Array<u8>,
}

fn skip_count(postings: usize) -> usize {
    if postings > BLOCK_POSTINGS { postings.div_ceil(BLOCK_POSTINGS) } else { 0 }
}

/// Appends a list. `lengths` are those of the texts that its numbers stand for, or empty for a list of rows.
pub(super) fn encode(postings: &[(u32, u8)], lengths: &[u16], out: &mut Vec<u8>) {
    let (skips, mut next) = (out.len(), 0);
    out.resize(skips + skip_count(postings.len()) * size_of::<Skip>(), 0);
    let start = out.len();
    for (index, block) in postings.chunks(BLOCK_POSTINGS).enumerate() {
        for &(number, count) in block {
            varint::put(out, u64::from(number - next) << 1 | u64::from(count != 1));
            out.extend((count != 1).then_some(count));
            next = number + 1;
        }
        if start > skips {
            let spacing = |&(text, count): &(u32, u8)| lengths.get(text as usize)?.checked_div(count.into());
            let skip = Skip {
                last: next - 1,
                end: (out.len() - start) as u32,
                least_spacing: block.iter().filter_map(spacing).min().unwrap_or(0),
                highest_count: block.iter().map(|&(_, count)| count).max().unwrap_or(0),
            };
            out[skips + index * size_of::<Skip>()..][..size_of::<Skip>()]
                .copy_from_slice(bytemuck::bytes_of(&skip));
        }
    }
}

/// Takes one posting from the front of `bytes`: the gap before its number, and its count.
#[inline(always)]
pub(super) fn take_posting(bytes: &mut &[u8]) -> Option<(u64, u8)> {
    // Whether a count follows cannot be predicted, so the common case has no branch on it.
    if let [code @ ..0x80, count, ..] = **bytes {
        *bytes = &bytes[1 + usize::from(code & 1)..];
        return Some((u64::from(code >> 1), select_unpredictable(code & 1 == 0, 1, count)));
    }
    let code = varint::take(bytes)?;
    Some((code >> 1, if code & 1 == 0 { 1 } else { *bytes.split_off_first()? }))
}

impl<'a> Postings<'a> {
    pub fn cursor(&self) -> Result<Cursor<'_>> {
        let parts = self.bytes.split_at_checked(skip_count(self.count) * size_of::<Skip>());
        let (skips, bytes) = parts.ok_or_else(|| self.column.malformed())?;
        let whole = Skip {
            last: self.limit.saturating_sub(1),
            end: bytes.len() as u32,
            least_spacing: 0,
            highest_count: u8::MAX,
        };
        let skips: &[Skip] = bytemuck::cast_slice(skips);
        let (numbers, counts) = ([0; BLOCK_POSTINGS], [0; BLOCK_POSTINGS]);
        let skip = Some(skips.first().copied().unwrap_or(whole));
        Ok(Cursor { list: self, skips, bytes, block: 0, skip, unread: None, numbers, counts })
    }

    pub fn to_vec(&self) -> Result<Vec<(u32, u8)>> {
        let mut all = Vec::new();
        self.cursor()?.take_below(u32::MAX, |_| true, |number, count| all.push((number, count)))?;
        Ok(all)
    }

    /// The numbers that all of `lists` have, each with its least count. None if there are none.
    pub fn intersection(mut lists: Vec<Self>, lengths: &[u16]) -> Result<Option<Self>> {
        lists.sort_by_key(|list| list.count);
        let [shortest, others @ ..] = &lists[..] else { return Ok(None) };
        if others.is_empty() {
            return Ok(lists.pop());
        }
        let mut shared = shortest.to_vec()?;
        for other in others {
            let (mut cursor, mut kept) = (other.cursor()?, Vec::new());
            for (number, count) in shared {
                kept.extend(cursor.count_of(number)?.map(|other| (number, count.min(other))));
            }
            shared = kept;
        }
        Ok(shortest.narrowed_to(&shared, lengths))
    }

    /// The numbers whose count is not 0. None if there are none.
    pub fn counted(&self, lengths: &[u16]) -> Result<Option<Self>> {
        let mut counted = self.to_vec()?;
        counted.retain(|&(_, count)| count > 0);
        Ok(self.narrowed_to(&counted, lengths))
    }

    fn narrowed_to(&self, kept: &[(u32, u8)], lengths: &[u16]) -> Option<Self> {
        let mut bytes = Vec::new();
        encode(kept, lengths, &mut bytes);
        (!kept.is_empty()).then(|| Self { count: kept.len(), bytes: bytes.into(), ..*self })
    }
}

/// Goes forward through a list, and decodes only the blocks that it stops in.
pub(crate) struct Cursor<'a> {
    list: &'a Postings<'a>,
    skips: &'a [Skip],
    bytes: &'a [u8],
    block: usize,
    /// That of the present block, or none at the end.
    skip: Option<Skip>,
    /// The places in the two arrays that are still ahead, once the block is decoded.
    unread: Option<(usize, usize)>,
    numbers: [u32; BLOCK_POSTINGS],
    counts: [u8; BLOCK_POSTINGS],
}

impl Cursor<'_> {
    fn next_block(&mut self) {
        self.block += 1;
        (self.skip, self.unread) = (self.skips.get(self.block).copied(), None);
    }

    /// The lowest number that the present block can have, and where its bytes begin.
    fn block_start(&self) -> (u64, usize) {
        let before = self.block.checked_sub(1).and_then(|block| self.skips.get(block));
        before.map_or((0, 0), |skip| (u64::from(skip.last) + 1, skip.end as usize))
    }

    fn decode(&mut self, skip: Skip) -> Option<usize> {
        let (mut next, start) = self.block_start();
        let mut bytes = self.bytes.get(start..skip.end as usize)?;
        let length = BLOCK_POSTINGS.min(self.list.count - self.block * BLOCK_POSTINGS);
        for (number, count) in self.numbers[..length].iter_mut().zip(&mut self.counts) {
            let gap;
            (gap, *count) = take_posting(&mut bytes)?;
            (*number, next) = ((next + gap) as u32, next + gap + 1);
        }
        let ends_right = self.skips.is_empty() || next == u64::from(skip.last) + 1;
        (ends_right && next <= self.list.limit.into()).then_some(length)
    }

    #[inline]
    fn unread(&mut self, skip: Skip) -> Result<(usize, usize)> {
        match self.unread {
            Some(unread) => Ok(unread),
            None => Ok((0, self.decode(skip).ok_or_else(|| self.list.column.malformed())?)),
        }
    }

    /// Passes over the numbers below `target`, and gives the next one with its count.
    #[inline]
    pub fn seek(&mut self, target: u32) -> Result<Option<(u32, u8)>> {
        while let Some(skip) = self.skip {
            if skip.last >= target {
                let (at, end) = self.unread(skip)?;
                if let Some(at) = (at..end).find(|&at| self.numbers[at] >= target) {
                    self.unread = Some((at, end));
                    return Ok(Some((self.numbers[at], self.counts[at])));
                }
            }
            self.next_block();
        }
        Ok(None)
    }

    /// The count of `number`, which must not be below any that was asked for before.
    #[inline]
    pub fn count_of(&mut self, number: u32) -> Result<Option<u8>> {
        Ok(self.seek(number)?.filter(|&(found, _)| found == number).map(|(_, count)| count))
    }

    /// A number that none of those ahead is below, without decoding. None at the end.
    pub fn least_ahead(&self) -> Option<u32> {
        self.skip.map(|_| self.unread.map_or(self.block_start().0 as u32, |(at, _)| self.numbers[at]))
    }

    /// Visits the numbers below `limit`. A block that begins below it and is not `worth` reading is passed over whole.
    #[inline]
    pub fn take_below(
        &mut self,
        limit: u32,
        worth: impl Fn(Skip) -> bool,
        mut visit: impl FnMut(u32, u8),
    ) -> Result<()> {
        while let Some(skip) = self.skip.filter(|_| self.least_ahead() < Some(limit)) {
            if worth(skip) {
                let (at, end) = self.unread(skip)?;
                let stop = at + self.numbers[at..end].partition_point(|&number| number < limit);
                let postings = self.numbers[at..stop].iter().zip(&self.counts[at..stop]);
                postings.for_each(|(&number, &count)| visit(number, count));
                if stop < end {
                    self.unread = Some((stop, end));
                    break;
                }
            }
            self.next_block();
        }
        Ok(())
    }
}
