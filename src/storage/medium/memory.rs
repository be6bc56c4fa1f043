//! A database file that lives and dies with the process.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::{Claim, File, Place, Replacement, copy_out};
use crate::error::Result;
use crate::mutex::hold;

#[derive(Default)]
pub(crate) struct MemoryPlace {
    current: Arc<Mutex<Arc<MemoryFile>>>,
}

#[derive(Default)]
struct MemoryFile {
    contents: Mutex<Vec<u8>>,
    locked: AtomicBool,
    replaced: AtomicBool,
    claims: Arc<Mutex<BTreeSet<u64>>>,
}

struct MemoryClaim(Arc<Mutex<BTreeSet<u64>>>, u64);

impl Drop for MemoryClaim {
    fn drop(&mut self) {
        hold(&self.0).remove(&self.1);
    }
}

impl Place for MemoryPlace {
    fn open(&self, _: bool) -> Result<Arc<dyn File>> {
        Ok(hold(&self.current).clone())
    }

    fn create_replacement(&self) -> Result<Replacement> {
        let (current, new) = (self.current.clone(), Arc::<MemoryFile>::default());
        let file = new.clone();
        let install = move || {
            let mut current = hold(&current);
            std::mem::replace(&mut *current, new).replaced.store(true, Ordering::SeqCst);
            Ok(())
        };
        Ok(Replacement { file, install: Box::new(install) })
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

    fn claim(&self, byte: u64) -> Option<Claim> {
        let is_free = hold(&self.claims).insert(byte);
        is_free.then(|| Box::new(MemoryClaim(self.claims.clone(), byte)) as Claim)
    }

    fn is_claimed(&self, bytes: Range<u64>) -> bool {
        hold(&self.claims).range(bytes).next().is_some()
    }

    fn is_replaced(&self) -> Result<bool> {
        Ok(self.replaced.load(Ordering::SeqCst))
    }
}
