use anyhow::Result;
use clap::Args;
use episodb::eval::{Fit, Tuning};
use serde_json::json;

use crate::scope::ScopeArgs;
use crate::terminal::{Output, count, figure};
use crate::writer::WriterArgs;

/// Fit `suggest` and `next` to a database's own episodes, and give suggestions a confidence
///
/// Weights are stored only if they beat the defaults on steps that they were not fitted to.
#[derive(Args)]
pub struct Tune {
    #[command(flatten)]
    database: WriterArgs,
    /// Hold out together the episodes that have the same value of this metadata key [default: task_id, or the like]
    #[arg(long, value_name = "KEY")]
    group_by: Option<String>,
    /// Go back to the defaults
    #[arg(long, conflicts_with = "group_by")]
    reset: bool,
    #[command(flatten)]
    scope: ScopeArgs,
}

impl Tune {
    pub fn run(self, out: &mut Output) -> Result<()> {
        if self.reset {
            let was_tuned = self.database.change(&self.scope, |database| Ok(database.untune()?))?;
            let sentence = if was_tuned { "Removed the tuning." } else { "The database was not tuned." };
            return out.summary(sentence, &json!({"removed": was_tuned}));
        }
        let tuning =
            self.database.change(&self.scope, |database| Ok(database.tune(self.group_by.as_deref())?))?;
        out.show(&tuning, write_tuning)
    }
}

fn write_tuning(out: &mut Output, tuning: &Tuning) -> Result<()> {
    let rows = [
        ("suggest", Some(tuning.suggest)),
        ("suggest --include-failed", tuning.suggest_with_failed),
        ("next", Some(tuning.next)),
    ];
    out.table(|table| {
        writeln!(table, "QUERY\tBEFORE\tAFTER\tWEIGHTS\tCALIBRATION ERROR\tCOVERAGE AT 90%")?;
        for (query, fit) in rows {
            let Some(Fit { before, after, stored, calibration_error, coverage_at_90, .. }) = fit else {
                continue;
            };
            write!(table, "{query}\t{before:.3}\t{after:.3}\t{}", if stored { "fitted" } else { "default" })?;
            writeln!(table, "\t{}\t{}", figure(calibration_error), figure(coverage_at_90))?;
        }
        let ending = if tuning.stored {
            "The database is tuned."
        } else {
            "Too few had an answer to learn from, so the database is not tuned."
        };
        Ok(writeln!(table, "\nAccuracy on {}, held out. {ending}", count(tuning.steps, "step"))?)
    })
}
