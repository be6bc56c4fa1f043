//! Texts as the terms that analogies compare and exchange.

use std::ops::Range;

// The rest of a longer text is left as it is, and compared only through its embedding.
pub(super) const TASK_TERMS: usize = 128;
pub(super) const OBSERVATION_TERMS: usize = 512;
const ACTION_TERMS: usize = 32;

/// A hash of a term, or of several.
pub(super) type Key = u32;

pub(super) fn join(one: Key, other: Key) -> Key {
    let mixed = (u64::from(one) << 32 | u64::from(other)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as Key
}

pub(super) fn join_all(keys: impl IntoIterator<Item = Key>) -> Key {
    keys.into_iter().fold(1, join)
}

/// Without regard to case.
pub(super) fn hash(text: &str) -> Key {
    let add = |hash: u64, char: char| {
        let lower = if char.is_ascii() {
            char.to_ascii_lowercase()
        } else {
            char.to_lowercase().next().unwrap_or(char)
        };
        (hash ^ u64::from(lower)).wrapping_mul(0x100_0000_01b3).rotate_left(23)
    };
    let hash = text.chars().fold(0xcbf2_9ce4_8422_2325, add);
    join((hash >> 32) as Key, hash as Key)
}

/// The shape of an identifier, which `mia_li_3668` shares with `omar_rossi_41`, and `OI5L9G` with `AQLBTL`. A word
/// has none, unless it has a digit, an `@`, or three capitals and no small letter.
pub(super) fn shape(word: &str) -> Option<Key> {
    let is_capitals = |text: &str| {
        !text.bytes().any(|byte| byte.is_ascii_lowercase())
            && text.bytes().filter(u8::is_ascii_uppercase).count() >= 3
    };
    if !word.bytes().any(|byte| byte.is_ascii_digit() || byte == b'@') && !is_capitals(word) {
        return None;
    }
    let run = |run: &str| match run {
        "" => 0,
        _ if run.bytes().all(|byte| byte.is_ascii_digit()) => 1,
        _ if run.bytes().any(|byte| byte.is_ascii_lowercase()) => 2,
        _ => 2 + run.len() as Key,
    };
    let is_sign = |char: char| !char.is_alphanumeric();
    Some(join_all(
        word.split(is_sign).map(run).chain(word.chars().filter(|&char| is_sign(char)).map(Key::from)),
    ))
}

/// A word, with the whole number that follows it if there is one: `drawer 3`, `../main.rs`, `B07HP6`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Term {
    start: u32,
    end: u32,
    pub key: Key,
    /// The hash of its word alone: what it names, whichever instance it is.
    pub stem: Key,
    /// What its like have in common: the shape of an identifier, and otherwise the stem.
    pub class: Key,
}

impl Term {
    fn word(word: &str, start: usize) -> Self {
        let key = hash(word);
        let (start, end) = (start as u32, (start + word.len()) as u32);
        Self { start, end, key, stem: key, class: shape(word).unwrap_or(key) }
    }

    /// Where it is in its text.
    pub fn span(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn is_numbered(&self) -> bool {
        self.key != self.stem
    }

    pub fn is_identifier(&self) -> bool {
        self.class != self.stem
    }

    /// Whether it is one of many of its class.
    pub fn is_instance(&self) -> bool {
        self.class != self.key
    }

    /// Whether `other` is this very thing or, if this has no number, an instance of it.
    pub fn names(&self, other: &Term) -> bool {
        self.key == other.key || self.key == other.stem
    }

    pub fn is_in(&self, terms: &[Term]) -> bool {
        terms.iter().any(|other| self.key == other.key)
    }

    /// Whether one of `terms` [names](Self::names) this.
    pub fn is_named_by(&self, terms: &[Term]) -> bool {
        terms.iter().any(|other| other.names(self))
    }

    pub fn is_named_in(&self, terms: &[Term]) -> bool {
        terms.iter().any(|other| self.names(other))
    }
}

/// The number that a term is, or ends with.
pub(super) fn number(term: &str) -> Option<&str> {
    let is_number =
        |text: &&str| text.starts_with(|first: char| first.is_ascii_digit()) && text.parse::<f64>().is_ok();
    term.rsplit(' ').next().filter(is_number)
}

/// The first terms of `text`, which stands at `offset` in a longer one.
pub(super) fn terms(text: &str, offset: usize, most: usize) -> Vec<Term> {
    let mut terms: Vec<Term> = Vec::with_capacity(most.min(text.len() / 4 + 1));
    for (start, word) in words(text) {
        let can_be_numbered = |before: &Term| {
            let (head, gap) = text[..start].split_at(before.end as usize - offset);
            gap == " " && !before.is_instance() && head.ends_with(char::is_alphabetic)
        };
        let (term, is_full) = (Term::word(word, offset + start), terms.len() == most);
        match terms.last_mut() {
            Some(before) if word.bytes().all(|byte| byte.is_ascii_digit()) && can_be_numbered(before) => {
                (before.key, before.end) = (join(before.key, term.key), term.end);
            }
            _ if is_full => break,
            _ => terms.push(term),
        }
    }
    terms
}

/// Each word, with where it begins.
pub(super) fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    // These marks belong to a word only inside it, as in `9.5` and `it's`.
    let words =
        text.split(separates).map(|run| run.trim_start_matches('\'').trim_end_matches(['.', ':', '\'']));
    words.filter(|word| !word.is_empty()).map(|word| (word.as_ptr().addr() - text.as_ptr().addr(), word))
}

/// The first four letters of each run of as many, so that `cancel_order` is found in "cancelling my orders".
pub(super) fn roots(text: &str) -> impl Iterator<Item = Key> {
    text.split(|char: char| !char.is_alphabetic()).filter_map(|run| {
        let (start, fourth) = run.char_indices().nth(3)?;
        Some(hash(&run[..start + fourth.len_utf8()]))
    })
}

fn separates(char: char) -> bool {
    let is_bracket =
        matches!(char, '(' | ')' | '[' | ']' | '{' | '}' | '<' | '>' | '"' | '`' | '“' | '”' | '«' | '»');
    let is_stop = matches!(char, ',' | ';' | '!' | '?' | '=' | '|' | '、' | '。' | '，' | '！' | '？' | '।');
    !char.is_ascii_alphanumeric() && (char.is_whitespace() || char.is_control() || is_bracket || is_stop)
}

/// An action, remembered, taken or admissible. Its first term is its verb. A tool call has no other: its name.
#[derive(Clone, Debug)]
pub(super) struct Action {
    pub terms: Vec<Term>,
    /// The same for actions that differ in nothing but case and punctuation.
    pub key: Key,
    pub is_call: bool,
    /// The terms of a call's arguments.
    values: Vec<Term>,
}

impl Action {
    pub fn new(text: &str, offset: usize) -> Self {
        if let Some((name, arguments)) = split_call(text) {
            return Self::call(name, offset, arguments);
        }
        let terms = terms(text, offset, ACTION_TERMS);
        let is_whole = (1..ACTION_TERMS).contains(&terms.len());
        let key = if is_whole { join_all(terms.iter().map(|term| term.key)) } else { hash(text) };
        Self { terms, key, is_call: false, values: Vec::new() }
    }

    pub fn call(name: &str, offset: usize, arguments: &str) -> Self {
        let (verb, values) = (Term::word(name, offset), terms(arguments, 0, TASK_TERMS));
        let key = join_all([verb].iter().chain(&values).map(|term| term.key));
        Self { terms: vec![verb], key, is_call: true, values }
    }

    /// A number here is no instance: `move 1` and `move 2` are different verbs.
    pub fn verb(&self) -> Key {
        self.terms.first().map_or(self.key, |verb| verb.key)
    }

    pub fn arguments(&self) -> &[Term] {
        self.terms.get(1..).unwrap_or_default()
    }

    /// The terms after the verb, be it a call or not.
    pub fn operands(&self) -> &[Term] {
        if self.is_call { &self.values } else { self.arguments() }
    }

    pub fn mentions(&self, term: &Term) -> bool {
        term.is_named_in(self.arguments())
    }

    /// The same for actions that differ only in their arguments' numbers, and for the calls of one tool.
    pub fn kind(&self) -> Key {
        self.arguments().iter().map(|term| term.stem).fold(self.verb(), join)
    }
}

/// A call is stored as its tool's name, a space and a JSON object.
pub(crate) fn split_call(action: &str) -> Option<(&str, &str)> {
    let (name, arguments) = action.split_once(' ')?;
    let is_object = arguments.strip_prefix('{')?.trim_start().starts_with(['"', '}']);
    (is_object && arguments.trim_end().ends_with('}') && !name.is_empty()).then_some((name, arguments))
}
