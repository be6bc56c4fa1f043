//! Finding the value that follows a name such as `API_KEY` or `"password"`, in the notations that programs use.

use std::ops::Range;

use super::scan::{is_word, run};
use super::values::{Label, Setting, is_placeholder, is_secret, label};

const VALUE_BYTES: usize = 4096;
/// The commands that take a password after a short option, and whether a user's name comes before it.
const OPTIONS: &[(&str, &str, bool)] = &[
    ("curl ", "-u", true),
    ("curl ", "--user", true),
    ("sshpass ", "-p", false),
    ("docker login ", "-p", false),
    ("redis-cli ", "-a", false),
];

fn is_quote(byte: u8) -> bool {
    b"\\\"'`".contains(&byte)
}

/// Up to so many bytes before `end`.
fn before(text: &str, end: usize, bytes: usize) -> &str {
    &text[text.floor_char_boundary(end.saturating_sub(bytes))..end]
}

fn skip(text: &str, at: usize, test: impl Fn(u8) -> bool) -> usize {
    at + run(&text[at..text.floor_char_boundary(at + 32)], test)
}

/// The secret that follows this word of `text`, if it is a name of one.
pub(super) fn after(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    if text[word.start..].starts_with('-')
        && let Some(password) = of_command(text, word.clone())
    {
        return Some(password);
    }
    let name = &text[word.clone()];
    // As in "API key".
    let with_previous = || {
        let previous =
            before(text, word.start, 12).strip_suffix(' ').filter(|_| name.eq_ignore_ascii_case("key"))?;
        label(&format!(
            "{}_key",
            previous.rsplit(|char: char| !char.is_ascii_alphabetic()).next()?.to_lowercase()
        ))
    };
    let in_address = || (name == "key" && text[..word.start].ends_with(['?', '&'])).then_some(Label::Vague);
    let label = label(name).or_else(with_previous).or_else(in_address)?;
    let lead = before(text, word.start, 48).to_ascii_lowercase();
    // Kubernetes has the value in a field of its own.
    let gap = skip(text, word.end, |byte| b" \r\n\\n\",".contains(&byte));
    let end = if lead.contains("name") && text[gap..].starts_with("value") {
        gap + "value".len()
    } else {
        word.end
    };
    let gap = skip(text, skip(text, end, |byte| is_quote(byte) || byte == b']'), |byte| byte == b' ');
    let sign =
        ["=>", ":=", "==", "::", "=", ":", ">", ","].into_iter().find(|sign| text[gap..].starts_with(sign));
    let takes_space = match label {
        _ if name.starts_with("--") || lead.contains("authorization") => true,
        Label::Scheme => name != "Basic",
        Label::Password => {
            lead.contains("login ") && lead.contains("machine ")
                || name == "PASSWORD" && text[gap..].starts_with('\'')
        }
        _ => name.contains('_'),
    };
    let opening = match sign {
        Some("==" | "::") => return None,
        Some(">") if !lead.ends_with('<') => return None,
        // The default of a variable of the environment.
        Some(",")
            if !["env(", "environ.get("]
                .iter()
                .any(|call| lead.trim_end_matches(['"', '\'', '\\']).ends_with(call)) =>
        {
            return None;
        }
        Some(sign) => skip(text, gap + sign.len(), |byte| b" \t*".contains(&byte)),
        None if text[end..].starts_with(' ') && takes_space => gap,
        None => return None,
    };
    let type_end =
        skip(text, opening, |byte| is_word(byte) || b"&[]<>'".contains(&byte) && sign == Some(":"));
    let opening = if sign == Some(":")
        && text[type_end..].strip_prefix(" = ").is_some_and(|value| value.starts_with(['"', '\'', '\\']))
    {
        type_end + " = ".len()
    } else {
        opening
    };
    // A lone backslash begins an escape such as `\n`, and no value.
    let start = opening + text[opening..skip(text, opening, is_quote)].trim_end_matches('\\').len();
    let is_capital = !name.trim_start_matches(['n', 't']).contains(char::is_lowercase);
    let is_tight = sign == Some("=") && gap == end && opening == gap + 1;
    let is_variable = is_tight && (is_capital || name.starts_with("--"));
    let (rest, is_quoted) = (&text[start..text.floor_char_boundary(start + VALUE_BYTES)], start > opening);
    let ends: &[u8] = if is_quoted || is_variable { b"" } else { b",;&)}<>" };
    let is_inside = |byte: u8| {
        !byte.is_ascii_whitespace() || byte == b' ' && is_quoted && is_variable && label == Label::Password
    };
    let value = &rest[..run(rest, |byte| is_inside(byte) && !is_quote(byte) && !ends.contains(&byte))];
    let next = &rest[value.len()..];
    let value = if is_quoted { value } else { value.trim_end_matches(['.', ',', ';', ')']) };
    let setting = match () {
        // A sentence, or a type with parameters.
        _ if is_quoted && next.starts_with(' ')
            || sign == Some(":") && (next.starts_with('<') || next.starts_with(" = ")) =>
        {
            return None;
        }
        _ if is_variable => Setting::Variable,
        _ if is_quoted || label == Label::Scheme || sign == Some(">") => Setting::Quoted,
        _ if is_tight && value.starts_with(char::is_uppercase) || is_capital && sign == Some(":") => {
            Setting::Unquoted
        }
        _ => Setting::Bare,
    };
    is_secret(label, value, setting).then_some(start..start + value.len())
}

/// The password that an option of a well-known command takes.
fn of_command(text: &str, option: Range<usize>) -> Option<Range<usize>> {
    let name = &text[option.clone()];
    let is_of = |command| {
        before(text, option.start, 200)
            .rsplit(['\n', '|', ';', '&'])
            .next()
            .is_some_and(|line| line.contains(command))
    };
    let (start, has_user) = match OPTIONS.iter().find(|(command, own, _)| name == *own && is_of(*command)) {
        Some(&(.., has_user)) => {
            (option.end + text[option.end..].starts_with([' ', '=']).then_some(1)?, has_user)
        }
        None if name.starts_with("-p") && is_of("mysql") => (option.start + "-p".len(), false),
        None => return None,
    };
    let start = skip(text, start, is_quote);
    let rest = &text[start..text.floor_char_boundary(start + 200)];
    let value = &rest[..run(rest, |byte| !byte.is_ascii_whitespace() && !is_quote(byte))];
    let password = if has_user { value.split_once(':')?.1 } else { value };
    // Docker's `-p3306:3306` is a port.
    let is_port = !has_user && password.contains(':');
    (!is_placeholder(password) && !is_port)
        .then_some(start + value.len() - password.len()..start + value.len())
}
