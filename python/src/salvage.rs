//! Saving what is left of a damaged file.

use std::path::Path;
use std::sync::Arc;

use episodb::embed::{DEFAULT_MODEL, Hub};
use episodb::{Database, LostEpisode, Snapshot};
use pyo3::prelude::*;

use crate::calls::call;
use crate::convert::{Any, list_of, result};
use crate::embedders::Choice;
use crate::errors::OrRaise;
use crate::models::{Models, Shared};

pub fn salvage<'py>(
    py: Python<'py>,
    damaged: &Path,
    destination: &Path,
    choice: Choice,
) -> PyResult<Any<'py>> {
    let found = call(py, || {
        let file = Database::open_read_only(damaged).and_then(|database| database.snapshot());
        let embedder = match choice {
            Choice::Automatic => own_model(file.ok()),
            choice => choice.given(&file.or_else(|_| Database::in_memory()?.snapshot()).or_raise()?)?,
        };
        Database::salvage(damaged, destination, embedder).or_raise()
    })?;
    let described =
        |lost: &LostEpisode| result!(py, LostEpisode { id: &lost.id, cause: lost.cause.to_string() });
    result!(
        py,
        Salvage {
            is_complete: found.is_complete(),
            recovered: found.recovered,
            lost: list_of(&found.lost, described)?,
            incomplete: list_of(&found.incomplete, described)?,
            repaired: &found.repaired,
            doubtful: &found.doubtful,
            other_losses: &found.other_losses,
        }
    )
}

/// A model to compute damaged embeddings again with. Salvage goes on without one.
fn own_model(file: Option<Snapshot>) -> Option<Shared> {
    match file {
        Some(file) => Models::default().load_recorded(&file.info().embedder?).ok(),
        // The library ignores a wrong guess, which is therefore not worth a download.
        None => Some(Arc::new(Hub::from_env().offline(true).load(DEFAULT_MODEL).ok()?)),
    }
}
