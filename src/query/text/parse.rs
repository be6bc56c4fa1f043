//! What a user typed, as terms and phrases. Any text is a query.

use std::ops::Range;

use crate::words::{KeyMap, TermKey, WordKind, Words, for_each_word, pair_key};

const QUOTES: [char; 6] = ['"', '“', '”', '„', '«', '»'];
/// A word with fewer characters is common in its language, however rare it is in one file. With a digit, the next
/// holds.
const FEWEST_LETTERS: usize = 5;
const FEWEST_WITH_DIGIT: usize = 3;
/// A query of more words than this is a sentence, whose words were not each chosen to be found.
const MOST_KEYWORDS: usize = 3;

/// How readily a term counts as a rare word.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Specificity {
    None,
    /// An ordinary word of a sentence. In a small file, even `because` is in few texts.
    Prose,
    /// An identifier, or a word that stands nearly alone.
    Keyword,
}

/// A word, or several that are joined. A text has it if it has all of its keys.
pub(super) struct Term {
    pub keys: Vec<TermKey>,
    /// Whether a text must have it whole, and not only inside a longer name.
    pub is_whole: bool,
    /// For joined words, the earlier terms that they consist of.
    pub members: Vec<usize>,
    pub specificity: Specificity,
}

#[derive(Default)]
pub(super) struct Parsed {
    pub terms: Vec<Term>,
    /// The words of each phrase.
    pub phrases: Vec<Vec<TermKey>>,
}

/// Words that are joined to one another.
#[derive(Default)]
struct Compound {
    words: Vec<(TermKey, Specificity)>,
    is_unspaced: bool,
    characters: usize,
    has_digit: bool,
}

fn specificity(characters: usize, has_digit: bool, has_parts: bool) -> Specificity {
    match characters >= if has_digit { FEWEST_WITH_DIGIT } else { FEWEST_LETTERS } {
        false => Specificity::None,
        true if has_digit || has_parts => Specificity::Keyword,
        true => Specificity::Prose,
    }
}

impl Parsed {
    pub fn new(query: &str) -> Self {
        let (mut parsed, mut known, mut compound) = (Self::default(), KeyMap::default(), Compound::default());
        let mut compounds = 0;
        for_each_word(query, |word| {
            if !word.is_joined {
                compounds += 1;
                parsed.add(std::mem::take(&mut compound), &mut known);
            }
            let characters = word.folded.iter().filter(|&&byte| byte & 0xC0 != 0x80).count();
            let has_digit = word.folded.iter().any(u8::is_ascii_digit);
            compound.words.push((word.key(), specificity(characters, has_digit, !word.cuts.is_empty())));
            compound.is_unspaced = word.kind == WordKind::Unspaced;
            compound.characters += characters;
            compound.has_digit |= has_digit;
        });
        parsed.add(compound, &mut known);
        for term in &mut parsed.terms {
            if compounds <= MOST_KEYWORDS && term.specificity == Specificity::Prose {
                term.specificity = Specificity::Keyword;
            }
        }
        let phrases = quotations(query).into_iter().map(|range| keys_of(&query[range]));
        parsed.phrases = phrases.filter(|words| !words.is_empty()).collect();
        parsed
    }

    /// Adds a term for each member, one for their run, and one for a name that is no more than that run. Single
    /// characters of an unspaced script say too little, so there the members are the pairs.
    fn add(&mut self, compound: Compound, known: &mut KeyMap<(Vec<TermKey>, bool), usize>) {
        let mut term = |keys: Vec<TermKey>, is_whole, members, specificity| {
            let index = *known.entry((keys.clone(), is_whole)).or_insert(self.terms.len());
            if index == self.terms.len() {
                self.terms.push(Term { keys, is_whole, members, specificity });
            }
            self.terms[index].specificity = self.terms[index].specificity.max(specificity);
            index
        };
        let pairs = Vec::from_iter(compound.words.windows(2).map(|pair| pair_key(pair[0].0, pair[1].0)));
        let name =
            compound.words.iter().map(|word| word.0).reduce(pair_key).filter(|_| !compound.is_unspaced);
        let (members, whole) = if compound.is_unspaced && !pairs.is_empty() {
            (pairs.iter().map(|&pair| (pair, Specificity::None)).collect(), Specificity::Keyword)
        } else {
            (compound.words, specificity(compound.characters, compound.has_digit, true))
        };
        let members =
            Vec::from_iter(members.into_iter().map(|(key, own)| term(vec![key], false, Vec::new(), own)));
        if !pairs.is_empty() {
            term(pairs, false, members.clone(), whole);
            if let Some(name) = name {
                term(vec![name], true, members, whole);
            }
        }
    }

    /// Where in `text` each phrase first stands. None if one is missing.
    pub fn find_phrases(&self, text: &str) -> Option<Vec<Range<usize>>> {
        let (mut missing, mut found) = (Vec::from_iter(&self.phrases), Vec::new());
        let (mut words, mut keys, mut starts) = (Words::new(text), Vec::new(), Vec::new());
        while !missing.is_empty() {
            let word = words.next()?;
            keys.push((word.key(), word.restored_key()));
            starts.push(word.range.start);
            let ends_here = |phrase: &mut &Vec<TermKey>| {
                let mut pairs = phrase.iter().rev().zip(keys.iter().rev());
                phrase.len() <= keys.len()
                    && pairs.all(|(&wanted, read)| wanted == read.0 || Some(wanted) == read.1)
            };
            let range = |phrase: &Vec<TermKey>| starts[starts.len() - phrase.len()]..word.range.end;
            found.extend(missing.extract_if(.., ends_here).map(range));
        }
        Some(found)
    }
}

fn keys_of(text: &str) -> Vec<TermKey> {
    let mut keys = Vec::new();
    for_each_word(text, |word| keys.push(word.key()));
    keys
}

/// What stands between quotes that stand apart, as in a sentence. So the quotes of pasted JSON or code make no phrases.
fn quotations(query: &str) -> Vec<Range<usize>> {
    if query.contains("\":") || query.trim_start().starts_with(['{', '[']) {
        return Vec::new();
    }
    let is_gap = |neighbour: Option<char>| neighbour.is_none_or(char::is_whitespace);
    let after = |end: usize| query[end..].trim_start_matches(['?', '!', '.']).chars().next();
    let (mut ranges, mut start) = (Vec::new(), None);
    for (at, quote) in query.match_indices(QUOTES) {
        let end = at + quote.len();
        match start.take() {
            Some(start) => ranges.extend(is_gap(after(end)).then_some(start..at)),
            None => start = is_gap(query[..at].chars().next_back()).then_some(end),
        }
    }
    ranges
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_quotes_that_stand_apart_make_phrases() {
        let phrases =
            |query: &'static str| Vec::from_iter(super::quotations(query).into_iter().map(|at| &query[at]));
        assert_eq!(phrases(r#""no such file" in “a b” or „c“"#), ["no such file", "a b", "c"]);
        assert_eq!(phrases("is it „c“?"), ["c"]);
        for query in [
            r#"{"error": "not found", "id": 3}"#,
            r#""error": "not found" }"#,
            r#"[ "a b" ]"#,
            r#"x "a".b"#,
            r#"File "a.py", line 3"#,
            r#"a 5" nail"#,
            r#"one "open"#,
        ] {
            assert_eq!(phrases(query), [""; 0]);
        }
    }
}
