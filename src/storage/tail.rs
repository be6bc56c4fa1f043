//! The uncommitted end of the file, buffered so that a small commit is one write.

use std::process;
use std::sync::Arc;

use super::Section;
use super::medium::{Bytes, File};
use crate::error::{Error, Result};
use crate::format::section::Link;
use crate::interrupt::Interrupt;

const BUFFER_BYTES: usize = 1 << 20;
/// A new section up to this size is copied from the buffer. A larger one is read from the file when it is
/// needed.
const LARGEST_COPY: u64 = 64 << 10;

pub(super) struct Tail {
    file: Arc<dyn File>,
    /// The file offset of the buffer's first byte.
    flushed: u64,
    buffer: Vec<u8>,
    /// How far writes may have reached, failed ones included.
    reach: u64,
    pub failed: bool,
    /// The file is synced whenever so many bytes have been written since the last time.
    pub sync_every: u64,
    unsynced: u64,
    pub interrupt: Interrupt,
    /// Unlike `failed`, this is not cleared by a rewind.
    is_interrupted: bool,
    /// The process that began the commit. A forked child must neither add to it nor cut it off.
    process: u32,
}

impl Tail {
    pub fn new(file: Arc<dyn File>, start: u64) -> Self {
        Self {
            file,
            flushed: start,
            buffer: Vec::with_capacity(LARGEST_COPY as usize),
            reach: start,
            failed: false,
            sync_every: u64::MAX,
            unsynced: 0,
            interrupt: Interrupt::default(),
            is_interrupted: false,
            process: process::id(),
        }
    }

    pub fn position(&self) -> u64 {
        self.flushed + self.buffer.len() as u64
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        for piece in bytes.chunks(BUFFER_BYTES) {
            self.buffer.extend_from_slice(piece);
            if self.buffer.len() >= BUFFER_BYTES {
                self.flush()?;
            }
        }
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        if self.buffer.is_empty() {
            return self.check_sound();
        }
        let buffer = std::mem::take(&mut self.buffer);
        let written = self.write(self.flushed, &buffer);
        self.buffer = buffer;
        written?;
        self.flushed = self.position();
        self.unsynced += self.buffer.len() as u64;
        self.buffer.clear();
        if self.unsynced >= self.sync_every { self.sync() } else { Ok(()) }
    }

    pub fn sync(&mut self) -> Result<()> {
        self.flush()?;
        self.unsynced = 0;
        self.file.sync().inspect_err(|_| self.failed = true)
    }

    fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.check_process()?;
        self.check_interrupt()?;
        self.reach = self.reach.max(offset + bytes.len() as u64);
        self.file.write_at(offset, bytes).inspect_err(|_| self.failed = true)
    }

    /// Fails after an interruption, or after a failed write, which leaves a hole in what was appended.
    pub fn check_sound(&self) -> Result<()> {
        match (self.is_interrupted, self.failed) {
            (true, _) => Err(Error::Interrupted),
            (_, true) => Err(Error::TransactionFailed),
            _ => Ok(()),
        }
    }

    /// Asks the caller whether to stop, and then does as `check_sound`.
    pub fn check_interrupt(&mut self) -> Result<()> {
        self.is_interrupted = self.is_interrupted || self.interrupt.check().is_err();
        self.check_sound()
    }

    fn check_process(&self) -> Result<()> {
        if self.process != process::id() {
            return Err(Error::invalid("the transaction", "it belongs to the process that began it"));
        }
        Ok(())
    }

    /// How many of the `length` bytes at `offset` have left the buffer, and where the rest begin in it.
    fn locate(&self, offset: u64, length: usize) -> (usize, usize) {
        let in_file = self.flushed.saturating_sub(offset).min(length as u64);
        (in_file as usize, offset.saturating_sub(self.flushed) as usize)
    }

    /// Overwrites bytes that were appended.
    pub fn patch(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        let (in_file, start) = self.locate(offset, bytes.len());
        let (early, late) = bytes.split_at(in_file);
        self.buffer[start..][..late.len()].copy_from_slice(late);
        if early.is_empty() { Ok(()) } else { self.write(offset, early) }
    }

    /// Whether `bytes` are what was appended at `offset`.
    pub fn holds(&self, offset: u64, bytes: &[u8]) -> Result<bool> {
        self.check_sound()?;
        let (in_file, start) = self.locate(offset, bytes.len());
        let (early, late) = bytes.split_at(in_file);
        let mut stored = vec![0; in_file];
        let early_matches = early.is_empty() || self.file.read_at(offset, &mut stored)? && stored == early;
        Ok(early_matches && self.buffer[start..].starts_with(late))
    }

    /// Opens the section just appended, which will not be patched again.
    pub fn open(&mut self, link: &Link) -> Result<Arc<Section>> {
        self.check_sound()?;
        if let Some(start) = link.offset.checked_sub(self.flushed).filter(|_| link.length <= LARGEST_COPY) {
            return Section::parse(Bytes::copy(&self.buffer[start as usize..]), link.offset);
        }
        self.flush()?;
        Section::open(&self.file, link)
    }

    /// Discards everything from `offset` on, and clears any write failure. No map of those bytes may be
    /// alive.
    pub fn rewind(&mut self, offset: u64) -> Result<()> {
        self.flushed = self.flushed.min(offset);
        self.buffer.truncate((offset - self.flushed) as usize);
        if self.reach > self.flushed {
            self.failed = true;
            self.check_process()?;
            self.file.truncate(self.flushed)?;
            self.reach = self.flushed;
        }
        self.failed = false;
        Ok(())
    }
}
