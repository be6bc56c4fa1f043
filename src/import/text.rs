//! A file's bytes as UTF-8, metered so that errors can say where they are.

use std::cell::Cell;
use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::memory;

/// The most bytes in one record, apart from its [open-ended](Meter::set_open_ended) fields.
const RECORD_BYTES: usize = 512 << 20;

const BUFFER_BYTES: usize = 64 << 10;
/// A longer line of JSON may hold many records, and is parsed as it is read.
const WHOLE_LINE_BYTES: usize = 16 << 20;
/// How many times its size a record takes while it is parsed: JSON, and a line, which is cut into cells.
const JSON_COPIES: usize = 2;
const LINE_COPIES: usize = 6;

/// A fault in the text itself, which reaches the caller inside an [`io::Error`].
#[derive(Debug, thiserror::Error)]
pub(super) enum BadText {
    #[error("the bytes are not valid UTF-8: save the file as UTF-8 text")]
    Encoding,
    #[error("the record is over the limit of {} MiB", RECORD_BYTES >> 20)]
    TooLong,
    #[error("{0}")]
    Row(String),
}

/// How far the parser has read. It is shared because the parser owns the reader.
#[derive(Default)]
pub(super) struct Meter {
    line_breaks: Cell<u64>,
    last_byte: Cell<u8>,
    record_bytes: Cell<usize>,
    /// The bytes of the record that count towards the limit.
    limited_bytes: Cell<usize>,
    is_open_ended: Cell<bool>,
    settled_line: Cell<u64>,
    /// Whether the text has ended in the midst of a record, on that record's first line.
    pub is_cut: Cell<bool>,
}

impl Meter {
    /// For a part of a file that begins on `line`.
    pub fn at(line: u64) -> Self {
        Self { line_breaks: Cell::new(line - 1), ..Self::default() }
    }

    /// Notes that every record up to the present line has been dealt with, or is the one being read.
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

    #[inline]
    fn pass(&self, byte: u8) {
        self.last_byte.set(byte);
        self.line_breaks.update(|count| count + u64::from(byte == b'\n'));
    }

    fn count(&self, bytes: &[u8]) {
        let starts_over = self.is_open_ended.get() && bytes.contains(&b'"');
        self.limited_bytes.update(|count| if starts_over { 0 } else { count + bytes.len() });
        self.record_bytes.update(|count| count.saturating_add(bytes.len()));
    }
}

/// `source` as UTF-8, or from UTF-16 if it has a byte-order mark. Whoever parses it checks that it is valid.
pub(super) fn decoded(source: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source)
}

/// Fails once the record is over the limit, or memory could not hold so many `copies` of it.
struct Limited<'a> {
    text: Box<dyn Read + 'a>,
    meter: &'a Meter,
    copies: usize,
}

impl<'a> Limited<'a> {
    fn new(source: &'a mut dyn Read, meter: &'a Meter, copies: usize) -> Self {
        Self { text: Box::new(decoded(source)), meter, copies }
    }
}

impl Read for Limited<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.meter.is_over_limit() {
            return Err(io::Error::other(BadText::TooLong));
        }
        memory::check(self.meter.record_bytes.get().saturating_mul(self.copies))?;
        self.text.read(buffer).inspect(|&length| self.meter.count(&buffer[..length]))
    }
}

/// Text for `serde_json`, which tells a position only with an error. So its lines are counted here.
pub(super) struct Text<'a> {
    source: Limited<'a>,
    buffer: Vec<u8>,
    /// The part of the buffer that has been filled and not yet read.
    unread: Range<usize>,
}

impl<'a> Text<'a> {
    pub fn new(source: &'a mut dyn Read, meter: &'a Meter) -> Self {
        Self { source: Limited::new(source, meter, JSON_COPIES), buffer: Vec::new(), unread: 0..0 }
    }

    /// Returns whether there was more.
    fn fill(&mut self) -> io::Result<bool> {
        if self.unread.start > 0 {
            self.buffer.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
        }
        self.buffer.resize(self.buffer.len().max(self.unread.end + BUFFER_BYTES), 0);
        let length = self.source.read(&mut self.buffer[self.unread.end..][..BUFFER_BYTES])?;
        self.unread.end += length;
        Ok(length > 0)
    }

    /// The rest of the line with its line break, if it begins with one of `starts` and is not very long. It is
    /// left unread. Unless it `may_wait`, nothing more is read once an object may have ended.
    pub fn line(&mut self, starts: &[u8], may_wait: bool) -> io::Result<Option<&[u8]>> {
        let mut length = 0;
        while length < self.unread.len() || self.fill()? {
            let unread = &self.buffer[self.unread.clone()];
            if !starts.contains(&unread[0]) || length > WHOLE_LINE_BYTES {
                return Ok(None);
            }
            length += (&unread[length..]).skip_until(b'\n')?;
            if unread[length - 1] == b'\n' {
                break;
            }
            if !may_wait && unread.contains(&b'}') {
                return Ok(None);
            }
        }
        Ok(Some(&self.buffer[self.unread.start..][..length]).filter(|line| !line.is_empty()))
    }

    /// Reads past a [line](Self::line) of this length.
    pub fn skip_line(&mut self, length: usize) {
        self.unread.start += length;
        self.source.meter.pass(self.buffer[self.unread.start - 1]);
    }
}

impl Read for Text<'_> {
    /// `serde_json` asks for a byte at a time.
    #[inline]
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.is_empty() || self.unread.is_empty() && !self.fill()? {
            return Ok(0);
        }
        buffer[0] = self.buffer[self.unread.start];
        self.unread.start += 1;
        self.source.meter.pass(buffer[0]);
        Ok(1)
    }
}

/// Lines that end in LF, CRLF or CR.
pub(super) struct Lines<'a> {
    text: BufReader<Limited<'a>>,
    /// The lines up to the next LF, each ending in CR.
    ahead: VecDeque<u8>,
    /// Of the line that was last asked for, from 1.
    pub number: u64,
}

impl<'a> Lines<'a> {
    pub fn new(source: &'a mut dyn Read, meter: &'a Meter) -> Self {
        let text = BufReader::with_capacity(BUFFER_BYTES, Limited::new(source, meter, LINE_COPIES));
        Self { text, ahead: VecDeque::new(), number: 0 }
    }

    pub fn read(&mut self) -> io::Result<Option<String>> {
        self.number += 1;
        if self.ahead.is_empty() {
            let Some(mut bytes) = (&mut self.text).split(b'\n').next().transpose()? else { return Ok(None) };
            bytes.extend((!bytes.ends_with(b"\r")).then_some(b'\r'));
            self.ahead = bytes.into();
        }
        let line = (&mut self.ahead).split(b'\r').next().transpose()?;
        line.map(String::from_utf8).transpose().map_err(|_| io::Error::other(BadText::Encoding))
    }
}
