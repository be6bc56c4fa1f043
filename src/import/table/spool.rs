//! Rows kept in a temporary file until all are known, since those of one episode may be anywhere.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::ops::Range;

use serde_json::value::RawValue;

pub(super) struct Spool {
    file: BufWriter<File>,
    /// Where each row ends.
    ends: Vec<u64>,
}

impl Spool {
    pub fn new() -> io::Result<Self> {
        Ok(Self { file: BufWriter::new(tempfile::tempfile()?), ends: Vec::new() })
    }

    pub fn push(&mut self, row: &str) -> io::Result<()> {
        self.ends.push(self.ends.last().unwrap_or(&0) + row.len() as u64);
        self.file.write_all(row.as_bytes())
    }

    pub fn finish(self) -> io::Result<Spooled> {
        let mut file = self.file.into_inner()?;
        file.rewind()?;
        Ok(Spooled { file: BufReader::new(file), position: 0, ends: self.ends })
    }
}

pub(super) struct Spooled {
    file: BufReader<File>,
    position: u64,
    ends: Vec<u64>,
}

impl Spooled {
    fn span(&self, row: usize) -> Range<u64> {
        row.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[row]
    }

    pub fn get(&mut self, row: usize) -> io::Result<Box<RawValue>> {
        let Range { start, end } = self.span(row);
        self.file.seek_relative(start as i64 - self.position as i64)?;
        let mut bytes = vec![0; (end - start) as usize];
        self.file.read_exact(&mut bytes)?;
        self.position = end;
        Ok(serde_json::from_slice(&bytes)?)
    }
}
