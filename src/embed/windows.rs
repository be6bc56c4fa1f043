//! Turns a text of any length into a few windows of tokens, each of which fits the model.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use tokenizers::normalizer::Range as Offsets;
use tokenizers::{ModelWrapper, NormalizedString, Tokenizer};

use super::ModelError;
use super::files::{ENCODING_CONFIG, SENTENCE_CONFIG, TOKENIZER};
use super::settings::{Encoding, Settings};

const MAX_WINDOWS: usize = 8;
/// Of a huge text only excerpts are tokenized, each of this many bytes for every token of a window.
const EXCERPT_BYTES_PER_TOKEN: usize = 32;
/// Part of the fingerprint. The first number is raised by any other change to how readable text is cut or pooled.
pub(super) const WINDOW_RULE: [usize; 3] = [1, MAX_WINDOWS, EXCERPT_BYTES_PER_TOKEN];

/// Token ids, special tokens included. Never empty, and all within the model's vocabulary.
pub(super) type Window = Vec<u32>;

pub(super) struct Cut {
    pub windows: Vec<Window>,
    /// Whether there is text between them.
    pub is_sampled: bool,
    /// Whether they have the token for what is not in the vocabulary.
    pub has_unknown: bool,
}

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
    unknown: Option<u32>,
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
        let unknown = unknown_token(&tokenizer);
        let cutter = Self { tokenizer, opening, closing, capacity, vocabulary_size, lowercase, unknown };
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
    pub fn cut(&self, prompt: &Prompt, text: &str) -> Result<Cut, ModelError> {
        // They are tokenized as one, since the prompt may end inside a word.
        let text = if prompt.text.is_empty() { text } else { &[&prompt.text, text].concat() };
        let (tokens, is_excerpted) = match self.all_tokens(text.trim())? {
            Some(tokens) => (tokens, false),
            None => (self.excerpts(&squeeze_blanks(text))?, true),
        };
        let (prompt, tokens) = tokens.split_at(prompt.tokens.min(tokens.len()));
        let room = self.capacity - prompt.len();
        let count = tokens.len().div_ceil(room).clamp(1, MAX_WINDOWS);
        let length = tokens.len().min(room);
        let window = |start| [&self.opening, prompt, &tokens[start..start + length], &self.closing].concat();
        Ok(Cut {
            windows: spread(tokens.len() - length, count).map(window).collect(),
            is_sampled: is_excerpted || tokens.len() > count * length,
            has_unknown: self.unknown.is_some_and(|unknown| tokens.contains(&unknown)),
        })
    }

    /// The parts of `text` that are not in the vocabulary, in order.
    pub fn unknown_ranges(&self, text: &str) -> Result<Vec<Range<usize>>, ModelError> {
        // Lower case may be of another length, so it is made by the tokenizer's means, which keep track of offsets.
        let mut seen = NormalizedString::from(text);
        if self.lowercase {
            seen.lowercase();
        }
        let encoding = guarded(|| self.tokenizer.encode(seen.get(), false))?;
        let tokens = encoding.get_ids().iter().zip(encoding.get_offsets());
        let unknown = tokens.filter(|&(&token, _)| Some(token) == self.unknown);
        Ok(unknown
            .filter_map(|(_, &(start, end))| seen.convert_offsets(Offsets::Normalized(start..end)))
            .collect())
    }

    pub fn vocabulary(&self) -> Vec<String> {
        self.tokenizer.get_vocab(false).into_keys().collect()
    }

    fn excerpt_bytes(&self) -> usize {
        self.capacity.saturating_mul(EXCERPT_BYTES_PER_TOKEN)
    }

    /// `None` for a huge text.
    fn all_tokens(&self, text: &str) -> Result<Option<Vec<u32>>, ModelError> {
        let budget = self.excerpt_bytes().saturating_mul(MAX_WINDOWS);
        // Blanks make no tokens, so a text that is mostly padding may yet fit.
        let text = if text.len() <= budget { text } else { &squeeze_blanks(text) };
        (text.len() <= budget).then(|| self.tokens(text)).transpose()
    }

    fn excerpts(&self, text: &str) -> Result<Vec<u32>, ModelError> {
        let excerpt_bytes = self.excerpt_bytes();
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

fn unknown_token(tokenizer: &Tokenizer) -> Option<u32> {
    tokenizer.token_to_id(match tokenizer.get_model() {
        ModelWrapper::WordPiece(model) => &model.unk_token,
        ModelWrapper::WordLevel(model) => &model.unk_token,
        ModelWrapper::BPE(model) => model.unk_token.as_deref()?,
        // It does not say which its own is, and SentencePiece gives all the same name.
        ModelWrapper::Unigram(_) => "<unk>",
    })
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
