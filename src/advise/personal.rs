//! Recognising the values that belong to one conversation: by the keys that hold them, and by their shapes.

/// The last word of a key that holds an id.
const ID_WORDS: &[&str] = &[
    "id",
    "uuid",
    "guid",
    "number",
    "no",
    "ref",
    "reference",
    "sku",
    "key",
    "pnr",
    "account",
    "confirmation",
    "serial",
];
/// The last word of a key that holds something of a person's.
const PERSONAL_WORDS: &[&str] = &[
    "name",
    "firstname",
    "lastname",
    "fullname",
    "surname",
    "nickname",
    "username",
    "login",
    "handle",
    "email",
    "mail",
    "phone",
    "telephone",
    "tel",
    "mobile",
    "address",
    "street",
    "zip",
    "zipcode",
    "postcode",
    "dob",
    "birth",
    "birthday",
    "birthdate",
    "ssn",
    "iban",
    "passport",
    "card",
    "four",
    "last",
    "user",
    "customer",
    "client",
    "passenger",
    "guest",
    "patient",
    "owner",
    "author",
    "recipient",
    "sender",
    "contact",
    "assignee",
    "holder",
    "employee",
    "member",
];
/// Before `name` or `code`, these say whether it is a program's or a person's.
const TECHNICAL: &[&str] =
    &["tool", "function", "file", "field", "column", "table", "class", "error", "type", "model"];
const PERSONAL_CODES: &[&str] =
    &["zip", "postal", "post", "booking", "confirmation", "reservation", "verification", "voucher", "coupon"];
/// Words that have a capital without being anybody's name, in lower case.
const COMMON: &str = "a access after all allowed already am an and any are argument at authentication bad balance be because \
    before but buy by can cannot card class code conflict connection could credit date dear december denied details do does \
    done error exceeded exists expired failed february file for forbidden found friday from gateway gift good has have hello \
    here hey hi how id if in insufficient internal invalid is it its january july let limit many march may method missing \
    monday dr mr mrs ms must my name new next no not november now number october of ok okay on or order our out page \
    payment permission please rate refund request requests required saturday search september server service sorry status \
    success sunday sure thank thanks that the there these this thursday timeout to too total true false none tuesday type \
    unauthorized unavailable unknown user value warning we wednesday what when where which why will with would yes you your \
    april june august";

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
        let word = rest[before.len()..].to_lowercase();
        rest = before.trim_end_matches(|char: char| !char.is_alphabetic());
        word.strip_suffix('s').filter(|stem| !stem.ends_with('s')).map_or(word.clone(), str::to_owned)
    })
}

/// Whether the values of `key` are ids, or a person's.
pub(super) fn is_particular(key: &str) -> bool {
    let [last, before] = last_words(key);
    match &*last {
        "code" => PERSONAL_CODES.contains(&&*before),
        "name" | "number" if TECHNICAL.contains(&&*before) || before == "line" || before == "page" => false,
        last => ID_WORDS.contains(&last) || PERSONAL_WORDS.contains(&last),
    }
}

/// Whether all that is inside `key` is a person's.
pub(super) fn is_particular_inside(key: &str) -> bool {
    matches!(&*last_words(key)[0], "name" | "address" | "phone" | "contact" | "dob")
}

/// The role of a token that is an address or an id by its shape alone.
pub(super) fn role_by_shape(token: &str) -> Option<&'static str> {
    if token.split_once('@').is_some_and(|(_, host)| host.contains('.')) {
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

pub(super) fn is_common(word: &str) -> bool {
    COMMON.split(' ').any(|common| common.eq_ignore_ascii_case(word))
}

/// Calls `visit` with each key of the JSON in `text` that holds a number, a text or a list of texts, and with those as
/// they are written. It parses nothing, since it must go through whole episodes in microseconds.
pub(super) fn for_each_field<'t>(text: &'t str, mut visit: impl FnMut(&'t str, &[&'t str])) {
    // In JSON that is inside a text, a backslash stands before each quote.
    let (mut parts, mut values) =
        (text.split('"').map(|part| part.trim_end_matches('\\')).peekable(), Vec::new());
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

/// Whether the items of a list are ids. Where most have a digit, some have none.
pub(super) fn are_ids(items: &[&str]) -> bool {
    items.iter().all(|item| !item.contains(' ')) && items.iter().any(|item| role_by_shape(item).is_some())
}
