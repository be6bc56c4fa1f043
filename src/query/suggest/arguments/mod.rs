//! A suggested tool's arguments: each is taken from where it came from in the remembered calls.

// Each group uses only those above it.
mod call;
mod source;

mod values;

mod precedents;

mod binding;

pub(super) use binding::bind;
pub use call::{Argument, ToolCall};
pub(super) use precedents::Precedents;
pub(super) use values::Values;
