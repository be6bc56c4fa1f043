//! A text as words, each in one spelling, so that equal things are equal texts.

mod number;
mod time;

pub(super) use number::Number;
pub(super) use time::Time;

/// English words for numbers. The tens follow twenty.
const NUMBERS: [&str; 28] = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
    "twenty",
    "thirty",
    "forty",
    "fifty",
    "sixty",
    "seventy",
    "eighty",
    "ninety",
];
const UNITS: [char; 7] = ['$', '€', '£', '¥', '₹', '₩', '%'];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Kind {
    Prose,
    /// An identifier, a boolean or a null.
    Symbol,
    Number(Number),
    Time(Time),
}

#[derive(Debug)]
pub(super) struct Word {
    pub text: String,
    pub kind: Kind,
}

impl Word {
    /// Whether nothing is nearly it.
    pub fn is_exact(&self) -> bool {
        self.kind != Kind::Prose
    }

    pub fn is_unit(&self) -> bool {
        self.text.trim_matches(UNITS).is_empty()
    }
}

#[derive(Debug, Default)]
pub(super) struct Words(pub Vec<Word>);

impl PartialEq for Words {
    fn eq(&self, other: &Self) -> bool {
        self.texts().eq(other.texts())
    }
}

impl Words {
    pub fn new(text: &str) -> Self {
        let (mut words, mut rest) = (Self::default(), text.trim_start_matches(is_space));
        // Capitals mark a code only where they stand out, or alone.
        let capitals_count = text.contains(char::is_lowercase) || !text.trim().contains(' ');
        let has_digits = text.bytes().any(|byte| byte.is_ascii_digit());
        while let Some(first) = rest.chars().next() {
            let chunk_end =
                |text: &str| text.find(|char| is_space(char) || is_unspaced(char)).unwrap_or(text.len());
            let length = if is_unspaced(first) { first.len_utf8() } else { chunk_end(rest) };
            let (chunk, after) = rest.split_at(length);
            let opened = &rest[length - chunk.trim_start_matches(opens).len()..];
            let is_whole = |after: &&str| {
                after
                    .chars()
                    .find(|&char| !closes(char))
                    .is_none_or(|char| is_space(char) || is_unspaced(char))
            };
            rest =
                match has_digits.then(|| Time::read(opened)).flatten().filter(|(_, after)| is_whole(after)) {
                    Some((time, after)) => {
                        words.0.push(Word { text: time.to_string(), kind: Kind::Time(time) });
                        &after[chunk_end(after)..]
                    }
                    None => {
                        let bare = chunk.trim_start_matches(opens).trim_end_matches(closes);
                        // Accountants put a negative amount in brackets.
                        let is_kept = bare.is_empty() || text.trim() == chunk && chunk.starts_with('(');
                        words.add_chunk(if is_kept { chunk } else { bare }, capitals_count);
                        after
                    }
                }
                .trim_start_matches(is_space);
        }
        if let [only] = &mut words.0[..] {
            if only.text.len() == 1 {
                only.kind = Kind::Symbol;
            }
            let symbol = match &*only.text {
                "true" | "yes" => "true",
                "false" | "no" => "false",
                "null" | "none" => "null",
                _ => return words,
            };
            *only = Word { text: symbol.into(), kind: Kind::Symbol };
        }
        words.0.retain(|word| word.text != "the" || word.is_exact());
        words
    }

    fn add_chunk(&mut self, chunk: &str, capitals_count: bool) {
        let mut add = |text: String, kind| self.0.push(Word { text, kind });
        let (negative, unsigned) = chunk.strip_prefix(['-', '−']).map_or((false, chunk), |rest| (true, rest));
        let amount = unsigned.trim_matches(UNITS);
        if let Some(number) = Number::read(amount).map(|number| number.negated(negative)) {
            add(number.to_string(), Kind::Number(number));
            return unsigned.matches(UNITS).for_each(|unit| add(unit.into(), Kind::Symbol));
        }
        let lower = chunk.to_lowercase().replace('’', "'");
        if let Some(verb) = lower.strip_suffix("n't").or((lower == "cannot").then_some("can")) {
            return [verb, "not"].into_iter().for_each(|word| add(word.into(), Kind::Prose));
        }
        let is_code = chunk.contains(|char: char| char.is_ascii_digit() || "_@/\\#".contains(char))
            || capitals_count && chunk.len() > 1 && chunk.bytes().all(|byte| byte.is_ascii_uppercase());
        let is_word = |piece: &str| !piece.is_empty() && piece.chars().all(char::is_alphanumeric);
        // `basic_economy` is "basic economy", but `a-b@example.org` is not `a_b@example.org`.
        let is_compound = lower.split(['_', '-']).all(is_word);
        for piece in lower.split(|char| is_compound && matches!(char, '_' | '-')) {
            let named =
                NUMBERS.iter().position(|&name| name == piece).map(|at| at.max(10 * at.saturating_sub(18)));
            let is_digits = piece.bytes().all(|byte| byte.is_ascii_digit());
            match named
                .map(|value| value.to_string())
                .or(is_digits.then(|| piece.into()))
                .and_then(|digits| Number::read(&digits))
            {
                // Part of a code has no size.
                Some(number) if is_code => add(number.to_string(), Kind::Symbol),
                Some(number) => add(number.to_string(), Kind::Number(number)),
                None => add(piece.into(), if is_code { Kind::Symbol } else { Kind::Prose }),
            }
        }
    }

    /// Whether its words are what stands between its spaces, so that reading them can be skipped.
    pub fn is_plain(text: &str) -> bool {
        let is_special = |word: &str| {
            NUMBERS.iter().chain(&["the", "cannot"]).any(|other| word.eq_ignore_ascii_case(other))
        };
        text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b' ') && !text.split(' ').any(is_special)
    }

    /// Whether the two say the same. A bare number is that amount in any currency.
    pub fn means(&self, other: &Self) -> bool {
        match (&self.0[..], &other.0[..]) {
            ([bare], [amount, unit]) | ([amount, unit], [bare]) if unit.is_unit() => bare.text == amount.text,
            _ => self == other,
        }
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> + Clone {
        self.0.iter().map(|word| &*word.text)
    }

    /// Whether it has each number, time and identifier of `other`, as often.
    pub fn has_exact_words_of(&self, other: &Self) -> bool {
        let mut wanted: Vec<_> =
            other.0.iter().filter(|word| word.is_exact()).map(|word| &word.text).collect();
        if wanted.is_empty() {
            return true;
        }
        let mut own: Vec<_> = self.texts().collect();
        wanted.sort_unstable();
        own.sort_unstable();
        let mut own = own.into_iter();
        wanted.into_iter().all(|word| own.any(|own| own == word))
    }

    /// Whether it has any word that similarity could judge.
    pub fn is_prose(&self) -> bool {
        !self.0.iter().all(Word::is_exact)
    }
}

fn is_space(char: char) -> bool {
    char.is_whitespace() || "、。，；：！「」（）".contains(char)
}

/// Thai, Lao, Chinese and Japanese put no spaces between words, so each character stands alone.
fn is_unspaced(char: char) -> bool {
    matches!(char, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}' | '\u{f900}'..='\u{faff}')
}

fn opens(char: char) -> bool {
    matches!(char, '"' | '\'' | '`' | '(' | '[' | '{' | '“' | '‘' | '«')
}

fn closes(char: char) -> bool {
    matches!(char, '"' | '\'' | '`' | ')' | ']' | '}' | '”' | '’' | '»' | '.' | ',' | ';' | ':' | '!' | '?')
}
