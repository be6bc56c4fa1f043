//! A file's bytes as UTF-8, metered so that errors can say where they are.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Read};
use std::mem::take;
use std::ops::Range;

use encoding_rs::{Decoder, DecoderResult, UTF_8};

use super::memory;

/// The most bytes in one record, apart from its [open-ended](Meter::set_open_ended) fields.
const RECORD_BYTES: usize = 512 << 20;

const BUFFER_BYTES: usize = 64 << 10;
/// How many times its size a record takes while it is parsed: JSON, and a line, which is cut into cells.
const JSON_COPIES: usize = 2;
const LINE_COPIES: usize = 6;

/// A fault in the text itself, which reaches the caller inside an [`io::Error`].
#[derive(Debug, thiserror::Error)]
pub(super) enum BadText {
    #[error("the bytes are not valid {0}: save the file as UTF-8 text")]
    Encoding(&'static str),
    #[error("the record is over the limit of {} MiB", RECORD_BYTES >> 20)]
    TooLong,
}

/// How far the parser has read. It is shared because the parser owns the reader.
#[derive(Default)]
pub(super) struct Meter {
    line_breaks: Cell<u64>,
    last_byte: Cell<u8>,
    record_bytes: Cell<usize>,
    /// Those of them that count towards the limit.
    limited_bytes: Cell<usize>,
    is_open_ended: Cell<bool>,
    settled_line: Cell<u64>,
}

impl Meter {
    /// For a text that is a file's from `line` on.
    pub fn at(line: u64) -> Self {
        Self { line_breaks: Cell::new(line - 1), ..Self::default() }
    }

    /// Marks the present line as one that no unread record begins on or before.
    pub fn settle(&self) {
        self.settled_line.set(self.line());
    }

    pub fn settled_line(&self) -> u64 {
        self.settled_line.get()
    }

    pub fn line(&self) -> u64 {
        self.line_breaks.get() + 1
    }

    pub fn last_byte(&self) -> u8 {
        self.last_byte.get()
    }

    pub fn is_over_limit(&self) -> bool {
        self.limited_bytes.get() > RECORD_BYTES
    }

    pub fn begin_record(&self) {
        self.record_bytes.set(0);
        self.limited_bytes.set(0);
    }

    /// Says whether what is read next may be as large as memory allows. The limit then counts from the last
    /// quote, so a text that never ends is still refused.
    pub fn set_open_ended(&self, is_open_ended: bool) {
        self.is_open_ended.set(is_open_ended);
    }

    fn count(&self, bytes: &[u8]) {
        let starts_over = self.is_open_ended.get() && bytes.contains(&b'"');
        self.limited_bytes.update(|count| if starts_over { 0 } else { count + bytes.len() });
        self.record_bytes.update(|count| count.saturating_add(bytes.len()));
    }
}

/// Gives out one byte at a time, as the parser asks for them, which keeps the meter exact.
pub(super) struct Text<'a> {
    source: BufReader<&'a mut dyn Read>,
    decoder: Decoder,
    decoded: Vec<u8>,
    unread: Range<usize>,
    /// What follows the unread bytes.
    then: Then,
    /// Whether the last line ended in a carriage return, to which a line feed may belong.
    after_return: bool,
    meter: &'a Meter,
}

enum Then {
    More,
    Malformed,
    End,
}

impl<'a> Text<'a> {
    pub fn new(source: &'a mut dyn Read, meter: &'a Meter) -> Self {
        Self {
            source: BufReader::with_capacity(BUFFER_BYTES, source),
            // It follows a byte-order mark, to UTF-16 too.
            decoder: UTF_8.new_decoder(),
            decoded: vec![0; BUFFER_BYTES],
            unread: 0..0,
            then: Then::More,
            after_return: false,
            meter,
        }
    }

    /// The next line, however it ends. After an error, the rest of that line comes next.
    pub fn line(&mut self) -> io::Result<Option<String>> {
        let mut line = Vec::new();
        while !self.unread.is_empty() || self.refill(LINE_COPIES)? {
            let bytes = &self.decoded[self.unread.clone()];
            if take(&mut self.after_return) && bytes[0] == b'\n' {
                self.unread.start += 1;
                continue;
            }
            let end = bytes.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            line.extend_from_slice(&bytes[..end.unwrap_or(bytes.len())]);
            self.unread.start += end.map_or(bytes.len(), |end| end + 1);
            if let Some(end) = end {
                self.after_return = bytes[end] == b'\r';
                self.meter.line_breaks.update(|count| count + 1);
                return String::from_utf8(line).map(Some).map_err(io::Error::other);
            }
        }
        (!line.is_empty()).then(|| String::from_utf8(line).map_err(io::Error::other)).transpose()
    }

    /// Returns false at the end of the text.
    #[cold]
    fn refill(&mut self, copies: usize) -> io::Result<bool> {
        if self.meter.is_over_limit() {
            return Err(io::Error::other(BadText::TooLong));
        }
        memory::check(self.meter.record_bytes.get().saturating_mul(copies))?;
        while self.unread.is_empty() {
            let bytes = match self.then {
                Then::More => self.source.fill_buf()?,
                Then::Malformed => {
                    self.then = Then::More;
                    return Err(io::Error::other(BadText::Encoding(self.decoder.encoding().name())));
                }
                Then::End => return Ok(false),
            };
            let last = bytes.is_empty();
            let (result, read, written) =
                self.decoder.decode_to_utf8_without_replacement(bytes, &mut self.decoded, last);
            self.source.consume(read);
            self.unread = 0..written;
            self.then = match result {
                DecoderResult::Malformed(..) => Then::Malformed,
                DecoderResult::InputEmpty if last => Then::End,
                _ => Then::More,
            };
        }
        self.meter.count(&self.decoded[self.unread.clone()]);
        Ok(true)
    }
}

impl Read for Text<'_> {
    #[inline]
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.is_empty() || (self.unread.is_empty() && !self.refill(JSON_COPIES)?) {
            return Ok(0);
        }
        let byte = self.decoded[self.unread.start];
        self.unread.start += 1;
        self.meter.last_byte.set(byte);
        if byte == b'\n' {
            self.meter.line_breaks.update(|count| count + 1);
        }
        buffer[0] = byte;
        Ok(1)
    }
}
