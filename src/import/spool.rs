//! Rows kept in a temporary file until all are known, since those of one episode may be anywhere.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::ops::Range;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::error::ImportError;
use super::source::no_copy;

const HELD_BYTES: usize = 32 << 20;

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
        self.parse(row)
    }

    fn parse<T: DeserializeOwned>(&mut self, row: usize) -> io::Result<T> {
        let Range { start, end } = self.span(row);
        self.file.seek_relative(start as i64 - self.position as i64)?;
        let mut bytes = vec![0; (end - start) as usize];
        self.file.read_exact(&mut bytes)?;
        self.position = end;
        Ok(serde_json::from_slice(&bytes)?)
    }
}

/// Values that stay in memory while they are few, and go to a spool after that.
pub(super) struct Held<T> {
    kept: Vec<Option<T>>,
    bytes: usize,
    spool: Option<Spool>,
}

impl<T> Default for Held<T> {
    fn default() -> Self {
        Self { kept: Vec::new(), bytes: 0, spool: None }
    }
}

impl<T: Serialize + DeserializeOwned> Held<T> {
    pub fn len(&self) -> usize {
        self.kept.len() + self.spool.as_ref().map_or(0, |spool| spool.ends.len())
    }

    /// Adds a value of about so many `bytes`.
    pub fn push(&mut self, value: T, bytes: usize) -> io::Result<()> {
        self.bytes = self.bytes.saturating_add(bytes + size_of::<T>());
        match &mut self.spool {
            None if self.bytes <= HELD_BYTES => self.kept.push(Some(value)),
            None => self.spool.insert(Spool::new()?).push(&serde_json::to_string(&value)?)?,
            Some(spool) => spool.push(&serde_json::to_string(&value)?)?,
        }
        Ok(())
    }

    /// A function that gives each value once, by its position.
    pub fn finish(self) -> io::Result<impl FnMut(usize) -> io::Result<T>> {
        let (mut kept, mut spooled) = (self.kept, self.spool.map(Spool::finish).transpose()?);
        Ok(move |position: usize| match (position.checked_sub(kept.len()), &mut spooled) {
            (Some(row), Some(spooled)) => spooled.parse(row),
            _ => kept.get_mut(position).and_then(Option::take).ok_or(io::ErrorKind::NotFound.into()),
        })
    }
}

pub(super) fn no_spool(file: &str, cause: io::Error) -> ImportError {
    ImportError::read(file, no_copy(cause))
}
