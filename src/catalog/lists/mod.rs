//! Inverted lists for the search by words: from terms to distinct texts, and from texts to rows.
//!
//! A run or segment that has none in the file is scanned into the same form when it is first searched.

// Each uses only those above it.
mod array;
mod varint;

mod postings;

mod table;

mod rows;
mod terms;

mod stored;

pub(crate) use postings::{Cursor, Postings};
pub(crate) use rows::list_rows;
pub(crate) use stored::{Scanned, StoredLists};
pub(crate) use table::Table;
pub(crate) use terms::WordLists;
