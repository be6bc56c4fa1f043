use std::num::NonZeroUsize;

use anyhow::Result;
use clap::Args;
use episodb::import::format_time;
use episodb::request::Episode;
use episodb::{EpisodeView, Order};
use serde::Serialize;

use crate::filter::FilterArgs;
use crate::names::one_of;
use crate::scope::ReaderArgs;
use crate::terminal::{Output, brief, escape};

/// The lines that are aligned together, and so are read before any of them is shown.
const TABLE_LINES: usize = 1000;

/// List episodes, by default in the order in which they were added
#[derive(Args)]
pub struct List {
    #[command(flatten)]
    database: ReaderArgs,
    /// What to sort by, from the least up. Episodes that lack it come last
    #[arg(long, visible_alias = "sort", value_parser = one_of!(Order), default_value = "added")]
    order: Order,
    /// From the greatest down: the newest first, or the best
    #[arg(long)]
    reverse: bool,
    /// Show at most this many, and give the cursor for the rest
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// Go on from the page that gave this cursor, with the same --order and --reverse
    #[arg(long)]
    cursor: Option<String>,
    #[command(flatten)]
    filter: FilterArgs,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    episode: Episode,
    #[serde(skip_serializing_if = "Option::is_none")]
    cursor: Option<&'a str>,
}

impl List {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let listing = self.database.snapshot()?.episodes_where(&self.filter.to_filter());
        let listing = listing.ordered_by(self.order).reversed(self.reverse);
        let Some(limit) = self.limit else {
            return self.write(
                self.cursor.iter().try_fold(listing, |all, cursor| all.resumed(cursor))?,
                None,
                out,
            );
        };
        let page = listing.page(limit.get(), self.cursor.as_deref())?;
        self.write(page.episodes.into_iter().map(Ok), page.cursor.as_deref(), out)?;
        Ok(page
            .cursor
            .filter(|_| !out.json)
            .map_or(Ok(()), |it| out.note(format_args!("there are more: --cursor {it}")))?)
    }

    /// In JSON, the last line has the `cursor`.
    fn write(
        &self,
        episodes: impl Iterator<Item = episodb::Result<EpisodeView>>,
        cursor: Option<&str>,
        out: &mut Output,
    ) -> Result<()> {
        if out.json {
            return (1..).zip(episodes).try_for_each(|(line, episode)| {
                let cursor = cursor.filter(|_| NonZeroUsize::new(line) == self.limit);
                out.json_line(&Line { episode: Episode::summary(&episode?)?, cursor })
            });
        }
        let (has_time, has_file) = (self.order == Order::Time, !self.database.scope.base.is_empty());
        let cell =
            |is_shown: bool, text: &str| if is_shown { format!("{}\t", escape(text)) } else { String::new() };
        out.table(|table| {
            writeln!(
                table,
                "EPISODE\t{}{}STEPS\tOUTCOME\tTASK",
                cell(has_file, "FILE"),
                cell(has_time, "TIME")
            )?;
            for (line, episode) in (1..).zip(episodes) {
                let episode = episode?;
                let (id, task) = (escape(episode.id()), brief(episode.task().unwrap_or("-")));
                let file =
                    cell(has_file, &episode.file().map(|path| path.to_string_lossy()).unwrap_or_default());
                let time = if has_time { episode.time()? } else { None };
                let time = cell(has_time, &time.map_or("-".into(), format_time));
                let unfinished = if episode.is_finished() { "" } else { "+" };
                let outcome = episode.outcome().map_or("-".into(), |outcome| outcome.to_string());
                writeln!(table, "{id}\t{file}{time}{}{unfinished}\t{outcome}\t{task}", episode.step_count())?;
                if line % TABLE_LINES == 0 {
                    table.flush()?;
                }
            }
            Ok(())
        })
    }
}
