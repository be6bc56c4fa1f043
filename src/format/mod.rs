//! The records of the file, exactly as `format-spec.md` gives them. Nothing here does I/O.

pub(crate) mod commit;
pub(crate) mod dictionary;
pub(crate) mod header;
pub(crate) mod ivf;
pub(crate) mod lists;
pub(crate) mod object;
pub(crate) mod properties;
pub(crate) mod section;
pub(crate) mod segment;
pub(crate) mod states;

use bytemuck::Pod;

#[cfg(target_endian = "big")]
compile_error!("episodb reads its little-endian records in place");

/// Sections, columns and vectors begin at multiples of this.
pub(crate) const ALIGNMENT: usize = 64;

/// The checksum that a 64-byte record keeps of itself, in its last four bytes.
pub(crate) fn seal_of<T: Pod>(record: &T) -> u32 {
    const { assert!(size_of::<T>() == 64) };
    crc32fast::hash(&bytemuck::bytes_of(record)[..60])
}
