//! Stored steps as calls of tools, which briefings and diagnoses compare.

// Each group uses only those above it.
mod likeness;

mod call;
mod effect;

pub(crate) use call::Call;
pub(crate) use effect::{CHANGES, only_reads};
pub(crate) use likeness::{SAME_ERROR, Wording};
