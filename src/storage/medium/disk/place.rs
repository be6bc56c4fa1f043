//! The `Place` of a database file that exists on disk.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use super::errors::{failed, failed_to_open};
use super::file::{DiskFile, Paths};
use super::system::Handle;
use super::{Access, NewFile, system};
use crate::error::{Error, Result};
use crate::storage::medium::{File, Place, Replacement};

/// File systems take names of 255 bytes, and a replacement's is nine longer than the file's.
const LONGEST_NAME: usize = 246;

#[derive(Clone)]
pub(crate) struct DiskPlace {
    /// Absolute and free of links, so that a replacement lands beside the real file.
    path: Arc<Path>,
    /// Always the same, so that the next writer can remove what a crash has left.
    replacement_name: PathBuf,
    may_map: bool,
}

impl DiskPlace {
    pub fn find(path: &Path, may_map: bool) -> Result<Self> {
        // Opening a pipe would wait for ever.
        if !fs::metadata(path).map_err(failed_to_open(path))?.is_file() {
            return Err(Error::NotADatabase { reason: "it is a folder or a device, not a file".into() });
        }
        let real = fs::canonicalize(path).map_err(failed_to_open(path))?;
        let mut name = real.file_name().unwrap_or_default().to_owned();
        if name.len() > LONGEST_NAME {
            name = format!("{:08x}", crc32fast::hash(name.as_encoded_bytes())).into();
        }
        let replacement_name = OsString::from_iter([".".into(), name, "-rewrite".into()]).into();
        Ok(Self { path: real.into(), replacement_name, may_map })
    }

    fn file(&self, present: Arc<Path>, write: bool) -> Result<Arc<dyn File>> {
        DiskFile::open(
            Paths { shown: self.path.clone(), present, home: self.path.clone() },
            write,
            self.may_map,
        )
    }

    fn prepare(&self, begin: impl FnOnce() -> io::Result<NewFile>) -> io::Result<NewFile> {
        system::check_replaceable(&self.path)?;
        let no_room =
            |cause: io::Error| io::Error::new(cause.kind(), format!("its folder takes no new file: {cause}"));
        let new = begin().map_err(no_room)?;
        system::keep_access(&self.path, &new.path)?;
        Ok(new)
    }

    fn install(&self, new: NewFile) -> io::Result<()> {
        self.discard_leftover();
        if !Handle::new(new.file.try_clone()?).is_at(&new.path)? {
            return Err(io::Error::other("another file has taken the name of its unfinished copy"));
        }
        // The file may have got another link, or other readers, while its replacement was being written.
        system::check_replaceable(&self.path)?;
        system::keep_access(&self.path, &new.path)?;
        new.install()
    }
}

impl Place for DiskPlace {
    fn open(&self, write: bool) -> Result<Arc<dyn File>> {
        self.file(self.path.clone(), write)
    }

    fn create_replacement(&self) -> Result<Replacement> {
        self.discard_leftover();
        let begin = || NewFile::begin(&self.path, &self.replacement_name, Access::OWNER_ALONE.mode, true);
        let new = self.prepare(begin).map_err(|cause| match cause.kind() {
            // Another process is writing one.
            io::ErrorKind::AlreadyExists => {
                Error::AlreadyExists { path: self.path.with_file_name(&self.replacement_name) }
            }
            _ => failed("rewrite", &self.path)(cause),
        })?;
        let (file, place) = (self.file(new.path.as_path().into(), true)?, self.clone());
        let install = move || place.install(new).map_err(failed("rewrite", &place.path));
        Ok(Replacement { file, install: Box::new(install) })
    }

    fn check_replaceable(&self) -> Result<()> {
        let trial = self.prepare(|| NewFile::made_from(Access::OWNER_ALONE, &self.path, true));
        trial.map(drop).map_err(failed("rewrite", &self.path))
    }

    fn discard_leftover(&self) {
        let path = self.path.with_file_name(&self.replacement_name);
        // Its writer keeps it locked for as long as it lives.
        let is_in_use = self.file(path.as_path().into(), true).is_ok_and(|file| {
            let locked = file.try_lock();
            file.unlock();
            matches!(locked, Ok(false))
        });
        if !is_in_use {
            let _ = fs::remove_file(path);
        }
    }

    fn create_scratch(&self) -> Result<Arc<dyn File>> {
        DiskFile::scratch(&self.path, self.may_map)
    }

    fn sync_name(&self) -> Result<()> {
        system::sync_name(&self.path).map_err(failed("sync the name of", &self.path))
    }
}
