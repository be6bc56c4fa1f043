//! Telling from a key whether its values are ids, or belong to a person.

use super::word_list::WordList;

/// The last word of a key that holds an id, or something of a person's.
static PARTICULAR: WordList = WordList::new(
    "id uuid guid ref reference sku pnr account acct confirmation serial name firstname lastname \
    fullname surname nickname username login handle email mail phone telephone tel mobile address street zip zipcode \
    postcode dob birth birthday birthdate ssn iban passport card four last user customer client passenger guest patient \
    owner author recipient sender contact assignee holder employee member tenant payee payer password passcode pin cvv cvc otp \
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
pub(crate) enum Holds {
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
pub(crate) fn is_particular(key: &str) -> bool {
    Holds::of(key) == Holds::All
}

/// Whether all that is inside `key` is a person's.
pub(crate) fn is_particular_inside(key: &str) -> bool {
    matches!(&*last_words(key)[0], "name" | "address" | "phone" | "contact" | "dob" | "shipping" | "billing")
}
