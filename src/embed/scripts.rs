//! Which writing systems a model knows, and taking the others out of a text.
//!
//! An English model has a token for each Russian letter, and so takes Russian without complaint. But it has learnt
//! nothing of it, and gives all Russian texts much the same vector.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use crate::words::{Word, WordKind, for_each_word};

/// A model knows a script if its vocabulary has this many different pieces in it. That of English BERT has under
/// 250 in any but Latin, and multilingual ones have thousands in most.
const FEWEST_PIECES: usize = 400;

/// The scripts that a model knows besides Latin.
pub(super) struct Scripts(HashSet<u32>);

/// A text in two parts.
pub(super) struct Divided {
    pub readable: String,
    pub unreadable: String,
}

impl Scripts {
    pub fn of<'v>(vocabulary: impl Iterator<Item = &'v str>) -> Self {
        // Those marks say where in a word a piece stands.
        let pieces = vocabulary.map(|piece| piece.trim_start_matches(['#', '\u{2581}']));
        let mut by_script = HashMap::<u32, HashSet<&str>>::new();
        for (script, piece) in pieces.filter_map(|piece| Some((script_of(piece.chars().next()?)?, piece))) {
            by_script.entry(script).or_default().insert(piece);
        }
        by_script.retain(|_, pieces| pieces.len() >= FEWEST_PIECES);
        Self(by_script.into_keys().collect())
    }

    /// Takes out the words in other scripts, and those that are spelt in JSON's `\u` escapes. A text in which such
    /// letters only stand alone, as `π` does in English, is left whole.
    pub fn divide(&self, text: &str) -> Option<Divided> {
        let (mut foreign, mut has_foreign_word) = (Vec::<Range<usize>>::new(), false);
        for_each_word(text, |word| {
            let is_escaped = !word.folded.is_ascii() && text[word.range.clone()].contains("\\u");
            let letters = self.foreign_letters(word);
            has_foreign_word |= is_escaped
                || letters > 1
                || letters == 1 && word.is_joined && word.kind == WordKind::Unspaced;
            foreign.extend((is_escaped || letters > 0).then(|| word.range.clone()));
        });
        has_foreign_word.then(|| Divided::at(text, foreign))
    }

    fn foreign_letters(&self, word: &Word) -> usize {
        if word.kind == WordKind::Symbol || word.folded.iter().any(u8::is_ascii_alphabetic) {
            return 0;
        }
        let folded = String::from_utf8_lossy(&word.folded);
        folded.chars().filter_map(script_of).filter(|script| !self.0.contains(script)).count()
    }
}

impl Divided {
    /// `unreadable` are ranges of `text`, in order.
    pub fn at(text: &str, unreadable: impl IntoIterator<Item = Range<usize>>) -> Self {
        let (mut divided, mut end) = (Self { readable: String::new(), unreadable: String::new() }, 0);
        for range in unreadable {
            let (Some(before), Some(inside)) = (text.get(end..range.start), text.get(range.clone())) else {
                continue;
            };
            // Neighbours stay together, since in a script without spaces they make up a word.
            if !before.is_empty() || end == 0 {
                divided.readable.extend([before, " "]);
                divided.unreadable.push(' ');
            }
            divided.unreadable.push_str(inside);
            end = range.end;
        }
        divided.readable.push_str(&text[end..]);
        divided
    }
}

/// A script is known by its first code point. `None` is Latin.
fn script_of(letter: char) -> Option<u32> {
    Some(match u32::from(letter) {
        ..0x370 | 0x1e00..0x1f00 | 0x2000..0x2c00 => return None,
        0x370..0x400 | 0x1f00..0x2000 => 0x370, // Greek
        0x400..0x530 => 0x400,                  // Cyrillic
        0x530..0x590 => 0x530,                  // Armenian
        0x590..0x600 => 0x590,                  // Hebrew
        0x600..0x780 => 0x600,                  // Arabic
        0x1100..0x1200 | 0x3130..0x3190 | 0xac00..0xd800 => 0x1100, // Hangul
        0x1200..0x13a0 => 0x1200,               // Ethiopic
        0x3040..0x3100 => 0x3040,               // Kana
        0x3000..0x3040 | 0x3400..0xa000 | 0x20000..0x40000 => 0x4e00, // Han
        // Most others, those of India and Thai among them, have 128 code points each.
        code => code & !0x7f,
    })
}
