//! The reward curves of stored episodes.

use std::io::Write;

use anyhow::{Context, Result};
use episodb::{Explanation, RewardCurve, Snapshot, State, StepView};
use serde::Serialize;

use super::Reward;
use crate::states::{ExplanationJson, write_explanation};
use crate::terminal::{Output, bar, brief, count, escape, heading, note, sparkline};

pub fn score(args: &Reward, snapshot: &Snapshot, goal: Option<&State>, out: &mut Output) -> Result<()> {
    for id in args.common.filter.ids() {
        snapshot.episode(id)?.with_context(|| format!("there is no episode {id:?}"))?;
    }
    let filter = args.common.filter.to_filter();
    let query = snapshot.rewards().rule(args.common.rule.to_rule()).progress(args.progress).filter(&filter);
    let curves = goal.into_iter().fold(query, episodb::Rewards::goal).run()?;
    let explain = |curve: &RewardCurve| -> Result<Option<Vec<_>>> {
        let explain_step = |step: &StepView| {
            let goal = goal.map_or_else(|| step.goal(), |goal| Ok(Some(goal.clone())))?.unwrap_or_default();
            Ok(snapshot
                .scorer(&goal)
                .rule(args.common.rule.to_rule())
                .explain(&step.state()?.unwrap_or_default())?)
        };
        let explain_all = || {
            let steps = curve.episode().steps()?;
            curve.positions().filter_map(|position| steps.get(position)).map(explain_step).collect()
        };
        args.explain.then(explain_all).transpose()
    };
    if out.json {
        curves
            .iter()
            .try_for_each(|curve| out.json_line(&CurveJson::new(curve, explain(curve)?, args.met_at)))?;
    } else if args.explain || curves.len() == 1 {
        for (index, curve) in curves.iter().enumerate() {
            write!(out, "{}", if index == 0 { "" } else { "\n" })?;
            write_steps(out, args, curve, &explain(curve)?.unwrap_or_default())?;
        }
    } else {
        write_overview(out, &curves)?;
    }
    out.flush()?;
    note_gaps(&curves, goal.is_some())
}

#[derive(Serialize)]
struct CurveJson<'a> {
    episode: &'a str,
    rewards: &'a [f32],
    positions: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    explanations: Option<Vec<ExplanationJson>>,
}

impl<'a> CurveJson<'a> {
    fn new(curve: &'a RewardCurve, explanations: Option<Vec<Explanation>>, met_at: f32) -> Self {
        let json = |explanation| ExplanationJson::new(explanation, met_at);
        Self {
            episode: curve.episode().id(),
            rewards: curve.rewards(),
            positions: curve.positions().collect(),
            explanations: explanations.map(|all| all.into_iter().map(json).collect()),
        }
    }
}

/// A line an episode. Rewards crowd near 1, so the scale begins at the lowest.
fn write_overview(out: &mut Output, curves: &[RewardCurve]) -> Result<()> {
    let Some(lowest) = curves.iter().flat_map(RewardCurve::rewards).copied().reduce(f32::min) else {
        return Ok(());
    };
    let scale = if lowest < 1.0 { lowest } else { 0.0 }..=1.0;
    out.table(|table| {
        writeln!(table, "EPISODE\tSTATES\tFIRST\tBEST\tLAST\tCURVE (▁ {:.2} to █ 1)", scale.start())?;
        for curve in curves {
            let rewards = curve.rewards();
            let Some((first, last)) = rewards.first().zip(rewards.last()) else { continue };
            let best = rewards.iter().copied().fold(0.0, f32::max);
            write!(table, "{}\t{}", escape(curve.episode().id()), rewards.len())?;
            writeln!(table, "\t{first:.3}\t{best:.3}\t{last:.3}\t{}", sparkline(rewards, &scale))?;
        }
        Ok(())
    })
}

/// A line a state, with the action that led to it.
fn write_steps(
    out: &mut Output,
    args: &Reward,
    curve: &RewardCurve,
    explanations: &[Explanation],
) -> Result<()> {
    let (episode, rewards) = (curve.episode(), curve.rewards());
    let title = heading(format!("Episode {}", escape(episode.id())));
    writeln!(out, "{title}  {}", sparkline(rewards, &(0.0..=1.0)))?;
    episode.task().map_or(Ok(()), |task| writeln!(out, "{}", brief(task)))?;
    let (steps, width) = (episode.steps()?, episode.step_count().saturating_sub(1).to_string().len());
    let name = if args.progress { "progress" } else { "reward" };
    for (index, (position, &reward)) in curve.positions().zip(rewards).enumerate() {
        write!(out, "{}", if index == 0 || args.explain { "\n" } else { "" })?;
        write!(out, "Step {position:<width$}  {name} {reward:.3} {}", bar(reward))?;
        let gain = index.checked_sub(1).map(|before| format!("{:+.3}", reward - rewards[before]));
        match position.checked_sub(1).and_then(|before| steps.get(before)?.action()) {
            Some(action) => writeln!(out, " {:>6}  after {}", gain.unwrap_or_default(), brief(action))?,
            None => writeln!(out, "{}", gain.map(|gain| format!(" {gain}")).unwrap_or_default())?,
        }
        explanations
            .get(index)
            .map_or(Ok(()), |explanation| write_explanation(out, explanation, args.met_at))?;
    }
    Ok(())
}

/// Says why a curve is empty, or flat at 0.
fn note_gaps(curves: &[RewardCurve], has_goal: bool) -> Result<()> {
    let (mut stateless, mut aimless) = (0, 0);
    for curve in curves {
        let Some(last) = curve.positions().last() else {
            stateless += 1;
            continue;
        };
        if !has_goal && curve.rewards().iter().all(|&reward| reward == 0.0) {
            for step in curve.episode().steps_in(last..last + 1)? {
                aimless += u64::from(step.goal()?.is_none());
            }
        }
    }
    if curves.is_empty() {
        note("note: there are no such episodes")?;
    }
    if stateless > 0 {
        note(format_args!(
            "note: {} without states; `episodb factorize` adds them",
            count(stateless, "episode")
        ))?;
    }
    if aimless > 0 {
        note(format_args!(
            "note: {} without a goal scored 0; --goal FILE gives one",
            count(aimless, "episode")
        ))?;
    }
    Ok(())
}
