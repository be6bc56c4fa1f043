//! Sharing a text between the model and the built-in embedder, which stands in for what the model does not read.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::ModelError;
use super::scripts::{Divided, Scripts};
use super::windows::{Prompt, Window, WindowCutter};
use crate::builtin::{SKIPPED_SHARE, blend};
use crate::words::for_each_word;

/// A longer word says no more than one of this many bytes. A hash of 128 digits should not outweigh a sentence.
const FULL_WORD_BYTES: usize = 8;

pub(super) struct Reader {
    pub cutter: WindowCutter,
    /// Found when a text first needs them, since that reads the whole vocabulary.
    scripts: OnceLock<Scripts>,
}

/// What the model is to read of one text, and what it is not.
pub(super) struct Reading<'t> {
    text: &'t str,
    /// None if the model can read no word of it.
    pub windows: Vec<Window>,
    /// Whether they leave some of the readable text out.
    is_sampled: bool,
    unread: Option<Unread>,
}

struct Unread {
    text: String,
    /// Of all the text's words.
    share: f64,
}

impl Reader {
    pub fn new(cutter: WindowCutter) -> Self {
        Self { cutter, scripts: OnceLock::new() }
    }

    pub fn read<'t>(&self, prompt: &Prompt, text: &'t str) -> Result<Reading<'t>, ModelError> {
        let divided =
            if text.is_ascii() && !text.contains("\\u") { None } else { self.scripts().divide(text) };
        let (mut readable, mut unreadable) = match divided {
            Some(Divided { readable, unreadable }) => (Cow::Owned(readable), unreadable),
            None => (Cow::Borrowed(text), String::new()),
        };
        let mut cut = self.cutter.cut(prompt, &readable)?;
        // A text that is sampled has all its words hashed anyway, and may be too long to tokenize.
        if cut.has_unknown && !cut.is_sampled {
            let divided = Divided::at(&readable, self.cutter.unknown_ranges(&readable)?);
            unreadable.push_str(&divided.unreadable);
            readable = Cow::Owned(divided.readable);
            cut = self.cutter.cut(prompt, &readable)?;
        }
        let mut reading = Reading { text, windows: cut.windows, is_sampled: cut.is_sampled, unread: None };
        if unreadable.is_empty() {
            return Ok(reading);
        }
        match substance(&readable) {
            0 => reading.windows.clear(),
            read => {
                let unread = substance(&unreadable).max(1);
                reading.unread =
                    Some(Unread { text: unreadable, share: unread as f64 / (read + unread) as f64 });
            }
        }
        Ok(reading)
    }

    fn scripts(&self) -> &Scripts {
        // No lock is held meanwhile, since a forked child would wait for that for ever.
        self.scripts.get().unwrap_or_else(|| {
            let scripts = Scripts::of(self.cutter.vocabulary().iter().map(String::as_str));
            self.scripts.get_or_init(|| scripts)
        })
    }
}

impl Reading<'_> {
    /// The text's vector, given the mean of its windows' vectors if it has any.
    pub fn complete(&self, mean: Option<Vec<f32>>, dimension: usize) -> Vec<f32> {
        let Some(mut vector) = mean else { return blend(&vec![0.0; dimension], self.text, 1.0) };
        if self.is_sampled {
            vector = blend(&vector, self.text, SKIPPED_SHARE);
        }
        self.unread.iter().fold(vector, |vector, unread| blend(&vector, &unread.text, unread.share))
    }
}

/// How much a text says, in bytes of words. Scripts without spaces have more bytes a letter, and shorter words.
fn substance(text: &str) -> usize {
    let mut bytes = 0;
    for_each_word(text, |word| bytes += word.folded.len().min(FULL_WORD_BYTES));
    bytes
}
