//! A sentence-transformers model that runs in this process, on the CPU.
//!
//! [`SentenceModel`] loads from a folder or from bytes. With the `hub` feature it also downloads
//! itself, once, from the Hugging Face hub.
//!
//! ```no_run
//! use episodb::Embedder;
//! use episodb::embed::SentenceModel;
//!
//! let model = SentenceModel::from_dir("models/minilm")?;
//! let vectors = model.embed(&["open the fridge", "go to the sink"])?;
//! assert_eq!(vectors[0].len(), model.id().dimension());
//! # Ok::<(), episodb::EmbedError>(())
//! ```

mod bert;
mod error;
mod files;
#[cfg(feature = "hub")]
mod hub;
mod identity;
mod reading;
mod scheduler;
mod scripts;
mod sentence_model;
mod settings;
mod tensors;
mod windows;

pub use error::ModelError;
pub use files::ModelFiles;
#[cfg(feature = "hub")]
pub use hub::{Hub, Progress};
pub use identity::DEFAULT_MODEL;
pub use sentence_model::SentenceModel;

#[cfg(feature = "hub")]
pub use crate::http::Wait;
