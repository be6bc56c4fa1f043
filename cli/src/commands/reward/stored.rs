//! The reward curves of stored episodes.

use std::io::Write;

use anyhow::Result;
use episodb::EpisodeView;
use episodb::request::{Curve, Request};

use super::Reward;
use crate::states::write_explanation;
use crate::terminal::{Output, bar, brief, count, escape, heading, sparkline};

pub fn score(args: &Reward, typed: &Request, out: &mut Output) -> Result<()> {
    let snapshot = args.open()?;
    let mut curves = snapshot.curves(typed)?;
    let episodes = curves.len();
    if out.json || args.explain || episodes == 1 {
        for (index, curve) in curves.by_ref().enumerate() {
            write!(out, "{}", if index == 0 || out.json { "" } else { "\n" })?;
            out.show(&curve?, |out, curve| {
                write_steps(out, args, &snapshot.require(&curve.episode)?, curve)
            })?;
        }
    } else {
        write_overview(out, &curves.by_ref().collect::<Result<Vec<_>, _>>()?)?;
    }
    if episodes == 0 {
        out.note("there are no such episodes")?;
    }
    let gaps = [
        (curves.without_states, "without states; `episodb factorize` adds them"),
        (curves.without_goal, "without a goal scored 0; --goal FILE gives one"),
    ];
    let mut gaps = gaps.into_iter().filter(|&(episodes, _)| episodes > 0);
    Ok(gaps.try_for_each(|(episodes, gap)| out.note(format_args!("{} {gap}", count(episodes, "episode"))))?)
}

/// A line an episode. The paper's rewards crowd near 1, so the scale begins at the lowest.
fn write_overview(out: &mut Output, curves: &[Curve]) -> Result<()> {
    let Some(lowest) = curves.iter().flat_map(|curve| &curve.rewards).copied().reduce(f32::min) else {
        return Ok(());
    };
    let scale = if lowest < 1.0 { lowest } else { 0.0 }..=1.0;
    out.table(|table| {
        writeln!(table, "EPISODE\tSTATES\tFIRST\tBEST\tLAST\tCURVE (▁ {:.2} to █ 1)", scale.start())?;
        for Curve { episode, rewards, .. } in curves {
            let Some((first, last)) = rewards.first().zip(rewards.last()) else { continue };
            let best = rewards.iter().copied().fold(0.0, f32::max);
            write!(table, "{}\t{}", escape(episode), rewards.len())?;
            writeln!(table, "\t{first:.3}\t{best:.3}\t{last:.3}\t{}", sparkline(rewards, &scale))?;
        }
        Ok(())
    })
}

/// A line a state, with the action that led to it.
fn write_steps(out: &mut Output, args: &Reward, episode: &EpisodeView, curve: &Curve) -> Result<()> {
    let Curve { rewards, positions, explanations, .. } = curve;
    let title = heading(format!("Episode {}", escape(episode.id())));
    writeln!(out, "{title}  {}", sparkline(rewards, &(0.0..=1.0)))?;
    episode.task().map_or(Ok(()), |task| writeln!(out, "{}", brief(task)))?;
    let (steps, width) = (episode.steps()?, episode.step_count().saturating_sub(1).to_string().len());
    let name = if args.progress { "progress" } else { "reward" };
    for (index, (position, &reward)) in positions.iter().zip(rewards).enumerate() {
        write!(out, "{}", if index == 0 || args.explain { "\n" } else { "" })?;
        write!(out, "Step {position:<width$}  {name} {reward:.3} {}", bar(reward))?;
        let gain = index.checked_sub(1).map(|before| format!("{:+.3}", reward - rewards[before]));
        match position.checked_sub(1).and_then(|before| steps.get(before)?.action()) {
            Some(action) => writeln!(out, " {:>6}  after {}", gain.unwrap_or_default(), brief(action))?,
            None => writeln!(out, "{}", gain.map(|gain| format!(" {gain}")).unwrap_or_default())?,
        }
        explanations.iter().try_for_each(|all| write_explanation(out, &all[index]))?;
    }
    Ok(())
}
