//! Answers as people read them.

use std::io::Write;

use anyhow::Result;
use episodb::request::{Action, Answer, Details, Hit, Results};
use episodb::{Argument, FacetScores, Gain, Plan, TextField};

use crate::states::{write_explanation, write_found};
use crate::terminal::{Output, brief, count, escape, heading, highlighted, label, write_field, write_lines};

/// Without `explains`, a match shows only the objects that its explanation found.
pub fn write_answer(out: &mut Output, answer: &Answer, explains: bool) -> Result<()> {
    match (&answer.prompt, &answer.results) {
        (Some(prompt), _) => write!(out, "{prompt}")?,
        (_, Results::Hits(hits)) => {
            write_ranked(out, "No hits.", hits, |out, rank, hit| write_hit(out, rank, hit, explains))?
        }
        (_, Results::Actions(actions)) => write_ranked(out, "No suggestions.", actions, write_action)?,
        _ => {}
    }
    if let Some(failed @ 1..) = answer.failed_left_out {
        let them = if failed == 1 { "it" } else { "them" };
        out.note(format_args!(
            "{} left out; --include-failed considers {them}",
            count(failed as u64, "failed episode")
        ))?;
    }
    answer.plan.map_or(Ok(()), |plan| write_plan(out, plan))
}

fn write_ranked<T>(
    out: &mut Output,
    if_none: &str,
    results: &[T],
    write: impl Fn(&mut Output, usize, &T) -> Result<()>,
) -> Result<()> {
    if results.is_empty() {
        writeln!(out, "{if_none}")?;
    }
    for (rank, result) in (1..).zip(results) {
        write!(out, "{}", if rank == 1 { "" } else { "\n" })?;
        write(out, rank, result)?;
    }
    Ok(())
}

fn write_hit(out: &mut Output, rank: usize, hit: &Hit, explains: bool) -> Result<()> {
    let arrows =
        |actions: &[String]| Vec::from_iter(actions.iter().map(|action| format!("→ {}", brief(action))));
    match &hit.details {
        Details::Continuation { step, actions, facets, gain, preceding, steps, .. } => {
            write_heading(out, rank, hit, Some(*step), &describe_facets(*facets))?;
            if let Some(Gain { gain, reward, actions, .. }) = *gain {
                let actions = count(actions as u64, "action");
                writeln!(out, "{}{gain:+.3}, to a reward of {reward:.3} after {actions}", label("gain"))?;
            }
            preceding
                .iter()
                .try_for_each(|step| write_field(out, "after", step.action.as_deref().map(brief)))?;
            write_field(out, "saw", steps.first().and_then(|step| step.observation.as_deref()).map(brief))?;
            write_lines(out, "then", arrows(actions))?;
        }
        Details::Trajectory { actions, .. } => {
            write_heading(out, rank, hit, None, "")?;
            write_lines(out, "did", arrows(actions))?;
        }
        Details::Step { step, explanation, .. } => {
            write_heading(out, rank, hit, Some(step.step), "")?;
            match explanation {
                None => write_field(out, "saw", step.observation.as_deref().map(brief))?,
                Some(explained) if explains => write_explanation(out, explained)?,
                Some(explained) => write_found(out, &explained.explanation)?,
            }
            write_field(out, "did", step.action.as_deref().map(brief))?;
        }
        Details::Text { field, snippet, highlights, next_action, step, .. } => {
            write_heading(out, rank, hit, step.as_ref().map(|step| step.step), "")?;
            let name = match field {
                TextField::Observation => "saw",
                TextField::Action => "did",
                other => other.name(),
            };
            write_field(out, name, Some(highlighted(snippet, highlights)))?;
            write_lines(out, "then", arrows(next_action.as_slice()))?;
        }
        _ => {}
    }
    Ok(())
}

/// A hit's first lines: its task, where it is, and its score.
fn write_heading(out: &mut Output, rank: usize, hit: &Hit, step: Option<usize>, facets: &str) -> Result<()> {
    let task = brief(hit.task.as_deref().unwrap_or("(no task)"));
    writeln!(out, "{}", heading(format_args!("{rank}. {task}")))?;
    write!(out, "{}{}", label("episode"), escape(&hit.episode))?;
    step.map_or(Ok(()), |step| write!(out, ", step {step} of {}", hit.step_count))?;
    ending(hit).map_or(Ok(()), |ending| write!(out, ", {ending}"))?;
    hit.location.file.iter().try_for_each(|file| write!(out, "\n{}{}", label("file"), escape(file)))?;
    Ok(writeln!(out, "\n{}{:.3}{facets}", label("score"), hit.score)?)
}

fn describe_facets(FacetScores { task, observation, history, state, recency, .. }: FacetScores) -> String {
    let all = [
        ("task", task),
        ("observation", observation),
        ("history", history),
        ("state", state),
        ("recency", recency),
    ];
    let given: Vec<_> =
        all.iter().filter_map(|&(name, score)| Some(format!("{name} {:.2}", score?))).collect();
    format!(" ({})", given.join(", "))
}

/// How an episode ended, unless it simply has no outcome.
fn ending(hit: &Hit) -> Option<String> {
    let outcome =
        hit.outcome.map(|outcome| format!("outcome {outcome}{}", if hit.failed { " (failed)" } else { "" }));
    let unfinished = hit.unfinished.then(|| "unfinished".to_owned());
    unfinished.into_iter().chain(outcome).reduce(|first, second| format!("{first}, {second}"))
}

fn write_action(out: &mut Output, rank: usize, action: &Action) -> Result<()> {
    writeln!(out, "{}", heading(format_args!("{rank}. {}", brief(&action.action))))?;
    writeln!(out, "{}{:.3}, from {}", label("score"), action.score, count(action.votes as u64, "vote"))?;
    write_field(out, "chance", action.confidence.map(|confidence| format!("{confidence:.2}")))?;
    if let Some(call) = &action.call {
        let given = |it: &Argument| {
            format!("{}: {}  ({})", escape(&it.name), brief(&it.value.to_string()), escape(&it.source))
        };
        write_lines(out, "with", call.arguments.iter().map(given))?;
        write_field(
            out,
            "missing",
            Some(escape(&call.missing.join(", "))).filter(|names| !names.is_empty()),
        )?;
    }
    let votes = action.evidence.iter().filter_map(|vote| {
        let Details::Step { step, .. } = &vote.details else { return None };
        let action = brief(step.action.as_deref().unwrap_or_default());
        let ending = ending(vote).map(|ending| format!("  [{ending}]")).unwrap_or_default();
        Some(format!("{}, step {}: {action}{ending}", escape(&vote.episode), step.step))
    });
    Ok(write_lines(out, "as in", votes)?)
}

fn write_plan(out: &mut Output, plan: Plan) -> Result<()> {
    Ok(writeln!(
        out,
        "\nPlan: {}{}; {} probed, {} scanned, {} scored.",
        if plan.used_index { "by index" } else { "exact" },
        if plan.listed_filter { ", with the rows that pass listed first" } else { "" },
        count(plan.lists_probed as u64, "list"),
        count(plan.codes_scanned as u64, "code"),
        count(plan.vectors_scored as u64, "vector"),
    )?)
}
