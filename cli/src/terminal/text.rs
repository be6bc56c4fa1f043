//! Stored text, made safe and tidy for a terminal.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Write};
use std::ops::Range;

use console::style;
use episodb::text::escape;
use indicatif::HumanCount;

/// How much of a text is shown where there are many.
const BRIEF_CHARS: usize = 200;

/// The start of `text`, on one line.
pub fn brief(text: &str) -> Cow<'_, str> {
    match text.char_indices().nth(BRIEF_CHARS) {
        Some((cut, _)) => format!("{}…", escape(&text[..cut])).into(),
        None => escape(text),
    }
}

/// `text` on one line, with `ranges` in colour or, where there is none, between « and ».
pub fn highlighted(text: &str, ranges: &[Range<usize>]) -> String {
    let (mut line, mut done) = (String::new(), 0);
    for range in ranges {
        let found = escape(&text[range.clone()]);
        let found = if console::colors_enabled() {
            style(found).yellow().bold().to_string()
        } else {
            format!("«{found}»")
        };
        line.extend([escape(&text[done..range.start]), found.into()]);
        done = range.end;
    }
    line + &escape(&text[done..])
}

/// `1 step`, `4,542 steps`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(number), if number == 1 { "" } else { "s" })
}

/// Only all or none is shown as 100% or 0%.
pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * if share.fract() == 0.0 { share } else { share.clamp(0.001, 0.999) })
}

pub fn heading(text: impl Display) -> impl Display {
    style(text).bold()
}

/// The indented name of a line, padded so that what follows is aligned.
pub fn label(name: &str) -> impl Display {
    style(format!("   {name:<9}")).dim()
}

/// A line of `text` under `name`, if there is a text.
pub fn write_field(out: &mut impl Write, name: &str, text: Option<impl Display>) -> io::Result<()> {
    text.map_or(Ok(()), |text| writeln!(out, "{}{text}", label(name)))
}

/// A line for each of `lines`, the first of them under `name`.
pub fn write_lines(
    out: &mut impl Write,
    name: &str,
    lines: impl IntoIterator<Item: Display>,
) -> io::Result<()> {
    let mut names = [name].into_iter();
    lines.into_iter().try_for_each(|line| write_field(out, names.next().unwrap_or_default(), Some(line)))
}

/// A measurement to three places, or a dash if there is none.
pub fn figure(measured: Option<f64>) -> String {
    measured.map_or("-".into(), |figure| format!("{figure:.3}"))
}
