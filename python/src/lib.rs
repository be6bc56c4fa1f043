//! `episodb._native`: the classes of the Python package. `episodb/_native.pyi` documents them.

// Each uses only those above it.
mod bytecode;
mod signals;

mod calls;
mod errors;

mod closing;
mod convert;

mod llm;
mod options;
mod views;

mod embedders;
mod episodes;
mod files;
mod filter;
mod hits;
mod scorer;

mod requests;

mod queries;
mod recorder;
mod transaction;

mod copying;
mod database;

// The wait for forks in `calls`, and the mutex of `Queries`, count on the GIL.
#[pyo3::pymodule(gil_used = true)]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        database::Database,
        embedders::{Embedder, Model},
        filter::Filter,
        hits::{Base, Continuation, Hit, Suggestion, TextHit, read_found, render_prompt},
        llm::Client,
        options::{Rule, Weights},
        queries::{Queries, Snapshot},
        recorder::Recorder,
        scorer::{Scorer, is_met},
        transaction::Transaction,
        views::{EpisodeView, StepView, read_episode},
    };

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        module.add("__version__", env!("CARGO_PKG_VERSION"))?;
        crate::bytecode::import_modules(module.py())?;
        crate::closing::watch_exit(module)?;
        crate::calls::watch_forks(module)
    }
}
