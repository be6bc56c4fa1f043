//! Where the bytes live. Every read, write, sync and rename passes through these two traits.

mod bytes;
mod disk;
mod image;
mod memory;
mod scratch;
mod suspect;

use std::ops::Range;
use std::sync::Arc;

pub use bytes::Bytes;
#[cfg(any(feature = "hub", feature = "import"))]
pub(crate) use disk::NewFile;
#[cfg(feature = "hub")]
pub(crate) use disk::PARTIAL_PREFIX;
pub use disk::{Access, after_fork, remove_partial_files};
pub(crate) use disk::{DiskPlace, NewPlace, follow_links};
pub(crate) use image::Image;
pub(crate) use memory::MemoryPlace;
pub(crate) use scratch::Scratch;
pub(crate) use suspect::Suspect;

use crate::error::Result;

/// A database's location: a name that refers to its file, and room beside it for a replacement, as in a
/// compaction.
pub trait Place: Send + Sync {
    /// Opens the file that has the name now.
    fn open(&self, write: bool) -> Result<Arc<dyn File>>;

    /// Starts an empty replacement, or fails if it could not serve all users of the present file, as with
    /// hard links or another owner. The caller must hold the present file's lock. It may give `AlreadyExists`
    /// while another replacement is being written.
    fn create_replacement(&self) -> Result<Replacement>;

    /// Fails as `create_replacement` would, even while another replacement is being written.
    fn check_replaceable(&self) -> Result<()> {
        self.create_replacement().map(drop)
    }

    /// Removes a replacement that a dead process has left. The caller must hold the present file's lock.
    fn discard_leftover(&self) {}

    /// An empty file with no name, for work that is not yet part of the database.
    fn create_scratch(&self) -> Result<Arc<dyn File>> {
        MemoryPlace::default().open(true)
    }

    /// Whether other writers can reach the file.
    fn is_shared(&self) -> bool {
        true
    }

    /// Makes the last rename durable, by syncing the folder or its equivalent.
    fn sync_name(&self) -> Result<()>;
}

/// A file that is to take a database's name. Dropping `install` discards it.
pub struct Replacement {
    /// The new file.
    pub file: Arc<dyn File>,
    /// Gives it the name, atomically. The caller must hold the lock of the file that has the name.
    pub install: Box<dyn FnOnce() -> Result<()> + Send + Sync>,
}

/// An advisory lock on one byte, which lasts until this is dropped or its process ends.
pub type Claim = Box<dyn Send + Sync>;

/// An open database file.
pub trait File: Send + Sync {
    /// Its length in bytes.
    fn size(&self) -> Result<u64>;

    /// Fills `buffer` from `offset`. Returns false if the file ends first.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<bool>;

    /// Maps or reads a range, which must be inside the file and never change. With `None` it is read on demand.
    fn view(&self, offset: u64, length: usize) -> Result<Option<Bytes>> {
        Bytes::read(self, offset, length).map(Some)
    }

    /// Writes all of `bytes`, growing the file if need be.
    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()>;

    /// Cuts the file to `length` or, where the system forbids that, zeroes it from there on.
    fn truncate(&self, length: u64) -> Result<()>;

    /// Makes all writes so far durable.
    fn sync(&self) -> Result<()>;

    /// Takes the writer's lock, or returns false if another handle has it.
    fn try_lock(&self) -> Result<bool>;

    /// Releases the lock.
    fn unlock(&self);

    /// Claims `byte`, unless another has. Claims only order work: where the system has none, all succeed.
    fn claim(&self, _byte: u64) -> Option<Claim> {
        Some(Box::new(()))
    }

    /// Whether anyone has claimed one of `bytes`.
    fn is_claimed(&self, _bytes: Range<u64>) -> bool {
        false
    }

    /// Who may read the file. Files derived from it must allow no more.
    fn access(&self) -> Result<Access> {
        Ok(Access::ANYONE)
    }

    /// Narrows the file's permissions, so that nobody can read it who cannot read `source`.
    fn restrict_to(&self, _source: Access) -> Result<()> {
        Ok(())
    }

    /// Whether another file has taken this one's name.
    fn is_replaced(&self) -> Result<bool>;
}

/// [`File::read_at`] for a file that is a slice.
fn copy_out(contents: &[u8], offset: u64, buffer: &mut [u8]) -> bool {
    let source = usize::try_from(offset).ok().and_then(|start| contents.get(start..)?.get(..buffer.len()));
    source.map(|source| buffer.copy_from_slice(source)).is_some()
}
