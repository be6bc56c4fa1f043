//! Immutable bytes, mapped, held or read on demand, aligned for every record in the format.
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::{fs, io, slice};

use bytemuck::{Pod, Zeroable};
use memmap2::{Mmap, MmapOptions, MmapRaw};

use super::File;
use crate::error::{Error, Result};
use crate::kernel::prefetch;
use crate::mutex::hold;

/// Below this size, reading all of a section costs less than mapping it.
pub(super) const SMALLEST_VIEW: usize = 64 << 10;
/// What is read on demand at the least.
const PAGE: usize = 4096;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

enum Owner {
    Map(Mmap),
    Lines(Vec<CacheLine>),
    Caller(Arc<Cow<'static, [u8]>>),
    OnDemand(Box<OnDemand>),
}

/// A private copy of part of a file, of which each page is read when it is first needed.
struct OnDemand {
    file: Arc<dyn File>,
    offset: u64,
    /// It takes no memory until it is written to.
    memory: MmapRaw,
    /// A bit for each page. Once that is set, the page is never written again.
    is_read: Box<[AtomicU64]>,
    reading: Mutex<()>,
}

impl OnDemand {
    #[inline]
    fn has(&self, page: usize) -> bool {
        self.is_read[page / 64].load(Ordering::Acquire) >> (page % 64) & 1 == 1
    }

    /// `range` must be inside the memory.
    #[inline(never)]
    fn get(&self, range: Range<usize>) -> Result<&[u8]> {
        assert!(range.start <= range.end && range.end <= self.memory.len());
        let pages = range.start / PAGE..range.end.div_ceil(PAGE);
        if !pages.clone().all(|page| self.has(page)) {
            self.read(pages)?;
        }
        // SAFETY: the range is inside the memory, which lives as long as `self`, and its pages have been read.
        Ok(unsafe { slice::from_raw_parts(self.memory.as_ptr().add(range.start), range.len()) })
    }

    #[cold]
    fn read(&self, mut pages: Range<usize>) -> Result<()> {
        let _alone = hold(&self.reading);
        while let Some(first) = pages.find(|&page| !self.has(page)) {
            let end = pages.find(|&page| self.has(page)).unwrap_or(pages.end);
            let (start, length) = (first * PAGE, self.memory.len().min(end * PAGE) - first * PAGE);
            // SAFETY: these pages are inside the memory. None has been lent out, since none has been read, and the
            // mutex keeps other threads from reading them.
            let buffer = unsafe { slice::from_raw_parts_mut(self.memory.as_mut_ptr().add(start), length) };
            if !self.file.read_at(self.offset + start as u64, buffer)? {
                return Err(Error::corrupt(
                    self.offset + start as u64,
                    "the file was cut short while it was open",
                ));
            }
            (first..end)
                .for_each(|page| _ = self.is_read[page / 64].fetch_or(1 << (page % 64), Ordering::Release));
        }
        Ok(())
    }
}

/// A range of a file, readable in place.
pub struct Bytes {
    owner: Owner,
    range: Range<usize>,
}

impl Bytes {
    /// A range of `file`, which must be inside it and never change.
    pub(crate) fn of(file: &Arc<dyn File>, offset: u64, length: usize) -> Result<Self> {
        if let Some(view) = file.view(offset, length)? {
            return Ok(view);
        }
        if length < SMALLEST_VIEW {
            return Self::read(&**file, offset, length);
        }
        let failed = |source| Error::Io { action: "find memory for", path: "the database".into(), source };
        let memory = MmapOptions::new().len(length).no_reserve_swap().map_anon().map_err(failed)?.into();
        let is_read = (0..length.div_ceil(64 * PAGE)).map(|_| 0.into()).collect();
        let copy = OnDemand { file: file.clone(), offset, memory, is_read, reading: Mutex::default() };
        Ok(Self { owner: Owner::OnDemand(copy.into()), range: 0..length })
    }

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

impl Bytes {
    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.range.len()
    }

    #[inline(always)]
    fn in_place(&self) -> Result<&[u8], &OnDemand> {
        let whole: &[u8] = match &self.owner {
            Owner::Map(map) => map,
            Owner::Lines(lines) => bytemuck::cast_slice(lines),
            Owner::Caller(buffer) => buffer,
            Owner::OnDemand(copy) => return Err(copy),
        };
        Ok(&whole[self.range.clone()])
    }

    /// The caller must keep `range` within the [length](Self::len).
    #[inline(always)]
    pub(crate) fn get(&self, range: Range<usize>) -> Result<&[u8]> {
        match self.in_place() {
            Ok(all) => Ok(&all[range]),
            Err(copy) => copy.get(range),
        }
    }

    pub(crate) fn all(&self) -> Result<&[u8]> {
        self.get(0..self.len())
    }

    /// Any range is harmless.
    #[inline(always)]
    pub(crate) fn prefetch(&self, range: Range<usize>) {
        if let Some(bytes) = self.in_place().ok().and_then(|all| all.get(range)) {
            prefetch(bytes);
        }
    }
}
