//! What a disk file needs of Unix.

use std::fs::{self, File, Metadata, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, fchown};
use std::path::Path;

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

    pub fn try_lock(&self) -> io::Result<bool> {
        match self.0.try_lock() {
            Ok(()) => Ok(true),
            Err(TryLockError::WouldBlock) => Ok(false),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    pub fn unlock(&self) {
        // Closing is not enough: a map of the file keeps the lock alive.
        let _ = self.0.unlock();
    }

    pub fn mode(&self) -> io::Result<u32> {
        Ok(self.0.metadata()?.mode())
    }

    pub fn is_at(&self, path: &Path) -> io::Result<bool> {
        let (own, named) = (self.0.metadata()?, fs::metadata(path)?);
        Ok((named.dev(), named.ino()) == (own.dev(), own.ino()))
    }
}

/// Options that give a new file the permissions `mode`, less the umask.
pub fn creating_with(mode: u32) -> OpenOptions {
    File::options().mode(mode).to_owned()
}

pub fn copy_access(original: &Metadata, copy: &File) -> io::Result<()> {
    // Only root can give a file away, but any member can keep its group.
    let _ = fchown(copy, None, Some(original.gid()));
    let _ = fchown(copy, Some(original.uid()), None);
    copy.set_permissions(original.permissions())
}

pub fn sync_name(path: &Path) -> io::Result<()> {
    File::open(path.parent().unwrap_or(path))?.sync_all()
}
