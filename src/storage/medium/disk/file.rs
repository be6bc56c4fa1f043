//! An open database file.

use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::errors::{failed, failed_to_open};
use super::system::{self, Handle};
use super::{Access, NewFile};
use crate::error::{Error, Result};
use crate::storage::medium::bytes::SMALLEST_VIEW;
use crate::storage::medium::{Bytes, Claim, File, MemoryPlace, Place};

/// A file's paths. They differ only for a new file that does not have its final name yet.
#[derive(Clone)]
pub(super) struct Paths {
    /// What messages call it.
    pub shown: Arc<Path>,
    /// Where it is opened and locked.
    pub present: Arc<Path>,
    /// Where it must be to take commits. If this path leads elsewhere, the file has been replaced.
    pub home: Arc<Path>,
}

pub(super) struct DiskFile {
    handle: Handle,
    paths: Paths,
    is_writable: bool,
    may_map: bool,
}

impl DiskFile {
    pub fn open(paths: Paths, write: bool, may_map: bool) -> Result<Arc<dyn File>> {
        let opened = OpenOptions::new().read(true).write(write).open(&paths.present);
        let handle = Handle::new(opened.map_err(failed_to_open(&paths.shown))?);
        Ok(Arc::new(Self { handle, paths, is_writable: write, may_map }))
    }

    /// An empty file that has no name: beside `database`, or else in the temporary folder, or else in memory.
    pub fn scratch(database: &Arc<Path>, may_map: bool) -> Result<Arc<dyn File>> {
        let beside = |path: &Path| NewFile::made_from(Access::OWNER_ALONE, path, false);
        let Ok(new) = beside(database).or_else(|_| beside(&std::env::temp_dir().join("scratch"))) else {
            return MemoryPlace::default().open(true);
        };
        let path: Arc<Path> = new.path.as_path().into();
        Self::open(Paths { shown: database.clone(), present: path.clone(), home: path }, true, may_map)
    }

    fn failed(&self, action: &'static str) -> impl FnOnce(io::Error) -> Error {
        failed(action, &self.paths.shown)
    }
}

impl File for DiskFile {
    fn size(&self) -> Result<u64> {
        // All reads and writes are positional, so the cursor is free.
        self.handle.file().seek(SeekFrom::End(0)).map_err(self.failed("inspect"))
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<bool> {
        match self.handle.read_exact_at(buffer, offset) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(false),
            outcome => outcome.map(|()| true).map_err(self.failed("read")),
        }
    }

    fn view(&self, offset: u64, length: usize) -> Result<Option<Bytes>> {
        let map = |file| Bytes::map(file, offset, length).map_err(self.failed("map"));
        if !self.may_map || length < SMALLEST_VIEW {
            return Ok(None);
        }
        if self.is_writable {
            return map(self.handle.file()).map(Some);
        }
        // On overlayfs, the first writer gets a copy of the file. A descriptor from before then reads that copy, but
        // maps the original, which lacks the later commits.
        let named = fs::File::open(&self.paths.present).ok().map(Handle::new);
        named
            .as_ref()
            .filter(|named| named.is_same_as(&self.handle).unwrap_or(false))
            .map(|it| map(it.file()))
            .transpose()
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.handle.write_all_at(bytes, offset).map_err(self.failed("write"))
    }

    fn truncate(&self, length: u64) -> Result<()> {
        self.handle.truncate(length).map_err(self.failed("truncate"))
    }

    fn sync(&self) -> Result<()> {
        system::sync(self.handle.file(), std::fs::File::sync_data).map_err(self.failed("sync"))
    }

    fn try_lock(&self) -> Result<bool> {
        match self.handle.try_lock(&self.paths.present) {
            // The path is gone. The caller's check for a replaced file deals with that.
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            outcome => outcome.map_err(self.failed("lock")),
        }
    }

    fn unlock(&self) {
        self.handle.unlock();
    }

    fn claim(&self, byte: u64) -> Option<Claim> {
        self.handle.claim(&self.paths.present, byte).unwrap_or_else(|_| Some(Box::new(())))
    }

    fn is_claimed(&self, bytes: Range<u64>) -> bool {
        self.handle.is_claimed(bytes).unwrap_or(false)
    }

    fn access(&self) -> Result<Access> {
        system::access_of(self.handle.file()).map_err(self.failed("inspect"))
    }

    fn restrict_to(&self, source: Access) -> Result<()> {
        system::restrict(self.handle.file(), source).map_err(self.failed("set the permissions of"))
    }

    fn is_replaced(&self) -> Result<bool> {
        match self.handle.is_at(&self.paths.home) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(true),
            found => found.map(|is_there| !is_there).map_err(self.failed("inspect")),
        }
    }
}
