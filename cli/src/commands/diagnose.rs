use std::cmp::Reverse;
use std::io::Write;
use std::iter::repeat;

use anyhow::Result;
use clap::Args;
use episodb::diagnose::{
    Argument, Comparison, Diagnosis, Divergence, Outcomes, Place, Task, Tool, ToolError,
};
use indicatif::HumanCount;

use crate::filter::FilterArgs;
use crate::scope::ReaderArgs;
use crate::tasks::TaskArgs;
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
            self.section(out, "Tasks with several runs and no success", &unsolved, write_tasks)?;
            self.section(out, "Tools", &diagnosis.tools, write_tools)?;
            self.section(out, "Commonest errors", &errors(&diagnosis.tools), write_errors)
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
        for Comparison { failed, successful, same_task, call, arguments, error, .. } in
            comparisons.iter().take(EXAMPLES)
        {
            let similar = if *same_task { "" } else { ", of a similar task" };
            writeln!(out, "{:11}{}, against {}{similar}", "", place(failed), place(successful))?;
            let texts = call.iter().chain(error).map(|text| brief(text).into_owned());
            texts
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

fn success(outcomes: &Outcomes) -> String {
    let of_judged = |rate| format!("{} of {}", percent(rate), HumanCount(outcomes.judged));
    outcomes.success_rate().map_or("-".into(), of_judged)
}

fn write_tasks(out: &mut Output, tasks: &[&Task]) -> Result<()> {
    let line =
        |task: &&Task| writeln!(out, "{:>9}  {}", count(task.outcomes.judged, "run"), brief(&task.name));
    Ok(tasks.iter().try_for_each(line)?)
}

/// Those of all tools, the commonest first.
fn errors(tools: &[Tool]) -> Vec<(&Tool, &ToolError)> {
    let mut errors = Vec::from_iter(tools.iter().flat_map(|tool| repeat(tool).zip(&tool.commonest_errors)));
    errors.sort_by_key(|(_, error)| Reverse(error.count));
    errors
}

fn write_errors(out: &mut Output, errors: &[(&Tool, &ToolError)]) -> Result<()> {
    for (tool, ToolError { message, count: times, outcomes, calls, .. }) in errors {
        writeln!(out, "{:>9}  {}: {}", count(*times, "call"), brief(&tool.name), brief(message))?;
        let (episodes, first) =
            (count(outcomes.episodes, "episode"), calls.first().map(place).unwrap_or_default());
        let rate =
            if outcomes.judged > 0 { format!("; success {}", success(outcomes)) } else { String::new() };
        writeln!(out, "{:11}in {episodes}, such as {first}{rate}", "")?;
    }
    Ok(())
}
