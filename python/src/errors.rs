//! The library's errors as the exceptions of `episodb/errors.py`.

use std::error::Error as Cause;
use std::iter::successors;

use episodb::ErrorKind;
use pyo3::exceptions::PyValueError;
use pyo3::import_exception;
use pyo3::prelude::*;

use crate::calls::exiting;

macro_rules! classes {
    ($($class:ident: $($kind:ident)|+,)*) => {
        $(import_exception!(episodb.errors, $class);)*
        import_exception!(episodb.errors, EpisodbError);

        pub fn of_kind(kind: ErrorKind, message: String) -> PyErr {
            match kind {
                $($(ErrorKind::$kind)|+ => $class::new_err(message),)*
                _ => EpisodbError::new_err(message),
            }
        }
    };
}

classes! {
    BusyError: Busy,
    CannotEraseError: CannotErase,
    CommitUncertainError: CommitUncertain,
    CorruptError: Corrupt,
    DatabaseExistsError: AlreadyExists,
    DatabaseNotFoundError: NotFound,
    DuplicateIdError: DuplicateId,
    EmbedderError: Embedder | EmbedderRequired | UnknownModel,
    FormatError: Format,
    InputError: Input | UnknownLayout | Conflict,
    MovedError: Moved,
    NoSuchEpisodeError: NoSuchEpisode,
    NotErasedError: NotErased,
    ReadOnlyError: ReadOnly,
    ReplyError: Reply,
    RolledBackError: Interrupted,
    ServerError: Server | Key,
    StorageError: Storage,
}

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
    let message = causes().map(ToString::to_string).collect::<Vec<_>>().join(": ");
    of_kind(ErrorKind::of(error).unwrap_or(ErrorKind::Input), message)
}

/// As for a closed file.
pub fn closed(what: &str) -> PyErr {
    PyValueError::new_err(format!("the {what} is closed"))
}
