//! A client for OpenAI-compatible servers, such as Ollama, llama.cpp and vLLM.
//!
//! A [`Client`] names a server and a model, and can [chat](Client::chat). A [`ChatFactorizer`] uses
//! one to turn text into [states](crate::State), and a [`ServerEmbedder`] to turn it into vectors.
//!
//! ```no_run
//! use episodb::llm::{ChatFactorizer, Client, Factorizer};
//! use episodb::{Episode, Step};
//!
//! let client = Client::new("http://localhost:11434/v1", "qwen3:8b")?.key_from_env("EPISODB_LLM_KEY")?;
//! let episode = Episode::new("monday").task("wash a mug").steps([
//!     Step::new().observation("You hold mug 2, which is dirty.").action("rinse mug 2"),
//!     Step::new().observation("It is clean now."),
//! ]);
//! let with_states = ChatFactorizer::new(client).fill_in(episode)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod chat;
mod chat_factorizer;
mod client;
mod complaint;
mod embedder;
mod error;
mod exchange;
mod factorizer;
mod key;
mod objects;
mod parameters;
mod thoughts;
mod windows;

pub use chat::Message;
pub use chat_factorizer::ChatFactorizer;
pub use client::Client;
pub use embedder::ServerEmbedder;
pub use error::LlmError;
pub use factorizer::{Factorization, Factorizer, Scene, StepError};

pub use crate::http::Wait;
