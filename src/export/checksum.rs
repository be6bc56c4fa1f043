//! The checksum of an exported Parquet file, which covers every byte but its own.
//!
//! Parquet has checksums only for pages, and the writer makes none. Ours is in the footer's `created_by`,
//! which a tool that rewrites the file does not carry over. It is found without decoding the footer, so
//! a flipped bit either fails it or is in the mark before it, and then has changed nothing else.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use crc32fast::Hasher;

const MARK: &str = " (build checksum ";
const DIGITS: usize = 8;
/// Only a few bytes for each column follow `created_by`.
const TAIL_BYTES: u64 = 512;

/// What the writer is to put in the footer, with room for the checksum.
pub(super) fn created_by() -> String {
    format!("episodb version {}{MARK}{:0DIGITS$})", env!("CARGO_PKG_VERSION"), 0)
}

/// Writes the checksum into the `tail` of a file, whose earlier bytes `before` has been given.
pub(super) fn fill(before: Hasher, tail: &mut [u8]) {
    if let Some(start) = position(tail) {
        let digits = digits(before, tail, start);
        tail[start..start + DIGITS].copy_from_slice(digits.as_bytes());
    }
}

/// Whether the file's checksum holds, if it has one.
pub(crate) fn verify(mut file: &File) -> io::Result<Option<bool>> {
    let (body_bytes, mut tail) = (file.metadata()?.len().saturating_sub(TAIL_BYTES), Vec::new());
    file.seek(SeekFrom::Start(body_bytes))?;
    file.take(TAIL_BYTES).read_to_end(&mut tail)?;
    let Some(start) = position(&tail) else { return Ok(None) };
    file.rewind()?;
    let (mut body, mut before) = (BufReader::with_capacity(1 << 16, file.take(body_bytes)), Hasher::new());
    while let bytes @ [_, ..] = body.fill_buf()? {
        before.update(bytes);
        let length = bytes.len();
        body.consume(length);
    }
    Ok(Some(digits(before, &tail, start).as_bytes() == &tail[start..start + DIGITS]))
}

/// Where the digits begin.
fn position(tail: &[u8]) -> Option<usize> {
    let mark = tail.windows(MARK.len() + DIGITS).rposition(|bytes| bytes.starts_with(MARK.as_bytes()))?;
    Some(mark + MARK.len())
}

fn digits(mut hasher: Hasher, tail: &[u8], start: usize) -> String {
    hasher.update(&tail[..start]);
    hasher.update(&tail[start + DIGITS..]);
    format!("{:0DIGITS$x}", hasher.finalize())
}
