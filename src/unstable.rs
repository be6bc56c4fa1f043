//! Internals, opened up for this project's own tests and benchmarks. They are no part of the API, and may
//! change in any release.

use std::sync::Arc;

pub use crate::kernel::exposed as kernels;
pub use crate::storage::medium::{Claim, File, Place, Replacement};
use crate::storage::{Store, Writer};
use crate::upkeep::{compact, salvage};
use crate::{Database, Embedder, Error, OpenOptions, Result, Salvage, Snapshot};

const PATH: &str = "a simulated disk";

pub fn open_or_create(options: &OpenOptions, place: Arc<dyn Place>) -> Result<Database> {
    options.on(place)
}

/// Lowers the bounds on a writer's work, so that a small file behaves like a large one.
pub fn with_bounds(mut options: OpenOptions, [small, merged, copied, drafted]: [u64; 4]) -> OpenOptions {
    options.settings.policy.bounds =
        crate::write::Bounds { small, merged, copied, drafted: drafted as usize };
    options
}

pub fn salvage(
    damaged: &dyn Place,
    destination: Arc<dyn Place>,
    embedder: Option<Arc<dyn Embedder>>,
) -> Result<Salvage> {
    let writer = first_writer(destination)?;
    salvage::salvage(&*damaged.open(false)?, embedder, writer)
}

pub fn reduce(source: &Snapshot, destination: Arc<dyn Place>) -> Result<()> {
    compact::reduce(source.catalog(), first_writer(destination)?).map(drop)
}

pub fn io_error(action: &'static str, source: std::io::Error) -> Error {
    Error::Io { action, path: PATH.into(), source }
}

fn first_writer(place: Arc<dyn Place>) -> Result<Writer> {
    Store::new(place, true).initialise(Default::default())?.ok_or(Error::AlreadyExists { path: PATH.into() })
}

/// Every text of the dictionary, those of deleted episodes included.
pub fn texts(snapshot: &crate::Snapshot) -> crate::Result<Vec<String>> {
    let (dictionary, table) = (&snapshot.catalog().dictionary, crate::format::dictionary::TEXTS);
    (table.lowest_id..dictionary.next_id(table))
        .map(|id| Ok(dictionary.text(id)?.unwrap_or_default().into()))
        .collect()
}
