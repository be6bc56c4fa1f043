//! Inverted lists: from terms to distinct texts, from texts to rows, and from metadata values to records. And
//! the records in the orders of a listing.
//!
//! Where the file lacks any but those of values, they are made in memory when they are first needed.

// Each uses only those above it.
mod array;
mod varint;

mod postings;

mod table;

mod orders;
mod rows;
mod terms;
mod values;

mod stored;

pub(crate) use orders::{list_order, sort_key};
pub(crate) use postings::{Cursor, Postings};
pub(crate) use rows::list_rows;
pub(crate) use stored::{Scanned, StoredLists};
pub(crate) use table::Table;
pub(crate) use terms::WordLists;
pub(crate) use values::ValueLists;
