//! Which model a database gets, where it is loaded from, and whether it is the file's own.

// Each uses only those above it.
mod function;
mod identity;
mod lazy;
mod reporting;

mod loader;

mod choice;

pub(crate) use choice::{Attached, Automatic, Choice};
pub(crate) use function::Function;
pub(crate) use identity::fit;
pub use loader::Models;
