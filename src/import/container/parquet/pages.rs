//! Reading the sizes in a column's page headers, which the decoder would allocate for without a check.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom};

use parquet::file::metadata::ColumnChunkMetaData;

/// The fields of a header, in Thrift's numbering. A nested one is 100 times its parent's number, plus its own.
const UNCOMPRESSED_SIZE: i64 = 2;
const COMPRESSED_SIZE: i64 = 3;
const DICTIONARY_VALUES: i64 = 701;
/// What the decoder holds for each value of a dictionary.
const VALUE_BYTES: u64 = 32;

/// The most memory that one of the column's pages asks for.
pub(super) fn largest_page(file: &File, column: &ColumnChunkMetaData) -> io::Result<u64> {
    let start = column.dictionary_page_offset().unwrap_or(column.data_page_offset());
    let (mut offset, length) = (natural(start)?, natural(column.compressed_size())?);
    let (mut pages, end, mut largest) = (BufReader::with_capacity(256, file), offset + length, 0);
    while offset < end {
        let mut stored = 0;
        pages.seek(SeekFrom::Start(offset))?;
        numbers(&mut pages, 0, &mut |field, number| {
            let each = match field {
                UNCOMPRESSED_SIZE | COMPRESSED_SIZE => 1,
                DICTIONARY_VALUES => VALUE_BYTES,
                _ => return Ok(()),
            };
            largest = natural(number)?.saturating_mul(each).max(largest);
            stored = if field == COMPRESSED_SIZE { natural(number)? } else { stored };
            Ok(())
        })?;
        offset = pages.stream_position()?.saturating_add(stored);
    }
    Ok(largest)
}

/// Passes each integer of a struct in Thrift's compact protocol to `visit`, with its field.
fn numbers(
    read: &mut BufReader<&File>,
    parent: i64,
    visit: &mut impl FnMut(i64, i64) -> io::Result<()>,
) -> io::Result<()> {
    let mut id = 0i16;
    loop {
        let head = byte(read)?;
        id = match head >> 4 {
            0 if head == 0 => return Ok(()),
            0 => signed(varint(read)?) as i16,
            step => id.wrapping_add(step.into()),
        };
        let field = parent * 100 + i64::from(id);
        match head & 15 {
            4..=6 => visit(field, signed(varint(read)?))?,
            _ if [UNCOMPRESSED_SIZE, COMPRESSED_SIZE, DICTIONARY_VALUES].contains(&field) => {
                return Err(malformed());
            }
            // A boolean is its own type.
            1 | 2 => {}
            8 => varint(read)
                .and_then(|length| read.seek_relative(length.try_into().map_err(|_| malformed())?))?,
            12 if (1..10_000).contains(&field) && id > 0 => numbers(read, field, visit)?,
            _ => return Err(malformed()),
        }
    }
}

fn byte(read: &mut impl Read) -> io::Result<u8> {
    let mut byte = [0];
    read.read_exact(&mut byte).map(|()| byte[0])
}

fn varint(read: &mut impl Read) -> io::Result<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = byte(read)?;
        number |= u64::from(byte & 127) << shift;
        if byte < 128 {
            return Ok(number);
        }
    }
    Err(malformed())
}

fn signed(zigzag: u64) -> i64 {
    (zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed()
}

fn natural(number: i64) -> io::Result<u64> {
    number.try_into().map_err(|_| malformed())
}

fn malformed() -> io::Error {
    io::Error::new(ErrorKind::InvalidData, "a page's header is malformed")
}
