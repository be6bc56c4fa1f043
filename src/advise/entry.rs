//! Putting one lesson into words.

use super::gist::{Gist, Matters, NOTHING, Worth};
use super::lesson::{Content, Lesson, Link};
use super::placeholders::Placeholders;
use super::present::Present;
use super::rejections::same_line;
use super::run::Run;
use super::tokens::for_each_field;
use crate::Secrets;
use crate::calls::Call;
use crate::conversation::exchange::Exchange;
use crate::conversation::personal::role_by_shape;
use crate::conversation::rejection::error_line;
use crate::error::Result;
use crate::json::Json;

/// A shorter value is in a result by chance.
const LEAST_USED_BYTES: usize = 4;
/// How many of the later calls' values are looked for in a result.
const MOST_USED: usize = 16;
/// Longer arguments are not compared field by field.
const COMPARED_BYTES: usize = 16 << 10;

pub(super) struct Writer<'a> {
    pub present: &'a Present<'a>,
    pub has_placeholders: bool,
    /// The outcome of a whole success.
    pub full_outcome: f64,
}

pub(super) struct Entry {
    lines: Vec<String>,
    /// How many of them it makes no sense without.
    needed: usize,
    pub has_placeholders: bool,
}

impl Writer<'_> {
    fn gist(&self, run: &Run, call: &Call) -> Result<Gist<'_>> {
        let placeholders =
            self.has_placeholders.then(|| Placeholders::new(self.present, run.episode, call.position));
        Ok(Gist { placeholders: placeholders.transpose()? })
    }

    /// `width` is about the bytes of a call's arguments. Other texts get a share of that.
    pub fn entry(&self, lesson @ &Lesson { run, call, count, .. }: &Lesson, width: usize) -> Result<Entry> {
        let mut gist = self.gist(run, call)?;
        let (lines, needed) = match &lesson.content {
            Content::Chain(chain) => (self.chain(&mut gist, lesson, chain, width), 2),
            Content::Rejection { then, is_mended, left_out } => {
                let mut lines = self.rejection(&mut gist, lesson, then, *is_mended, width);
                if *left_out > 0 {
                    lines.insert(lines.len() - 1, format!("  (and {left_out} more)"));
                }
                // With calls between, the first of them is the likeliest remedy.
                (lines, 2.min(then.len() + 1))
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
        let mut heading =
            format!("- For {}", gist.news(task, self.present.task.unwrap_or_default(), short, NOTHING));
        heading.extend((!notes.is_empty()).then(|| format!(" ({})", notes.join(", "))));
        let used = |index: usize| arguments(chain[index..].iter().map(|link| link.call));
        let seen = lesson.run.seen.filter(|seen| !seen.trim().is_empty() && seen.trim() != task);
        if let Some(seen) = seen.filter(|_| {
            lesson.run.ahead().first().is_some_and(|first| first.position <= lesson.call.position)
        }) {
            let before = lesson.run.calls[..lesson.run.behind].first().map_or("", |call| call.seen);
            heading += &format!(", on seeing {}", gist.news(seen, before, short, &in_result("", &used(0))));
        }
        let line = |(index, &Link { call, repeats, follows_reply }): (usize, &Link)| {
            let line = exchange(gist, call, width, NOTHING, &used(index + 1));
            let line = format!("  {}{line}", if follows_reply { "after asking the user: " } else { "" });
            if repeats > 0 { format!("{line} (and {repeats} more like it)") } else { line }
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
        let same_line = self.present.error.and_then(|error| same_line(result, error)).map(|(line, _)| line);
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
    pub fn within(&self, bytes: usize) -> Option<String> {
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
    texts.truncate(MOST_USED);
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
    let is_comparable = one.exchange.tool == other.exchange.tool
        && sources.iter().all(|source| source.len() <= COMPARED_BYTES);
    move |key, json| {
        let field = if key.is_empty() { json.to_owned() } else { format!("\"{key}\":{json}") };
        let differs = is_comparable && !sources.iter().all(|source| source.contains(&field));
        if differs { Worth::Most } else { Worth::Usual }
    }
}
