//! Reading a section. Its header and directory (its *head*) are checked at once, and its blocks when they are
//! first touched.

use std::fmt::Display;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytemuck::{Pod, Zeroable};

use super::Column;
use super::checksums::{Checked, Fault, Placement};
use super::medium::{Bytes, File};
use super::repair::{self, Bit};
use crate::error::{Error, Result};
use crate::format::ALIGNMENT;
use crate::format::section::{BLOCK, ColumnEntry, Kind, Link, SectionHeader, Tag};

const HEADER: usize = size_of::<SectionHeader>();

/// Enough for the head of every kind of section that this release writes.
const FIRST_READ: usize = 2048;

pub(crate) struct Section {
    header: SectionHeader,
    /// Mapped or read from `file` when first touched, so that opening costs one small read.
    bytes: OnceLock<Bytes>,
    file: Option<Arc<dyn File>>,
    /// How many of its bytes are in the file: fewer than the header says, if the file was cut short.
    readable: usize,
    columns: Vec<Placement>,
    pub(super) has_spare_head: bool,
    checked: Checked,
    /// The bits that salvage has put right in its copy of the section.
    repaired: Vec<Bit>,
}

fn addressable(offset: u64, length: u64) -> Result<usize> {
    let length = usize::try_from(length).ok().filter(|_| offset.is_multiple_of(ALIGNMENT as u64));
    length.ok_or_else(|| Error::corrupt(offset, "no section can lie here"))
}

fn read_header(start: &[u8], offset: u64) -> Result<SectionHeader> {
    let header = start.get(..HEADER).map(bytemuck::pod_read_unaligned::<SectionHeader>);
    let header = header.filter(|header| header.is_valid() && header.offset == offset);
    header.ok_or_else(|| Error::corrupt(offset, "a section header fails its checksum"))
}

/// The directory in the copy of `header`'s head at `start` of `bytes`, if it is sound.
fn directory_at<'a>(header: &SectionHeader, bytes: &'a [u8], start: u64) -> Option<&'a [u8]> {
    let directory = bytes.get(start as usize..)?.get(HEADER..header.head_length() as usize)?;
    (crc32fast::hash(directory) == header.directory_crc).then_some(directory)
}

fn flipped_bit_in_header(section: &[u8]) -> Option<Bit> {
    const SEAL: usize = HEADER - size_of::<u32>();
    repair::flipped_bit_or_checksum(section, 0..SEAL, SEAL)
}

impl Section {
    /// The header at `offset`, if a valid one is there.
    pub fn header_at(file: &dyn File, offset: u64) -> Result<Option<SectionHeader>> {
        Ok(Self::any_header_at(file, offset)?.filter(|header| header.offset == offset))
    }

    /// Like `header_at`, but also accepts the spare copy of a header at the end of its section.
    pub fn any_header_at(file: &dyn File, offset: u64) -> Result<Option<SectionHeader>> {
        let mut header = SectionHeader::zeroed();
        let is_valid = file.read_at(offset, bytemuck::bytes_of_mut(&mut header))? && header.is_valid();
        Ok(is_valid.then_some(header).filter(|header| {
            offset.checked_sub(header.offset).is_some_and(|start| start == 0 || start == header.spare_head())
        }))
    }

    /// The header at `offset`, if it is valid but for one flipped bit.
    pub fn repaired_header_at(file: &dyn File, offset: u64) -> Result<Option<SectionHeader>> {
        let mut bytes = [0; HEADER];
        let bit = file.read_at(offset, &mut bytes)?.then(|| flipped_bit_in_header(&bytes)).flatten();
        Ok(bit.and_then(|bit| {
            repair::flip(&mut bytes, bit);
            read_header(&bytes, offset).ok()
        }))
    }

    /// Opens the section that `link` names. The caller has checked that the file holds it.
    pub fn open(file: &Arc<dyn File>, link: &Link) -> Result<Arc<Self>> {
        let (length, mut start) = (addressable(link.offset, link.length)?, [0; FIRST_READ]);
        let start = &mut start[..length.min(FIRST_READ)];
        file.read_at(link.offset, start)?;
        let header = read_header(start, link.offset)?;
        let mut section = Self { file: Some(file.clone()), ..Self::unread(header, length) };
        if header.link() != *link {
            return Err(section.corrupt("it is not the section that the commit names"));
        }
        if header.head_length() > FIRST_READ as u64 {
            return Self::parse(Bytes::of(file, link.offset, length)?, link.offset);
        }
        section.read_directory(directory_at(&header, start, 0))?;
        Ok(Arc::new(section))
    }

    /// For salvage: opens what is left of a section in a file of `size` bytes. It uses whichever copy of the
    /// directory is sound, and corrects single flipped bits.
    pub fn open_remains(file: &Arc<dyn File>, header: SectionHeader, size: u64) -> Result<Arc<Self>> {
        let length = addressable(header.offset, header.length.min(size.saturating_sub(header.offset)))?;
        let (heads, mut repaired) = ([0, header.spare_head()], Vec::new());
        let mut put_right = |bytes: Bytes, bits: Vec<Bit>| {
            repaired.extend(&bits);
            let flip_all = |copy: &mut [u8]| bits.iter().for_each(|&bit| repair::flip(copy, bit));
            if bits.is_empty() { Ok(bytes) } else { bytes.all().map(|all| Bytes::edited_copy(all, flip_all)) }
        };
        let bytes = Bytes::of(file, header.offset, length)?;
        let in_directory =
            repair::flipped_bit(bytes.all()?, HEADER..header.head_length() as usize, header.directory_crc);
        let in_head = flipped_bit_in_header(bytes.all()?).into_iter().chain(in_directory).collect();
        let bytes = put_right(bytes, in_head)?;
        let (mut section, all) = (Self::unread(header, length), bytes.all()?);
        section.read_directory(heads.iter().find_map(|&head| directory_at(&header, all, head)))?;
        let in_columns = section.columns.iter().flat_map(|column| column.flipped_bits(&bytes)).collect();
        let bytes = put_right(bytes, in_columns)?.into();
        Ok(Arc::new(Self { bytes, repaired, ..section }))
    }

    /// The offsets in the file of the bytes in which [`open_remains`](Self::open_remains) put a bit right.
    pub fn repaired_bytes(&self) -> impl Iterator<Item = u64> {
        self.repaired.iter().map(|bit| self.header.offset + (bit / 8) as u64)
    }

    pub(super) fn parse(bytes: Bytes, offset: u64) -> Result<Arc<Self>> {
        let header = read_header(bytes.all()?, offset)?;
        let mut section = Self::unread(header, bytes.len());
        section.read_directory(directory_at(&header, bytes.all()?, 0))?;
        Ok(Arc::new(Self { bytes: bytes.into(), ..section }))
    }

    fn unread(header: SectionHeader, readable: usize) -> Self {
        let (bytes, columns, checked, repaired) = Default::default();
        Self { header, bytes, file: None, readable, columns, has_spare_head: false, checked, repaired }
    }

    #[inline(always)]
    pub(super) fn bytes(&self) -> Result<&Bytes> {
        self.bytes.get().map_or_else(|| self.load(), Ok)
    }

    #[cold]
    fn load(&self) -> Result<&Bytes> {
        let file = self.file.as_ref().ok_or_else(|| self.corrupt("it has no file"))?;
        // Reading a map past the end of its file would raise `SIGBUS`.
        if file.size()? < self.link().end() {
            return Err(self.corrupt("the file was cut short while it was open"));
        }
        let bytes = Bytes::of(file, self.header.offset, self.readable)?;
        Ok(self.bytes.get_or_init(|| bytes))
    }

    /// Columns must tile the section, so that every byte is under exactly one checksum.
    fn read_directory(&mut self, directory: Option<&[u8]>) -> Result<()> {
        let directory = directory.ok_or_else(|| self.corrupt("its directory fails its checksum"))?;
        let entries = directory.chunks_exact(size_of::<ColumnEntry>());
        let (mut end, mut checked) = (self.header.head_length(), Checked::default());
        let mut columns = Vec::with_capacity(entries.len());
        for entry in
            entries.map(bytemuck::pod_read_unaligned::<ColumnEntry>).filter(|entry| entry.tag != Tag::UNUSED)
        {
            let aligned = end.is_multiple_of(ALIGNMENT as u64);
            if entry.offset != end || !aligned || entry.length > self.header.length.saturating_sub(end) {
                return Err(self.corrupt(format_args!("column {} is out of place", entry.tag)));
            }
            let column = checked.place(entry, self.readable);
            end = column.trailer().end as u64;
            columns.push(column);
        }
        (self.columns, self.checked, self.has_spare_head) =
            (columns, checked, end == self.header.spare_head());
        if end != self.header.length && !self.has_spare_head {
            return Err(self.corrupt("its columns do not fill it"));
        }
        Ok(())
    }

    pub fn header(&self) -> &SectionHeader {
        &self.header
    }

    pub fn has_span_of(&self, other: &Self) -> bool {
        self.header.span == other.header.span
    }

    pub fn link(&self) -> Link {
        self.header.link()
    }

    /// How many of its bytes are in the file: fewer than the header says, if the file was cut short.
    pub fn readable_length(&self) -> u64 {
        self.readable as u64
    }

    pub fn has_column(&self, tag: Tag) -> bool {
        self.columns.iter().any(|column| column.entry.tag == tag)
    }

    /// Whether the file, which may be cut short, has all that comes before the column `tag`.
    pub fn reaches(&self, tag: Tag) -> bool {
        self.columns
            .iter()
            .any(|column| column.entry.tag == tag && column.entry.offset <= self.readable as u64)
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

    /// Checks every byte, and returns what is wrong.
    pub fn damage(&self) -> Vec<Error> {
        let (bytes, all) = match self.bytes().and_then(|bytes| Ok((bytes, bytes.all()?))) {
            Ok(read) => read,
            Err(error) => return vec![error],
        };
        let is_sound = |&head: &u64| {
            let header = all.get(head as usize..).and_then(|rest| rest.get(..HEADER));
            header == Some(bytemuck::bytes_of(&self.header))
                && directory_at(&self.header, all, head).is_some()
        };
        let heads = [Some(0), self.has_spare_head.then(|| self.header.spare_head())].into_iter().flatten();
        let bad_heads = heads.filter(|head| !is_sound(head)).map(|head| {
            Error::corrupt(
                self.header.offset + head,
                format!("section {}: a copy of its head is damaged", self.header.kind),
            )
        });
        let bad_columns = self.columns.iter().flat_map(|column| {
            column.faults(bytes).into_iter().map(|Fault { at, problem }| self.corrupt_in(column, at, problem))
        });
        bad_columns.chain(bad_heads).collect()
    }

    /// Makes every block be checked again when next read. Call it before copying: mapped pages may have been
    /// reread from the disk since their check, and bad bytes must not get a fresh checksum.
    pub fn forget_checks(&self) {
        self.checked.forget();
    }

    /// The bytes at `range` of a column's data, which the caller has kept inside the column and not empty.
    #[inline(always)]
    pub(super) fn checked_bytes(&self, column: &Placement, range: Range<usize>) -> Result<&[u8]> {
        let (bytes, blocks) = (self.bytes()?, range.start / BLOCK..range.end.div_ceil(BLOCK));
        if !self.checked.has(column, blocks.clone()) {
            self.check(bytes, column, blocks)?;
        }
        let start = column.entry.offset as usize;
        bytes.get(start + range.start..start + range.end)
    }

    #[cold]
    fn check(&self, bytes: &Bytes, column: &Placement, blocks: Range<usize>) -> Result<()> {
        column.fetch(bytes, blocks.clone())?;
        self.checked
            .check(bytes, column, blocks)
            .map_err(|Fault { at, problem }| self.corrupt_in(column, at, problem))
    }

    /// Like `checked_bytes` with no check, for a caller that has another checksum of the bytes.
    pub(super) fn unchecked_bytes(&self, column: &Placement, range: Range<usize>) -> Option<&[u8]> {
        let (bytes, data) = (self.bytes().ok()?, column.data());
        let is_inside = data.end <= bytes.len() && range.end <= data.len();
        is_inside.then(|| bytes.get(data.start + range.start..data.start + range.end).ok())?
    }

    /// Prefetches `range` of a column, if the section is loaded. Nothing is read, so nothing is checked.
    #[inline(always)]
    pub(super) fn prefetch(&self, column: &Placement, range: Range<usize>) {
        let start = column.entry.offset as usize;
        let range = start.wrapping_add(range.start)..start.wrapping_add(range.end);
        if let Some(bytes) = self.bytes.get() {
            bytes.prefetch(range);
        }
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
}
