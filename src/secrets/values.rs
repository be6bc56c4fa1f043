//! Whether a name is that of a secret, and whether its value is one.
//!
//! Source code has such names everywhere, so the value must not look like code or like a blank to fill in.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Label {
    Password,
    Key,
    /// It may name an id as well, so its value must be random and no UUID.
    Vague,
    /// A scheme of HTTP's `Authorization`.
    Scheme,
}

/// How a value is written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Setting {
    /// `NAME=value`, as in a shell or a `.env` file.
    Variable,
    Quoted,
    /// In a notation of settings more than of programs: `Password=Value`, `PASSWORD: value`.
    Unquoted,
    /// It could be a name in a program.
    Bare,
}

/// How a name ends, without its separators.
const KEYS: &str = "apikey secret secretkey secretkeybase accesskey privatekey accountkey authkey signingkey encryptionkey \
    masterkey subscriptionkey clientkeydata apitoken authtoken accesstoken refreshtoken sessiontoken";
const PASSWORDS: &str = "password passwd passphrase";
/// Those that only mark a place or a request, or are public.
const HARMLESS: &str = "pagetoken nexttoken continuationtoken cursortoken synctoken resumetoken idempotencytoken \
    paginationtoken publickeytoken publickey publishablekey cachekey gpgkey";
const BLANKS: &[&str] =
    &["xxx", "***", "...", "…", "your", "redacted", "placeholder", "changeme", "change_me", "${", "{{"];
const SYMBOLS: [char; 8] = ['!', '@', '#', '$', '%', '^', '&', '*'];

pub(super) fn label(name: &str) -> Option<Label> {
    if name.eq_ignore_ascii_case("authorization") {
        return Some(Label::Vague);
    }
    // Nearly every word is turned down here.
    let ending = name.as_bytes().last_chunk::<3>()?.map(|byte| byte.to_ascii_lowercase());
    let endings = [
        b"key", b"ret", b"ken", b"ord", b"swd", b"ase", b"ass", b"pwd", b"rer", b"sic", b"ata", b"uth",
        b"sig",
    ];
    if !endings.contains(&&ending) {
        return None;
    }
    let mut letters = name[name.floor_char_boundary(name.len().saturating_sub(32))..].to_ascii_lowercase();
    letters.retain(|char| char.is_ascii_alphanumeric());
    let ends = |endings: &str| endings.split(' ').any(|ending| letters.ends_with(ending));
    let is_variable = !name.trim_start_matches(['n', 't']).contains(char::is_lowercase);
    if ends(PASSWORDS) || name.ends_with("_PASS") || name.ends_with("_PWD") || name == "Pwd" || name == "pwd"
    {
        Some(Label::Password)
    } else if ends(HARMLESS) {
        None
    } else if ends(KEYS) || is_variable && name.ends_with("_TOKEN") {
        Some(Label::Key)
    } else if ends("token") || is_variable && name.ends_with("_KEY") || name == "auth" || name == "sig" {
        Some(Label::Vague)
    } else {
        (letters == "bearer" || name == "Basic").then_some(Label::Scheme)
    }
}

pub(super) fn is_placeholder(value: &str) -> bool {
    let lower = value.to_lowercase();
    // A key in base64 may begin with a slash too.
    let is_path = value.starts_with(['/', '~', '.'])
        && !(value.len() >= 20 && is_random(value) && lower != value && !value.contains('.'));
    value.is_empty()
        || is_path
        || value.starts_with(['{', '<', '[', '(', '-']) && !(value.starts_with('-') && value.len() >= 20)
        || value.starts_with("$(")
        || value.starts_with(['$', '%'])
            && (!value.contains(char::is_numeric)
                || !value.contains(char::is_lowercase) && !value.starts_with('%'))
        || ["pass", "password", "pwd", "secret", "token", "true", "false", "none", "null"].contains(&&*lower)
        || BLANKS.iter().any(|blank| lower.contains(blank))
}

/// A name changes between small letters, capitals and digits less often than a random text does.
pub(super) fn is_random(value: &str) -> bool {
    let changes = |pair: &&[u8]| {
        pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()
            || pair.iter().all(u8::is_ascii_alphanumeric)
                && pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
    };
    value.as_bytes().windows(2).filter(changes).count() * 6 >= value.len()
}

/// Whether it reads as `args.password`, `userToken`, `load_key(` or `keys[0]`.
fn is_code(value: &str) -> bool {
    let (path, rest) = value.split_at(value.find(['(', '[']).unwrap_or(value.len()));
    let is_name = |name: &str| {
        !name.starts_with(char::is_numeric) && name.chars().all(|char| char.is_alphanumeric() || char == '_')
    };
    let is_field = path.split_once('.').is_some_and(|(first, _)| !first.contains(char::is_numeric));
    let is_variable = path.starts_with(char::is_lowercase)
        && ["Token", "Key", "Secret", "Password"].iter().any(|end| path.ends_with(end));
    path.split('.').all(is_name) && (is_field || is_variable || !rest.is_empty() && !rest.contains(SYMBOLS))
}

pub(super) fn is_secret_of(key: &str, value: &str) -> bool {
    label(key)
        .is_some_and(|label| !value.contains(char::is_whitespace) && is_secret(label, value, Setting::Quoted))
}

pub(super) fn is_secret(label: Label, value: &str, setting: Setting) -> bool {
    let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
    let (is_mixed, is_random) = (has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic), is_random(value));
    let is_token = value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_.~-:|%".contains(&byte));
    let is_id = value.starts_with("0x") || value.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    let is_constant = value.contains('_') && !has(u8::is_ascii_lowercase);
    // Not the likes of "Passwort" or "confirmPassword", which label a field.
    let is_phrase = value.bytes().all(|byte| byte.is_ascii_alphabetic())
        && (value.len() >= 16
            || value.bytes().skip(1).any(|byte| byte.is_ascii_uppercase()) && has(u8::is_ascii_lowercase))
        && !value.to_ascii_lowercase().contains("password");
    let fits = match (label, setting) {
        (Label::Password, Setting::Variable) => {
            value.len() >= 4 && (value.len() >= 6 || has(u8::is_ascii_alphabetic))
        }
        (Label::Password, Setting::Quoted) => {
            value.len() >= 6 && (has(u8::is_ascii_digit) || value.contains(SYMBOLS) || is_phrase)
        }
        (Label::Password, Setting::Unquoted) if is_phrase && value.len() >= 12 => true,
        (Label::Password, _) => value.len() >= 6 && is_mixed && (is_random || !value.contains('_')),
        _ if is_constant => false,
        (Label::Key, Setting::Variable) => value.len() >= 12 && (is_mixed || is_random),
        (Label::Key, Setting::Quoted) if is_token => {
            value.len() >= 16 && (is_mixed || is_random && value.len() >= 32)
        }
        (Label::Key, Setting::Quoted) => value.len() >= 32 && is_mixed && value.is_ascii(),
        (Label::Scheme, _) => {
            is_token
                && (value.len() >= 12 && is_random
                    || value.len() >= 16 && is_mixed
                    || value.ends_with('=') && value.len().is_multiple_of(4))
        }
        _ => value.len() >= 16 && is_token && is_random && is_mixed && !(label == Label::Vague && is_id),
    };
    fits && (setting == Setting::Quoted || !is_code(value))
        && !is_placeholder(value)
        && !value.contains("://")
}
