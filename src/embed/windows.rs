//! Turns a text of any length into a few windows of tokens, each of which fits the model.

use std::panic::{AssertUnwindSafe, catch_unwind};

use tokenizers::Tokenizer;

use super::ModelError;
use super::files::{ENCODING_CONFIG, SENTENCE_CONFIG, TOKENIZER};
use super::settings::{Encoding, Settings};

const MAX_WINDOWS: usize = 8;
/// Of a huge text only excerpts are tokenized, each of this many bytes for every token of a window.
const EXCERPT_BYTES_PER_TOKEN: usize = 32;
/// Part of the fingerprint. The first number is raised by any other change to how windows are cut or pooled.
pub(super) const WINDOW_RULE: [usize; 3] = [1, MAX_WINDOWS, EXCERPT_BYTES_PER_TOKEN];

/// Token ids, special tokens included. Never empty, and all within the model's vocabulary.
pub(super) type Window = Vec<u32>;

/// A text that opens every window.
#[derive(Clone, Default)]
pub(super) struct Prompt {
    text: String,
    tokens: usize,
    /// How many tokens at the start of a window are left out of pooling.
    pub unpooled: usize,
}

pub(super) struct WindowCutter {
    tokenizer: Tokenizer,
    opening: Vec<u32>,
    closing: Vec<u32>,
    /// How many of a text's own tokens fit in a window.
    capacity: usize,
    vocabulary_size: usize,
    lowercase: bool,
}

impl WindowCutter {
    pub fn new(tokenizer_json: &[u8], settings: &Settings) -> Result<Self, ModelError> {
        let mut tokenizer = guarded(|| Tokenizer::from_bytes(tokenizer_json))?;
        guarded(|| tokenizer.with_padding(None).with_truncation(None).map(drop))?;

        // A probe shows which special tokens go around a text, whatever kind of post-processor adds them.
        let probe = guarded(|| tokenizer.encode("a", true))?;
        let is_special = probe.get_special_tokens_mask();
        let (Some(first @ 1..), Some(last)) =
            (is_special.iter().position(|&flag| flag == 0), is_special.iter().rposition(|&flag| flag == 0))
        else {
            return Err(ModelError::invalid(TOKENIZER, "it puts no special token before a text"));
        };
        if probe.get_type_ids().iter().any(|&token_type| token_type != 0) {
            return Err(ModelError::unsupported("tokenizer setting", "type_id"));
        }
        let (opening, closing) = (probe.get_ids()[..first].to_vec(), probe.get_ids()[last + 1..].to_vec());
        let capacity = settings.window.saturating_sub(opening.len() + closing.len());
        if capacity == 0 {
            return Err(ModelError::invalid(SENTENCE_CONFIG, "max_seq_length leaves no room for text"));
        }
        let (vocabulary_size, lowercase) = (settings.shape.vocab_size, settings.lowercase);
        let cutter = Self { tokenizer, opening, closing, capacity, vocabulary_size, lowercase };
        cutter.check_known(probe.get_ids())?;
        Ok(cutter)
    }

    pub fn prompt(&self, encoding: &Encoding) -> Result<Prompt, ModelError> {
        let tokens = self.tokens(encoding.prompt.trim())?.len();
        if tokens >= self.capacity {
            return Err(ModelError::invalid(ENCODING_CONFIG, "its default prompt leaves no room for text"));
        }
        let unpooled = if encoding.excludes_prompt { self.opening.len() + tokens } else { 0 };
        Ok(Prompt { text: encoding.prompt.clone(), tokens, unpooled })
    }

    /// Returns one window for a text that fits. Otherwise the windows are full and evenly spaced,
    /// the first at the text's start and the last at its end.
    pub fn cut(&self, prompt: &Prompt, text: &str) -> Result<Vec<Window>, ModelError> {
        // They are tokenized as one, since the prompt may end inside a word.
        let text = if prompt.text.is_empty() { text } else { &[&prompt.text, text].concat() };
        let tokens = self.bounded_tokens(text.trim())?;
        let (prompt, tokens) = tokens.split_at(prompt.tokens.min(tokens.len()));
        let room = self.capacity - prompt.len();
        let count = tokens.len().div_ceil(room).clamp(1, MAX_WINDOWS);
        let length = tokens.len().min(room);
        Ok(spread(tokens.len() - length, count)
            .map(|start| [&self.opening, prompt, &tokens[start..start + length], &self.closing].concat())
            .collect())
    }

    fn bounded_tokens(&self, text: &str) -> Result<Vec<u32>, ModelError> {
        let excerpt_bytes = self.capacity.saturating_mul(EXCERPT_BYTES_PER_TOKEN);
        let budget = excerpt_bytes.saturating_mul(MAX_WINDOWS);
        if text.len() <= budget {
            return self.tokens(text);
        }
        // Blanks make no tokens, so a text that is mostly padding may yet fit.
        let text = squeeze_blanks(text);
        if text.len() <= budget {
            return self.tokens(&text);
        }
        let mut kept = Vec::new();
        for start in spread(text.len() - excerpt_bytes, MAX_WINDOWS) {
            let end = start + excerpt_bytes;
            let tokens =
                self.tokens(&text[text.floor_char_boundary(start)..text.floor_char_boundary(end)])?;
            let skipped = if end == text.len() { tokens.len().saturating_sub(self.capacity) } else { 0 };
            kept.extend(tokens.into_iter().skip(skipped).take(self.capacity));
        }
        Ok(kept)
    }

    fn tokens(&self, text: &str) -> Result<Vec<u32>, ModelError> {
        let text = if self.lowercase { &text.to_lowercase() } else { text };
        let encoding = guarded(|| self.tokenizer.encode_fast(text, false))?;
        self.check_known(encoding.get_ids())?;
        Ok(encoding.get_ids().to_vec())
    }

    fn check_known(&self, tokens: &[u32]) -> Result<(), ModelError> {
        match tokens.iter().find(|&&token| token as usize >= self.vocabulary_size) {
            Some(token) => Err(ModelError::invalid(TOKENIZER, format!("the weights lack its token {token}"))),
            None => Ok(()),
        }
    }
}

/// Returns `count` evenly spaced offsets from 0 to `last`.
fn spread(last: usize, count: usize) -> impl Iterator<Item = usize> {
    let gaps = (count as u64 - 1).max(1);
    (0..count as u64).map(move |index| (last as u64 * index / gaps) as usize)
}

fn squeeze_blanks(text: &str) -> String {
    let mut squeezed = String::with_capacity(text.len());
    for word in text.split_whitespace() {
        if !squeezed.is_empty() {
            squeezed.push(' ');
        }
        squeezed.push_str(word);
    }
    squeezed
}

/// The tokenizers crate panics on some inconsistent files, such as a template with an undeclared token.
fn guarded<T>(call: impl FnOnce() -> tokenizers::Result<T>) -> Result<T, ModelError> {
    catch_unwind(AssertUnwindSafe(call))
        .unwrap_or_else(|_| Err("its parts contradict each other".into()))
        .map_err(|cause| ModelError::invalid(TOKENIZER, cause))
}
