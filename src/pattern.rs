//! The regular expressions that callers give.

use regex::{Captures, Match, Regex};

use crate::error::{Error, Result};

pub(crate) fn compile(pattern: &str) -> Result<Regex> {
    Regex::new(pattern).map_err(|error| {
        let problem =
            error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned();
        Error::Invalid { place: format!("the pattern {pattern:?}"), problem }
    })
}

/// The first group of each match, or all of it if the pattern has none.
pub(crate) fn matches<'t>(pattern: &Regex, text: &'t str) -> impl Iterator<Item = Match<'t>> {
    let inside = |found: Captures<'t>| found.iter().skip(1).flatten().next().or(found.get(0));
    pattern.captures_iter(text).filter_map(inside)
}
