//! Reading, writing, syncing and locking an open file.

use std::fs::{self, File, TryLockError};
use std::ops::Range;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::{Mutex, MutexGuard};
use std::{io, process};

use rustix::io::Errno;

use super::claims;
use crate::mutex::hold;
use crate::storage::medium::Claim;

/// The process, and the descriptor of the handle that a lock was taken for.
type Holder = (u32, RawFd);

/// The write locks and claims held. An `flock` lasts while any process has its descriptor open or mapped, so each lock
/// gets a descriptor of its own, which is never mapped, and which a forked child can find here and close.
static LOCKS: Mutex<Vec<(Holder, File)>> = Mutex::new(Vec::new());

fn locks() -> MutexGuard<'static, Vec<(Holder, File)>> {
    hold(&LOCKS)
}

pub fn close_inherited_locks() {
    // Do not block: a thread that held the mutex at the fork does not exist in the child, and would never
    // release it.
    if let Ok(mut locks) = LOCKS.try_lock() {
        locks.retain(|((process, _), _)| *process == process::id());
    }
}

/// Syncs with `thorough`, falling back to plain `fsync`. On macOS Rust's syncs use `F_FULLFSYNC`, which SMB,
/// WebDAV and other volumes lack.
pub fn sync(file: &File, thorough: fn(&File) -> io::Result<()>) -> io::Result<()> {
    thorough(file).or_else(|error| match Errno::from_io_error(&error) {
        Some(Errno::NOTSUP | Errno::NOTTY | Errno::INVAL) => Ok(rustix::fs::fsync(file)?),
        _ => Err(error),
    })
}

/// Releases a lock or a claim when it is dropped.
struct Held(Holder);

impl Drop for Held {
    fn drop(&mut self) {
        // In a forked child, it is the parent's.
        let held = locks().extract_if(.., |(other, _)| *other == self.0 && other.0 == process::id()).next();
        // Closing is not enough: a child may have the descriptor too.
        held.iter().for_each(|(_, file)| drop((file.unlock(), claims::release(file))));
    }
}

pub struct Handle(File);

impl Handle {
    pub fn new(file: File) -> Self {
        Self(file)
    }

    pub fn file(&self) -> &File {
        &self.0
    }

    pub fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.0.read_exact_at(buffer, offset)
    }

    pub fn write_all_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        self.0.write_all_at(bytes, offset)
    }

    pub fn truncate(&self, length: u64) -> io::Result<()> {
        self.0.set_len(length)
    }

    /// Locks the file at `path` through a new descriptor. The caller must then check that `path` still names
    /// this file.
    pub fn try_lock(&self, path: &Path) -> io::Result<bool> {
        let lock = File::options().write(true).open(path)?;
        match lock.try_lock() {
            Ok(()) => locks().push((self.holder(), lock)),
            Err(TryLockError::WouldBlock) => return Ok(false),
            Err(TryLockError::Error(error)) => return Err(error),
        }
        Ok(true)
    }

    pub fn unlock(&self) {
        drop(Held(self.holder()));
    }

    pub fn claim(&self, path: &Path, byte: u64) -> io::Result<Option<Claim>> {
        let file = File::options().write(true).open(path)?;
        let holder = (process::id(), file.as_raw_fd());
        Ok(claims::take(&file, byte)?.then(|| {
            locks().push((holder, file));
            Box::new(Held(holder)) as Claim
        }))
    }

    pub fn is_claimed(&self, bytes: Range<u64>) -> io::Result<bool> {
        claims::is_taken(&self.0, bytes)
    }

    fn holder(&self) -> Holder {
        (process::id(), self.0.as_raw_fd())
    }

    pub fn is_same_as(&self, other: &Self) -> io::Result<bool> {
        let (own, other) = (self.0.metadata()?, other.0.metadata()?);
        Ok((other.dev(), other.ino()) == (own.dev(), own.ino()))
    }

    pub fn is_at(&self, path: &Path) -> io::Result<bool> {
        let (own, named) = (self.0.metadata()?, fs::metadata(path)?);
        Ok((named.dev(), named.ino()) == (own.dev(), own.ino()))
    }
}
