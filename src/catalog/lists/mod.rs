//! Inverted lists: from terms to distinct texts, from texts to rows, and from metadata values to records.
//!
//! The first two serve the search by words. A run or segment that has none of those in the file is scanned into
//! the same form when it is first searched.

// Each uses only those above it.
mod array;
mod varint;

mod postings;

mod table;

mod rows;
mod terms;
mod values;

mod stored;

pub(crate) use postings::{Cursor, Postings};
pub(crate) use rows::list_rows;
pub(crate) use stored::{Scanned, StoredLists};
pub(crate) use table::Table;
pub(crate) use terms::WordLists;
pub(crate) use values::ValueLists;
