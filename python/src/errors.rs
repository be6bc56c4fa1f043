//! The library's errors as the exceptions of `episodb/errors.py`.

use std::error::Error as Cause;
use std::iter::successors;

use episodb::Error;
use episodb::embed::ModelError;
use episodb::import::ImportError;
use episodb::llm::LlmError;
use pyo3::exceptions::PyValueError;
use pyo3::import_exception;
use pyo3::prelude::*;

use crate::calls::exiting;

import_exception!(episodb.errors, EpisodbError);
import_exception!(episodb.errors, BusyError);
import_exception!(episodb.errors, CannotEraseError);
import_exception!(episodb.errors, CommitUncertainError);
import_exception!(episodb.errors, CorruptError);
import_exception!(episodb.errors, DatabaseExistsError);
import_exception!(episodb.errors, DatabaseNotFoundError);
import_exception!(episodb.errors, DuplicateIdError);
import_exception!(episodb.errors, EmbedderError);
import_exception!(episodb.errors, FormatError);
import_exception!(episodb.errors, InputError);
import_exception!(episodb.errors, MovedError);
import_exception!(episodb.errors, NoSuchEpisodeError);
import_exception!(episodb.errors, NotErasedError);
import_exception!(episodb.errors, ReadOnlyError);
import_exception!(episodb.errors, ReplyError);
import_exception!(episodb.errors, RolledBackError);
import_exception!(episodb.errors, ServerError);
import_exception!(episodb.errors, StorageError);

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T, E: Cause + 'static> OrRaise<T> for Result<T, E> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| exception(&error))
    }
}

/// What a Python embedder raised comes back as it was, `KeyboardInterrupt` included.
pub fn exception(error: &(dyn Cause + 'static)) -> PyErr {
    let causes = || successors(Some(error), |&error| error.source());
    if let Some(raised) = causes().find_map(|cause| cause.downcast_ref::<PyErr>()) {
        return Python::try_attach(|py| raised.clone_ref(py)).unwrap_or_else(exiting);
    }
    if let Some(ImportError::Database(error)) = error.downcast_ref() {
        return exception(error);
    }
    let class = match causes().find_map(|cause| cause.downcast_ref::<Error>()) {
        Some(error) => class_of(error),
        None if error.is::<ModelError>() => EmbedderError::new_err,
        None if causes().any(|cause| cause.is::<LlmError>()) => {
            error.downcast_ref().map(class_of_reply).unwrap_or(ServerError::new_err)
        }
        None if causes().any(|cause| cause.is::<std::io::Error>()) => StorageError::new_err,
        None => InputError::new_err,
    };
    class(message(error))
}

/// The error with all its causes.
pub fn message(error: &(dyn Cause + 'static)) -> String {
    successors(Some(error), |&error| error.source()).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

fn class_of(error: &Error) -> fn(String) -> PyErr {
    match error {
        Error::Io { .. } | Error::Poisoned | Error::TransactionFailed => StorageError::new_err,
        Error::NotFound { .. } => DatabaseNotFoundError::new_err,
        Error::AlreadyExists { .. } => DatabaseExistsError::new_err,
        Error::NotADatabase { .. } | Error::NewerFormat { .. } => FormatError::new_err,
        Error::Corrupt { .. } => CorruptError::new_err,
        Error::ReadOnly | Error::Reduced => ReadOnlyError::new_err,
        Error::Busy { .. } => BusyError::new_err,
        Error::CommitUncertain { .. } => CommitUncertainError::new_err,
        Error::Moved => MovedError::new_err,
        Error::CannotErase { .. } => CannotEraseError::new_err,
        Error::NotErased { .. } => NotErasedError::new_err,
        Error::Interrupted => RolledBackError::new_err,
        Error::DuplicateId { .. } => DuplicateIdError::new_err,
        Error::NoSuchEpisode { .. } => NoSuchEpisodeError::new_err,
        Error::EmbedderMismatch { .. } | Error::EmbedderRequired { .. } | Error::Embedding { .. } => {
            EmbedderError::new_err
        }
        Error::Finished { .. }
        | Error::Dimension { .. }
        | Error::ZeroVector { .. }
        | Error::NonFinite { .. }
        | Error::OverLimit { .. }
        | Error::Invalid { .. } => InputError::new_err,
        _ => EpisodbError::new_err,
    }
}

pub fn class_of_reply(error: &LlmError) -> fn(String) -> PyErr {
    match error {
        LlmError::CutOff { .. } | LlmError::Unusable { .. } => ReplyError::new_err,
        _ => ServerError::new_err,
    }
}

/// As for a closed file.
pub fn closed(what: &str) -> PyErr {
    PyValueError::new_err(format!("the {what} is closed"))
}
