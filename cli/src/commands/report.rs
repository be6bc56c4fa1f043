use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use episodb::report::{Page, Report as Options};
use serde_json::json;

use crate::filter::FilterArgs;
use crate::scope::ReaderArgs;
use crate::states::RuleArgs;
use crate::tasks::TaskArgs;
use crate::terminal::{Output, count, escape};

/// Write one self-contained HTML page: why runs fail, and each episode as a timeline with its rewards
#[derive(Args)]
pub struct Report {
    #[command(flatten)]
    database: ReaderArgs,
    /// The file to write, or - for standard output [default: the database's name with .html, in this folder]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Show at most this many episodes: the last ones added
    #[arg(long, value_name = "N", default_value_t = Options::default().max_episodes)]
    max_episodes: usize,
    /// Show at most this many steps of an episode: its first and its last ones
    #[arg(long, value_name = "N", default_value_t = Options::default().steps_shown)]
    steps_shown: usize,
    #[command(flatten)]
    tasks: TaskArgs,
    #[command(flatten)]
    rule: RuleArgs,
    #[command(flatten)]
    filter: FilterArgs,
}

impl Report {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let (snapshot, name) =
            (self.database.snapshot()?, Path::new(self.database.path.file_name().unwrap_or_default()));
        let Self { tasks: TaskArgs { task_keys }, max_episodes, steps_shown, .. } = self;
        let (filter, rule) = (self.filter.to_filter(), self.rule.to_rule());
        let options = Options {
            name: name.to_string_lossy().into(),
            filter,
            task_keys,
            rule,
            max_episodes,
            steps_shown,
        };
        let path = self.output.unwrap_or_else(|| name.with_extension("html"));
        if path == Path::new("-") {
            return Ok(out.write_all(options.render(&snapshot)?.html.as_bytes())?);
        }
        let (Page { episodes, left_out, .. }, path) =
            (options.write(&snapshot, &path)?, path.to_string_lossy());
        let rest = (left_out > 0).then(|| format!(", leaving out {}", count(left_out, "earlier one")));
        out.summary(
            format_args!(
                "Wrote {} with {}{}.",
                escape(&path),
                count(episodes, "episode"),
                rest.unwrap_or_default()
            ),
            &json!({"report": path, "episodes": episodes, "left_out": left_out}),
        )
    }
}
