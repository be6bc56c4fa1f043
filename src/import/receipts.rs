//! Knowing a log that has not changed since it was imported, without reading it.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::path::Path;

use twox_hash::XxHash3_128;

use super::options::Options;
use crate::Snapshot;
use crate::format::commit::Receipt;

/// Less than this is read again as quickly as its receipts are written.
const LEAST_BYTES: u64 = 1 << 20;
/// Every receipt is written again with any new one, which must save this many times their size in reading.
const LEAST_GAIN: u64 = 100;

/// The receipts of a database, by path.
#[derive(Clone, Debug, Default)]
pub(super) struct Receipts(BTreeMap<u64, Receipt>);

/// The receipt that a file would get now, but for its count of episodes.
pub(super) fn receipt(path: &Path, options: &Options) -> Option<Receipt> {
    let hash = |text: String| XxHash3_128::oneshot(text.as_bytes()) as u64;
    let Options { format, states_from_results, secrets, keeps_prompts, .. } = options;
    // Another release may read the same log differently.
    let reading = (env!("CARGO_PKG_VERSION"), format, states_from_results, secrets, keeps_prompts);
    let stamp = hash(format!("{:?}", (stamp(&path.metadata().ok()?), reading)));
    Some(Receipt { path: hash(format!("{:?}", std::path::absolute(path).ok()?)), stamp, episodes: 0 })
}

/// What changes whenever a file does. A program can set the time of modification back, but not Unix's of change.
pub(super) fn stamp(file: &Metadata) -> String {
    #[cfg(unix)]
    let changed =
        (std::os::unix::fs::MetadataExt::ctime(file), std::os::unix::fs::MetadataExt::ctime_nsec(file));
    #[cfg(not(unix))]
    let changed = ();
    format!("{:?}", (file.len(), file.modified().ok(), changed))
}

impl Receipts {
    /// Damaged ones only cost the time to read the logs again.
    pub fn of(database: &Snapshot) -> Self {
        let mut receipts = Self::default();
        receipts.extend(database.catalog().receipts().unwrap_or_default());
        receipts
    }

    /// How many episodes the file had, if it is as it was.
    pub fn episodes(&self, now: Receipt) -> Option<u64> {
        self.0.get(&now.path).filter(|then| then.stamp == now.stamp).map(|then| then.episodes)
    }

    pub fn extend(&mut self, receipts: impl IntoIterator<Item = Receipt>) {
        self.0.extend(receipts.into_iter().map(|receipt| (receipt.path, receipt)));
    }

    /// All of them, if they are worth storing after so many bytes of logs have been read.
    pub fn worth_storing(self, bytes: u64) -> Option<Vec<Receipt>> {
        let own_bytes = (self.0.len() * size_of::<Receipt>()) as u64;
        (bytes >= LEAST_BYTES.max(own_bytes * LEAST_GAIN)).then(|| self.0.into_values().collect())
    }
}
