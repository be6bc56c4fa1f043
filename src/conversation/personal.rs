//! Recognising the values that belong to one conversation by their shapes.

use super::vocabulary::is_common;

/// The role of a token that is an address or an id by its shape alone.
pub(crate) fn role_by_shape(token: &str) -> Option<&'static str> {
    if token.split_once('@').or(token.split_once("%40")).is_some_and(|(_, host)| host.contains('.')) {
        return Some("email");
    }
    let (digits, letters) = (
        token.bytes().filter(u8::is_ascii_digit).count(),
        token.chars().filter(|char| char.is_alphabetic()).count(),
    );
    // As in `20th` and `250ms`.
    let unit = token.trim_start_matches(|char: char| char.is_ascii_digit() || char == '.');
    let is_measure = unit.len() == letters && (1..=3).contains(&letters) && digits < 6;
    let is_date = matches!(
        token.as_bytes(),
        [b'1' | b'2', _, _, _, b'-', _, _, b'-', _, _]
            | [b'1' | b'2', _, _, _, b'-', _, _, b'-', _, _, b'T', ..]
    );
    let is_decimal = letters == 0 && token.matches(|char: char| !char.is_ascii_digit()).eq(["."]);
    let is_capitals = !token.contains(char::is_lowercase);
    match (digits, letters) {
        _ if is_measure || is_date || is_decimal => None,
        (5.., 0) => Some("number"),
        (3.., 1..) if token.len() > 4 => Some("id"),
        (1.., 1..) if is_capitals && token.len() > 5 => Some("id"),
        // As in `cus_Nffr8Qk2`.
        (1.., 6..) if token.contains('_') && token.matches(char::is_uppercase).count() > 1 => Some("id"),
        (2, 1..) if token.contains(['_', '-']) && token.ends_with(|char: char| char.is_ascii_digit()) => {
            Some("id")
        }
        _ => None,
    }
}

/// Whether a word is written as a name is, and is none of the common ones that may be too.
pub(crate) fn may_be_name(word: &str) -> bool {
    let is_capitalised = |part: &str| {
        let mut chars = part.chars();
        chars.next().is_some_and(char::is_uppercase)
            && chars.clone().next().is_some()
            && chars.all(char::is_lowercase)
    };
    word.split('-').all(|part| is_capitalised(part.strip_prefix("Mc").unwrap_or(part))) && !is_common(word)
}

/// Whether the items of a list are ids. Where most have a digit, some have none.
pub(crate) fn are_ids(items: &[&str]) -> bool {
    items.iter().all(|item| !item.contains(' ')) && items.iter().any(|item| role_by_shape(item).is_some())
}
