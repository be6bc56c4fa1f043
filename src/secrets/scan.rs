//! One pass over a text's words. The text may be JSON, in which a line break is `\n` and a quote `\"`.

use std::ops::Range;

use super::{labelled, tokens, values};

/// A token is at least this long, or goes on after a dot.
const TOKEN_BYTES: usize = 14;
pub(super) const KEY_BYTES: usize = 16 << 10;
const PASSWORD_BYTES: usize = 256;

static IS_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0_u8);
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
        byte += 1;
    }
    table
};

pub(super) fn is_word(byte: u8) -> bool {
    IS_WORD[usize::from(byte)]
}

/// How many bytes at the start of `text` pass `test`.
pub(super) fn run(text: &str, test: impl Fn(u8) -> bool) -> usize {
    text.bytes().position(|byte| !test(byte)).unwrap_or(text.len())
}

pub(super) fn secrets(text: &str) -> Vec<Range<usize>> {
    let (bytes, mut found, mut end) = (text.as_bytes(), Vec::new(), 0);
    while let Some(gap) = bytes[end..].iter().position(|&byte| is_word(byte)) {
        let start = end + gap;
        end = start + run(&text[start..], is_word);
        let (word, next) = (&text[start..end], bytes.get(end).copied());
        let mut secret = None;
        if word.len() >= TOKEN_BYTES || next == Some(b'.') {
            secret = tokens::within(text, start..end);
        }
        if next == Some(b' ') && word.ends_with("-BEGIN") {
            secret = private_key(text, start + word.trim_end_matches("BEGIN").trim_end_matches('-').len());
        } else if next == Some(b':') {
            let slashes =
                ["://", r":\/\/", r":\\/\\/"].into_iter().find(|slashes| text[end..].starts_with(slashes));
            let password = slashes.and_then(|slashes| password(text, end + slashes.len()));
            secret = secret.or(password).or_else(|| tokens::of_telegram(text, start..end));
        }
        if let Some(secret) = secret.or_else(|| labelled::after(text, start..end)) {
            end = end.max(secret.end);
            found.push(secret);
        }
    }
    found
}

/// A PEM block that begins at `start`, as far as it goes. Its lines may be numbered, or cut off.
fn private_key(text: &str, start: usize) -> Option<Range<usize>> {
    let block = &text[start..text.floor_char_boundary(start + KEY_BYTES)];
    let title = block.trim_start_matches('-');
    let title =
        &title[..run(title, |byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b' ')];
    let body = block.split_once(title).filter(|_| title.contains("PRIVATE KEY"))?.1.trim_start_matches('-');
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte);
    let (mut rest, mut end) = (body, None);
    // Source code has the title too, with no key after it.
    while let Some(gap) = rest.bytes().position(is_base64) {
        let (line, position) =
            (&rest[gap..gap + run(&rest[gap..], is_base64)], block.len() - rest.len() + gap);
        let since = position - end.unwrap_or(block.len() - body.len());
        if line == "END" && rest[..gap].ends_with('-') {
            let is_bare = block[position - since..position]
                .bytes()
                .all(|byte| is_base64(byte) || b"-\\\r\n".contains(&byte));
            let title = run(&block[position..], |byte| byte.is_ascii_uppercase() || byte == b' ');
            let closing = position + title + run(&block[position + title..], |byte| byte == b'-');
            return (end.is_some() || is_bare && since > 12).then_some(start..start + closing);
        } else if since > if end.is_some() { 64 } else { 160 } {
            break;
        } else if line.len() >= 32 || line.len() >= 16 && line.contains(|char: char| char.is_ascii_digit()) {
            end = Some(position + line.len());
        }
        rest = &block[position + line.len()..];
    }
    end.map(|end| start..start + end)
}

/// The password of `user:password@host`, which begins at `start`.
fn password(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = &text[start..text.floor_char_boundary(start + PASSWORD_BYTES)];
    let rest = &rest[..run(rest, |byte| !byte.is_ascii_whitespace() && !b"\"'`\\<>".contains(&byte))];
    // A token may stand in the place of both.
    let is_token = |user: &&str| user.len() >= 20 && user.bytes().all(is_word) && values::is_random(user);
    if let Some(token) = rest.split_once('@').map(|(user, _)| user).filter(is_token) {
        return Some(start..start + token.len());
    }
    let (user, rest) = rest.split_once(':').filter(|(user, _)| !user.contains(['/', '[', '?', ',']))?;
    // A password may have an `@` or a `/` that should have been escaped, but a port has only digits.
    let first_at = rest.find('@')?;
    let host_end = rest[first_at..].find(['/', '?', ',']).map_or(rest.len(), |end| first_at + end);
    let password = &rest[..rest[..host_end].rfind('@')?];
    let is_port = password
        .split_once(['/', '?', ','])
        .is_some_and(|(port, _)| port == "port" || port.bytes().all(|byte| byte.is_ascii_digit()));
    let start = start + user.len() + 1;
    (!is_port && !values::is_placeholder(password)).then_some(start..start + password.len())
}
