//! The frame around everything after the slots: a header, a directory, and checksummed columns.

use std::fmt;

use bytemuck::{Pod, Zeroable};

use super::{ALIGNMENT, seal_of};

const MAGIC: [u8; 4] = *b"\xffsec";

/// A column has one CRC32 for each block of this many bytes.
pub(crate) const BLOCK: usize = 4096;

/// A section or column that no reader or writer may pass over.
pub(crate) const NEEDED_TO_READ: u32 = 2;
/// A section or column that readers may skip, but that a writer must understand.
pub(crate) const NEEDED_TO_WRITE: u32 = 1;
/// A section or column that readers may skip and writers may drop.
pub(crate) const OPTIONAL: u32 = 0;

/// The name of a kind of section or column, its codec included: ASCII, padded with zeros.
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Tag([u8; 8]);

impl Tag {
    pub const UNUSED: Self = Self([0; 8]);

    pub const fn new(name: &str) -> Self {
        let mut bytes = [0; 8];
        bytes.split_at_mut(name.len()).0.copy_from_slice(name.as_bytes());
        Self(bytes)
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let length = self.0.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        write!(f, "`{}`", self.0[..length].escape_ascii())
    }
}

/// A kind of section, and every column that this release knows in it.
#[derive(Clone, Copy)]
pub(crate) struct Kind {
    pub tag: Tag,
    /// That of the section, and of its columns.
    pub need: u32,
    pub columns: &'static [Tag],
}

/// The range of section numbers, within one kind, that a section covers. A new section takes the next number,
/// and a merged one spans those of its parts, so that salvage can use either.
#[derive(Clone, Copy, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Span {
    pub first: u32,
    pub last: u32,
}

impl Span {
    pub const ALL: Self = Self { first: 0, last: u32::MAX };

    pub fn overlaps(self, other: Self) -> bool {
        self.first <= other.last && other.first <= self.last
    }

    /// Whether it is the next after `before`, and leaves a number for another.
    pub fn follows(self, before: Option<Self>) -> bool {
        self.first == Self::after(before).first && (self.first..u32::MAX).contains(&self.last)
    }

    pub fn after(newest: Option<Self>) -> Self {
        let next = newest.map_or(0, |span| span.last.wrapping_add(1));
        Self { first: next, last: next }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct SectionHeader {
    pub magic: [u8; 4],
    pub need: u32,
    pub kind: Tag,
    /// The header's own place in the file, so that a stray copy is not mistaken for it.
    pub offset: u64,
    pub length: u64,
    /// The commit that wrote the section.
    pub sequence: u64,
    pub span: Span,
    /// The seal (header checksum) of the previous commit's record.
    pub previous: u32,
    pub directory_entries: u32,
    pub directory_crc: u32,
    pub seal: u32,
}

impl SectionHeader {
    pub fn sealed(self) -> Self {
        let header = Self { magic: MAGIC, ..self };
        Self { seal: seal_of(&header), ..header }
    }

    pub fn is_valid(&self) -> bool {
        self.magic == MAGIC
            && self.seal == seal_of(self)
            && (self.head_length()..isize::MAX as u64 / 2).contains(&self.length)
            && (self.length | self.offset).is_multiple_of(ALIGNMENT as u64)
    }

    /// The bytes that the *head* takes: the header and the directory.
    pub fn head_length(&self) -> u64 {
        size_of::<Self>() as u64 + u64::from(self.directory_entries) * size_of::<ColumnEntry>() as u64
    }

    /// Where in the section the copy of its head begins, if it has one.
    pub fn spare_head(&self) -> u64 {
        self.length - self.head_length()
    }

    pub fn link(&self) -> Link {
        Link { offset: self.offset, length: self.length, seal: self.seal, reserved: 0 }
    }
}

/// An entry in a section's directory.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct ColumnEntry {
    pub tag: Tag,
    /// From the start of the section.
    pub offset: u64,
    pub length: u64,
    pub need: u32,
    /// Covers the block checksums that follow the column's data, and the padding after them.
    pub trailer_crc: u32,
}

/// A reference to a section. The header's checksum, `seal`, tells it from any other written at that offset.
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Link {
    pub offset: u64,
    pub length: u64,
    pub seal: u32,
    reserved: u32,
}

impl Link {
    pub fn end(&self) -> u64 {
        self.offset.saturating_add(self.length)
    }
}

const _: () = assert!(size_of::<ColumnEntry>() == 32 && size_of::<Link>() == 24);
