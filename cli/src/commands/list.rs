use anyhow::Result;
use clap::Args;
use episodb::request::Episode;

use crate::filter::FilterArgs;
use crate::scope::ReaderArgs;
use crate::terminal::{Output, brief, escape};

/// The lines that are aligned together, and so are read before any of them is shown.
const TABLE_LINES: usize = 1000;

/// List episodes, in the order in which they were added
#[derive(Args)]
pub struct List {
    #[command(flatten)]
    database: ReaderArgs,
    #[command(flatten)]
    filter: FilterArgs,
}

impl List {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let mut episodes = self.database.snapshot()?.episodes_where(&self.filter.to_filter());
        if out.json {
            return episodes.try_for_each(|episode| out.json_line(&Episode::summary(&episode?)?));
        }
        out.table(|table| {
            writeln!(table, "EPISODE\tSTEPS\tOUTCOME\tTASK")?;
            for (line, episode) in (1..).zip(episodes) {
                let episode = episode?;
                let (id, task) = (escape(episode.id()), brief(episode.task().unwrap_or("-")));
                let unfinished = if episode.is_finished() { "" } else { "+" };
                let outcome = episode.outcome().map_or("-".into(), |outcome| outcome.to_string());
                writeln!(table, "{id}\t{}{unfinished}\t{outcome}\t{task}", episode.step_count())?;
                if line % TABLE_LINES == 0 {
                    table.flush()?;
                }
            }
            Ok(())
        })
    }
}
