//! The part of a text that shows why it was found.

use std::collections::HashMap;
use std::ops::Range;

use super::bm25::FULL;
use super::parse::Parsed;
use crate::words::for_each_term;

/// The most bytes of the text in a snippet.
const BYTES: usize = 240;
/// A cut moves by up to this many bytes so as to fall between words.
const SLACK: usize = 20;

/// A piece of a text, around the words that matched.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Snippet {
    /// As it is stored, with `…` where it is cut.
    pub text: String,
    /// The bytes of `text` that matched, in order and apart.
    pub highlights: Vec<Range<usize>>,
}

struct Match {
    range: Range<usize>,
    /// Its index among the distinct things that can match.
    what: usize,
}

impl Snippet {
    /// `weights` are those of the query's terms.
    pub(super) fn new(text: &str, query: &Parsed, weights: &[f32]) -> Self {
        let (mut index_of, mut worth, mut matches) = (HashMap::new(), Vec::new(), Vec::new());
        for (term, weight) in query.terms.iter().zip(weights) {
            for &key in &term.keys {
                let what = *index_of.entry(key).or_insert(worth.len());
                worth.resize(worth.len().max(what + 1), 0);
                worth[what] += (weight / term.keys.len() as f32) as u64;
            }
        }
        for_each_term(text, |key, _, range| {
            matches.extend(index_of.get(&key).map(|&what| Match { range, what }))
        });
        for range in query.find_phrases(text).into_iter().flatten() {
            matches.push(Match { range, what: worth.len() });
            worth.push(FULL.into());
        }
        matches.sort_by_key(|found| found.range.start);
        let shown = widen(text, best_range(&matches, &worth));

        let ellipsis = |is_cut| if is_cut { "…" } else { "" };
        let (before, after) = (ellipsis(shown.start > 0), ellipsis(shown.end < text.len()));
        let mut highlights: Vec<Range<usize>> = Vec::new();
        for Match { range, .. } in
            matches.iter().filter(|it| it.range.end > shown.start && it.range.start < shown.end)
        {
            let [start, end] = [range.start, range.end]
                .map(|at| at.clamp(shown.start, shown.end) - shown.start + before.len());
            match highlights.last_mut() {
                Some(last) if start <= last.end => last.end = last.end.max(end),
                _ => highlights.push(start..end),
            }
        }
        Self { text: [before, &text[shown], after].concat(), highlights }
    }
}

/// From the first to the last of the matches that fit in a snippet and are worth the most, each thing counting once.
fn best_range(matches: &[Match], worth: &[u64]) -> Range<usize> {
    let (mut counts, mut sum, mut first) = (vec![0usize; worth.len()], 0, 0);
    let mut best = (0, 0..0);
    for (last, found) in matches.iter().enumerate() {
        counts[found.what] += 1;
        sum += if counts[found.what] == 1 { worth[found.what] } else { 0 };
        while first < last
            && (counts[matches[first].what] > 1 || found.range.end - matches[first].range.start > BYTES)
        {
            let what = matches[first].what;
            counts[what] -= 1;
            sum -= if counts[what] == 0 { worth[what] } else { 0 };
            first += 1;
        }
        if sum > best.0 {
            best = (sum, first..last + 1);
        }
    }
    let chosen = &matches[best.1];
    chosen.first().map_or(0, |found| found.range.start)
        ..chosen.iter().map(|found| found.range.end).max().unwrap_or(0)
}

/// Adds the text around `core`, a third of it before.
fn widen(text: &str, core: Range<usize>) -> Range<usize> {
    let spare = BYTES.saturating_sub(core.len());
    let end = text.floor_char_boundary(core.start.saturating_sub(spare / 3) + BYTES);
    let start = text.ceil_char_boundary(end.saturating_sub(BYTES)).min(core.start);
    let is_space = |at: &usize| text.as_bytes()[*at].is_ascii_whitespace();
    let after_space = (start..core.start.min(start + SLACK)).find(is_space).filter(|_| start > 0);
    let at_space =
        (core.end.max(end.saturating_sub(SLACK))..end).rfind(is_space).filter(|_| end < text.len());
    after_space.map_or(start, |space| space + 1)..at_space.unwrap_or(end)
}
