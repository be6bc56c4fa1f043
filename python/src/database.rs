//! Opening a database, and starting work on it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use episodb::factorize::{Factorize, Summary};
use episodb::llm::ChatFactorizer;
use episodb::{OpenOptions, Retention, Upkeep};
use pyo3::prelude::*;

use crate::bytecode::{run, run_named};
use crate::calls::{call, call_back};
use crate::closing::{Handle, close_at_exit};
use crate::convert::{Any, Dict, FilePath, Many, Messages, Object, Scalar, repr, result};
use crate::embedders::Choice;
use crate::episodes::NewEpisode;
use crate::errors::{InputError, OrRaise, closed, of_kind};
use crate::filter::{Filter, or_all};
use crate::llm::{Client, warn};
use crate::options::{Keywords, Maybe, secrets};
use crate::queries::{Queries, Snapshot, Source};
use crate::recorder::Recorder;
use crate::signals::{is_interrupted, raise_later};
use crate::transaction::Transaction;

#[pyclass(frozen, extends = Queries, module = "episodb")]
pub struct Database;

impl Database {
    fn open(
        py: Python,
        Choice(options): Choice,
        keywords: Option<&Dict>,
        open: impl FnOnce(OpenOptions) -> episodb::Result<episodb::Database> + Send,
    ) -> PyResult<PyClassInitializer<Self>> {
        let options = Keywords::read(keywords, |given| {
            let timeout =
                given.take("busy_timeout")?.map(Duration::try_from_secs_f64).transpose().or_raise()?;
            let upkeep = given.take::<String>("upkeep")?.map(|name| name.parse()).transpose().or_raise()?;
            let bases = given.take::<Many<Any>>("bases")?.into_iter().flat_map(|Many(bases)| bases);
            let (mapping, bases) = (given.take("mapping")?, Vec::from_iter(bases));
            let options =
                bases.iter().try_fold(options, |options, it| base(it, mapping).map(|it| options.base(it)))?;
            Ok(options
                .maybe(mapping, OpenOptions::mapping)
                .upkeep(upkeep.unwrap_or(Upkeep::Background))
                .maybe(given.take("on_progress")?, with_progress)
                .maybe(timeout, OpenOptions::busy_timeout)
                .maybe(given.take("cache_bytes")?, OpenOptions::cache_bytes)
                .maybe(given.take("indexing")?, OpenOptions::indexing)
                .maybe(given.take("erasing")?, OpenOptions::erasing))
        })?;
        let handle =
            Handle::new(call(py, || open(options.interrupt(is_interrupted).on_warning(warn)).or_raise())?);
        Ok(Self::holding(py, handle))
    }

    fn holding(py: Python, handle: Handle) -> PyClassInitializer<Self> {
        close_at_exit(py, &handle);
        PyClassInitializer::from(Queries::new(Source::Newest(handle))).add_subclass(Self)
    }
}

/// A `Database`, or the path of one.
fn base(given: &Any, mapping: Option<bool>) -> PyResult<episodb::Database> {
    if let Ok(database) = given.cast::<Database>() {
        return Ok(episodb::Database::clone(&*handle(database)?));
    }
    let (FilePath(path), options) = (given.extract()?, episodb::Database::options());
    call(given.py(), || options.maybe(mapping, OpenOptions::mapping).open_read_only(path).or_raise())
}

/// What `callback` raises stops the work.
fn with_progress(options: OpenOptions, callback: Py<PyAny>) -> OpenOptions {
    options.on_progress(move |progress| {
        let arguments = (progress.stage.name(), progress.done, progress.total);
        call_back(|py| run(callback.bind(py), arguments, None).map(drop)).unwrap_or_else(raise_later);
    })
}

fn factorize(this: &Bound<Database>, client: Option<&Client>, job: &Factorize) -> PyResult<Summary> {
    let mut summary = with_handle(this, |handle| match client {
        Some(client) => job.run(&handle, ChatFactorizer::new(client.client.clone()), |_| {}),
        None => job.run(&handle, episodb::import::ToolResults, |_| {}),
    })?;
    summary.stopped_by.take().map_or(Ok(summary), Err).or_raise()
}

fn handle(this: &Bound<Database>) -> PyResult<Handle> {
    match this.as_super().get().source()? {
        Source::Newest(handle) => Ok(handle),
        Source::Fixed(_) => Err(closed("database")),
    }
}

fn with_handle<T: Send>(
    this: &Bound<Database>,
    work: impl FnOnce(Handle) -> episodb::Result<T> + Send,
) -> PyResult<T> {
    let handle = handle(this)?;
    call(this.py(), || work(handle).or_raise())
}

#[pymethods]
impl Database {
    #[new]
    #[pyo3(signature = (path=None, mode="a", *, embedder=Choice::automatic(), **options))]
    fn new(
        py: Python,
        path: Option<FilePath>,
        mode: &str,
        embedder: Choice,
        options: Option<&Dict>,
    ) -> PyResult<PyClassInitializer<Self>> {
        let open: fn(&OpenOptions, PathBuf) -> _ = match (mode, &path) {
            ("a", _) => OpenOptions::open_or_create,
            ("x", _) => OpenOptions::create,
            ("r", Some(_)) => OpenOptions::open_read_only,
            ("r+", Some(_)) => OpenOptions::open,
            _ => Err(InputError::new_err(r#"the mode must be "a" or "x" or, with a path, "r" or "r+""#))?,
        };
        Self::open(py, embedder, options, |options| {
            path.map_or_else(|| options.in_memory(), |path| open(&options, path.0))
        })
    }

    #[staticmethod]
    #[pyo3(signature = (data, *, embedder=Choice::automatic(), **options))]
    fn from_bytes(py: Python, data: Vec<u8>, embedder: Choice, options: Option<&Dict>) -> PyResult<Py<Self>> {
        Py::new(py, Self::open(py, embedder, options, |options| options.from_bytes(data))?)
    }

    #[staticmethod]
    #[pyo3(signature = (damaged, destination, *, embedder=Choice::automatic()))]
    fn salvage(py: Python, damaged: FilePath, destination: FilePath, embedder: Choice) -> PyResult<Object> {
        result(
            py,
            "Salvage",
            &call(py, || embedder.0.interrupt(is_interrupted).salvage(damaged.0, destination.0).or_raise())?,
        )
    }

    #[pyo3(signature = (**metadata))]
    fn scoped(this: &Bound<Self>, metadata: Option<BTreeMap<String, Scalar>>) -> PyResult<Py<Self>> {
        let metadata =
            metadata.ok_or_else(|| InputError::new_err("a scope needs a keyword, such as tenant=…"))?;
        let narrow = |database: episodb::Database, (key, Scalar(value))| database.scoped(key, value);
        let scoped =
            metadata.into_iter().try_fold(episodb::Database::clone(&*handle(this)?), narrow).or_raise()?;
        Py::new(this.py(), Self::holding(this.py(), Handle::new(scoped)))
    }

    #[pyo3(signature = (id, messages, **options))]
    fn remember(this: &Bound<Self>, id: &str, messages: Messages, options: Option<&Dict>) -> PyResult<()> {
        crate::files::remember(this.py(), &*handle(this)?, id, messages, Keywords::new(options))
    }

    fn snapshot(this: &Bound<Self>) -> PyResult<Py<Snapshot>> {
        Snapshot::new(this.py(), with_handle(this, |handle| handle.snapshot())?)
    }

    fn write(this: &Bound<Self>) -> PyResult<Transaction> {
        with_handle(this, Transaction::begin)
    }

    #[pyo3(signature = (*episodes))]
    fn insert(this: &Bound<Self>, episodes: Many<NewEpisode>) -> PyResult<()> {
        with_handle(this, |handle| handle.insert(episodes.0.into_iter().map(|NewEpisode(episode)| episode)))
    }

    #[pyo3(signature = (task=None, *, id=None, states_from_results=false, keep_secrets=false, secret_patterns=None, **fields))]
    fn record(
        this: &Bound<Self>,
        task: Option<String>,
        id: Option<String>,
        states_from_results: bool,
        keep_secrets: bool,
        secret_patterns: Option<Many<String>>,
        fields: Option<&Dict>,
    ) -> PyResult<Recorder> {
        let (py, secrets) = (this.py(), secrets(keep_secrets, secret_patterns)?);
        let NewEpisode(episode) =
            run_named(py, ("episodb.episodes", "Episode"), (id.unwrap_or_default(), task), fields)?
                .extract()?;
        with_handle(this, |handle| Recorder::begin(handle, episode, secrets, states_from_results))
    }

    #[pyo3(signature = (*paths, **options))]
    fn import_files(this: &Bound<Self>, paths: Many<FilePath>, options: Option<&Dict>) -> PyResult<Object> {
        crate::files::import(this.py(), &*handle(this)?, &paths.0, Keywords::new(options))
    }

    fn factorize(this: &Bound<Self>, id: &str, client: Option<&Client>) -> PyResult<bool> {
        let job = Factorize { filter: episodb::Filter::new().episodes([id]), ..Factorize::default() };
        let summary = factorize(this, client, &job)?;
        let Some(failure) = summary.failed.first() else { return Ok(summary.factorized > 0) };
        Err(of_kind(failure.kind, format!("episode {}, {}", repr(this.py(), id)?, failure.cause)))
    }

    #[pyo3(signature = (client, *, filter=None, redo=None, jobs=None))]
    fn factorize_all(
        this: &Bound<Self>,
        client: Option<&Client>,
        filter: Option<&Filter>,
        redo: Option<String>,
        jobs: Option<usize>,
    ) -> PyResult<Object> {
        let job = Factorize { filter: or_all(filter), redo, jobs: jobs.unwrap_or(Factorize::default().jobs) };
        result(this.py(), "FactorizeSummary", &factorize(this, client, &job)?)
    }

    fn delete_where(this: &Bound<Self>, filter: &Filter) -> PyResult<usize> {
        let filter = filter.for_deleting()?;
        with_handle(this, |handle| handle.delete_where(filter))
    }

    fn delete_all(this: &Bound<Self>) -> PyResult<usize> {
        with_handle(this, |handle| handle.delete_all())
    }

    fn revert(this: &Bound<Self>, id: &str) -> PyResult<bool> {
        with_handle(this, |handle| handle.revert(id))
    }

    #[pyo3(signature = (*, max_age=None, max_size=None))]
    fn set_retention(this: &Bound<Self>, max_age: Option<Any>, max_size: Option<u64>) -> PyResult<()> {
        let age =
            |age: Any| age.extract().or_else(|_| Duration::try_from_secs_f64(age.extract()?).or_raise());
        let retention = Retention::new().max_age(max_age.map(age).transpose()?).max_size(max_size);
        with_handle(this, |handle| handle.set_retention(retention))
    }

    fn maintain(this: &Bound<Self>) -> PyResult<()> {
        with_handle(this, |handle| handle.maintain())
    }

    fn compact(this: &Bound<Self>) -> PyResult<()> {
        with_handle(this, |handle| handle.compact())
    }

    #[pyo3(signature = (*, group_by=None))]
    fn tune(this: &Bound<Self>, group_by: Option<&str>) -> PyResult<Object> {
        result(this.py(), "Tuning", &with_handle(this, |handle| handle.tune(group_by))?)
    }

    fn untune(this: &Bound<Self>) -> PyResult<bool> {
        with_handle(this, |handle| handle.untune())
    }

    fn index(this: &Bound<Self>) -> PyResult<()> {
        with_handle(this, |handle| handle.index())
    }
}
