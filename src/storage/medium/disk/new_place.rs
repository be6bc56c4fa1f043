//! The `Place` of a database being created, which gets its name only once it is complete.

use std::path::Path;
use std::sync::{Arc, Mutex};

use super::errors::failed;
use super::file::{DiskFile, Paths};
use super::{Access, NewFile, system};
use crate::error::{Error, Result};
use crate::mutex::hold;
use crate::storage::medium::{File, Place, Replacement};

pub(crate) struct NewPlace {
    destination: Arc<Path>,
    /// None once it is published.
    current: Arc<Mutex<Option<NewFile>>>,
}

impl NewPlace {
    /// Starts with an empty file, which only those who may read `source` can read.
    pub fn new(destination: &Path, source: Access) -> Result<Arc<Self>> {
        let current = Arc::new(Mutex::new(Some(NewFile::create(destination, source)?)));
        Ok(Arc::new(Self { destination: destination.into(), current }))
    }

    /// Gives the file its name. Handles that were opened here are of no more use.
    pub fn publish(&self) -> Result<()> {
        let current = hold(&self.current).take();
        current.ok_or(Error::Moved)?.publish()
    }

    fn handle(&self, file: &NewFile, write: bool) -> Result<Arc<dyn File>> {
        let path: Arc<Path> = file.path.as_path().into();
        DiskFile::open(
            Paths { shown: self.destination.clone(), present: path.clone(), home: path },
            write,
            true,
        )
    }
}

impl Place for NewPlace {
    fn open(&self, write: bool) -> Result<Arc<dyn File>> {
        self.handle(hold(&self.current).as_ref().ok_or(Error::Moved)?, write)
    }

    fn create_replacement(&self) -> Result<Replacement> {
        let old = hold(&self.current).as_ref().ok_or(Error::Moved)?.path.clone();
        let new = NewFile::create(&self.destination, Access::OWNER_ALONE)?;
        system::keep_access(&old, &new.path).map_err(failed("create", &self.destination))?;
        let (file, current) = (self.handle(&new, true)?, self.current.clone());
        let install = move || hold(&current).replace(new).map(drop).ok_or(Error::Moved);
        Ok(Replacement { file, install: Box::new(install) })
    }

    fn create_scratch(&self) -> Result<Arc<dyn File>> {
        DiskFile::scratch(&self.destination, true)
    }

    fn is_shared(&self) -> bool {
        false
    }

    fn sync_name(&self) -> Result<()> {
        Ok(())
    }
}
