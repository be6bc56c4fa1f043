use anyhow::Result;
use clap::Args;
use indicatif::HumanCount;

use crate::filter::FilterArgs;
use crate::scope::ReaderArgs;
use crate::terminal::{Output, brief, percent};

/// Count episodes and how many succeeded, in all or by a metadata key
///
/// An episode is judged if it has failed, or finished with an outcome. It succeeded if that is 1, or the file's highest if any is more.
#[derive(Args)]
pub struct Stats {
    #[command(flatten)]
    database: ReaderArgs,
    /// A line for each value of this metadata key, the commonest first
    #[arg(long, value_name = "KEY")]
    by: Option<String>,
    #[command(flatten)]
    filter: FilterArgs,
}

impl Stats {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let groups = self.database.snapshot()?.stats(self.by.as_deref(), &self.filter.to_filter())?;
        if out.json {
            groups.iter().try_for_each(|group| out.json_line(group))?;
        } else {
            self.write(&groups, out)?;
        }
        let is_unknown = !groups.is_empty() && groups.iter().all(|group| group.value.is_none());
        let unknown = self.by.filter(|_| is_unknown);
        Ok(unknown.map_or(Ok(()), |key| out.note(format_args!("none has the metadata {key:?}")))?)
    }

    fn write(&self, groups: &[episodb::Stats], out: &mut Output) -> Result<()> {
        let name = |text: &str| if self.by.is_some() { format!("{}\t", brief(text)) } else { String::new() };
        out.table(|table| {
            let key = name(self.by.as_deref().unwrap_or_default());
            writeln!(table, "{key}EPISODES\tSTEPS\tJUDGED\tSUCCEEDED\tFAILED\tSUCCESS\tMEAN OUTCOME")?;
            for group in groups {
                write!(
                    table,
                    "{}",
                    name(&group.value.as_ref().map_or("(none)".into(), ToString::to_string))
                )?;
                for count in [group.episodes, group.steps, group.judged, group.succeeded, group.failed] {
                    write!(table, "{}\t", HumanCount(count))?;
                }
                let mean = group.mean_outcome.map_or("-".into(), |mean| format!("{mean:.3}"));
                writeln!(table, "{}\t{mean}", group.success_rate().map_or("-".into(), percent))?;
            }
            Ok(())
        })
    }
}
