use anyhow::Result;
use clap::Args;
use episodb::import::format_time;
use episodb::request::{Episode, Step};
use std::io::Write;

use crate::scope::ReaderArgs;
use crate::states::{write_changes, write_objects};
use crate::terminal::{Output, escape, heading, write_field};

/// Print whole episodes, step by step
#[derive(Args)]
pub struct Show {
    #[command(flatten)]
    database: ReaderArgs,
    /// The episodes' ids
    #[arg(value_name = "ID", required = true)]
    ids: Vec<String>,
}

impl Show {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let snapshot = self.database.snapshot()?;
        let episodes = self.ids.iter().map(|id| snapshot.require(id)).collect::<Result<Vec<_>, _>>()?;
        for (index, episode) in episodes.iter().enumerate() {
            write!(out, "{}", if index == 0 || out.json { "" } else { "\n" })?;
            out.show(&Episode::whole(episode)?, write_episode)?;
        }
        Ok(())
    }
}

pub(super) fn write_episode(out: &mut Output, episode: &Episode) -> Result<()> {
    let unfinished = if episode.unfinished { " (unfinished)" } else { "" };
    writeln!(out, "{}{unfinished}", heading(format_args!("Episode {}", escape(&episode.episode))))?;
    write_field(out, "file", episode.location.file.as_deref().map(escape))?;
    write_field(out, "task", episode.task.as_deref().map(escape))?;
    write_field(out, "outcome", episode.outcome)?;
    write_field(out, "began", episode.start_time.map(format_time))?;
    for (key, value) in &episode.metadata {
        write_field(out, "metadata", Some(escape(&format!("{key} = {value}"))))?;
    }
    episode.goal.iter().try_for_each(|goal| write_objects(out, "goal", goal.objects()))?;
    episode.steps.iter().flatten().try_for_each(|step| write_step(out, step))
}

fn write_step(out: &mut Output, step: &Step) -> Result<()> {
    let [seen, done] = step.has_vectors.map(|has| has.then_some("(a vector)"));
    writeln!(out, "\n{}", heading(format_args!("Step {}", step.step)))?;
    write_field(out, "time", step.time.map(format_time))?;
    write_field(out, "saw", step.observation.as_deref().or(seen).map(escape))?;
    match &step.changes {
        Some(changes) => write_changes(out, "changed", changes)?,
        None => step.state.iter().try_for_each(|state| write_objects(out, "state", state.objects()))?,
    }
    step.goal.iter().try_for_each(|goal| write_objects(out, "new goal", goal.objects()))?;
    write_field(out, "reward", step.reward)?;
    write_field(out, "progress", step.progress)?;
    write_field(out, "thought", step.thought.as_deref().map(escape))?;
    Ok(write_field(out, "did", step.action.as_deref().or(done).map(escape))?)
}
