//! The tokeniser.

use std::ops::Range;

use super::characters::{ASCII, Class, look_up};
use super::escapes::{control_sequence, unescape};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum WordKind {
    /// A run of letters and digits.
    #[default]
    Spaced,
    /// One character of a script that has no spaces, such as Chinese or Thai.
    Unspaced,
    /// One emoji or other symbol.
    Symbol,
}

#[derive(Default)]
pub(crate) struct Word {
    /// UTF-8 in lower case, without accents.
    pub folded: Vec<u8>,
    /// Where it is in the text.
    pub range: Range<usize>,
    pub kind: WordKind,
    /// Whether it continues the word before, as in `a_b`, `a/b` and `你好`.
    pub is_joined: bool,
    /// Where in `folded` a new part begins, as in `parse|Date`, `HTTP|Server` and `HAT|136`.
    pub cuts: Vec<usize>,
    /// The letter of an escape just before it. In `C:\temp`, `\t` was no tab, and the word is `temp`.
    pub escape: Option<u8>,
}

pub(crate) struct Words<'t> {
    text: &'t str,
    place: usize,
    word: Word,
}

/// One character of the text, however it is spelt there.
struct Character {
    value: char,
    class: Class,
    folded: &'static [u8],
    end: usize,
}

impl<'t> Words<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { text, place: 0, word: Word { kind: WordKind::Symbol, ..Word::default() } }
    }

    /// The next word. It is lent, so that its buffers can serve the one after.
    #[inline]
    pub fn next(&mut self) -> Option<&Word> {
        let (bytes, mut is_joined, mut escape) = (self.text.as_bytes(), true, None);
        let kind = loop {
            let byte = *bytes.get(self.place)?;
            let (class, end) = if matches!(byte, b'\\' | 0x1b | 0x80..) {
                let character = self.character();
                (character.class, character.end)
            } else {
                (ASCII[usize::from(byte)], self.place + 1)
            };
            match class {
                Class::Lower | Class::Upper | Class::Digit => break WordKind::Spaced,
                Class::Unspaced => break WordKind::Unspaced,
                Class::Symbol => break WordKind::Symbol,
                Class::Separator => is_joined = false,
                Class::Joiner => is_joined &= self.word.kind == WordKind::Spaced,
                Class::Ignored => {}
            }
            let last = bytes[end - 1];
            escape = (byte == b'\\' && class == Class::Separator && b"nrt".contains(&last)).then_some(last);
            self.place = end;
        };
        let (word, start) = (&mut self.word, self.place);
        word.is_joined = is_joined && kind == word.kind && kind != WordKind::Symbol;
        word.kind = kind;
        word.escape = escape.filter(|_| bytes[start].is_ascii_lowercase());
        word.folded.clear();
        word.cuts.clear();
        let end = if kind == WordKind::Spaced {
            self.read_letters()
        } else {
            self.take(&self.character());
            self.place
        };
        self.word.range = start..end;
        Some(&self.word)
    }

    /// Returns where the word ends, without any colour code after it.
    #[inline]
    fn read_letters(&mut self) -> usize {
        let (bytes, mut end) = (self.text.as_bytes(), self.place);
        // The classes of the last two characters, and where in the folded word the last begins.
        let (mut before, mut last, mut last_start) = (Class::Separator, Class::Separator, 0);
        while let Some(&byte) = bytes.get(self.place) {
            let (start, mut class) = (self.word.folded.len(), ASCII[usize::from(byte)]);
            if matches!(class, Class::Lower | Class::Upper | Class::Digit) {
                // Digits have this bit already.
                self.word.folded.push(byte | 0x20);
                self.place += 1;
            } else if matches!(byte, b'\\' | 0x1b | 0x80..) {
                let character = self.character();
                class = character.class;
                match class {
                    Class::Lower | Class::Upper | Class::Digit => self.take(&character),
                    Class::Ignored => {
                        self.place = character.end;
                        end = if character.value == '\x1b' { end } else { self.place };
                        continue;
                    }
                    _ => break,
                }
            } else {
                break;
            }
            if class != last {
                match (before, last, class) {
                    (Class::Upper, Class::Upper, Class::Lower) => self.word.cuts.push(last_start),
                    (_, Class::Separator, _) | (_, Class::Upper, Class::Lower) => {}
                    _ => self.word.cuts.push(start),
                }
            }
            (before, last, last_start, end) = (last, class, start, self.place);
        }
        end
    }

    fn take(&mut self, character: &Character) {
        match character.folded {
            [] => self.word.folded.extend_from_slice(character.value.encode_utf8(&mut [0; 4]).as_bytes()),
            folded => self.word.folded.extend_from_slice(folded),
        }
        self.place = character.end;
    }

    fn character(&self) -> Character {
        let rest = &self.text[self.place..];
        let (value, length) = match rest.chars().next().unwrap_or_default() {
            '\\' => unescape(rest.as_bytes()),
            plain => (plain, plain.len_utf8()),
        };
        let code = if value == '\x1b' { control_sequence(&rest.as_bytes()[length..]) } else { 0 };
        let (class, folded) = if code > 0 { (Class::Ignored, &[][..]) } else { look_up(value) };
        Character { value, class, folded, end: self.place + length + code }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The words, with `+` before one that is joined, and `|` between parts.
    fn split(text: &str) -> String {
        let (mut words, mut shown) = (Words::new(text), Vec::new());
        while let Some(word) = words.next() {
            let mut folded = word.folded.clone();
            word.cuts.iter().rev().for_each(|&cut| folded.insert(cut, b'|'));
            shown.push(if word.is_joined { b'+' } else { b' ' });
            shown.extend(folded);
        }
        String::from_utf8(shown).unwrap().trim().into()
    }

    #[test]
    fn identifiers_have_words_and_parts() {
        assert_eq!(split("test_parse_date in src/a/b.py: no"), "test+parse+date in src+a+b+py no");
        assert_eq!(
            split("HAT136 0x80070005 HTTPServer parseDate"),
            "hat|136 0|x|80070005 http|server parse|date"
        );
    }

    #[test]
    fn case_accents_and_quotes_are_folded() {
        for text in ["“Don’t” Straße, CAFÉ ﬁle Łódź Ёж", "\"don't\" STRASSE, cafe\u{301} ｆｉｌｅ lodz еж"]
        {
            assert_eq!(split(text), "don+t strasse cafe file lodz еж");
        }
    }

    #[test]
    fn scripts_without_spaces_and_symbols_go_one_character_at_a_time() {
        assert_eq!(split("连接db失败。ไม่ ✅️❌ ──"), "连+接 db 失+败 ไ+ม+่ ✅ ❌");
    }

    #[test]
    fn escapes_and_colours_are_read() {
        assert_eq!(
            split(r#"a\nE999\\tb \"caf\u00e9\" src\/x \ud83d\ude00 \ud83d c\u12"#),
            "a e|999 b cafe src+x 😀 c+u|12"
        );
        assert_eq!(
            split("\x1b[1;31mFAILED\x1b(B\x1b[m \\u001b[32mok \\x1b[0mno \x1b[ x\\"),
            "failed ok no x"
        );
    }
}
