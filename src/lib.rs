//! An embedded, single-file, memory-mapped database of agent experience.

mod model;

pub use model::{EmbedError, Embedder, EmbedderId};
