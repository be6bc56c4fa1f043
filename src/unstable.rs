//! Internals, opened up for this project's own tests and benchmarks. They are no part of the API, and may
//! change in any release.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::format::commit::Receipt;
use crate::format::dictionary::TEXTS;
pub use crate::kernel::exposed as kernels;
pub use crate::storage::medium::{Claim, File, Place, Replacement};
use crate::storage::{Store, Writer};
use crate::upkeep::{compact, salvage};
use crate::{Database, Embedder, Error, OpenOptions, Result, Salvage, Snapshot};

const PATH: &str = "a simulated disk";

pub fn open_or_create(options: &OpenOptions, place: Arc<dyn Place>) -> Result<Database> {
    options.on(place, None)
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
    salvage::salvage(damaged.open(false)?, embedder, writer)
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

/// Every distinct text of the dictionaries, those of deleted episodes included.
pub fn texts(snapshot: &Snapshot) -> Result<BTreeSet<String>> {
    let union = snapshot.catalog().union();
    (TEXTS.lowest_id..union.next_id(TEXTS)).map(|id| union.text(id).map(Into::into)).collect()
}

/// Stores one fitted number, in place of any tuning.
pub fn set_tuned(database: &Database, part: &str, name: &str, value: f32) -> Result<()> {
    database.store_tuning([(part.into(), [(name.into(), value)].into())].into()).map(drop)
}

/// Stores the receipt of a made-up log, as an import of a large one would.
pub fn set_receipt(database: &Database) -> Result<()> {
    let mut transaction = database.write()?;
    transaction.whole_file()?.receipts = Some(vec![Receipt { path: 1, stamp: 2, episodes: 3 }]);
    transaction.commit()
}
