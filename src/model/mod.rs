//! The types that callers hand to the database.

mod embedder;

pub use embedder::{EmbedError, Embedder, EmbedderId};
