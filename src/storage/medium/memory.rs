//! A database file that lives and dies with the process.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::{File, Place, copy_out};
use crate::error::Result;
use crate::mutex::hold;

#[derive(Default)]
pub(crate) struct MemoryPlace {
    current: Mutex<Arc<MemoryFile>>,
    replacement: Mutex<Arc<MemoryFile>>,
}

#[derive(Default)]
struct MemoryFile {
    contents: Mutex<Vec<u8>>,
    locked: AtomicBool,
    replaced: AtomicBool,
}

impl Place for MemoryPlace {
    fn open(&self, _: bool) -> Result<Arc<dyn File>> {
        Ok(hold(&self.current).clone())
    }

    fn create_replacement(&self) -> Result<Arc<dyn File>> {
        self.discard_replacement();
        Ok(hold(&self.replacement).clone())
    }

    fn install_replacement(&self) -> Result<()> {
        let mut current = hold(&self.current);
        current.replaced.store(true, Ordering::SeqCst);
        *current = std::mem::take(&mut hold(&self.replacement));
        Ok(())
    }

    fn discard_replacement(&self) {
        *hold(&self.replacement) = Arc::default();
    }

    fn sync_name(&self) -> Result<()> {
        Ok(())
    }
}

impl File for MemoryFile {
    fn size(&self) -> Result<u64> {
        Ok(hold(&self.contents).len() as u64)
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<bool> {
        Ok(copy_out(&hold(&self.contents), offset, buffer))
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        let mut contents = hold(&self.contents);
        let range = offset as usize..offset as usize + bytes.len();
        if contents.len() < range.end {
            contents.resize(range.end, 0);
        }
        contents[range].copy_from_slice(bytes);
        Ok(())
    }

    fn truncate(&self, length: u64) -> Result<()> {
        hold(&self.contents).truncate(length as usize);
        Ok(())
    }

    fn sync(&self) -> Result<()> {
        Ok(())
    }

    fn try_lock(&self) -> Result<bool> {
        Ok(!self.locked.swap(true, Ordering::SeqCst))
    }

    fn unlock(&self) {
        self.locked.store(false, Ordering::SeqCst);
    }

    fn is_replaced(&self) -> Result<bool> {
        Ok(self.replaced.load(Ordering::SeqCst))
    }
}
