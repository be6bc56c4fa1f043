use anyhow::Result;
use clap::{Args, Subcommand};
use episodb::eval::{Accuracy, Actions, Epic, Query, Representation, Rewards};
use indicatif::HumanCount;

use crate::names::one_of;
use crate::query::{EngineArgs, WeightArgs};
use crate::scope::ReaderArgs;
use crate::states::{RuleArgs, ScoringArgs};
use crate::terminal::{Output, count, figure, progress};

/// Measure how well a database answers
#[derive(Subcommand)]
pub enum Eval {
    /// Leave each episode out in turn, and count the steps whose action the top hit of `next` names
    Next(EvalActions),
    /// The same for the best action of `suggest`
    Suggest(EvalActions),
    /// Measure the EPIC distance between predicted rewards and the stored labels, task by task
    Reward(Box<EvalReward>),
}

#[derive(Args)]
pub struct EvalActions {
    #[command(flatten)]
    database: ReaderArgs,
    /// Let failed episodes answer too
    #[arg(long)]
    include_failed: bool,
    /// Also leave out the episodes that have the same value of this metadata key, such as other trials of a task
    #[arg(long, value_name = "KEY")]
    group_by: Option<String>,
    #[command(flatten)]
    engine: EngineArgs,
    #[command(flatten)]
    weights: WeightArgs,
    #[command(flatten)]
    rule: RuleArgs,
}

#[derive(Args)]
pub struct EvalReward {
    #[command(flatten)]
    database: ReaderArgs,
    /// Predict the progress since each episode's first state
    #[arg(long)]
    progress: bool,
    /// What to predict from: one, several between commas, or all if it stands alone
    /// [default: attributes, or observations if there are no states]
    #[arg(long, value_name = "NAME", value_delimiter = ',', num_args = 0..=1)]
    #[arg(value_parser = one_of!(Representation), default_missing_values = Representation::ALL.iter().map(|it| it.name()))]
    representation: Vec<Representation>,
    #[command(flatten)]
    common: ScoringArgs,
}

impl Eval {
    pub fn run(self, out: &mut Output) -> Result<()> {
        match self {
            Self::Next(command) => command.run(Query::Next, out),
            Self::Suggest(command) => command.run(Query::Suggest, out),
            Self::Reward(command) => command.run(out),
        }
    }
}

impl EvalActions {
    fn run(self, query: Query, out: &mut Output) -> Result<()> {
        self.engine.start()?;
        let Self { include_failed, group_by, .. } = self;
        let options = Actions {
            query,
            include_failed,
            group_by,
            weights: self.weights.to_weights(),
            rule: self.rule.to_rule(),
        };
        let snapshot = self.database.snapshot()?;
        let bar = progress::items("Evaluating", snapshot.info().episodes);
        out.show(&options.run(&snapshot, move || bar.inc(1))?, |out, accuracy| {
            let Accuracy { action_accuracy, verb_accuracy, steps, unanswered, coverage_at_90, .. } =
                *accuracy;
            out.table(|table| {
                writeln!(table, "Action accuracy\t{action_accuracy:.3}\nVerb accuracy\t{verb_accuracy:.3}")?;
                let rows = [
                    ("Exact calls", accuracy.call_accuracy),
                    ("Coverage at 90%", Some(coverage_at_90)),
                    ("Calibration error", accuracy.calibration_error),
                ];
                for (name, share) in rows {
                    share.map_or(Ok(()), |share| writeln!(table, "{name}\t{share:.3}"))?;
                }
                Ok(writeln!(table, "Steps\t{} ({} unanswered)", HumanCount(steps), HumanCount(unanswered))?)
            })
        })
    }
}

impl EvalReward {
    fn run(self, out: &mut Output) -> Result<()> {
        let ScoringArgs { model, engine, rule, filter } = &self.common;
        engine.start()?;
        let snapshot = model.open(&self.database)?.snapshot()?;
        let measure = |representation| {
            let options = Rewards {
                representation,
                progress: self.progress,
                rule: rule.to_rule(),
                filter: filter.to_filter(),
            };
            let bar = progress::items("Evaluating", snapshot.episodes_where(&options.filter).count() as u64);
            options.run(&snapshot, || bar.inc(1))
        };
        let named = self.representation.iter().copied().map(Some);
        let asked = named.chain(self.representation.is_empty().then_some(None));
        let rows = asked.map(measure).collect::<Result<Vec<_>, _>>()?;
        if self.representation.is_empty() && rows[0].representation == Representation::Observations {
            out.note("there are no states, so the raw observations are scored")?;
        }
        if out.json { rows.iter().try_for_each(|row| out.json_line(row)) } else { write_table(out, &rows) }
    }
}

fn write_table(out: &mut Output, rows: &[Epic]) -> Result<()> {
    out.table(|table| {
        writeln!(table, "REPRESENTATION\tEPIC\tEPIC, RAW LABELS\tTASKS\tSTEPS\tSKIPPED")?;
        for row in rows {
            write!(table, "{}\t{}\t{}", row.representation.name(), figure(row.epic), figure(row.epic_raw))?;
            write!(table, "\t{}\t{}", HumanCount(row.tasks), HumanCount(row.steps))?;
            let (tasks, episodes) =
                (count(row.skipped_tasks, "task"), count(row.skipped_episodes, "episode"));
            writeln!(table, "\t{tasks}, {episodes}")?;
        }
        Ok(writeln!(table, "\n0 is a perfect prediction, and 0.707 is no better than chance.")?)
    })
}
