//! The two output streams.

use std::fmt::Display;
use std::io::{self, BufWriter, Stdout, Write};

use anyhow::Result;
use episodb::text::is_unprintable;
use serde::Serialize;
use tabwriter::TabWriter;

/// Standard output, for people or as JSON Lines.
pub struct Output {
    stream: BufWriter<Stdout>,
    pub json: bool,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { stream: BufWriter::new(io::stdout()), json }
    }

    pub fn json_line(&mut self, value: &impl Serialize) -> Result<()> {
        // JSON lets some of these stand unescaped, but this may be a terminal too.
        let line = serde_json::to_string(value)?;
        let mut written = 0;
        for (at, char) in line.char_indices().filter(|&(_, char)| is_unprintable(char)) {
            write!(self, "{}\\u{:04x}", &line[written..at], u32::from(char))?;
            written = at + char.len_utf8();
        }
        Ok(writeln!(self, "{}", &line[written..])?)
    }

    /// A result that is one sentence for people.
    pub fn summary(&mut self, sentence: impl Display, json: &impl Serialize) -> Result<()> {
        if self.json { self.json_line(json) } else { Ok(writeln!(self, "{sentence}")?) }
    }

    /// A line of JSON, or else what `write` makes of `value`.
    pub fn show<T: Serialize>(
        &mut self,
        value: &T,
        write: impl FnOnce(&mut Self, &T) -> Result<()>,
    ) -> Result<()> {
        if self.json { self.json_line(value) } else { write(self, value) }
    }

    /// A note that follows what has been written so far.
    pub fn note(&mut self, text: impl Display) -> io::Result<()> {
        self.flush().and_then(|()| note(format_args!("note: {text}")))
    }

    /// Aligns the tab-separated cells that `fill` writes.
    pub fn table(&mut self, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let mut table = TabWriter::new(self);
        fill(&mut table)?;
        Ok(table.flush()?)
    }

    /// Dropping would flush too, but hide a failure.
    pub fn finish(mut self) -> Result<()> {
        Ok(self.flush()?)
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.write(bytes).map_err(name_the_stream)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush().map_err(name_the_stream)
    }
}

fn name_the_stream(cause: io::Error) -> io::Error {
    io::Error::new(cause.kind(), format!("cannot write to standard output: {cause}"))
}

/// Writes a line to standard error. The work goes on if nobody is reading it any more.
pub fn note(line: impl Display) -> io::Result<()> {
    match writeln!(io::stderr(), "{line}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}
