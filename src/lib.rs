//! An embedded, single-file, memory-mapped database of agent experience.
//!
//! It stores an agent's [episodes](Episode), and answers "what happened next when someone was in a
//! situation like mine?" in microseconds for thousands of steps, and in a millisecond or two for a million.
//!
//! # Storing and asking
//!
//! Write through a [`Transaction`], and read through a [`Snapshot`]. Texts are compared through an
//! [`Embedder`]: the [`BuiltinModel`], a transformer from the `embed` feature, or your own.
//!
//! ```
//! use episodb::{BuiltinModel, Database, Episode, Situation, Step};
//!
//! let memory = Database::in_memory()?.with_embedder(BuiltinModel)?;
//!
//! let mut transaction = memory.write()?;
//! transaction.insert(Episode::new("monday").task("make tea").outcome(1.0).steps([
//!     Step::new().observation("the kettle is empty").action("fill kettle"),
//!     Step::new().observation("the kettle is full").action("switch on kettle"),
//!     Step::new().observation("water boils").action("pour water"),
//! ]))?;
//! transaction.commit()?;
//!
//! let snapshot = memory.snapshot()?;
//! let situation = Situation::new().task("make green tea").observing("my kettle is full");
//! let hits = snapshot.continuations(&situation).limit(3).horizon(5).run()?;
//! assert_eq!(hits[0].actions().collect::<Vec<_>>(), ["switch on kettle", "pour water"]);
//!
//! let for_the_model = episodb::render_prompt(&hits, 1000);
//! assert!(for_the_model.starts_with(r#"1. task "make tea" (succeeded); step 1"#));
//! # Ok::<(), episodb::Error>(())
//! ```
//!
//! [`Snapshot::suggestions`] turns such hits into an action for the present situation, and a [`Recorder`]
//! does the asking and the storing for an agent that is playing. For an agent with a language model, see
//! `Conversation` and `Snapshot::advise`, with the feature `import`.
//!
//! With vectors of your own there is no need for a model: see [`Step::observation_vector`] and
//! [`Snapshot::search`].
//!
//! # Features
//!
//! | Feature | Adds |
//! | --- | --- |
//! | `embed` | Sentence-transformers models, run in-process from a folder or from bytes |
//! | `hub` | Downloading them from Hugging Face |
//! | `import` | Reading and writing trajectory files, diagnosing failures, briefing a language model, and a suggested call's arguments |
//! | `llm` | A client for OpenAI-compatible servers: states from text, embeddings and chat |
//! | `parquet` | Parquet among the trajectory files |
//! | `report` | One HTML page of a database's episodes |
//! | `request` | Requests and answers as owned serde types, which the command and Python use |
//! | `tokio` | `AsyncDatabase`, whose calls and embedder are awaited |

// Each layer uses only those above it in this list.
mod error_kind;
mod mutex;
mod named;
pub mod text;

mod error;

#[cfg(any(feature = "hub", feature = "llm"))]
mod http;
mod interrupt;
pub mod limits;
#[cfg(feature = "import")]
mod pattern;
mod threads;

mod kernel;
mod types;
mod words;

mod builtin;
mod secrets;

#[cfg(feature = "import")]
mod json;

#[cfg(feature = "import")]
mod conversation;

mod format;

mod storage;

mod catalog;

mod reward;

mod query;
mod write;

mod upkeep;

#[cfg(feature = "embed")]
pub mod embed;
#[cfg(feature = "llm")]
pub mod llm;

mod models;

mod api;

#[cfg(feature = "import")]
mod calls;

#[cfg(feature = "import")]
pub mod diagnose;

#[cfg(feature = "import")]
mod advise;
pub mod eval;
#[cfg(feature = "import")]
mod export;
#[cfg(feature = "llm")]
pub mod factorize;

#[cfg(feature = "import")]
pub mod import;

#[cfg(feature = "report")]
pub mod report;
#[cfg(feature = "request")]
pub mod request;

#[cfg(feature = "tokio")]
mod asynchronous;
mod causes;
#[cfg(feature = "unstable")]
#[doc(hidden)]
pub mod unstable;

#[cfg(feature = "import")]
pub use advise::{Advise, Briefing, Precedent, PrecedentKind, render_episode, render_hits};
pub use api::{BaseInfo, Database, Info, OpenOptions, Recorder, Snapshot, Transaction};
#[cfg(feature = "tokio")]
pub use asynchronous::{AsyncDatabase, AsyncEmbedder, AsyncRecorder};
pub use builtin::BuiltinModel;
pub use error::{Error, Result};
pub use error_kind::ErrorKind;
pub use format::lists::{Order, TextField};
#[cfg(feature = "import")]
pub use import::Conversation;
pub use interrupt::{Progress, Stage};
pub use models::Models;
#[cfg(feature = "import")]
pub use query::{Argument, ToolCall};
pub use query::{
    Continuation, Continuations, Cursor, EpisodeHit, EpisodeView, Episodes, FacetScores, Filter, Gain,
    Matches, Page, Plan, Probe, Query, RewardCurve, Rewards, Search, Similar, Situation, Snippet, Stats,
    StepHit, StepView, Suggestion, Suggestions, TextHit, TextSearch, Weights, render_prompt, run_batch,
};
pub use reward::{AttributeRoute, Candidate, Explanation, ObjectRoute, Rule, Scorer, Shortfall};
pub use secrets::Secrets;
pub use storage::medium::{after_fork, remove_partial_files};
pub use threads::{Threads, set_threads};
pub use types::{
    Change, EmbedError, Embedder, EmbedderId, Episode, Input, JsonValue, Object, Retention, State, Step,
    Value,
};
pub use upkeep::{LostEpisode, Reembedding, Salvage, Upkeep, UpkeepPause, Verification};

#[cfg(all(doctest, feature = "hub"))]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/indexing.md")]
#[doc = include_str!("../docs/models.md")]
#[doc = include_str!("../docs/suggestions.md")]
struct Manual;
