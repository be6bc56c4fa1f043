//! The parts of a hit as people read it.

use std::io::Write;

use anyhow::Result;
use episodb::EpisodeView;

use crate::terminal::{Output, brief, escape, heading, label};

/// Writes each hit with its rank, from 1.
pub fn write_hits<Hit>(
    out: &mut Output,
    hits: &[Hit],
    write_hit: impl Fn(&mut Output, usize, &Hit) -> Result<()>,
) -> Result<()> {
    if hits.is_empty() {
        writeln!(out, "No hits.")?;
    }
    for (rank, hit) in (1..).zip(hits) {
        write!(out, "{}", if rank == 1 { "" } else { "\n" })?;
        write_hit(out, rank, hit)?;
    }
    Ok(())
}

/// A hit's first two lines: its task, and where it is.
pub fn write_hit_heading(
    out: &mut Output,
    rank: usize,
    episode: &EpisodeView,
    step: Option<usize>,
    score: &str,
) -> Result<()> {
    writeln!(out, "{}", heading(format_args!("{rank}. {}", brief(episode.task().unwrap_or("(no task)")))))?;
    write!(out, "{}{}", label("episode"), escape(episode.id()))?;
    if let Some(step) = step {
        write!(out, ", step {step} of {}", episode.step_count())?;
    }
    ending(episode).map_or(Ok(()), |ending| write!(out, ", {ending}"))?;
    Ok(writeln!(out, "\n{}{score}", label("score"))?)
}

/// How an episode ended, unless it simply has no outcome.
pub fn ending(episode: &EpisodeView) -> Option<String> {
    let failed = if episode.failed() { " (failed)" } else { "" };
    let outcome = episode.outcome().map(|outcome| format!("outcome {outcome}{failed}"));
    let unfinished = (!episode.is_finished()).then(|| "unfinished".to_owned());
    unfinished.into_iter().chain(outcome).reduce(|first, second| format!("{first}, {second}"))
}

pub fn write_actions<'s>(out: &mut Output, name: &str, actions: impl Iterator<Item = &'s str>) -> Result<()> {
    for (index, action) in actions.enumerate() {
        writeln!(out, "{}→ {}", label(if index == 0 { name } else { "" }), brief(action))?;
    }
    Ok(())
}
