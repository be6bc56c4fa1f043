//! Asking for the memory that a large record will take before it is read.
//!
//! A few bytes of a file can stand for a step of hundreds, and an allocation that fails aborts the process.

use std::hint::black_box;
use std::io;

/// Smaller allocations are assumed to succeed.
const SMALL_BYTES: usize = 64 << 20;
/// JSON shorter than this cannot need `SMALL_BYTES`, so its cost is not estimated.
const SHORT_BYTES: usize = 64 << 10;

/// Fails unless the system would give `bytes` more. The trial touches none of them.
pub(super) fn check(bytes: usize) -> io::Result<()> {
    let mut trial = Vec::<u8>::new();
    if bytes >= SMALL_BYTES && trial.try_reserve_exact(bytes).is_err() {
        let problem = format!("out of memory: it would take about {} MiB more", bytes >> 20);
        return Err(io::Error::new(io::ErrorKind::OutOfMemory, problem));
    }
    // An allocation that nothing uses may be optimised away.
    black_box(trial);
    Ok(())
}

/// About how many bytes each part of a record takes on its way into a database.
pub(super) struct Cost {
    pub byte: usize,
    /// An object or a list, which may become a step.
    pub container: usize,
    /// An object or a list inside a text that holds JSON.
    pub quoted_container: usize,
    /// A line of a text.
    pub line: usize,
}

impl Cost {
    /// Steps that are read as they stand.
    pub const NATIVE: Self = Self { byte: 2, container: 288, quoted_container: 0, line: 0 };
    pub const ROW: Self = Self { quoted_container: Self::NATIVE.container, ..Self::NATIVE };
    /// Messages and the like, which are held in several forms before they are steps.
    pub const OTHER: Self = Self { byte: 4, container: 1024, quoted_container: 1024, line: 64 };
    pub const TRANSCRIPT: Self = Self { line: 512, ..Self::OTHER };

    pub fn of(&self, json: &str) -> usize {
        if json.len() < SHORT_BYTES {
            return 0;
        }
        let (mut total, mut bytes) = (json.len().saturating_mul(self.byte), json.bytes().peekable());
        // What a bracket costs in the text that is open, if one is.
        let mut in_text = None;
        while let Some(byte) = bytes.next() {
            total = total.saturating_add(match (byte, in_text) {
                (b'"', None) => {
                    let is_json = matches!(bytes.peek(), Some(b'[' | b'{'));
                    in_text = Some(if is_json { self.quoted_container } else { 0 });
                    2 * size_of::<String>()
                }
                (b'"', Some(_)) => {
                    in_text = None;
                    0
                }
                (b'\\', _) if bytes.next() == Some(b'n') => self.line,
                (b'[' | b'{', _) => in_text.unwrap_or(self.container),
                (b',', None) => size_of::<f64>(),
                _ => 0,
            });
        }
        total
    }
}
