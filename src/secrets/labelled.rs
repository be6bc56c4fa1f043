//! Values that are secrets because of the name before them, as in `API_KEY=…` or `"password": "…"`.
//!
//! Source code has such names everywhere, so the value must not look like code or like a blank to fill in.

use std::ops::Range;

use super::scan::run;

#[derive(Clone, Copy, PartialEq)]
enum Label {
    Password,
    Key,
    /// A scheme of HTTP's `Authorization`.
    Scheme,
}

/// How a name ends, without its separators.
const KEYS: &[&str] = &[
    "apikey",
    "secret",
    "secretkey",
    "accesskey",
    "privatekey",
    "accountkey",
    "authkey",
    "signingkey",
    "encryptionkey",
    "masterkey",
    "subscriptionkey",
    "token",
];
const PASSWORDS: &[&str] = &["password", "passwd", "passphrase"];
/// Tokens that only mark a place or a request.
const HARMLESS: &[&str] = &[
    "page",
    "next",
    "continu",
    "cursor",
    "sync",
    "resume",
    "idempoten",
    "request",
    "pagina",
    "client_token",
    "publickey",
];
const BLANKS: &[&str] =
    &["xxx", "***", "...", "…", "your", "redacted", "placeholder", "changeme", "change_me", "${", "{{"];
const VALUE_BYTES: usize = 4096;

fn label(name: &str) -> Option<Label> {
    // Nearly every word is turned down here.
    let ending = name.as_bytes().last_chunk::<3>()?.map(|byte| byte.to_ascii_lowercase());
    if !matches!(
        &ending,
        b"key" | b"ret" | b"ken" | b"ord" | b"swd" | b"ase" | b"ass" | b"pwd" | b"rer" | b"sic"
    ) {
        return None;
    }
    let lower = name[name.floor_char_boundary(name.len().saturating_sub(64))..].to_ascii_lowercase();
    let letters = lower.replace(['_', '-', ' '], "");
    let ends = |endings: &[&str]| endings.iter().any(|ending| letters.ends_with(ending));
    if ends(PASSWORDS) || name.ends_with("_PASS") || name.ends_with("_PWD") || name == "Pwd" {
        Some(Label::Password)
    } else if ends(KEYS) {
        (!HARMLESS.iter().any(|word| lower.contains(word))).then_some(Label::Key)
    } else {
        (letters == "bearer" || name == "Basic").then_some(Label::Scheme)
    }
}

pub(super) fn is_placeholder(value: &str) -> bool {
    let lower = value.to_lowercase();
    let is_variable = |name: &str| name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    value.is_empty()
        || value.starts_with(['{', '<', '[', '(', '/', '~', '.'])
        || value.strip_prefix('$').is_some_and(|name| {
            is_variable(name) || name.starts_with('(') || !name.contains(char::is_numeric)
        })
        || value.starts_with('%') && !value.contains(char::is_numeric)
        || ["pass", "password", "pwd", "secret", "token", "true", "false", "none", "null"].contains(&&*lower)
        || BLANKS.iter().any(|blank| lower.contains(blank))
}

/// How a value is written.
#[derive(Clone, Copy, PartialEq)]
enum Setting {
    /// `NAME=value`, as in a shell or a `.env` file.
    Variable,
    Quoted,
    /// It could be a name in a program.
    Bare,
}

pub(super) fn is_secret_of(key: &str, value: &str) -> bool {
    label(key).is_some_and(|label| !value.contains(' ') && is_secret(label, value, Setting::Quoted))
}

fn is_secret(label: Label, value: &str, setting: Setting) -> bool {
    let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
    let is_mixed = has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic);
    let is_code = setting != Setting::Quoted && value.contains(['(', '['])
        || setting == Setting::Bare && value.contains('.');
    // A name changes between small letters, capitals and digits less often than a random text does.
    let changes = |pair: &&[u8]| {
        pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()
            || pair.iter().all(u8::is_ascii_alphanumeric)
                && pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
    };
    let is_random = value.as_bytes().windows(2).filter(changes).count() * 6 >= value.len();
    let is_token = value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_.~-:|%".contains(&byte));
    let fits = match (label, setting) {
        (Label::Password, Setting::Variable) => value.len() >= 4,
        (Label::Password, Setting::Quoted) => {
            value.len() >= 6
                && (has(u8::is_ascii_digit) || value.contains(['!', '@', '#', '$', '%', '^', '&', '*']))
        }
        (Label::Password, Setting::Bare) => {
            value.len() >= 6 && is_mixed && (is_random || !value.contains('_'))
        }
        (Label::Key, Setting::Variable) => value.len() >= 12 && (is_mixed || is_random),
        (Label::Key, Setting::Quoted) => {
            value.len() >= 16 && is_token && (is_mixed || is_random && value.len() >= 32)
        }
        _ => value.len() >= 16 && is_token && is_random && (is_mixed || label == Label::Scheme),
    };
    let is_constant = label == Label::Key && value.contains('_') && !has(u8::is_ascii_lowercase);
    fits && !is_constant && !is_code && !is_placeholder(value) && !value.contains("://")
}

/// The secret that follows this word of `text`, if it is a name of one.
pub(super) fn after(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    let name = &text[word.clone()];
    if name == "-u" || name == "--user" {
        return of_user(text, word.end);
    }
    let label = label(name)?;
    let is_quote = |byte| b"\\\"'`".contains(&byte);
    let skip =
        |at: usize, test: &dyn Fn(u8) -> bool| at + run(&text[at..text.floor_char_boundary(at + 16)], test);
    let gap = skip(skip(word.end, &|byte| is_quote(byte) || byte == b']'), &|byte| byte == b' ');
    let sign = ["=>", ":=", "==", "::", "=", ":"].into_iter().find(|sign| text[gap..].starts_with(sign));
    let is_header = || {
        text[text.floor_char_boundary(word.start.saturating_sub(32))..word.start]
            .to_ascii_lowercase()
            .contains("authorization")
    };
    let takes_space = name.starts_with("--") || label == Label::Scheme && name != "Basic" || is_header();
    let opening = match sign {
        Some("==" | "::") => return None,
        Some(sign) => skip(gap + sign.len(), &|byte| byte == b' '),
        None if text[word.end..].starts_with(' ') && takes_space => gap,
        None => return None,
    };
    // A lone backslash begins an escape such as `\n`, and no value.
    let start = opening + text[opening..skip(opening, &is_quote)].trim_end_matches('\\').len();
    let is_variable = sign == Some("=")
        && gap == word.end
        && opening == gap + 1
        && !name.trim_start_matches(['n', 't']).contains(char::is_lowercase);
    let (rest, is_quoted) = (&text[start..text.floor_char_boundary(start + VALUE_BYTES)], start > opening);
    let ends: &[u8] = if is_quoted {
        b""
    } else if is_variable {
        b",;)"
    } else {
        b",;&)}<>"
    };
    let value =
        &rest[..run(rest, |byte| !byte.is_ascii_whitespace() && !is_quote(byte) && !ends.contains(&byte))];
    let value = if is_quoted { value } else { value.trim_end_matches('.') };
    let setting = match () {
        _ if is_quoted && rest[value.len()..].starts_with(' ') => return None,
        // A type, in a declaration.
        _ if !is_quoted
            && ["<", " = "].iter().any(|next| rest[value.len()..].starts_with(next))
            && sign == Some(":") =>
        {
            return None;
        }
        _ if is_variable => Setting::Variable,
        _ if is_quoted || label == Label::Scheme => Setting::Quoted,
        _ => Setting::Bare,
    };
    let is_basic = name == "Basic" && sign.is_none() && value.len() >= 8 && !is_placeholder(value);
    (is_basic || is_secret(label, value, setting)).then_some(start..start + value.len())
}

/// The password of curl's `-u user:password`.
fn of_user(text: &str, end: usize) -> Option<Range<usize>> {
    let line =
        text[text.floor_char_boundary(end.saturating_sub(200))..end].rsplit(['\n', '|', ';']).next()?;
    let rest = text[end..text.floor_char_boundary(end + 200)]
        .strip_prefix([' ', '='])
        .filter(|_| line.contains("curl "))?;
    let pair = rest.trim_start_matches(['\\', '"', '\'']);
    let (user, password) = pair
        [..run(pair, |byte| !byte.is_ascii_whitespace() && !b"\\\"'`".contains(&byte))]
        .split_once(':')?;
    let start = end + 1 + rest.len() - pair.len() + user.len() + 1;
    (!is_placeholder(password)).then_some(start..start + password.len())
}
