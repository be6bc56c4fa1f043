//! The `Place` of a database being created, which gets its name only once it is complete.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use super::file::{DiskFile, Paths, failed};
use super::{Access, NewFile, system};
use crate::error::{Error, Result};
use crate::mutex::hold;
use crate::storage::medium::{File, Place};

pub(crate) struct NewPlace {
    destination: Arc<Path>,
    files: Mutex<Files>,
}

struct Files {
    /// None once it is published.
    current: Option<NewFile>,
    replacement: Option<NewFile>,
}

impl NewPlace {
    /// Starts with an empty file, which only those who may read `source` can read.
    pub fn new(destination: &Path, source: Access) -> Result<Arc<Self>> {
        let files = Files { current: Some(NewFile::create(destination, source)?), replacement: None };
        Ok(Arc::new(Self { destination: destination.into(), files: Mutex::new(files) }))
    }

    /// Gives the file its name. Handles that were opened here are of no more use.
    pub fn publish(&self) -> Result<()> {
        let current = self.files().current.take();
        current.ok_or(Error::Moved)?.publish()
    }

    fn files(&self) -> MutexGuard<'_, Files> {
        hold(&self.files)
    }

    fn handle(&self, file: &NewFile, write: bool) -> Result<Arc<dyn File>> {
        let path: Arc<Path> = file.path.as_path().into();
        DiskFile::open(Paths { shown: self.destination.clone(), present: path.clone(), home: path }, write)
    }
}

impl Place for NewPlace {
    fn open(&self, write: bool) -> Result<Arc<dyn File>> {
        self.handle(self.files().current.as_ref().ok_or(Error::Moved)?, write)
    }

    fn create_replacement(&self) -> Result<Arc<dyn File>> {
        let mut files = self.files();
        let current = &files.current.as_ref().ok_or(Error::Moved)?.path;
        let new = NewFile::create(&self.destination, Access::OWNER_ALONE)?;
        system::keep_access(current, &new.path).map_err(failed("create", &self.destination))?;
        self.handle(files.replacement.insert(new), true)
    }

    fn install_replacement(&self) -> Result<()> {
        let mut files = self.files();
        files.current = files.replacement.take();
        Ok(())
    }

    fn discard_replacement(&self) {
        self.files().replacement = None;
    }

    fn sync_name(&self) -> Result<()> {
        Ok(())
    }
}
