//! Showing stored text, which anyone may have written, so that it stays text.

use std::borrow::Cow;

/// Whether a terminal or a page would obey `char` rather than show it: controls, line breaks and
/// bidirectional marks.
pub fn is_unprintable(char: char) -> bool {
    char.is_control()
        || matches!(char, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The whole of `text` on one line, with what is [unprintable](is_unprintable) written as in Rust.
///
/// ```
/// assert_eq!(episodb::text::escape("two\nlines\u{1b}[2J"), r"two\nlines\u{1b}[2J");
/// ```
pub fn escape(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    text.chars()
        .map(|char| if is_unprintable(char) { char.escape_default().collect() } else { String::from(char) })
        .collect()
}

/// `text` between double quotes, for a prompt: it cannot end them or its line, nor hide anything.
///
/// Joiners and combining marks are left alone: whole scripts need them, and a model must copy actions exactly.
pub(crate) fn quoted(text: &str) -> String {
    let mut quoted = String::with_capacity(text.len() + 2);
    quoted.push('"');
    for char in text.chars() {
        let hides_text = matches!(char, '\u{200b}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}');
        let needs_escape = is_unprintable(char) || matches!(char, '"' | '\\') || hides_text;
        if needs_escape { quoted.extend(char.escape_default()) } else { quoted.push(char) }
    }
    quoted + "\""
}
