use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use episodb::Database;

use crate::filter::FilterArgs;
use crate::json;
use crate::terminal::{Output, brief, escape};

/// List episodes, in the order in which they were added
#[derive(Args)]
pub struct List {
    /// The database file
    db: PathBuf,
    #[command(flatten)]
    filter: FilterArgs,
}

impl List {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let snapshot = Database::open_read_only(&self.db)?.snapshot()?;
        let episodes = snapshot.episodes_where(&self.filter.to_filter())?;
        if out.json {
            return episodes
                .iter()
                .try_for_each(|episode| out.json_line(&json::Episode::without_steps(episode)?));
        }
        out.table(|table| {
            writeln!(table, "EPISODE\tSTEPS\tOUTCOME\tTASK")?;
            for episode in episodes {
                let (id, task) = (escape(episode.id()), brief(episode.task().unwrap_or("-")));
                let unfinished = if episode.is_finished() { "" } else { "+" };
                let outcome = episode.outcome().map_or("-".into(), |outcome| outcome.to_string());
                writeln!(table, "{id}\t{}{unfinished}\t{outcome}\t{task}", episode.step_count())?;
            }
            Ok(())
        })
    }
}
