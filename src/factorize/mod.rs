//! Deriving the states and goals of stored episodes with a language model, or with any other `Factorizer`.
//!
//! ```no_run
//! use episodb::factorize::Factorize;
//! use episodb::llm::{ChatFactorizer, Client};
//! use episodb::{Database, Models};
//!
//! let memory = Database::options().models(Models::from_env()).open("memory.epdb")?;
//! let factorizer = ChatFactorizer::new(Client::new("http://localhost:11434/v1", "qwen3:8b")?);
//! let summary = Factorize::default().run(&memory, factorizer, |so_far| println!("{} to go", so_far.remaining))?;
//! summary.stopped_by.map_or(Ok(()), Err)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// Each uses only those above it.
mod pending;
mod summary;

mod saver;
mod workers;

mod run;

pub use run::Factorize;
pub use summary::{FactorizeError, Failure, Summary};
