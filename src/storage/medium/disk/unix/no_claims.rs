//! For systems whose locks on bytes would block `flock`, or would not exclude threads.

use std::fs::File;
use std::io;
use std::ops::Range;

pub fn take(_file: &File, _byte: u64) -> io::Result<bool> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn release(_file: &File) -> io::Result<()> {
    Ok(())
}

pub fn is_taken(_file: &File, _bytes: Range<u64>) -> io::Result<bool> {
    Ok(false)
}
