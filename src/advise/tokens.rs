//! Going through a stored text without parsing it.

/// Whether a character may stand inside an id or an address.
pub(super) fn joins(char: char) -> bool {
    matches!(char, '_' | '-' | '.' | '@' | '+' | '%')
}

/// Words, numbers, ids and e-mail addresses, each with where it begins.
pub(super) fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    // A script without spaces may run straight into an id.
    let class = |char: char| (char.is_alphanumeric() || joins(char)).then_some(char > '\u{2e80}');
    let mut rest = 0;
    std::iter::from_fn(move || {
        let start = rest + text[rest..].find(char::is_alphanumeric)?;
        let own = text[start..].chars().next().and_then(class);
        rest = text[start..].find(|char| class(char) != own).map_or(text.len(), |length| start + length);
        rest = rest.max(start + grouped_number(&text[start..]));
        Some((start, text[start..rest].trim_end_matches(joins)))
    })
}

/// The length of the number in three or more groups, such as a card's or a telephone's, that `text` begins with.
fn grouped_number(text: &str) -> usize {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let (mut end, mut groups) = (digits(text), 1);
    while end > 0 && text[end..].starts_with(' ') && digits(&text[end + 1..]) > 1 {
        (end, groups) = (end + 1 + digits(&text[end + 1..]), groups + 1);
    }
    if groups > 2 && !text[end..].starts_with(char::is_alphanumeric) { end } else { 0 }
}

/// Calls `visit` with each key of the JSON in `text` that holds a number, a text or a list of texts, and with those as
/// they are written. It parses nothing, since it must go through whole episodes in microseconds.
pub(super) fn for_each_field<'t>(text: &'t str, mut visit: impl FnMut(&'t str, &[&'t str])) {
    // Python prints a dict with single quotes.
    let quote = if text.contains("{'") { '\'' } else { '"' };
    // In JSON that is inside a text, a backslash stands before each quote.
    let (mut parts, mut values) =
        (text.split(['"', quote]).map(|part| part.trim_end_matches('\\')).peekable(), Vec::new());
    while let Some(key) = parts.next() {
        let Some(rest) = parts.peek().and_then(|between| between.strip_prefix(':')).map(str::trim) else {
            continue;
        };
        values.clear();
        match rest {
            "" => values.extend(parts.nth(1)),
            "[" => {
                values.extend(parts.nth(1));
                while parts.next_if(|between| between.trim() == ",").is_some() {
                    values.extend(parts.next());
                }
            }
            _ => values
                .extend(rest.split(|char: char| !char.is_ascii_digit()).next().filter(|it| !it.is_empty())),
        }
        visit(key, &values);
    }
}
