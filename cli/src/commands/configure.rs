use anyhow::Result;
use clap::{ArgGroup, Args};
use episodb::request::Edit;
use episodb::{Database, Upkeep};
use serde_json::json;

use crate::metadata::MetadataArgs;
use crate::numbers::{self, OrNone};
use crate::terminal::{Output, count, progress};
use crate::writer::WriterArgs;

/// Set a database's own metadata, and the age and size that it keeps within, creating it if need be
///
/// From then on, episodes are evicted for good whenever it is written to. To stay within a size, near-duplicates go first, and then the oldest.
#[derive(Args)]
#[command(group(ArgGroup::new("changes").required(true).multiple(true)))]
pub struct Configure {
    #[command(flatten)]
    database: WriterArgs,
    /// Evict the episodes whose last step is older than this, such as 90days or 12h; or none
    #[arg(long, value_name = "AGE", value_parser = numbers::age, group = "changes")]
    max_age: Option<OrNone<u64>>,
    /// Keep the file within this size, such as 500MB or 2GiB; or none
    #[arg(long, value_name = "SIZE", value_parser = numbers::size, group = "changes")]
    max_size: Option<OrNone<u64>>,
    #[command(flatten)]
    metadata: MetadataArgs,
}

impl Configure {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let [max_age, max_size] = [self.max_age, self.max_size].map(|given| given.map(|OrNone(bound)| bound));
        let edits = [Edit::Configure { metadata: self.metadata.changes(), max_age, max_size }];
        let configure = |database: &Database| -> Result<_> {
            database.edit(&edits)?;
            database.maintain()?;
            Ok((database.evicted(), database.snapshot()?.info().episodes))
        };
        let options = self.database.options().upkeep(Upkeep::Manual);
        let (evicted, episodes) =
            progress::during("Configuring", || options.change_or_create(&self.database.path, configure))?;
        let eviction =
            format!(" Evicted {}, and kept {}.", count(evicted, "episode"), count(episodes, "episode"));
        out.summary(
            format_args!("Configured.{}", if evicted > 0 { &eviction } else { "" }),
            &json!({"evicted": evicted, "episodes": episodes}),
        )
    }
}
