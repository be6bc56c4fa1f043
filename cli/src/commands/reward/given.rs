//! The rewards of states in the user's own files.

use std::io::Write;

use anyhow::{Result, ensure};
use episodb::request::{Request, Scored};

use super::Reward;
use crate::input;
use crate::states::write_explanation;
use crate::terminal::{Output, bar, brief, heading};

pub fn score(args: &Reward, typed: &Request, out: &mut Output) -> Result<()> {
    ensure!(
        !args.progress || args.from.is_some(),
        "--progress needs a state to measure from: give --from FILE"
    );
    let mut index = 0..;
    let mut show = |out: &mut Output, scored: Scored| {
        write!(out, "{}", if index.next() > Some(0) && args.explain && !out.json { "\n" } else { "" })?;
        out.show(&scored, |out, scored| write_scored(out, scored, args.state.len() != 1))
    };
    let filled = |batch: Vec<Request>| Vec::from_iter(batch.into_iter().map(|request| request.or(typed)));
    if let Some(path) = args.queries.as_ref().filter(|&path| path == "-" && args.from.is_none()) {
        let snapshot = args.open()?;
        return input::requests(path, |batch| {
            snapshot.score_all(&filled(batch)).into_iter().try_for_each(|scored| show(out, scored?))?;
            Ok(out.flush()?)
        });
    }
    // A broken file is refused before the model is waited for.
    let mut given = Vec::new();
    for path in &args.state {
        given.push(Request {
            id: Some(path.display().to_string()),
            state: Some(input::state(path)?),
            ..Request::default()
        });
    }
    if let Some(path) = &args.queries {
        input::requests(path, |batch| {
            given.extend(batch);
            Ok(())
        })?;
    }
    match args.from {
        Some(_) => args.open()?.rank(given, typed)?.into_iter().try_for_each(|scored| show(out, scored)),
        None => args.open()?.score_all(&filled(given)).into_iter().try_for_each(|scored| show(out, scored?)),
    }
}

fn write_scored(out: &mut Output, scored: &Scored, is_named: bool) -> Result<()> {
    write!(out, "{} {}", heading(format_args!("Reward {:.3}", scored.reward)), bar(scored.reward))?;
    scored.met.map_or(Ok(()), |met| write!(out, "  {}", if met { "met" } else { "not met" }))?;
    scored.gain.map_or(Ok(()), |gain| write!(out, "  gain {gain:+.3}"))?;
    scored.progress.map_or(Ok(()), |progress| write!(out, "  progress {progress:.3}"))?;
    scored.id.as_ref().filter(|_| is_named).map_or(Ok(()), |id| write!(out, "  {}", brief(id)))?;
    writeln!(out)?;
    Ok(scored.explanation.iter().try_for_each(|explained| write_explanation(out, explained))?)
}
