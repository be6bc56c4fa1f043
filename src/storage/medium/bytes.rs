//! Immutable bytes, mapped or held, aligned for every record in the format.
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::ops::{Deref, Range};
use std::sync::Arc;
use std::{fs, io};

use bytemuck::{Pod, Zeroable};
use memmap2::{Mmap, MmapOptions};

use super::File;
use crate::error::{Error, Result};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

enum Owner {
    Map(Mmap),
    Lines(Vec<CacheLine>),
    Caller(Arc<Cow<'static, [u8]>>),
}

/// A range of a file, readable in place.
pub struct Bytes {
    owner: Owner,
    range: Range<usize>,
}

impl Bytes {
    pub(super) fn map(file: &fs::File, offset: u64, length: usize) -> io::Result<Self> {
        // SAFETY: the range is a finished section. No episodb process rewrites or cuts off a
        // committed section, and a writer drops its maps of uncommitted ones before it takes them
        // back. That other programs leave an open database alone is a documented condition of use.
        let map = unsafe { MmapOptions::new().offset(offset).len(length).map(file)? };
        Ok(Self { owner: Owner::Map(map), range: 0..length })
    }

    pub(super) fn read(file: &(impl File + ?Sized), offset: u64, length: usize) -> Result<Self> {
        let mut lines = zeroed_lines(length);
        if !file.read_at(offset, &mut bytemuck::cast_slice_mut(&mut lines)[..length])? {
            return Err(Error::corrupt(offset, "the file ends inside this section"));
        }
        Ok(Self { owner: Owner::Lines(lines), range: 0..length })
    }

    pub(crate) fn copy(bytes: &[u8]) -> Self {
        Self::edited_copy(bytes, |_| {})
    }

    pub(crate) fn edited_copy(bytes: &[u8], edit: impl FnOnce(&mut [u8])) -> Self {
        let mut lines = zeroed_lines(bytes.len());
        let copy = &mut bytemuck::cast_slice_mut(&mut lines)[..bytes.len()];
        copy.copy_from_slice(bytes);
        edit(copy);
        Self { owner: Owner::Lines(lines), range: 0..bytes.len() }
    }

    /// Borrows part of a caller's buffer, if it is inside the buffer and aligned.
    pub(super) fn share(buffer: &Arc<Cow<'static, [u8]>>, offset: u64, length: usize) -> Option<Self> {
        let start = usize::try_from(offset).ok()?;
        let range = start..start.checked_add(length)?;
        let aligned = buffer.get(range.clone())?.as_ptr().cast::<u64>().is_aligned();
        aligned.then(|| Self { owner: Owner::Caller(buffer.clone()), range })
    }
}

fn zeroed_lines(length: usize) -> Vec<CacheLine> {
    vec![CacheLine::zeroed(); length.div_ceil(size_of::<CacheLine>())]
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        let whole: &[u8] = match &self.owner {
            Owner::Map(map) => map,
            Owner::Lines(lines) => bytemuck::cast_slice(lines),
            Owner::Caller(buffer) => buffer,
        };
        &whole[self.range.clone()]
    }
}
