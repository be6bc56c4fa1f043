//! One episode of ReAct text.

use std::collections::HashMap;
use std::mem::take;

use super::chains::Chains;
use crate::conversation::label::{Label, Labelled, is_nod, labelled, prompted};
use crate::conversation::reply::{Call, respond};
use crate::conversation::task::{stated_task, task_line};
use crate::conversation::{after, joined};
use crate::import::entry::text_input;
use crate::{Episode, Step};

/// What a prompt says between its demonstrations and the task.
pub(super) const END_OF_EXAMPLES: &str = "here is the task";
/// The phrases that precede the score in a closing observation.
const SCORES: &[&str] = &["your score", "episode finished, reward"];
const VERDICTS: &[(&str, f64)] =
    &[("status: ok", 1.0), ("status: fail", 0.0), ("answer is correct", 1.0), ("answer is incorrect", 0.0)];

#[derive(Clone, Copy, PartialEq)]
pub(in crate::import) enum Style {
    /// `> go north`, with the observation on the lines below.
    Prompts,
    /// `Action: go north`, and `Observation: …`.
    Labels,
}

impl Style {
    /// The style that `lines` show beyond doubt: a quotation in a README is no transcript.
    pub fn of(lines: &[impl AsRef<str>]) -> Option<Self> {
        let lines: Vec<_> = lines.iter().map(|line| line.as_ref().trim_end()).collect();
        let has = |label| lines.iter().any(|line| labelled(line).is_some_and(|line| line.label == label));
        if has(Label::Action) && has(Label::Observation) {
            Some(Self::Labels)
        } else if has_answered_prompts(&lines) {
            Some(Self::Prompts)
        } else {
            (has(Label::Thought) && (has(Label::Action) || has(Label::Answer))).then_some(Self::Labels)
        }
    }
}

fn has_answered_prompts(lines: &[&str]) -> bool {
    let (mut answered, mut spaced, mut unanswered) = (0, 0, 0);
    for (index, line) in lines.iter().enumerate() {
        let Some(said) =
            prompted(line).filter(|said| thought_at_prompt(said).is_none() && heading(said).is_none())
        else {
            continue;
        };
        match lines[index + 1..].iter().enumerate().find(|(_, line)| !line.is_empty()) {
            None => {}
            Some((_, next)) if next.starts_with('>') => unanswered += 1,
            Some((0, _)) => answered += 1,
            // A quotation has a blank line after it too, but is a sentence.
            Some(_) if said.ends_with(['.', '!', '?', '"', '”']) => unanswered += 1,
            Some(_) => spaced += 1,
        }
    }
    let mut lead = lines.iter().take_while(|line| prompted(line).is_none());
    answered + spaced > unanswered
        && (answered > 0 || spaced > 1 || lead.any(|line| task_line(line).is_some()))
}

/// The episode of `lines`, unless nothing in them is an action or a thought.
pub(in crate::import) fn episode(lines: &[&str]) -> Option<Episode> {
    let mut chains = Chains::default();
    let lines: Vec<_> = lines.iter().map(|line| chains.read(line.trim_end()).0).collect();
    let lines = without_examples(&lines);
    let has_prompt = || lines.iter().any(|line| prompted(line).is_some());
    let style = Style::of(lines).unwrap_or_else(|| if has_prompt() { Style::Prompts } else { Style::Labels });
    let parts = parts(lines, style);
    if parts.iter().all(|(label, _)| *label == Label::Observation) {
        return None;
    }
    let (mut steps, mut seen, mut thoughts) = (Vec::<Step>::new(), Vec::new(), Vec::new());
    let mut step = |seen: Vec<String>, thoughts, action| {
        let silence = (!seen.is_empty() && !steps.is_empty()).then(String::new);
        let (observation, action) = (text_input(joined(seen).or(silence)), text_input(action));
        let step = Step { observation, action, thought: joined(thoughts), ..Step::new() };
        steps.extend((step != Step::new()).then_some(step));
    };
    let (mut parts, mut has_acted) = (parts.into_iter().peekable(), false);
    while let Some((label, text)) = parts.next() {
        let mut next = |wanted| parts.next_if(|(label, _)| *label == wanted).map(|(_, text)| text);
        let action = match label {
            Label::Observation | Label::Input => {
                seen.push(text);
                continue;
            }
            Label::Action if !has_acted && is_reset(&text) => continue,
            Label::Action => match (thought_as_action(&text), next(Label::Input)) {
                (Some(thought), _) => {
                    // Drop the "OK." that answers a thought, so that the previous observation stays current.
                    next(Label::Observation);
                    thoughts.push(thought.to_owned());
                    continue;
                }
                (None, Some(input)) => Call::written(None, &text, &input).action,
                (None, None) => text,
            },
            Label::Thought => {
                parts.next_if(|(label, text)| *label == Label::Observation && is_nod(text));
                thoughts.push(text);
                continue;
            }
            Label::Answer => respond(&text),
        };
        has_acted = true;
        step(take(&mut seen), take(&mut thoughts), Some(action).filter(|action| !action.is_empty()));
    }
    let outcome = seen.last().and_then(|last| last.lines().rev().find_map(outcome));
    step(seen, thoughts, None);
    let task = steps.first().and_then(|first| first.observation.text.as_deref()).map(stated_task);
    Some(Episode { task: text_input(task.map(str::to_owned)), outcome, steps, ..Episode::new("") })
}

pub(super) fn is_reset(action: &str) -> bool {
    action.eq_ignore_ascii_case("reset")
}

fn without_examples<'l>(lines: &'l [&'l str]) -> &'l [&'l str] {
    let announces = |line: &&str| line.len() < 100 && line.to_ascii_lowercase().contains(END_OF_EXAMPLES);
    let is_heading = |line: &&str| announces(line) && labelled(line).is_none() && prompted(line).is_none();
    let Some(heading) = lines.iter().position(is_heading) else { return lines };
    // The heading may go on to state the task.
    let states_task = lines[heading].split_once(':').is_some_and(|(_, task)| !task.trim().is_empty());
    &lines[heading + usize::from(!states_task)..]
}

/// The text cut at its labels or prompts. What comes before the first is an observation.
fn parts(lines: &[&str], style: Style) -> Vec<(Label, String)> {
    let mut parts = vec![(Label::Observation, Vec::new())];
    let commands = command_headings(lines);
    let note =
        |said| heading(said).filter(|word| commands.get(word).is_none_or(|&lead| lead <= 0)).map(|_| said);
    for (&line, found) in lines.iter().zip(labels(lines)) {
        match (style, found, prompted(line)) {
            (Style::Labels, Some(found), _) => parts.push((found.label, vec![found.rest])),
            (Style::Prompts, _, Some(said)) => match thought_at_prompt(said).or_else(|| note(said)) {
                Some(thought) => parts.push((Label::Thought, vec![thought])),
                None => {
                    let action = labelled(said).map_or(said, |found| found.rest);
                    parts.extend([(Label::Action, vec![action]), (Label::Observation, Vec::new())]);
                }
            },
            _ => match parts.last_mut() {
                Some((Label::Thought, _)) if is_nod(line) => {}
                Some((_, text)) => text.push(line),
                None => {}
            },
        }
    }
    let is_said = |(label, text): &(Label, Vec<&str>)| {
        *label != Label::Observation || style == Style::Labels || text.iter().any(|line| !line.is_empty())
    };
    parts
        .into_iter()
        .filter(is_said)
        .map(|(label, text)| (label, text.join("\n").trim().to_owned()))
        .collect()
}

/// The label of each line. Among capitalised labels, an observation's `action: deny` is its own text,
/// unless an observation answers it.
fn labels<'l>(lines: &[&'l str]) -> Vec<Option<Labelled<'l>>> {
    let mut labels: Vec<_> = lines.iter().map(|line| labelled(line)).collect();
    if labels.iter().flatten().next().is_some_and(|first| first.is_capital) {
        let is_same_run = |_: &_, next: &Option<Labelled>| next.as_ref().is_none_or(|next| !next.is_capital);
        let mut runs = labels.chunk_by_mut(is_same_run).peekable();
        while let Some(run) = runs.next() {
            let label = |run: &[Option<Labelled>]| Some(run.first()?.as_ref()?.label);
            let is_observing = label(run) == Some(Label::Observation);
            let next = runs.peek().and_then(|next| label(next));
            if is_observing && !matches!(next, Some(Label::Observation | Label::Input)) {
                run.iter_mut().skip(1).for_each(|found| *found = None);
            }
        }
    }
    labels
}

/// For each heading, how much more often it is answered than not: `> Search: …` is, and `> Plan: …` is not.
fn command_headings<'l>(lines: &[&'l str]) -> HashMap<&'l str, i64> {
    let lines: Vec<_> = lines.iter().copied().filter(|line| !line.is_empty()).collect();
    let mut leads = HashMap::new();
    for pair in lines.windows(2) {
        if let Some(word) = prompted(pair[0]).and_then(heading) {
            // A heading that stands alone has its note below it.
            let is_note = pair[0].ends_with(':') || prompted(pair[1]).is_some() || is_nod(pair[1]);
            *leads.entry(word).or_default() += if is_note { -1 } else { 1 };
        }
    }
    leads
}

/// The one capitalised word before a colon, unless it is a label.
fn heading(said: &str) -> Option<&str> {
    let is_word = |word: &&str| word.starts_with(char::is_uppercase) && word.chars().all(char::is_alphabetic);
    said.split_once(':').map(|(word, _)| word).filter(is_word).filter(|_| labelled(said).is_none())
}

fn thought_at_prompt(said: &str) -> Option<&str> {
    match labelled(said) {
        Some(found) => (found.label == Label::Thought).then_some(found.rest),
        None => thought_as_action(said),
    }
}

/// `think[…]` or `think: …`, which may be cut short.
fn thought_as_action(action: &str) -> Option<&str> {
    let rest = after(action, "think")?;
    let bracketed = rest.strip_prefix('[').map(|rest| rest.strip_suffix(']').unwrap_or(rest));
    bracketed.or_else(|| rest.strip_prefix(':')).or(rest.is_empty().then_some(rest)).map(str::trim)
}

pub(super) fn outcome(line: &str) -> Option<f64> {
    let line = &line.replace(char::is_whitespace, " ");
    let score =
        || line.rsplit([':', '=']).next()?.trim().parse().ok().filter(|score: &f64| score.is_finite());
    match VERDICTS.iter().find(|(verdict, _)| after(line, verdict).is_some()) {
        Some(&(_, outcome)) => Some(outcome),
        None => SCORES.iter().find_map(|words| after(line, words)).and_then(|_| score()),
    }
}
