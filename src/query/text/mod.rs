//! The search of all texts: BM25 over their words, fused with the cosine of their vectors.

// Each uses only those above it.
mod parse;

mod bm25;
#[cfg(feature = "import")]
mod familiarity;
mod snippet;

mod hit;
mod max_score;
mod steps;

mod ranking;

mod search;

#[cfg(feature = "import")]
pub(crate) use familiarity::familiarity;
pub use hit::TextHit;
pub use search::TextSearch;
pub use snippet::Snippet;
