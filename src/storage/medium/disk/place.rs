//! The `Place` of a database file that exists on disk.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::{fs, io};

use super::file::{DiskFile, Paths, failed, failed_to_open};
use super::{Access, NewFile, system};
use crate::error::{Error, Result};
use crate::mutex::hold;
use crate::storage::medium::{File, Place};

/// File systems take names of 255 bytes, and a replacement's is nine longer than the file's.
const LONGEST_NAME: usize = 246;

pub(crate) struct DiskPlace {
    /// Absolute and free of links, so that a replacement lands beside the real file.
    path: Arc<Path>,
    /// Always the same, so that the next writer can remove what a crash has left.
    replacement_name: PathBuf,
    replacement: Mutex<Option<NewFile>>,
}

impl DiskPlace {
    pub fn find(path: &Path) -> Result<Self> {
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
        Ok(Self { path: real.into(), replacement_name, replacement: Mutex::default() })
    }

    fn replacement(&self) -> MutexGuard<'_, Option<NewFile>> {
        hold(&self.replacement)
    }

    fn paths(&self, present: Arc<Path>) -> Paths {
        Paths { shown: self.path.clone(), present, home: self.path.clone() }
    }

    fn begin_replacement(&self) -> io::Result<NewFile> {
        system::check_replaceable(&self.path)?;
        let new = NewFile::begin(&self.path, &self.replacement_name, Access::OWNER_ALONE.mode, true);
        let no_room =
            |cause: io::Error| io::Error::new(cause.kind(), format!("its folder takes no new file: {cause}"));
        let new = new.map_err(no_room)?;
        system::keep_access(&self.path, &new.path)?;
        Ok(new)
    }
}

impl Place for DiskPlace {
    fn open(&self, write: bool) -> Result<Arc<dyn File>> {
        DiskFile::open(self.paths(self.path.clone()), write)
    }

    fn create_replacement(&self) -> Result<Arc<dyn File>> {
        self.discard_replacement();
        let new = self.begin_replacement().map_err(failed("rewrite", &self.path))?;
        let file = DiskFile::open(self.paths(new.path.as_path().into()), true)?;
        *self.replacement() = Some(new);
        Ok(file)
    }

    fn install_replacement(&self) -> Result<()> {
        let new = self.replacement().take().ok_or(Error::Moved)?;
        // The file may have got another link, or other readers, while its replacement was being written.
        system::check_replaceable(&self.path)
            .and_then(|()| system::keep_access(&self.path, &new.path))
            .and_then(|()| new.install())
            .map_err(failed("rewrite", &self.path))
    }

    fn discard_replacement(&self) {
        let _dropped = self.replacement().take();
        let _ = fs::remove_file(self.path.with_file_name(&self.replacement_name));
    }

    fn sync_name(&self) -> Result<()> {
        system::sync_name(&self.path).map_err(failed("sync the name of", &self.path))
    }
}
