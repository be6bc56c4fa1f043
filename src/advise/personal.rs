//! Recognising the values that belong to one conversation: by the keys that hold them, and by their shapes.

use super::vocabulary::is_common;
use crate::conversation::WordList;

/// The last word of a key that holds an id, or something of a person's.
static PARTICULAR: WordList = WordList::new(
    "id uuid guid ref reference sku pnr account acct confirmation serial name firstname lastname \
    fullname surname nickname username login handle email mail phone telephone tel mobile address street zip zipcode \
    postcode dob birth birthday birthdate ssn iban passport card four last user customer client passenger guest patient \
    owner author recipient sender contact assignee holder employee member payee payer password passcode pin cvv cvc otp \
    nom prenom prénom adresse nombre apellido direccion telefono vorname nachname 姓名 电话 地址 邮箱 氏名 住所",
);
/// The same of a key that holds an id only if that has digits: an order may be `asc`.
static NUMBERED: WordList = WordList::new("number no key order ticket invoice booking reservation");
/// Before `name`, these say that it is a thing's.
static THINGS: WordList = WordList::new(
    "tool function file field column table class error type model plan product item event package branch",
);
/// Before `code` or `answer`, these say that it is a person's.
static PERSONAL_CODES: WordList =
    WordList::new("zip postal post booking confirmation reservation verification voucher coupon security");

/// The words of a key, in lower case and the singular, from the last: `id` and `order` for `orderIds`.
fn last_words(key: &str) -> [String; 2] {
    let mut rest = key.trim_end_matches(|char: char| !char.is_alphabetic());
    [(); 2].map(|()| {
        let lower = rest.trim_end_matches(char::is_lowercase);
        // In `orderID` the last word is all capitals.
        let before = if lower.len() == rest.len() {
            rest.trim_end_matches(char::is_uppercase)
        } else {
            lower.strip_suffix(char::is_uppercase).unwrap_or(lower)
        };
        // A script without capitals has no such boundary.
        let before =
            if before.len() == rest.len() { rest.trim_end_matches(char::is_alphabetic) } else { before };
        let word = rest[before.len()..].to_lowercase();
        rest = before.trim_end_matches(|char: char| !char.is_alphabetic());
        word.strip_suffix('s').filter(|stem| !stem.ends_with('s')).map_or(word.clone(), str::to_owned)
    })
}

/// Which values of a key belong to one conversation.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Holds {
    Nothing,
    Numbers,
    All,
}

impl Holds {
    pub fn of(key: &str) -> Self {
        let [last, before] = last_words(key);
        match &*last {
            "code" | "answer" if PERSONAL_CODES.has(&before) => Self::All,
            "name" if THINGS.has(&before) => Self::Nothing,
            "number" if before == "line" || before == "page" => Self::Nothing,
            last if PARTICULAR.has(last) => Self::All,
            last if NUMBERED.has(last) => Self::Numbers,
            _ => Self::Nothing,
        }
    }

    pub fn covers(self, value: &str) -> bool {
        self == Self::All
            || self == Self::Numbers && value.len() > 1 && value.contains(|char: char| char.is_ascii_digit())
    }
}

/// Whether all the values of `key` are ids, or a person's.
pub(super) fn is_particular(key: &str) -> bool {
    Holds::of(key) == Holds::All
}

/// Whether all that is inside `key` is a person's.
pub(super) fn is_particular_inside(key: &str) -> bool {
    matches!(&*last_words(key)[0], "name" | "address" | "phone" | "contact" | "dob" | "shipping" | "billing")
}

/// The role of a token that is an address or an id by its shape alone.
pub(super) fn role_by_shape(token: &str) -> Option<&'static str> {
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
pub(super) fn may_be_name(word: &str) -> bool {
    let is_capitalised = |part: &str| {
        let mut chars = part.chars();
        chars.next().is_some_and(char::is_uppercase)
            && chars.clone().next().is_some()
            && chars.all(char::is_lowercase)
    };
    word.split('-').all(|part| is_capitalised(part.strip_prefix("Mc").unwrap_or(part))) && !is_common(word)
}

/// Whether the items of a list are ids. Where most have a digit, some have none.
pub(super) fn are_ids(items: &[&str]) -> bool {
    items.iter().all(|item| !item.contains(' ')) && items.iter().any(|item| role_by_shape(item).is_some())
}
