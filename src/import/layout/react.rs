//! Records that hold an episode as one ReAct text.

use super::{Layout, about};
use crate::import::entry::{Context, Entry, text_input};
use crate::import::options::{Field, Format, Options};
use crate::import::react::transcript::{self, Style};
use crate::json::{Fault, Json, Object, Parsed};

pub(super) const LAYOUT: Layout =
    Layout { format: Format::React, recognises: |record, options| field(record, options).is_some(), read };

/// Where the text usually is. Any other transcript will do, if it is the only one.
pub(super) const TEXTS: &[&str] = &["traj", "trajectory", "transcript", "scratchpad"];
/// How much of any other text is looked at.
const LINES_TRIED: usize = 100_000;

fn field<'r>(record: &'r Object, options: &'r Options) -> Option<&'r str> {
    let text = |name: &str| record.value(name)?.text().ok();
    if let Some(name) = options.name_of(Field::Steps) {
        return Some(record.spelling(name).unwrap_or(name)).filter(|name| text(name).is_some());
    }
    // A step's own observation may quote a transcript.
    let only_one = || {
        let is_transcript = |name: &&str| {
            text(name)
                .is_some_and(|text| Style::of(&Vec::from_iter(text.lines().take(LINES_TRIED))).is_some())
        };
        let mut names = record.names().filter(is_transcript);
        names
            .next()
            .filter(|_| names.next().is_none() && !crate::import::table::has_rows(record.names(), options))
    };
    TEXTS.iter().copied().find(|name| text(name).is_some()).or_else(only_one)
}

fn read(record: &Object, context: &Context) -> Parsed<Vec<Entry>> {
    let name = field(record, context.options).ok_or_else(|| {
        Fault::new(format!("no ReAct text is among the fields {:?}", Vec::from_iter(record.names())))
    })?;
    let mut episode = record.require(name, |text: Json| {
        transcript::episode(&Vec::from_iter(text.text()?.lines()))
            .ok_or_else(|| text.is_not("ReAct text, with lines that begin with \"> \" or \"Action:\""))
    })?;
    let mut used = vec![name];
    if let Some((field, task)) = about::task(record) {
        episode.task = text_input(Some(task));
        used.push(field);
    }
    Ok(vec![about::entry(record, &used, context, episode)?])
}
