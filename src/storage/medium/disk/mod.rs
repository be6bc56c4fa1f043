//! A database file on a file system.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::system::Handle;
use super::{Bytes, File, OPEN_TO_ALL, Place};
use crate::error::{Error, Result};

/// Below this size, reading a section costs less than mapping it.
const SMALLEST_MAP: usize = 64 << 10;

pub(crate) struct DiskPlace {
    /// Absolute and free of links, so that a replacement lands beside the real file.
    path: Arc<Path>,
    replacement: PathBuf,
}

fn failed(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |source| Error::Io { action, path: path.to_owned(), source }
}

fn failed_to_open(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |source| match source.kind() {
        ErrorKind::NotFound => Error::NotFound { path: path.to_owned() },
        _ => failed("open", path)(source),
    }
}

impl DiskPlace {
    /// The place of a file that exists.
    pub fn find(path: &Path) -> Result<Self> {
        // Opening a pipe would wait for ever.
        if !fs::metadata(path).map_err(failed_to_open(path))?.is_file() {
            return Err(Error::NotADatabase { reason: "it is a folder or a device, not a file".into() });
        }
        let real = fs::canonicalize(path).map_err(failed_to_open(path))?;
        let mut name = OsString::from(".");
        name.extend([real.file_name().unwrap_or_default(), "-rewrite".as_ref()]);
        Ok(Self { replacement: real.with_file_name(name), path: real.into() })
    }

    /// Takes the name with an empty file, which the first commit replaces.
    pub fn claim(path: &Path, may_exist: bool, mode: u32) -> Result<Self> {
        if !(may_exist && path.exists()) {
            let claimed = system::creating_with(mode & OPEN_TO_ALL | 0o600)
                .write(true)
                .create(true)
                .truncate(false)
                .create_new(!may_exist)
                .open(path);
            claimed.map_err(|source| match source.kind() {
                ErrorKind::AlreadyExists => Error::AlreadyExists { path: path.to_owned() },
                _ => failed("create", path)(source),
            })?;
        }
        Self::find(path)
    }

    /// Gives up a claim that came to nothing.
    pub fn release(&self) {
        let Ok(file) = self.open(true) else { return };
        let unused = || Ok::<_, Error>(file.try_lock()? && !file.is_replaced()? && file.size()? == 0);
        if unused().unwrap_or(false) {
            let _ = fs::remove_file(&self.path);
        }
    }

    fn wrap(&self, file: fs::File) -> Arc<dyn File> {
        Arc::new(DiskFile { handle: Handle::new(file), path: self.path.clone() })
    }
}

impl Place for DiskPlace {
    fn open(&self, write: bool) -> Result<Arc<dyn File>> {
        let opened = OpenOptions::new().read(true).write(write).open(&self.path);
        Ok(self.wrap(opened.map_err(failed_to_open(&self.path))?))
    }

    fn create_replacement(&self) -> Result<Arc<dyn File>> {
        self.discard_replacement();
        let create = || {
            let original = fs::metadata(&self.path)?;
            let mut options = system::creating_with(0o600);
            let file = options.read(true).write(true).create_new(true).open(&self.replacement)?;
            system::copy_access(&original, &file)?;
            Ok(file)
        };
        Ok(self.wrap(create().map_err(failed("create", &self.replacement))?))
    }

    fn install_replacement(&self) -> Result<()> {
        fs::rename(&self.replacement, &self.path).map_err(failed("replace", &self.path))
    }

    fn discard_replacement(&self) {
        let _ = fs::remove_file(&self.replacement);
    }

    fn sync_name(&self) -> Result<()> {
        system::sync_name(&self.path).map_err(failed("sync the name of", &self.path))
    }
}

struct DiskFile {
    handle: Handle,
    path: Arc<Path>,
}

impl File for DiskFile {
    fn size(&self) -> Result<u64> {
        // All reads and writes are positional, so the cursor is free.
        self.handle.file().seek(SeekFrom::End(0)).map_err(failed("inspect", &self.path))
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<bool> {
        match self.handle.read_exact_at(buffer, offset) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(false),
            outcome => outcome.map(|()| true).map_err(failed("read", &self.path)),
        }
    }

    fn view(&self, offset: u64, length: usize) -> Result<Bytes> {
        if length < SMALLEST_MAP {
            return Bytes::read(self, offset, length);
        }
        Bytes::map(self.handle.file(), offset, length).map_err(failed("map", &self.path))
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.handle.write_all_at(bytes, offset).map_err(failed("write", &self.path))
    }

    fn truncate(&self, length: u64) -> Result<()> {
        self.handle.truncate(length).map_err(failed("truncate", &self.path))
    }

    fn sync(&self) -> Result<()> {
        self.handle.file().sync_data().map_err(failed("sync", &self.path))
    }

    fn try_lock(&self) -> Result<bool> {
        self.handle.try_lock().map_err(failed("lock", &self.path))
    }

    fn unlock(&self) {
        self.handle.unlock();
    }

    fn mode(&self) -> Result<u32> {
        self.handle.mode().map_err(failed("inspect", &self.path))
    }

    fn is_replaced(&self) -> Result<bool> {
        match self.handle.is_at(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(true),
            found => found.map(|is_there| !is_there).map_err(failed("inspect", &self.path)),
        }
    }
}
