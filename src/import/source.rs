//! An input's bytes, which can be read from the start as often as need be.

use std::fs::File;
use std::io::{self, Read, Seek, Write};

use flate2::read::MultiGzDecoder;

const GZIP: &[u8] = b"\x1f\x8b";

pub(super) struct Source<'a> {
    file: &'a File,
    /// A stream, whose bytes are added to `file` only as they are asked for. So an endless stream
    /// of nonsense is refused before it fills the disk.
    rest: Option<&'a mut dyn Read>,
}

impl<'a> Source<'a> {
    pub fn new(file: &'a File, rest: Option<&'a mut dyn Read>) -> Self {
        Self { file, rest }
    }

    /// The content from its start, unpacked if it is gzipped.
    pub fn open(&mut self) -> io::Result<Box<dyn Read + '_>> {
        Ok(if self.is_gzipped()? { Box::new(MultiGzDecoder::new(self)) } else { Box::new(self) })
    }

    /// The whole content as a file, for what is read from its end.
    pub fn as_file(&mut self) -> io::Result<File> {
        if self.rest.is_none() && !self.is_gzipped()? {
            return self.file.try_clone();
        }
        let mut copy = tempfile::tempfile().map_err(no_copy)?;
        io::copy(&mut self.open()?, &mut copy)?;
        Ok(copy)
    }

    /// It leaves the source at its start.
    fn is_gzipped(&mut self) -> io::Result<bool> {
        let mut start = Vec::new();
        self.file.rewind()?;
        self.take(GZIP.len() as u64).read_to_end(&mut start)?;
        self.file.rewind()?;
        Ok(start == GZIP)
    }
}

impl Read for Source<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match (self.file.read(buffer)?, &mut self.rest) {
            (0, Some(rest)) if !buffer.is_empty() => {
                let length = rest.read(buffer)?;
                self.file.write_all(&buffer[..length]).map_err(no_copy)?;
                if length == 0 {
                    // A terminal would wait for more.
                    self.rest = None;
                }
                Ok(length)
            }
            (length, _) => Ok(length),
        }
    }
}

pub(super) fn no_copy(cause: io::Error) -> io::Error {
    io::Error::new(cause.kind(), format!("cannot keep a temporary copy: {cause}"))
}
