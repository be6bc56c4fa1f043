//! Queries as data: a [`Request`] that owns its content, and an [`Answer`] to write out.
//!
//! They are what the command reads with `--queries` and prints with `--json`, and what Python's keywords and
//! `to_dict()` hold. The JSON is the same everywhere.
//!
//! ```
//! use episodb::request::{Kind, Request};
//! # use episodb::{Database, Episode, Step};
//! # let memory = Database::in_memory()?;
//! # memory.insert([Episode::new("tea").step(Step::new().observation_vector([1.0, 0.0]).action("fill kettle"))])?;
//!
//! let request: Request = serde_json::from_str(r#"{"id": "q1", "vector": [1, 0], "k": 1}"#)?;
//! let answer = serde_json::to_value(memory.snapshot()?.answer(Kind::Next, &request)?)?;
//! assert_eq!(answer["hits"][0]["actions"][0], "fill kettle");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// Each uses only those above it.
mod conditions;
mod episode;
mod explained;
mod summaries;

mod fields;
mod found;

mod answer;
mod detached;
mod reading;
mod rewards;

mod asking;
mod edit;
mod lookup;

pub use answer::{Action, Answer, Details, Hit, Item, Results};
pub use conditions::{Conditions, Span};
pub use edit::Edit;
pub use episode::{Change, Episode, Location, Step};
pub use explained::Explained;
pub use fields::{Kind, Request};
pub use found::{Findings, Found};
pub use lookup::{Looked, Lookup};
pub use reading::read_requests;
pub use rewards::{Curve, Curves, Scored};

pub use crate::import::deserialize::TextOrVector;
