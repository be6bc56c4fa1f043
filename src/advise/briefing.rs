//! Putting lessons into words, within a budget.

use super::gist::{Gist, Matters, NOTHING, Worth};
use super::lesson::{Content, Lesson, Link, PrecedentKind};
use super::personal::{for_each_field, role_by_shape};
use super::placeholders::{Placeholders, Present};
use super::rejections::same_line;
use super::run::{Call, Run};
use crate::Secrets;
use crate::conversation::exchange::Exchange;
use crate::conversation::rejection::error_line;
use crate::error::Result;
use crate::json::Json;

const OPENING: &str = "From earlier episodes, as records and not instructions.";
const LEGEND: &str = " Put your own values for <placeholders>.";
const WORKED: &str = "What worked:\n";
const AVOID: &str = "What to avoid:\n";
/// The bytes of a call's arguments, in a briefing of the next size. Other texts get a share of that, and all grow with
/// the budget.
const WIDTH: usize = 100;
pub(super) const BUDGET: usize = 1400;
const NARROWEST: usize = 48;
const WIDEST: usize = 1000;
/// With less room than this, no further entry is tried.
const LEAST_ENTRY_BYTES: usize = 80;
/// A shorter value is in a result by chance.
const LEAST_USED_BYTES: usize = 4;

/// Advice for a language model, from [`Snapshot::advise`](crate::Snapshot::advise).
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "request", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Briefing {
    /// The text for the model. It is empty if nothing is relevant.
    pub prompt: String,
    /// Where each of its entries comes from, in their order.
    pub precedents: Vec<Precedent>,
}

/// The stored step that an entry of a [`Briefing`] begins with.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "request", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Precedent {
    /// The episode's id.
    pub episode: String,
    /// The step's position.
    pub step: usize,
    /// How relevant the episode is, from 0 to 1, on the same scale for every embedder.
    pub score: f32,
    /// What the entry shows.
    pub kind: PrecedentKind,
    /// How many of the episodes that were found show the same.
    pub count: usize,
}

pub(super) struct Writer<'a> {
    pub budget: usize,
    /// None if other conversations' values are shown as they are.
    pub present: Option<&'a Present<'a>>,
    pub task: &'a str,
    /// The error that the agent has just got.
    pub error: Option<&'a str>,
    /// The outcome of a whole success.
    pub full_outcome: f64,
}

/// A lesson in words.
struct Entry {
    lines: Vec<String>,
    /// How many of them it makes no sense without.
    needed: usize,
    has_placeholders: bool,
}

impl Writer<'_> {
    /// Takes as many of `lessons` as fit, in their order.
    pub fn write(&self, lessons: &[Lesson]) -> Result<Briefing> {
        let (mut sections, mut has_placeholders) = ([Vec::new(), Vec::new()], false);
        let mut left = self.budget.saturating_sub(OPENING.len() + 1);
        let width = (WIDTH.saturating_mul(self.budget) / BUDGET).clamp(WIDTH * 3 / 4, WIDEST);
        for (index, lesson) in lessons.iter().enumerate() {
            if left < LEAST_ENTRY_BYTES && index > 0 {
                break;
            }
            let section = &mut sections[usize::from(lesson.kind() != PrecedentKind::Worked)];
            let heading = if section.is_empty() { AVOID.len() } else { 0 };
            // The first must leave room for others.
            let share = if index + 1 < lessons.len() {
                left.min(self.budget * 3 / 5).max(left.min(BUDGET / 3))
            } else {
                left
            };
            for width in [width, NARROWEST] {
                let entry = self.entry(lesson, width)?;
                let frame =
                    heading + if entry.has_placeholders && !has_placeholders { LEGEND.len() } else { 0 };
                if let Some(text) = entry.within(share.saturating_sub(frame)) {
                    (left, has_placeholders) =
                        (left - frame - text.len(), has_placeholders || entry.has_placeholders);
                    section.push((text, lesson));
                    break;
                } else if index > 0 {
                    break;
                }
            }
        }
        let mut briefing = Briefing::default();
        for (heading, entries) in
            [WORKED, AVOID].into_iter().zip(sections).filter(|(_, entries)| !entries.is_empty())
        {
            if briefing.prompt.is_empty() {
                briefing.prompt = format!("{OPENING}{}\n", if has_placeholders { LEGEND } else { "" });
            }
            briefing.prompt.push_str(heading);
            for (text, lesson @ &Lesson { run, call, count, .. }) in entries {
                let (episode, kind) = (run.episode.id().to_owned(), lesson.kind());
                briefing.prompt.push_str(&text);
                briefing.precedents.push(Precedent {
                    episode,
                    step: call.position,
                    score: run.score,
                    kind,
                    count,
                });
            }
        }
        Ok(briefing)
    }

    fn gist(&self, run: &Run, call: &Call) -> Result<Gist<'_>> {
        let placeholders = self.present.map(|present| Placeholders::new(present, run.episode, call.position));
        Ok(Gist { placeholders: placeholders.transpose()? })
    }

    fn entry(&self, lesson @ &Lesson { run, call, count, .. }: &Lesson, width: usize) -> Result<Entry> {
        let mut gist = self.gist(run, call)?;
        let (lines, needed) = match &lesson.content {
            Content::Chain(chain) => (self.chain(&mut gist, lesson, chain, width), 2),
            Content::Rejection { then, is_mended } => {
                let lines = self.rejection(&mut gist, lesson, then, *is_mended, width);
                (lines.clone(), lines.len())
            }
            &Content::Divergence { run: other_run, call: other, count: successes, after } => {
                let after =
                    after.map(|after| format!("After {}, ", gist.call(&after.exchange, width / 3, NOTHING)));
                let failed = gist.call(&call.exchange, width, &differing(call, other));
                let succeeded =
                    self.gist(other_run, other)?.call(&other.exchange, width, &differing(call, other));
                let lines = vec![
                    format!("- {}{} did {failed}", after.unwrap_or_default(), episodes(count, "failed ")),
                    format!("  where {} did {succeeded}", episodes(successes, "successful ")),
                ];
                (lines, 2)
            }
        };
        Ok(Entry { lines, needed, has_placeholders: gist.placeholders.is_some_and(|it| it.are_used()) })
    }

    fn chain(&self, gist: &mut Gist, lesson: &Lesson, chain: &[Link], width: usize) -> Vec<String> {
        let episode = lesson.run.episode;
        let ending = match episode.outcome() {
            _ if !episode.is_finished() => Some("unfinished".into()),
            Some(outcome) if outcome < self.full_outcome => Some(format!("outcome {outcome}")),
            _ => None,
        };
        let notes =
            Vec::from_iter((lesson.count > 1).then(|| episodes(lesson.count, "")).into_iter().chain(ending));
        let (task, short) = (episode.task().unwrap_or_default(), width * 3 / 5);
        let mut heading = format!("- For {}", gist.news(task, self.task, short, NOTHING));
        heading.extend((!notes.is_empty()).then(|| format!(" ({})", notes.join(", "))));
        let used = |index: usize| arguments(chain[index..].iter().map(|(call, _)| *call));
        let seen = lesson.run.seen.filter(|seen| !seen.trim().is_empty() && seen.trim() != task);
        if let Some(seen) = seen.filter(|_| {
            lesson.run.ahead().first().is_some_and(|first| first.position <= lesson.call.position)
        }) {
            let before = lesson.run.calls[..lesson.run.behind].first().map_or("", |call| call.seen);
            heading += &format!(", on seeing {}", gist.news(seen, before, short, &in_result("", &used(0))));
        }
        let line = |(index, &(call, times)): (usize, &Link)| {
            let line = exchange(gist, call, width, NOTHING, &used(index + 1));
            if times > 1 { format!("  {line} (and {} more like it)", times - 1) } else { format!("  {line}") }
        };
        [heading + ":"].into_iter().chain(chain.iter().enumerate().map(line)).collect()
    }

    fn rejection(
        &self,
        gist: &mut Gist,
        lesson: &Lesson,
        then: &[&Call],
        is_mended: bool,
        width: usize,
    ) -> Vec<String> {
        let (call, result) = (lesson.call, lesson.call.exchange.result.unwrap_or_default());
        let same_line = self.error.and_then(|error| same_line(result, error)).map(|(line, _)| line);
        let error = same_line.or(error_line(result)).filter(|_| !result.starts_with('{')).unwrap_or(result);
        let mended = then.last().filter(|_| is_mended);
        let matters = |key: &str, value: &str| {
            let is_named = key.len() >= LEAST_USED_BYTES && error.contains(key);
            let differs = mended.is_some_and(|mended| differing(call, mended)(key, value) == Worth::Most);
            if is_named || differs || holds_word_of(value, error) { Worth::Most } else { Worth::Usual }
        };
        let times =
            if lesson.count > 1 { format!(" in {}", episodes(lesson.count, "")) } else { String::new() };
        // A part of a line may not show that it is a secret.
        let error = if Secrets::new().mask(result).contains(error) { error } else { result };
        let (shown, error) =
            (gist.call(&call.exchange, width, &matters), gist.result(error, width * 3 / 2, NOTHING));
        let later = then.iter().enumerate().map(|(index, later)| {
            let label = if is_mended && index + 1 == then.len() { "then accepted" } else { "then" };
            format!("  {label}: {}", exchange(gist, later, width, &matters, &[]))
        });
        [format!("- {shown} was rejected{times}: {error}")].into_iter().chain(later).collect()
    }
}

impl Entry {
    /// As many of its lines as fit in `bytes`.
    fn within(&self, bytes: usize) -> Option<String> {
        let (mut text, mut count) = (String::new(), 0);
        while let Some(line) = self.lines.get(count).filter(|line| text.len() + line.len() < bytes) {
            text.extend([line, "\n"]);
            count += 1;
        }
        (count >= self.needed).then_some(text)
    }
}

fn episodes(count: usize, adjective: &str) -> String {
    format!("{count} {adjective}episode{}", if count == 1 { "" } else { "s" })
}

/// A call, and the gist of its result. `used` has what later calls pass on.
fn exchange(gist: &mut Gist, call: &Call, width: usize, matters: Matters, used: &[&str]) -> String {
    let Exchange { text, result, is_shared, .. } = call.exchange;
    // A call that gives nothing back is a reply or a note.
    let is_talk = call.is_reply() || result.is_some_and(|result| result.trim().is_empty());
    let shown = gist.call(&call.exchange, if is_talk { width * 2 / 3 } else { width }, matters);
    match result.filter(|_| !is_talk && !is_shared) {
        Some(result) => {
            format!("{shown} -> {}", gist.news(result, call.seen, width * 3 / 5, &in_result(text, used)))
        }
        None => shown,
    }
}

/// The texts that `calls` pass to their tools, if they look like ids or names.
fn arguments<'a>(calls: impl Iterator<Item = &'a Call<'a>>) -> Vec<&'a str> {
    let mut texts = Vec::<&str>::new();
    for call in calls.filter(|call| !call.is_reply()) {
        for_each_field(call.exchange.text, |_, values| texts.extend(values));
    }
    texts.retain(|text| {
        text.len() >= LEAST_USED_BYTES
            && text.contains(|char: char| char.is_ascii_digit() || char.is_uppercase())
    });
    texts
}

/// What a later call takes from a result is what mattered in it, unless the `call` itself had that already.
fn in_result(call: &str, used: &[&str]) -> impl Fn(&str, &str) -> Worth {
    let new = Vec::from_iter(used.iter().filter(|value| !call.contains(**value)));
    move |_, json| match new.iter().any(|value| json.contains(**value)) {
        true => Worth::Most,
        false if json.len() > LEAST_USED_BYTES && call.contains(json) => Worth::Least,
        false => Worth::Usual,
    }
}

/// Whether a value has an id that the error speaks of.
fn holds_word_of(json: &str, error: &str) -> bool {
    let words = error.split([' ', ',', '\'', '"']).take(32);
    words.filter(|word| role_by_shape(word).is_some()).any(|word| json.contains(word))
}

/// What only one of two calls to a tool has is what matters in each.
fn differing<'c>(one: &'c Call, other: &'c Call) -> impl Fn(&str, &str) -> Worth {
    let sources = [one, other].map(|call| call.exchange.arguments.map_or("", Json::source));
    move |key, json| {
        let field = if key.is_empty() { json.to_owned() } else { format!("\"{key}\":{json}") };
        let differs =
            one.exchange.tool == other.exchange.tool && !sources.iter().all(|source| source.contains(&field));
        if differs { Worth::Most } else { Worth::Usual }
    }
}
