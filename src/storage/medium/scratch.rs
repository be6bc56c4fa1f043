//! A temporary file that is made at the first write, since small work never leaves the writer's buffer.

use std::sync::{Arc, OnceLock};

use super::{Bytes, File, Place};
use crate::error::Result;

pub(crate) struct Scratch {
    place: Arc<dyn Place>,
    file: OnceLock<Arc<dyn File>>,
}

impl Scratch {
    pub fn new(place: Arc<dyn Place>) -> Self {
        Self { place, file: OnceLock::new() }
    }

    fn file(&self) -> Result<&Arc<dyn File>> {
        match self.file.get() {
            Some(file) => Ok(file),
            None => self.place.create_scratch().map(|file| self.file.get_or_init(|| file)),
        }
    }
}

impl File for Scratch {
    fn size(&self) -> Result<u64> {
        self.file()?.size()
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<bool> {
        self.file()?.read_at(offset, buffer)
    }

    fn view(&self, offset: u64, length: usize) -> Result<Option<Bytes>> {
        self.file()?.view(offset, length)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.file()?.write_at(offset, bytes)
    }

    fn truncate(&self, length: u64) -> Result<()> {
        self.file()?.truncate(length)
    }

    fn sync(&self) -> Result<()> {
        Ok(())
    }

    fn try_lock(&self) -> Result<bool> {
        Ok(true)
    }

    fn unlock(&self) {}

    fn is_replaced(&self) -> Result<bool> {
        Ok(false)
    }
}
