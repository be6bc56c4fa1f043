//! Preallocation: a *reserve* of zeros after the last commit, in a file that takes many small commits.
//!
//! Syncing an overwrite costs less than half of syncing an append, which has to allocate blocks too.

use super::medium::File;
use crate::error::Result;

/// The largest reserve. A writer truncates any longer tail, where the system allows.
const LARGEST_RESERVE: u64 = 1 << 20;
const SMALLEST_RESERVE: u64 = 256 << 10;
/// A file with fewer commits, or one that a reserve would dwarf, gets none.
const FEWEST_COMMITS: u64 = 8;
const SMALLEST_FILE: u64 = SMALLEST_RESERVE / 2;

/// Writes a new reserve if commit `sequence`, at `written`, is small and has grown the file past its old
/// `size`. It takes the file no further than `bound`.
pub(super) fn renew(file: &dyn File, sequence: u64, written: std::ops::Range<u64>, size: u64, bound: u64) {
    let length =
        (written.end / 8).clamp(SMALLEST_RESERVE, LARGEST_RESERVE).min(bound.saturating_sub(written.end));
    let is_small = written.end - written.start < length / 4;
    if written.end > size && is_small && sequence >= FEWEST_COMMITS && written.end >= SMALLEST_FILE {
        // The commit does not need it, so a full disk is no error.
        let _ = file.write_at(written.end, &vec![0; length as usize]);
    }
}

/// Whether the file has nothing after `end` but zeros.
pub(crate) fn is_blank_after(file: &dyn File, end: u64) -> Result<bool> {
    let size = file.size()?;
    for start in (end..size).step_by(LARGEST_RESERVE as usize) {
        let mut piece = vec![0; (size - start).min(LARGEST_RESERVE) as usize];
        if !file.read_at(start, &mut piece)? || piece.iter().any(|&byte| byte != 0) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether the `tail` after the last commit holds part of an unfinished one. That must be cut off, since
/// recovery and salvage could not tell it from a damaged commit. A killed writer's part begins with a section
/// header, so only a `thorough` check reads further.
pub(super) fn has_leftovers(file: &dyn File, tail: std::ops::Range<u64>, thorough: bool) -> Result<bool> {
    if tail.end - tail.start > LARGEST_RESERVE {
        return Ok(true);
    }
    if thorough {
        return Ok(!is_blank_after(file, tail.start)?);
    }
    let mut start = [0; 8];
    Ok(!file.read_at(tail.start, &mut start)? || start != [0; 8])
}
