//! The types that callers hand to the database.

mod cache;
mod change;
mod embedder;
mod episode;
pub(crate) mod json;
mod object;
mod origin;
mod properties;
mod python;
mod scope;
mod state;
mod time;
mod value;
pub(crate) mod vector;

pub(crate) use cache::{CachedEmbedder, Caching, embed_unknown};
pub use change::Change;
pub use embedder::{EmbedError, Embedder, EmbedderId};
pub(crate) use embedder::{check_embedder, embed_all, embedder_required, may_be_misread};
pub(crate) use episode::TASK_KEYS;
pub use episode::{Episode, Input, Step};
pub(crate) use episode::{Provenance, is_failure};
pub use json::JsonValue;
pub use object::Object;
#[cfg(feature = "request")]
pub(crate) use object::line;
pub(crate) use object::{SENTENCE_KEY, Typed, bare_key};
pub(crate) use origin::check_origins;
pub use properties::Retention;
pub(crate) use properties::{Judgement, Override, Properties, Tuned};
pub(crate) use scope::Scope;
pub use state::State;
#[cfg(feature = "import")]
pub(crate) use time::MOST_SECONDS;
pub(crate) use time::{EARLIEST_REAL_TIME, check_time, is_in_finer_units, now};
pub use value::Value;

/// The model that embeds unless another is chosen, and that a trajectory file therefore need not name.
/// Exports rely on that, so it is as fixed as the file format.
pub(crate) const DEFAULT_MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";

/// Stands before the name of a model that is on a server.
pub(crate) const SERVER_PREFIX: &str = "server:";
