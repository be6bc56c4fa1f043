//! The first three pages: the file header and the two commit slots.

use bytemuck::{Pod, Zeroable};

use super::seal_of;
use super::section::Link;
use crate::error::{Error, Result};

const MAGIC: [u8; 8] = *b"\x89EPDB\r\n\x1a";
const VERSION: u32 = 1;

/// Each slot has a page to itself, so that no torn write reaches both.
pub(crate) const SLOT_OFFSETS: [u64; 2] = [4096, 8192];
pub(crate) const FIRST_SECTION: u64 = 12288;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct FileHeader {
    magic: [u8; 8],
    read_version: u32,
    write_version: u32,
    reserved: [u32; 11],
    seal: u32,
}

impl FileHeader {
    pub fn new() -> Self {
        let header = Self { magic: MAGIC, read_version: VERSION, write_version: VERSION, ..Self::zeroed() };
        Self { seal: seal_of(&header), ..header }
    }

    /// Reads the header from the file's first bytes, of which there may be too few.
    pub fn parse(start: &[u8]) -> Result<Self> {
        if start.is_empty() {
            return Err(Error::NotADatabase { reason: "it is empty".into() });
        }
        let header = start.get(..size_of::<Self>()).map(bytemuck::pod_read_unaligned::<Self>);
        let begins_right = start.iter().zip(MAGIC).all(|(&found, expected)| found == expected);
        let sealed = header.filter(|&header| seal_of(&Self { magic: MAGIC, ..header }) == header.seal);
        match (begins_right, sealed) {
            (true, Some(header)) if header.read_version > VERSION => Err(newer("read", header.read_version)),
            (true, Some(header)) => Ok(header),
            (false, None) => {
                Err(Error::NotADatabase { reason: "it does not begin with the episodb signature".into() })
            }
            _ => Err(Error::corrupt(0, "the file header is cut short or fails its checksum")),
        }
    }

    pub fn check_writable(&self) -> Result<()> {
        if self.write_version > VERSION { Err(newer("write", self.write_version)) } else { Ok(()) }
    }
}

fn newer(action: &'static str, version: u32) -> Error {
    Error::NewerFormat { action, feature: format!("format version {version}; this release knows {VERSION}") }
}

/// Points at a commit record. The valid slot with the higher sequence number names the current commit.
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Slot {
    pub sequence: u64,
    pub commit: Link,
    reserved: [u32; 7],
    seal: u32,
}

impl Slot {
    pub fn new(sequence: u64, commit: Link) -> Self {
        let slot = Self { sequence, commit, ..Self::zeroed() };
        Self { seal: seal_of(&slot), ..slot }
    }

    pub fn is_valid(&self) -> bool {
        self.seal == seal_of(self)
    }
}
