//! Copying a database to a new file.

use pyo3::prelude::*;

use crate::bytecode::run;
use crate::calls::call_back;
use crate::convert::{Dict, FilePath, Object};
use crate::embedders::Choice;
use crate::errors::InputError;
use crate::llm::warn;
use crate::options::{Keywords, secrets};
use crate::signals::{is_interrupted, raise_later};

/// The keywords of `copy_to`.
pub enum Copying {
    Exact,
    Reduced,
    Redacted(episodb::Secrets),
    Reembedded { embedder: Box<Choice>, on_progress: Option<Object> },
}

impl Copying {
    pub fn read(keywords: Option<&Dict>) -> PyResult<Self> {
        Keywords::read(keywords, |given| {
            let (redacts, patterns) =
                (given.take("redact")?.unwrap_or(false), given.take("secret_patterns")?);
            let copying = match (
                given.take("reduced")?.unwrap_or(false),
                given.take("embedder")?,
                given.take("on_progress")?,
            ) {
                (false, Some(embedder), on_progress) => {
                    Ok(Self::Reembedded { embedder: Box::new(embedder), on_progress })
                }
                (true, Some(_), _) => {
                    Err(InputError::new_err("change the model first, and reduce that copy"))
                }
                (_, None, Some(_)) => Err(InputError::new_err("on_progress needs an embedder")),
                (false, None, None) => Ok(Self::Exact),
                (true, None, None) => Ok(Self::Reduced),
            };
            match (copying?, redacts) {
                (Self::Exact, true) => secrets(false, patterns).map(Self::Redacted),
                (_, true) => Err(InputError::new_err("redact first, and change that copy")),
                (_, false) if patterns.is_some() => Err(InputError::new_err("secret_patterns needs redact")),
                (copying, false) => Ok(copying),
            }
        })
    }

    pub fn run(self, snapshot: &episodb::Snapshot, FilePath(path): FilePath) -> episodb::Result<()> {
        let (Choice(options), on_progress) = match self {
            Self::Exact => return snapshot.copy_to(path),
            Self::Reduced => return snapshot.copy_reduced_to(path),
            Self::Redacted(secrets) => return snapshot.copy_redacted_to(path, &secrets).map(drop),
            Self::Reembedded { embedder, on_progress } => (*embedder, on_progress),
        };
        let total = snapshot.info().episodes;
        let done = options.interrupt(is_interrupted).copy(snapshot, path, |so_far| {
            let Some(function) = &on_progress else { return };
            call_back(|py| run(function.bind(py), (so_far.episodes, total), None).map(drop))
                .unwrap_or_else(raise_later);
        })?;
        done.notes().iter().for_each(|note| warn(note));
        Ok(())
    }
}
