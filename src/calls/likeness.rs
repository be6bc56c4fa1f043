//! Whether two calls, or two errors, are the same but for their ids and numbers.

use crate::conversation::exchange::Exchange;
use crate::json::{Json, Kind};
use crate::words::{TermKey, for_each_word};

/// How much of a text is compared.
const BYTES: usize = 400;
/// The arguments that are free text even if they are one word.
pub(super) const CODE: &[&str] = &["command", "cmd", "code", "script"];
/// The least overlap of the words of two calls that are near-identical.
const SAME_CALL: f32 = 0.75;
/// The least overlap of the words of two errors that are the same.
pub(crate) const SAME_ERROR: f32 = 0.75;

/// The distinct words of a text that have several letters and no digit, in order.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Wording(Vec<TermKey>);

impl Wording {
    pub fn of(text: &str) -> Self {
        let mut words = Vec::new();
        for_each_word(&text[..text.floor_char_boundary(BYTES)], |word| {
            words.extend(
                (word.folded.len() > 1 && !word.folded.iter().any(u8::is_ascii_digit)).then(|| word.key()),
            );
        });
        words.sort_unstable();
        words.dedup();
        Self(words)
    }

    /// What a call says besides its tool: a command's words, or those of the arguments that are free text. Other
    /// arguments differ from case to case, and so does the wording of a reply.
    pub fn of_call(call: &Exchange) -> Self {
        let Some(arguments) = call.arguments else { return Self::of(call.text) };
        let fields = arguments.fields().ok().filter(|_| !call.is_reply()).unwrap_or_default();
        let is_free = |(key, value): &&(String, Json)| {
            value.kind() == Kind::Text && (value.source().contains([' ', '/']) || CODE.contains(&&**key))
        };
        Self::of(&Vec::from_iter(fields.iter().filter(is_free).map(|(_, value)| value.source())).concat())
    }

    /// Dice's coefficient.
    pub fn overlap(&self, other: &Self) -> f32 {
        let shared = self.0.iter().filter(|word| other.0.binary_search(word).is_ok()).count();
        let all = self.0.len() + other.0.len();
        if all == 0 { 1.0 } else { 2.0 * shared as f32 / all as f32 }
    }

    pub fn is_like(&self, other: &Self) -> bool {
        self.overlap(other) >= SAME_CALL
    }
}
