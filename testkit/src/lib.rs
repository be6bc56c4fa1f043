//! A naive model of episodb, and random histories to hold the real one against.
//!
//! Everything random is drawn from a string of bytes, so property tests, crash tests and fuzzers
//! share one generator.

mod answers;
mod blueprint;
mod conditions;
mod dice;
mod disk;
mod embedder;
mod forgery;
mod gains;
mod history;
mod judge;
pub mod layout;
mod listing;
mod model;
mod moment;
mod operation;
mod ordeal;
mod question;
mod scenery;
#[cfg(feature = "proptest")]
mod seeded;
mod specimen;
mod state_question;
mod text_question;
mod tier;
mod world;

pub use blueprint::{Blueprint, ColumnPlan, SectionPlan};
pub use dice::{Dice, seeded_bytes};
pub use disk::{Call, Disk, Fault, shrunk};
pub use embedder::WordEmbedder;
pub use forgery::forge;
pub use history::{check_contents, commit_random, run_history};
pub use judge::{Judge, Ruling};
pub use layout::Layout;
pub use listing::Listing;
pub use model::{Model, ModelEpisode};
pub use moment::Moment;
pub use operation::Operation;
pub use ordeal::{Verdict, put_through_ordeal};
pub use question::Question;
pub use scenery::Scenery;
#[cfg(feature = "proptest")]
pub use seeded::seeded_cases;
pub use specimen::Specimen;
pub use state_question::StateQuestion;
pub use text_question::TextQuestion;
pub use tier::{by_tier, rounds, stride};
pub use world::{World, random_vectors};
