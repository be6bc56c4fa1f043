//! A file on a disk that may be failing, as verification and salvage read it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::{Bytes, File};
use crate::error::{Error, Result};
use crate::mutex::hold;

/// What the system fails to read at the least.
const PAGE: u64 = 4096;
/// A file of up to this size is never mapped. A larger one may not fit in memory.
const LARGEST_COPY: u64 = 1 << 30;
const PROBED_AT_ONCE: usize = 1 << 20;

/// It reads zeros where the disk gives an error, so that the checksums show what is lost there. Through a map,
/// that would raise `SIGBUS`.
pub(crate) struct Suspect {
    file: Arc<dyn File>,
    /// The pages that could not be read, with the cause.
    unreadable: Mutex<BTreeMap<u64, String>>,
}

impl Suspect {
    pub fn new(file: Arc<dyn File>) -> Arc<Self> {
        Arc::new(Self { file, unreadable: Mutex::default() })
    }

    /// An error for each run of pages that could not be read.
    pub fn damage(&self) -> Vec<Error> {
        let unreadable = hold(&self.unreadable);
        let describe = |run: &[(&u64, &String)]| {
            Error::corrupt(
                run[0].0 * PAGE,
                format!("{} bytes cannot be read: {}", run.len() as u64 * PAGE, run[0].1),
            )
        };
        Vec::from_iter(&*unreadable).chunk_by(|a, b| a.0 + 1 == *b.0).map(describe).collect()
    }

    fn has_unreadable(&self, offset: u64, length: usize) -> bool {
        let end = offset.saturating_add(length as u64).div_ceil(PAGE);
        hold(&self.unreadable).range(offset / PAGE..end).next().is_some()
    }

    /// A bad sector can take seconds to fail, so it is not tried again.
    fn read_page(&self, offset: u64, buffer: &mut [u8]) -> Result<bool> {
        if !self.has_unreadable(offset, buffer.len()) {
            match self.file.read_at(offset, buffer) {
                Err(Error::Io { source, .. }) => {
                    drop(hold(&self.unreadable).insert(offset / PAGE, source.to_string()))
                }
                read => return read,
            }
        }
        buffer.fill(0);
        Ok(true)
    }
}

impl File for Suspect {
    fn size(&self) -> Result<u64> {
        self.file.size()
    }

    fn read_at(&self, mut offset: u64, mut buffer: &mut [u8]) -> Result<bool> {
        if !self.has_unreadable(offset, buffer.len())
            && let Ok(is_whole) = self.file.read_at(offset, buffer)
        {
            return Ok(is_whole);
        }
        if offset.saturating_add(buffer.len() as u64) > self.size()? {
            return Ok(false);
        }
        while !buffer.is_empty() {
            let (page, rest) = buffer.split_at_mut(buffer.len().min((PAGE - offset % PAGE) as usize));
            if !self.read_page(offset, page)? {
                return Ok(false);
            }
            (offset, buffer) = (offset + page.len() as u64, rest);
        }
        Ok(true)
    }

    /// In a large file, a range is mapped once all of it has been read without an error.
    fn view(&self, offset: u64, length: usize) -> Result<Option<Bytes>> {
        if self.size()? <= LARGEST_COPY {
            return Ok(None);
        }
        let (mut buffer, mut is_whole) = (vec![0; PROBED_AT_ONCE], true);
        for start in (0..length).step_by(PROBED_AT_ONCE) {
            is_whole &=
                self.read_at(offset + start as u64, &mut buffer[..PROBED_AT_ONCE.min(length - start)])?;
        }
        if is_whole && !self.has_unreadable(offset, length) {
            self.file.view(offset, length)
        } else {
            Ok(None)
        }
    }

    fn write_at(&self, _: u64, _: &[u8]) -> Result<()> {
        Err(Error::ReadOnly)
    }

    fn truncate(&self, _: u64) -> Result<()> {
        Err(Error::ReadOnly)
    }

    fn sync(&self) -> Result<()> {
        Err(Error::ReadOnly)
    }

    fn try_lock(&self) -> Result<bool> {
        Err(Error::ReadOnly)
    }

    fn unlock(&self) {}

    fn is_replaced(&self) -> Result<bool> {
        self.file.is_replaced()
    }
}
