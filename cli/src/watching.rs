//! Importing logs for as long as the command runs.

use std::collections::HashSet;
use std::mem::take;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use episodb::import::{Import, ImportError, Summary, Watch};

const INTERVAL: Duration = Duration::from_millis(500);

/// Gives `store` each change, and `report` the first summary and then those with news. It ends only by an error.
pub fn keep_importing<T>(
    mut watch: Watch,
    store: impl Fn(&Import) -> Result<(Summary, T)>,
    mut report: impl FnMut(&Summary, T) -> Result<()>,
) -> Result<()> {
    let (mut said, mut is_first) = (HashSet::new(), true);
    loop {
        match watch.changes()?.map(|files| (store(&files), files)) {
            Some((Ok((mut summary, more)), files)) => {
                watch.stored(files);
                summary.notes.retain(|note| said.insert(note.clone()));
                if take(&mut is_first) || summary.episodes + summary.extended > 0 || !summary.notes.is_empty()
                {
                    report(&summary, more)?;
                }
            }
            Some((Err(error), _)) if !error.downcast_ref().is_some_and(ImportError::is_passing) => {
                return Err(error);
            }
            _ => {}
        }
        thread::sleep(INTERVAL);
    }
}
