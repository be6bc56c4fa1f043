//! Reading a section: its frame is checked at once, its blocks when they are first touched.

use std::fmt::Display;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use bytemuck::{Pod, Zeroable};

use super::Column;
use super::medium::{Bytes, File};
use crate::error::{Error, Result};
use crate::format::ALIGNMENT;
use crate::format::section::{BLOCK, ColumnEntry, Kind, Link, SectionHeader, Tag, head_length};

pub(crate) struct Section {
    header: SectionHeader,
    bytes: Bytes,
    columns: Vec<Placement>,
    block_count: usize,
    /// A bit for each block that has passed its checksum.
    checked: OnceLock<Box<[AtomicU64]>>,
}

/// Where a column lies in its section.
#[derive(Clone, Copy)]
pub(super) struct Placement {
    pub entry: ColumnEntry,
    first_block: usize,
    /// False if the file ends before the column's checksums do.
    is_whole: bool,
}

impl Placement {
    pub fn absent(tag: Tag) -> Self {
        Self { entry: ColumnEntry { tag, ..Zeroable::zeroed() }, first_block: 0, is_whole: true }
    }

    #[inline]
    fn is_checked(&self, checked: &[AtomicU64], block: usize) -> bool {
        let bit = self.first_block + block;
        checked[bit / 64].load(Ordering::Relaxed) >> (bit % 64) & 1 == 1
    }

    fn data(&self) -> Range<usize> {
        self.entry.offset as usize..(self.entry.offset + self.entry.length) as usize
    }

    fn blocks(&self) -> usize {
        self.data().len().div_ceil(BLOCK)
    }

    /// The block checksums and the padding after them.
    fn trailer(&self) -> Range<usize> {
        let start = self.data().end;
        start..(start + 4 * self.blocks()).next_multiple_of(ALIGNMENT)
    }
}

impl Section {
    /// The header at `offset`, if a valid one is there.
    pub fn header_at(file: &dyn File, offset: u64) -> Result<Option<SectionHeader>> {
        let mut header = SectionHeader::zeroed();
        let whole = file.read_at(offset, bytemuck::bytes_of_mut(&mut header))?;
        Ok((whole && header.is_valid_at(offset)).then_some(header))
    }

    /// Opens the section that `link` names. The caller has checked that the file holds it.
    pub fn open(file: &dyn File, link: &Link) -> Result<Arc<Self>> {
        let section = Self::open_start(file, link.offset, link.length)?;
        if section.link() != *link {
            return Err(section.corrupt("it is not the section that the commit names"));
        }
        Ok(section)
    }

    /// Opens the first `length` bytes of a section, which may be all that is left of it.
    pub fn open_start(file: &dyn File, offset: u64, length: u64) -> Result<Arc<Self>> {
        match usize::try_from(length) {
            Ok(length) if offset.is_multiple_of(ALIGNMENT as u64) => {
                Self::parse(file.view(offset, length)?, offset)
            }
            _ => Err(Error::corrupt(offset, "no section can lie here")),
        }
    }

    pub(super) fn parse(bytes: Bytes, offset: u64) -> Result<Arc<Self>> {
        let header =
            bytes.get(..size_of::<SectionHeader>()).map(bytemuck::pod_read_unaligned::<SectionHeader>);
        let Some(header) =
            header.filter(|header| header.is_valid_at(offset) && header.length < isize::MAX as u64 / 2)
        else {
            return Err(Error::corrupt(offset, "a section header fails its checksum"));
        };
        let mut section =
            Self { header, bytes, columns: Vec::new(), block_count: 0, checked: OnceLock::new() };
        section.read_directory()?;
        Ok(Arc::new(section))
    }

    /// Columns must tile the section, so that every byte is under exactly one checksum.
    fn read_directory(&mut self) -> Result<()> {
        let mut end = head_length(self.header.directory_entries);
        let directory = self.bytes.get(size_of::<SectionHeader>()..end as usize);
        let Some(directory) = directory.filter(|bytes| crc32fast::hash(bytes) == self.header.directory_crc)
        else {
            return Err(self.corrupt("its directory fails its checksum"));
        };
        let entries =
            directory.chunks_exact(size_of::<ColumnEntry>()).map(bytemuck::pod_read_unaligned::<ColumnEntry>);
        for entry in entries.filter(|entry| entry.tag != Tag::UNUSED) {
            let aligned = end.is_multiple_of(ALIGNMENT as u64);
            if entry.offset != end || !aligned || entry.length > self.header.length.saturating_sub(end) {
                return Err(self.corrupt(format_args!("column {} is out of place", entry.tag)));
            }
            let mut column = Placement { entry, first_block: self.block_count, is_whole: false };
            end = column.trailer().end as u64;
            column.is_whole = end <= self.bytes.len() as u64;
            // Blocks that the file has lost get no bit, so a lying length allocates nothing.
            self.block_count += if column.is_whole { column.blocks() } else { 0 };
            self.columns.push(column);
        }
        if end != self.header.length {
            return Err(self.corrupt("its columns do not fill it"));
        }
        Ok(())
    }

    pub fn header(&self) -> &SectionHeader {
        &self.header
    }

    pub fn link(&self) -> Link {
        self.header.link()
    }

    /// Less than the header's length, if the file was cut short.
    pub fn readable_length(&self) -> u64 {
        self.bytes.len() as u64
    }

    /// The column named `tag`. One that is not there is empty.
    pub fn column<T: Pod>(self: &Arc<Self>, tag: Tag) -> Result<Column<T>> {
        let found = self.columns.iter().find(|column| column.entry.tag == tag);
        Column::new(self.clone(), found.copied().unwrap_or_else(|| Placement::absent(tag)))
    }

    /// The columns that a later release added to this kind of section.
    pub fn unknown_columns(&self, kind: Kind) -> impl Iterator<Item = &ColumnEntry> {
        self.columns
            .iter()
            .map(|column| &column.entry)
            .filter(move |entry| !kind.columns.contains(&entry.tag))
    }

    /// Checks every byte, and returns what is wrong: one error for each run of bad blocks.
    pub fn damage(&self) -> Vec<Error> {
        let mut found = Vec::new();
        for column in &self.columns {
            let Some(trailer) = self.bytes.get(column.trailer()) else {
                found.push(self.cut_short(column));
                break;
            };
            let (before, mut in_bad_run) = (found.len(), false);
            for block in 0..column.blocks() {
                let error = self.check_block(column, block).err();
                let was_in_bad_run = std::mem::replace(&mut in_bad_run, error.is_some());
                found.extend(error.filter(|_| !was_in_bad_run));
            }
            if found.len() == before && crc32fast::hash(trailer) != column.entry.trailer_crc {
                found.push(self.corrupt_in(column, column.data().len(), "its checksums fail their checksum"));
            }
        }
        found
    }

    /// The bytes at `range` of a column's data, which the caller has kept inside the column and not empty.
    #[inline(always)]
    pub(super) fn checked_bytes(&self, column: &Placement, range: Range<usize>) -> Result<&[u8]> {
        let blocks = range.start / BLOCK..range.end.div_ceil(BLOCK);
        let checked = self.checked.get().filter(|_| column.is_whole);
        if !checked.is_some_and(|checked| blocks.clone().all(|block| column.is_checked(checked, block))) {
            self.check_blocks(column, blocks)?;
        }
        let start = column.entry.offset as usize;
        Ok(&self.bytes[start + range.start..start + range.end])
    }

    #[cold]
    fn check_blocks(&self, column: &Placement, blocks: Range<usize>) -> Result<()> {
        if !column.is_whole {
            return Err(self.cut_short(column));
        }
        let checked =
            self.checked.get_or_init(|| (0..self.block_count.div_ceil(64)).map(|_| 0.into()).collect());
        for block in blocks.filter(|&block| !column.is_checked(checked, block)) {
            self.check_block(column, block)?;
            let bit = column.first_block + block;
            checked[bit / 64].fetch_or(1 << (bit % 64), Ordering::Relaxed);
        }
        Ok(())
    }

    fn check_block(&self, column: &Placement, block: usize) -> Result<()> {
        let rest = &self.bytes[column.data()][block * BLOCK..];
        let stored = &self.bytes[column.trailer()][4 * block..][..4];
        if crc32fast::hash(&rest[..rest.len().min(BLOCK)]).to_le_bytes() != stored {
            return Err(self.corrupt_in(column, block * BLOCK, "a block fails its checksum"));
        }
        Ok(())
    }

    #[cold]
    pub fn corrupt(&self, problem: impl Display) -> Error {
        Error::corrupt(self.header.offset, format!("section {}: {problem}", self.header.kind))
    }

    #[cold]
    pub(super) fn corrupt_in(&self, column: &Placement, at: usize, problem: impl Display) -> Error {
        let offset = self.header.offset + column.entry.offset + at as u64;
        Error::corrupt(
            offset,
            format!("section {}, column {}: {problem}", self.header.kind, column.entry.tag),
        )
    }

    fn cut_short(&self, column: &Placement) -> Error {
        self.corrupt_in(column, 0, "the file ends before the column does")
    }
}
