//! Opening a database, and starting work on it.

use std::path::PathBuf;
use std::time::Duration;

use episodb::llm::{ChatFactorizer, Factorizer, LlmError, lacks_states};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::bytecode::run_named;
use crate::calls::call;
use crate::closing::close_at_exit;
use crate::convert::{Any, FilePath, Many};
use crate::embedders::Choice;
use crate::episodes::NewEpisode;
use crate::errors::{BusyError, InputError, OrRaise, class_of_reply, closed, exception};
use crate::filter::Filter;
use crate::handle::Handle;
use crate::llm::Client;
use crate::options::{Keywords, Maybe};
use crate::queries::{Queries, Snapshot, Source};
use crate::recorder::Recorder;
use crate::signals::is_interrupted;
use crate::staging::Staging;
use crate::storing::{self, Whole, origin_of_texts};
use crate::transaction::Transaction;
use crate::views::EpisodeView;

#[pyclass(frozen, extends = Queries, module = "episodb")]
pub struct Database;

impl Database {
    fn open(
        py: Python,
        embedder: Choice,
        options: Option<&Bound<PyDict>>,
        open: impl FnOnce() -> episodb::Result<episodb::Database> + Send,
    ) -> PyResult<PyClassInitializer<Self>> {
        let mut given = Keywords::new(options);
        let timeout = given.take("busy_timeout")?.map(Duration::try_from_secs_f64).transpose().or_raise()?;
        let (cache_bytes, indexing) = (given.take("cache_bytes")?, given.take("indexing")?);
        let erasing = given.take("erasing")?;
        given.finish()?;
        let handle = call(py, || {
            let database = open()
                .or_raise()?
                .maybe(timeout, episodb::Database::with_busy_timeout)
                .maybe(cache_bytes, episodb::Database::with_cache_bytes)
                .maybe(indexing, episodb::Database::with_indexing)
                .maybe(erasing, episodb::Database::with_erasing)
                .with_interrupt(is_interrupted);
            match embedder {
                Choice::Automatic => Handle::automatic(database),
                choice => Handle::explicit(database.clone(), choice.given(&database.snapshot().or_raise()?)?),
            }
            .or_raise()
        })?;
        close_at_exit(py, &handle);
        Ok(PyClassInitializer::from(Queries::new(Source::Newest(handle))).add_subclass(Self))
    }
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
    #[pyo3(signature = (path=None, mode="a", *, embedder=Choice::Automatic, **options))]
    fn new(
        py: Python,
        path: Option<FilePath>,
        mode: &str,
        embedder: Choice,
        options: Option<&Bound<PyDict>>,
    ) -> PyResult<PyClassInitializer<Self>> {
        let open: fn(PathBuf) -> _ = match (mode, &path) {
            ("a", _) => episodb::Database::open_or_create,
            ("x", _) => episodb::Database::create,
            ("r", Some(_)) => episodb::Database::open_read_only,
            ("r+", Some(_)) => episodb::Database::open,
            _ => {
                return Err(InputError::new_err(
                    r#"the mode must be "a" or "x" or, with a path, "r" or "r+""#,
                ));
            }
        };
        Self::open(py, embedder, options, || {
            path.map_or_else(episodb::Database::in_memory, |path| open(path.0))
        })
    }

    #[staticmethod]
    #[pyo3(signature = (data, *, embedder=Choice::Automatic, **options))]
    fn from_bytes(
        py: Python,
        data: Vec<u8>,
        embedder: Choice,
        options: Option<&Bound<PyDict>>,
    ) -> PyResult<Py<Self>> {
        Py::new(py, Self::open(py, embedder, options, || episodb::Database::from_bytes(data))?)
    }

    #[staticmethod]
    #[pyo3(signature = (damaged, destination, *, embedder=Choice::Automatic))]
    fn salvage(py: Python, damaged: FilePath, destination: FilePath, embedder: Choice) -> PyResult<Any> {
        crate::salvage::salvage(py, &damaged.0, &destination.0, embedder)
    }

    fn snapshot(this: &Bound<Self>) -> PyResult<Py<Snapshot>> {
        Snapshot::new(this.py(), with_handle(this, |handle| handle.snapshot())?)
    }

    fn write(this: &Bound<Self>) -> PyResult<Transaction> {
        with_handle(this, Staging::begin).map(Transaction::new)
    }

    #[pyo3(signature = (*episodes))]
    fn insert(this: &Bound<Self>, episodes: Many<Whole>) -> PyResult<()> {
        let handle = handle(this)?;
        call(this.py(), || storing::insert(&handle, episodes.0))
    }

    #[pyo3(signature = (task=None, *, id=None, **fields))]
    fn record(
        this: &Bound<Self>,
        task: Option<String>,
        id: Option<String>,
        fields: Option<&Bound<PyDict>>,
    ) -> PyResult<Recorder> {
        let py = this.py();
        let random = || run_named(py, ("uuid", "uuid4"), (), None)?.getattr("int")?.extract::<u128>();
        let id = id.map_or_else(|| random().map(|number| format!("{number:032x}")), Ok)?;
        let NewEpisode(episode) =
            run_named(py, ("episodb.episodes", "Episode"), (&id, task), fields)?.extract()?;
        Recorder::begin(py, handle(this)?, episode)
    }

    #[pyo3(signature = (*paths, **options))]
    fn import_files<'py>(
        this: &Bound<'py, Self>,
        paths: Many<FilePath>,
        options: Option<&Bound<PyDict>>,
    ) -> PyResult<Any<'py>> {
        crate::files::import(this.py(), &handle(this)?, &paths.0, Keywords::new(options))
    }

    fn factorize(this: &Bound<Self>, id: &str, client: &Client) -> PyResult<bool> {
        let handle = handle(this)?;
        let stored = || EpisodeView::find(&handle.snapshot().or_raise()?, id)?.to_episode().or_raise();
        call(this.py(), || {
            let Some(before) = Some(stored()?).filter(lacks_states) else { return Ok(false) };
            let after = ChatFactorizer::new(client.0.clone()).fill_in(before.clone()).map_err(|failure| {
                match &failure.cause {
                    // Ctrl-C during a wait for a retry.
                    cause @ LlmError::Cancelled { .. } => exception(cause),
                    cause => class_of_reply(cause)(format!("episode {id:?}, {failure}")),
                }
            })?;
            let mut transaction = handle.write(|| Ok(origin_of_texts(true)))?;
            if stored()? != before {
                return Err(BusyError::new_err(format!(
                    "episode {id:?} was changed meanwhile, and is left as it is"
                )));
            }
            transaction.replace(after).and_then(|()| transaction.commit()).map(|()| true).or_raise()
        })
    }

    fn delete_where(this: &Bound<Self>, filter: &Filter) -> PyResult<usize> {
        let filter = filter.for_deleting()?;
        with_handle(this, |handle| handle.bare().delete_where(filter))
    }

    fn delete_all(this: &Bound<Self>) -> PyResult<usize> {
        with_handle(this, |handle| handle.bare().delete_all())
    }

    fn compact(this: &Bound<Self>) -> PyResult<()> {
        with_handle(this, |handle| handle.bare().compact())
    }

    fn index(this: &Bound<Self>) -> PyResult<()> {
        with_handle(this, |handle| handle.bare().index())
    }
}
