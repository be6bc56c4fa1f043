//! The largest inputs that the database takes. Anything larger gets [`Error::OverLimit`].
//!
//! A later release may raise them.

use std::fmt::Display;

use crate::error::{Error, Result};

/// Numbers in a vector.
pub const DIMENSION: usize = 16_384;
/// Bytes in a task, observation, action, thought, metadata key or value, or phrase of a state.
pub const TEXT_BYTES: usize = 16 << 20;
/// Bytes in an episode's id.
pub const ID_BYTES: usize = 1024;
/// Steps in an episode.
pub const STEPS: usize = 10_000_000;
/// Metadata keys on an episode.
pub const METADATA_KEYS: usize = 1024;
/// Objects in a state or a goal.
pub const OBJECTS: usize = 10_000;
/// Attributes of an object.
pub const ATTRIBUTES: usize = 1000;
/// JSON values in an object of a state, and in a whole goal.
pub const VALUES: usize = 100_000;
/// Lists and maps that a value of an object may lie within.
pub const DEPTH: usize = 64;
/// Objects in a goal that is scored one to one, as it is by default, and items or fields in one of its lists or maps.
pub const ASSIGNED_OBJECTS: usize = 1000;
/// Hits asked of a query.
pub const HITS: usize = 1_000_000;
/// Admissible actions given to a [suggestion](crate::Suggestions) query.
pub const ADMISSIBLE: usize = 100_000;
/// Episodes that vote in a suggestion query.
pub const VOTERS: usize = 10_000;
/// Bases under one database.
pub const BASES: usize = 64;
/// Episodes that are factorized at a time.
pub const JOBS: usize = 256;

pub(crate) fn check(place: impl Display, found: usize, unit: &'static str, limit: usize) -> Result<()> {
    if found > limit {
        return Err(Error::OverLimit { place: place.to_string(), unit, found, limit });
    }
    Ok(())
}

/// Converts a count to the `u32` that the file stores, or fails if it does not fit.
pub(crate) fn narrow(found: usize, unit: &'static str) -> Result<u32> {
    check("the database", found, unit, u32::MAX as usize - 1)?;
    Ok(found as u32)
}
