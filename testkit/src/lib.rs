//! A naive model of episodb, and random histories to hold the real one against.
//!
//! Everything random is drawn from a string of bytes, so property tests, crash tests and fuzzers
//! share one generator.

mod answers;
mod conditions;
mod dice;
mod embedder;
mod history;
mod model;
mod operation;
mod question;
mod world;

pub use dice::{Dice, seeded_bytes};
pub use embedder::WordEmbedder;
pub use history::{check_contents, commit_random, run_history};
pub use model::{Model, ModelEpisode};
pub use operation::Operation;
pub use question::Question;
pub use world::{World, random_vectors};
