use std::io::Write;

use anyhow::Result;
use clap::Args;
use episodb::diagnose::{Argument, Comparison, Diagnosis, Divergence, Outcomes, Place, Task, Tool};
use indicatif::HumanCount;

use crate::filter::FilterArgs;
use crate::scope::ReaderArgs;
use crate::terminal::{Output, brief, count, heading, percent};

/// How many of a divergence's runs are shown.
const EXAMPLES: usize = 2;

/// Say where failed runs part from successful runs of their tasks, and how each tool fares
#[derive(Args)]
pub struct Diagnose {
    #[command(flatten)]
    database: ReaderArgs,
    #[command(flatten)]
    tasks: TaskArgs,
    /// The most lines of each list. JSON has them all
    #[arg(short = 'k', long, value_name = "N", default_value_t = 15)]
    limit: usize,
    #[command(flatten)]
    filter: FilterArgs,
}

#[derive(Args)]
pub struct TaskArgs {
    /// The metadata that runs of one task share. May be repeated [default: task_id or the like, and else the task's text]
    #[arg(long = "task-key", value_name = "KEY")]
    pub task_keys: Vec<String>,
}

impl Diagnose {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let diagnosis =
            self.database.snapshot()?.diagnose(&self.tasks.task_keys, &self.filter.to_filter())?;
        out.show(&diagnosis, |out, diagnosis| {
            writeln!(out, "{}", opening(diagnosis))?;
            let title = "Where failed runs part from successful ones";
            self.section(out, title, &diagnosis.divergences, write_divergences)?;
            let is_unsolved = |task: &&Task| task.outcomes.judged > 0 && task.outcomes.succeeded == 0;
            let unsolved = Vec::from_iter(diagnosis.tasks.iter().filter(is_unsolved));
            self.section(out, "Tasks with several runs and no success", &unsolved, |out, tasks| {
                let line = |task: &&Task| {
                    writeln!(out, "{:>9}  {}", count(task.outcomes.judged, "run"), brief(&task.name))
                };
                Ok(tasks.iter().try_for_each(line)?)
            })?;
            self.section(out, "Tools", &diagnosis.tools, write_tools)?;
            let errors = diagnosis
                .tools
                .iter()
                .flat_map(|tool| tool.commonest_errors.iter().map(move |error| (tool, error)));
            let mut errors = Vec::from_iter(errors);
            errors.sort_by_key(|(_, error)| std::cmp::Reverse(error.count));
            self.section(out, "Commonest errors", &errors, |out, errors| {
                for (tool, error) in errors {
                    let (times, tool) = (count(error.count, "call"), brief(&tool.name));
                    writeln!(out, "{times:>9}  {tool}: {}", brief(&error.message))?;
                    let first = error.calls.first().map(place).unwrap_or_default();
                    writeln!(
                        out,
                        "{:11}in {}, such as {first}",
                        "",
                        count(error.outcomes.episodes, "episode")
                    )?;
                }
                Ok(())
            })
        })
    }

    /// The first `items` under a title, if there are any.
    fn section<T>(
        &self,
        out: &mut Output,
        title: &str,
        items: &[T],
        write: impl FnOnce(&mut Output, &[T]) -> Result<()>,
    ) -> Result<()> {
        let (shown, rest) = items.split_at(self.limit.min(items.len()));
        if !shown.is_empty() {
            writeln!(out, "\n{}", heading(title))?;
            write(out, shown)?;
            if !rest.is_empty() {
                writeln!(out, "and {} more; -k shows them", HumanCount(rest.len() as u64))?;
            }
        }
        Ok(())
    }
}

fn opening(Diagnosis { outcomes, compared, .. }: &Diagnosis) -> String {
    let (failed, judged) = (outcomes.judged - outcomes.succeeded, count(outcomes.judged, "judged episode"));
    let counts = format!("{} of {judged} did not succeed.", HumanCount(failed));
    match (outcomes.judged, failed, *compared) {
        (0, ..) => "No episode has an outcome, so none can be compared. `episodb judge` gives one.".into(),
        (_, 0, _) => format!("None of {judged} failed."),
        (_, _, 0) => {
            format!("{counts} None has a successful run of its task to compare with; see --task-key.")
        }
        _ => format!("{counts} {} could be compared with a successful run.", HumanCount(*compared)),
    }
}

fn write_divergences(out: &mut Output, divergences: &[Divergence]) -> Result<()> {
    for Divergence { summary, count: runs, tasks, runs: comparisons, .. } in divergences {
        writeln!(out, "{:>9}  {} ({})", count(*runs, "run"), brief(summary), count(*tasks, "task"))?;
        for Comparison { failed, successful, same_task, arguments, error, .. } in
            comparisons.iter().take(EXAMPLES)
        {
            let similar = if *same_task { "" } else { ", of a similar task" };
            writeln!(out, "{:11}{}, against {}{similar}", "", place(failed), place(successful))?;
            let error = error.iter().map(|error| brief(error).into_owned());
            error
                .chain(arguments.first().map(argument))
                .try_for_each(|line| writeln!(out, "{:13}{line}", ""))?;
        }
    }
    Ok(())
}

fn place(Place { episode, step, index, .. }: &Place) -> String {
    if index.is_some() {
        format!("{} step {step}", brief(episode))
    } else {
        format!("the end of {}", brief(episode))
    }
}

fn argument(Argument { path, failed, successful, .. }: &Argument) -> String {
    let [failed, successful] = [failed, successful].map(|value| brief(value.as_deref().unwrap_or("nothing")));
    format!("{}{}{failed} instead of {successful}", brief(path), if path.is_empty() { "" } else { ": " })
}

fn write_tools(out: &mut Output, tools: &[Tool]) -> Result<()> {
    let success = |outcomes: &Outcomes| match outcomes.success_rate() {
        Some(rate) => format!("{} of {}", percent(rate), HumanCount(outcomes.judged)),
        None => "-".into(),
    };
    out.table(|table| {
        writeln!(table, "TOOL\tCALLS\tERRORS\tSUCCESS WITH\tWITHOUT")?;
        for Tool { name, calls, errors, unclear, used, unused, .. } in tools {
            let (share, calls) = (percent(*errors as f64 / *calls as f64), HumanCount(*calls));
            let unclear =
                if *unclear > 0 { format!(", {} unclear", HumanCount(*unclear)) } else { String::new() };
            writeln!(
                table,
                "{}\t{calls}\t{share}{unclear}\t{}\t{}",
                brief(name),
                success(used),
                success(unused)
            )?;
        }
        Ok(())
    })
}
