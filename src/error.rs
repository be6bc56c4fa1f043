//! Everything that can go wrong, by cause.

use std::path::PathBuf;
use std::time::Duration;
use std::{fmt, io};

use crate::error_kind::ErrorKind;

/// The result of a database operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed. Unless a variant says otherwise, it changed nothing.
///
/// A `place` says where in the caller's input the fault is: `episode "e1", step 3, observation`.
#[derive(Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message shows what its fields hold")]
pub enum Error {
    /// The operating system refused or failed.
    #[non_exhaustive]
    Io { action: &'static str, path: PathBuf, source: io::Error },

    /// The writer that an export was given failed.
    #[non_exhaustive]
    Write { source: io::Error },

    /// There is no file to open.
    #[non_exhaustive]
    NotFound { path: PathBuf },

    /// A new file was asked for where one already is.
    #[non_exhaustive]
    AlreadyExists { path: PathBuf },

    /// The bytes are something else.
    #[non_exhaustive]
    NotADatabase { reason: String },

    /// A later release wrote the file, and this one would misread or spoil it.
    #[non_exhaustive]
    NewerFormat { action: &'static str, feature: String },

    /// The file's bytes are not those that were written.
    #[non_exhaustive]
    Corrupt { offset: u64, problem: String },

    /// The database was opened for reading.
    ReadOnly,

    /// The file is a [reduced copy](crate::Snapshot::copy_reduced_to), which can only be read.
    Reduced,

    /// Another transaction, in this process or another, held the write lock for the whole timeout.
    #[non_exhaustive]
    Busy { timeout: Duration },

    /// The disk failed while a commit was being published. The commit is either whole or absent.
    #[non_exhaustive]
    CommitUncertain { source: Box<Error> },

    /// An earlier sync failed, so this handle cannot tell what is on the disk and writes no more.
    Poisoned,

    /// A write failed earlier in this transaction, which can now only be dropped.
    TransactionFailed,

    /// The file was deleted, renamed or replaced while it was being changed, so the change is not at its
    /// path.
    Moved,

    /// The caller's [check](crate::OpenOptions::interrupt) asked for the work to stop.
    Interrupted,

    /// A commit would delete something, and the file cannot be rewritten to
    /// [erase](crate::OpenOptions::erasing) it.
    #[non_exhaustive]
    CannotErase { source: Box<Error> },

    /// Something was deleted for good, but rewriting the file to erase its bytes failed.
    #[non_exhaustive]
    NotErased { source: Box<Error> },

    /// The id is taken.
    #[non_exhaustive]
    DuplicateId { id: String },

    /// No episode has the id.
    #[non_exhaustive]
    NoSuchEpisode { id: String },

    /// Steps cannot be added to a finished episode.
    #[non_exhaustive]
    Finished { id: String },

    /// A vector's length is not the file's.
    #[non_exhaustive]
    Dimension { place: String, expected: usize, found: usize },

    /// A vector has no direction.
    #[non_exhaustive]
    ZeroVector { place: String },

    /// A number, in a vector or elsewhere, is NaN or infinite.
    #[non_exhaustive]
    NonFinite { place: String },

    /// The input is past one of the [`limits`](crate::limits).
    #[non_exhaustive]
    OverLimit { place: String, unit: &'static str, found: usize, limit: usize },

    /// The input makes no sense.
    #[non_exhaustive]
    Invalid { place: String, problem: String },

    /// The file's vectors came from elsewhere, and comparing the two would give nonsense.
    #[non_exhaustive]
    EmbedderMismatch { file: String, given: String },

    /// A [base](crate::OpenOptions::base) has another model than a file above it.
    #[non_exhaustive]
    BaseMismatch { base: String, model: String, expected: String },

    /// A text has to be embedded, and the handle has no embedder.
    #[non_exhaustive]
    EmbedderRequired { file: String },

    /// A file names a model that cannot be found by its name, such as a local one.
    #[non_exhaustive]
    UnknownModel { name: String },

    /// A model could not be loaded, or its server reached.
    #[non_exhaustive]
    Model { problem: String, source: Box<dyn std::error::Error + Send + Sync> },

    /// The embedder failed.
    #[non_exhaustive]
    Embedding { source: Box<dyn std::error::Error + Send + Sync> },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io { action, path, .. } => write!(f, "cannot {action} {}", path.display()),
            Self::Write { .. } => f.write_str("cannot export"),
            Self::NotFound { path } => write!(f, "there is no database at {}", path.display()),
            Self::AlreadyExists { path } => write!(f, "{} already exists", path.display()),
            Self::NotADatabase { reason } => write!(f, "not an episodb file: {reason}"),
            Self::NewerFormat { action, feature } => {
                write!(f, "the file is in a newer format: upgrade episodb to {action} it (it uses {feature})")
            }
            Self::Corrupt { offset, problem } => write!(f, "the file is corrupt at byte {offset}: {problem}"),
            Self::ReadOnly => f.write_str("the database is open read-only"),
            Self::Reduced => f.write_str(
                "the file, or a base of it, is a read-only copy with approximate vectors; use the database that it was \
                 made from, only read it as a base (`--base`), or embed it anew (`copy --model`)",
            ),
            Self::Busy { timeout } => {
                write!(f, "the database is busy: another writer still held it after {timeout:?}")
            }
            Self::CommitUncertain { .. } => f.write_str(
                "the disk failed during a commit, which may or may not have been kept; reopen the database to see",
            ),
            Self::Poisoned => f.write_str("an earlier sync failed; reopen the database to write to it again"),
            Self::TransactionFailed => {
                f.write_str("a write failed earlier in this transaction; drop it and begin another")
            }
            Self::Moved => f.write_str(
                "the database's file was deleted, renamed or replaced meanwhile, so the change was not stored",
            ),
            Self::Interrupted => f.write_str("interrupted"),
            Self::CannotErase { .. } => {
                f.write_str("nothing was changed, since what would be deleted could not be erased from the file")
            }
            Self::NotErased { .. } => {
                f.write_str("the change is made, but what it deleted is still in the file's bytes")
            }
            Self::DuplicateId { id } => write!(f, "duplicate id: episode {id:?} already exists"),
            Self::NoSuchEpisode { id } => write!(f, "there is no episode {id:?}"),
            Self::Finished { id } => write!(f, "episode {id:?} is finished and takes no more steps"),
            Self::Dimension { place, expected, found } => write!(
                f,
                "{place}: wrong dimension: the vector has {found} numbers, the database's have {expected}"
            ),
            Self::ZeroVector { place } => {
                write!(f, "{place}: the vector is empty or all zero, so it has no direction")
            }
            Self::NonFinite { place } => write!(f, "{place}: not a finite number"),
            Self::OverLimit { place, unit, found, limit } => {
                write!(f, "{place}: {found} {unit} is over the limit of {limit}")
            }
            Self::Invalid { place, problem } => write!(f, "{place}: {problem}"),
            Self::EmbedderMismatch { file, given } => {
                let advice = "`episodb copy DB NEW --model NAME` copies any database under another model";
                write!(f, "wrong embedder: the database uses {file}, not {given}; {advice}")
            }
            Self::BaseMismatch { base, model, expected } => write!(
                f,
                "the base {base} uses {model}, and the file over it {expected}; `copy --model` gives either the \
                 other's model: `episodb copy DB NEW --model NAME`"
            ),
            Self::EmbedderRequired { file } => {
                write!(f, "text cannot be embedded without a model: the database uses {file}")
            }
            Self::UnknownModel { name } => {
                write!(f, "the model {name:?} is not from Hugging Face, so its own embedder has to be given")
            }
            Self::Model { problem, .. } => f.write_str(problem),
            Self::Embedding { .. } => f.write_str("the embedder failed"),
        }
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Io { source, .. } | Self::Write { source } => Some(source),
            Self::CommitUncertain { source } | Self::CannotErase { source } | Self::NotErased { source } => {
                Some(&**source)
            }
            Self::Embedding { source } | Self::Model { source, .. } => Some(&**source),
            _ => None,
        }
    }
}

impl Error {
    /// What sort of failure this is.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Io { .. } | Self::Write { .. } | Self::Poisoned | Self::TransactionFailed => {
                ErrorKind::Storage
            }
            Self::NotFound { .. } => ErrorKind::NotFound,
            Self::AlreadyExists { .. } => ErrorKind::AlreadyExists,
            Self::NotADatabase { .. } | Self::NewerFormat { .. } => ErrorKind::Format,
            Self::Corrupt { .. } => ErrorKind::Corrupt,
            Self::ReadOnly | Self::Reduced => ErrorKind::ReadOnly,
            Self::Busy { .. } => ErrorKind::Busy,
            Self::CommitUncertain { .. } => ErrorKind::CommitUncertain,
            Self::Moved => ErrorKind::Moved,
            Self::Interrupted => ErrorKind::Interrupted,
            Self::CannotErase { .. } => ErrorKind::CannotErase,
            Self::NotErased { .. } => ErrorKind::NotErased,
            Self::DuplicateId { .. } => ErrorKind::DuplicateId,
            Self::NoSuchEpisode { .. } => ErrorKind::NoSuchEpisode,
            Self::Finished { .. }
            | Self::Dimension { .. }
            | Self::ZeroVector { .. }
            | Self::NonFinite { .. }
            | Self::OverLimit { .. }
            | Self::Invalid { .. } => ErrorKind::Input,
            Self::EmbedderRequired { .. } => ErrorKind::EmbedderRequired,
            Self::UnknownModel { .. } => ErrorKind::UnknownModel,
            Self::EmbedderMismatch { .. }
            | Self::BaseMismatch { .. }
            | Self::Model { .. }
            | Self::Embedding { .. } => ErrorKind::Embedder,
        }
    }

    /// An embedder's failure. One that loads its model on demand fails with an error of this type.
    pub(crate) fn embedding(source: Box<dyn std::error::Error + Send + Sync>) -> Self {
        let is_about_the_model = |error: &Self| {
            use ErrorKind::{Embedder, UnknownModel};
            matches!(error.kind(), Embedder | UnknownModel)
        };
        match source.downcast::<Self>() {
            Ok(error) if is_about_the_model(&error) => *error,
            Ok(source) => Self::Embedding { source },
            Err(source) => Self::Embedding { source },
        }
    }

    pub(crate) fn model(problem: String) -> impl FnOnce(Box<dyn std::error::Error + Send + Sync>) -> Self {
        |source| Self::Model { problem, source }
    }

    #[cold]
    pub(crate) fn corrupt(offset: u64, problem: impl Into<String>) -> Self {
        Self::Corrupt { offset, problem: problem.into() }
    }

    #[cold]
    pub(crate) fn invalid(place: impl ToString, problem: &'static str) -> Self {
        Self::Invalid { place: place.to_string(), problem: problem.into() }
    }
}
