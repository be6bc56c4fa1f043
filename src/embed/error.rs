//! What can go wrong in finding, loading or running a model.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

/// Why a model could not be downloaded, loaded or run. Each message includes its cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message shows what its fields hold")]
pub enum ModelError {
    /// A file or folder could not be read or written.
    #[error("cannot access {}: {cause}", path.display())]
    #[non_exhaustive]
    Io { path: PathBuf, cause: io::Error },

    /// The caller's `on_wait` chose not to wait for the hub.
    #[error("the download was cancelled")]
    #[non_exhaustive]
    Cancelled { source: crate::EmbedError },

    /// One of the model's files is absent.
    #[error(
        "{place} has no {file}; supply a whole sentence-transformers model, such as the folder that \
         `episodb model fetch DIR` fills"
    )]
    #[non_exhaustive]
    MissingFile { place: String, file: &'static str },

    /// One of the model's files is damaged, or does not fit the others.
    #[error("the model's {file} is invalid: {reason}; replace it with a fresh copy")]
    #[non_exhaustive]
    InvalidFile { file: &'static str, reason: String },

    /// The model needs something that is not implemented.
    #[error(
        "the model uses {feature}, which is not supported; choose a BERT model with mean or CLS \
         pooling, or implement `Embedder` for this one"
    )]
    #[non_exhaustive]
    Unsupported { feature: String },

    /// The text is not the name of a model on the hub.
    #[error("{name:?} is not a model name; write owner/name or owner/name@revision")]
    #[non_exhaustive]
    InvalidName { name: String },

    /// There is nowhere to keep a download.
    #[error("there is no home folder to cache models in; set HF_HOME")]
    NoCache,

    /// The model is not in the cache, and downloads are turned off.
    #[error(
        "{name} is not in the cache at {} and downloads are off; unset HF_HUB_OFFLINE, load the \
         model from a folder, or use the model `builtin`, which needs no download",
        cache.display()
    )]
    #[non_exhaustive]
    Offline { name: String, cache: PathBuf },

    /// The hub has no such file, or withholds it.
    #[error(
        "the hub answered {status} for {url}; check that this is a sentence-transformers model with \
         safetensors weights, and run `hf auth login` or set HF_TOKEN if it is private or gated; the model \
         `builtin` needs no download"
    )]
    #[non_exhaustive]
    Unavailable { url: String, status: u16 },

    /// A download failed, and nothing of that file was kept.
    #[error(
        "cannot download {url}: {reason}; try again, set HF_ENDPOINT to a mirror, load the model \
         from a folder, or use the model `builtin`, which needs no download"
    )]
    #[non_exhaustive]
    Download { url: String, reason: String },

    /// The cache holds the model, but its files are not what they should be.
    #[error("the cached model is damaged ({reason}); delete {} to download it again", folder.display())]
    #[non_exhaustive]
    DamagedCache { folder: PathBuf, reason: String },
}

impl ModelError {
    pub(super) fn io(path: &Path, cause: io::Error) -> Self {
        Self::Io { path: path.to_owned(), cause }
    }

    pub(super) fn invalid(file: &'static str, reason: impl Display) -> Self {
        Self::InvalidFile { file, reason: reason.to_string() }
    }

    pub(super) fn unsupported(kind: &str, name: &str) -> Self {
        Self::Unsupported { feature: format!("the {kind} {name:?}") }
    }
}
