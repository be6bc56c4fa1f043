//! Naming the file in the system's errors.

use std::io::{self, ErrorKind};
use std::path::Path;

use crate::error::Error;

pub(super) fn failed(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |source| Error::Io { action, path: path.to_owned(), source }
}

pub(super) fn failed_to_open(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |source| match source.kind() {
        ErrorKind::NotFound => Error::NotFound { path: path.to_owned() },
        _ => failed("open", path)(source),
    }
}
