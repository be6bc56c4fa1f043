//! Loading a model by its name: from a folder, from Hugging Face or from a server.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{env, fmt};

use super::identity::{Sample, fit_to};
use super::lazy::Lazy;
use super::reporting::Reporting;
use crate::builtin::BuiltinModel;
#[cfg(feature = "embed")]
use crate::embed::SentenceModel;
#[cfg(feature = "hub")]
use crate::embed::{Hub, ModelError, Progress};
use crate::error::{Error, Result};
#[cfg(any(feature = "hub", feature = "llm"))]
use crate::http::Wait;
#[cfg(feature = "llm")]
use crate::llm::{Client, ServerEmbedder};
use crate::mutex::hold;
use crate::types::{DEFAULT_MODEL, EmbedError, Embedder, EmbedderId, SERVER_PREFIX};

type Report<T, Reply = ()> = Option<Arc<dyn Fn(T) -> Reply + Send + Sync>>;

/// Finds the model that a database needs, for [`OpenOptions::models`](crate::OpenOptions::models).
///
/// A file that has a model gets that one, loaded when a text first needs it. A new file gets the model that
/// its first commit calls for:
///
/// | That commit | The model |
/// | --- | --- |
/// | Merges a database, or copies stored episodes that have supplied vectors | That of their database, if any |
/// | Imports files that name a model | That one |
/// | Has any other supplied vector | None |
/// | Has only texts | `EPISODB_MODEL`, or else `sentence-transformers/all-MiniLM-L6-v2` |
///
/// A name that a file gives is never taken for a path or an address. `builtin` is the [`BuiltinModel`]. The feature
/// `embed` loads folders, `hub` loads from Hugging Face, and `llm` reaches `server:NAME` at `EPISODB_EMBED_URL`, with `EPISODB_EMBED_KEY`.
///
/// ```no_run
/// use episodb::{Database, Episode, Models};
///
/// let memory = Database::options().models(Models::from_env()).open_or_create("memory.epdb")?;
/// memory.insert([Episode::new("monday").task("make tea")])?;
/// # Ok::<(), episodb::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Models {
    pub(super) named: Option<PathBuf>,
    preferred: Option<PathBuf>,
    /// Clones share them. A folder's key is its path, and no file's name for a model is looked up as one.
    loaded: Arc<Mutex<HashMap<Key, Arc<dyn Embedder>>>>,
    on_embedded: Report<usize>,
    #[cfg(feature = "hub")]
    on_download: Report<Progress>,
    #[cfg(any(feature = "hub", feature = "llm"))]
    on_wait: Report<Wait, Result<(), EmbedError>>,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Folder(PathBuf),
    Name(String),
}

impl Models {
    /// Where `EPISODB_MODEL` is set, a file's model is loaded from there, and not by the name that it records.
    pub fn from_env() -> Self {
        let preferred = env::var_os("EPISODB_MODEL").filter(|name| !name.is_empty()).map(Into::into);
        Self { preferred, ..Self::default() }
    }

    /// Gives a new file the [`BuiltinModel`] where it would get the default one, unless the environment names a model.
    pub fn builtin_by_default(self) -> Self {
        Self { preferred: self.preferred.or_else(|| Some(BuiltinModel::NAME.into())), ..self }
    }

    /// Uses this model whatever the episodes call for, and [loads](Self::load) it when a database is opened.
    pub fn named(self, name_or_folder: impl Into<PathBuf>) -> Self {
        Self { named: Some(name_or_folder.into()), ..self }
    }

    /// Calls `report` with the number of texts that have just been embedded, about once a second.
    pub fn on_embedded(self, report: impl Fn(usize) + Send + Sync + 'static) -> Self {
        Self { on_embedded: Some(Arc::new(report)), ..self }
    }

    /// Calls `report` as a model's files arrive.
    #[cfg(feature = "hub")]
    pub fn on_download(self, report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { on_download: Some(Arc::new(report)), ..self }
    }

    /// Calls `report` before each wait to try a request again. If it fails, so does the request.
    #[cfg(any(feature = "hub", feature = "llm"))]
    pub fn on_wait(self, report: impl Fn(Wait) -> Result<(), EmbedError> + Send + Sync + 'static) -> Self {
        Self { on_wait: Some(Arc::new(report)), ..self }
    }

    /// The hub of the environment, which reports as these models do.
    #[cfg(feature = "hub")]
    pub fn hub(&self) -> Hub {
        let report = self.on_download.clone();
        let on_progress = move |progress| report.iter().zip([progress]).for_each(|(report, it)| report(it));
        Hub::from_env().on_progress(on_progress).on_wait(self.wait_reporter())
    }

    #[cfg(any(feature = "hub", feature = "llm"))]
    fn wait_reporter(&self) -> impl Fn(Wait) -> Result<(), EmbedError> + Send + Sync + 'static {
        let report = self.on_wait.clone();
        move |wait| report.as_ref().map_or(Ok(()), |report| report(wait))
    }

    /// Loads `builtin`, a folder, `owner/name` or `owner/name@revision` from Hugging Face, or `server:NAME`.
    pub fn load(&self, name_or_folder: impl AsRef<Path>) -> Result<Arc<dyn Embedder>> {
        self.load_named(name_or_folder.as_ref(), None)
    }

    /// `recorded` is the id that the model is wanted for, which saves a server some requests.
    pub(super) fn load_named(
        &self,
        given: &Path,
        recorded: Option<&EmbedderId>,
    ) -> Result<Arc<dyn Embedder>> {
        let name = given.to_string_lossy();
        if name == BuiltinModel::NAME || name.starts_with(SERVER_PREFIX) {
            return self.load_by_name(&name, recorded);
        }
        if given.is_dir() {
            return self.cached(Key::Folder(given.into()), || read_folder(given));
        }
        let neither = format!("there is no folder {name}, and no model loads by that name");
        self.cached(Key::Name(name.to_string()), || self.download(&name).map_err(Error::model(neither)))
    }

    /// The model for a new file whose first episodes call for `name`. The environment stands in for the
    /// default model, and does not overrule any other.
    pub(super) fn load_for_new_file(&self, name: &str) -> Result<Arc<dyn Embedder>> {
        let preferred = self.preferred.as_ref().filter(|_| name != BuiltinModel::NAME);
        let preferred = preferred.map(|preferred| self.load(preferred)).transpose()?;
        let preferred = preferred.filter(|model| name == DEFAULT_MODEL || model.id().is_called(name));
        preferred.map_or_else(|| self.load_by_name(name, None), Ok)
    }

    /// What that model would be called, as far as can be told without loading it.
    #[cfg(feature = "import")]
    pub(super) fn name_for_new_file(&self, name: &str) -> String {
        let preferred = self.preferred.as_ref().filter(|_| name == DEFAULT_MODEL);
        preferred.map_or_else(|| name.to_owned(), |preferred| preferred.display().to_string())
    }

    /// The model that a file records.
    pub(super) fn load_recorded(
        &self,
        id: &EmbedderId,
        sample: impl FnOnce() -> Option<Sample>,
    ) -> Result<Arc<dyn Embedder>> {
        // The built-in model is not kept anywhere, and is no place where another is kept.
        let is_elsewhere =
            |place: &&PathBuf| !BuiltinModel::is(id) && place.as_os_str() != BuiltinModel::NAME;
        let model = match self.preferred.as_ref().filter(is_elsewhere) {
            Some(preferred) => self.load_named(preferred, Some(id))?,
            None => self.load_by_name(id.name(), Some(id))?,
        };
        fit_to(model, id, sample)
    }

    /// The same, put off until a text needs it.
    pub(super) fn lazy(
        &self,
        id: &EmbedderId,
        sample: impl Fn() -> Option<Sample> + Send + Sync + 'static,
    ) -> Arc<dyn Embedder> {
        let (models, recorded) = (self.clone(), id.clone());
        Arc::new(Lazy::new(id.clone(), move || models.load_recorded(&recorded, &sample)))
    }

    /// The model for texts alone, put off likewise. Its id is not known yet, so no file may record it.
    pub(super) fn lazy_default(&self) -> Arc<dyn Embedder> {
        let models = self.clone();
        Arc::new(Lazy::new(EmbedderId::new(DEFAULT_MODEL, "", 0), move || {
            models.load_for_new_file(DEFAULT_MODEL)
        }))
    }

    /// A guess at the model of a file that does not open. A wrong one is ignored, so none is worth a download.
    pub(super) fn guess(&self) -> Result<Option<Arc<dyn Embedder>>> {
        #[cfg(feature = "hub")]
        if self.preferred.is_none() {
            return Ok(self.hub().offline(true).load(DEFAULT_MODEL).ok().map(|model| Arc::new(model) as _));
        }
        self.preferred.as_ref().map(|preferred| self.load(preferred)).transpose()
    }

    fn load_by_name(&self, name: &str, recorded: Option<&EmbedderId>) -> Result<Arc<dyn Embedder>> {
        self.cached(Key::Name(name.into()), || match name.strip_prefix(SERVER_PREFIX) {
            Some(served) => self.connect(served, recorded),
            None if name == BuiltinModel::NAME => Ok(Arc::new(BuiltinModel)),
            None => self.download(name).map_err(|cause| match is_invalid_name(&cause) {
                true => Error::UnknownModel { name: name.into() },
                false => Error::model(format!("cannot load the model {name:?}"))(cause),
            }),
        })
    }

    fn cached(
        &self,
        key: Key,
        load: impl FnOnce() -> Result<Arc<dyn Embedder>>,
    ) -> Result<Arc<dyn Embedder>> {
        let known = hold(&self.loaded).get(&key).cloned();
        let model = known.map_or_else(load, Ok)?;
        let model = hold(&self.loaded).entry(key).or_insert(model).clone();
        Ok(self
            .on_embedded
            .clone()
            .into_iter()
            .fold(model, |model, report| Arc::new(Reporting { model, report })))
    }

    #[cfg(feature = "hub")]
    fn download(&self, name: &str) -> Result<Arc<dyn Embedder>, EmbedError> {
        Ok(Arc::new(self.hub().load(name)?))
    }

    #[cfg(not(feature = "hub"))]
    fn download(&self, _: &str) -> Result<Arc<dyn Embedder>, EmbedError> {
        Err("that takes the feature `hub`".into())
    }

    #[cfg(feature = "llm")]
    fn connect(&self, name: &str, recorded: Option<&EmbedderId>) -> Result<Arc<dyn Embedder>> {
        let connect = || -> Result<_, EmbedError> {
            let url = env::var("EPISODB_EMBED_URL").ok().filter(|url| !url.is_empty());
            let url = url.ok_or("set EPISODB_EMBED_URL, such as to http://localhost:11434/v1")?;
            let client =
                Client::new(&url, name)?.key_from_env("EPISODB_EMBED_KEY")?.on_wait(self.wait_reporter());
            Ok(Arc::new(ServerEmbedder::connect_for(client, recorded)?) as _)
        };
        connect()
            .map_err(Error::model(format!("cannot embed with {name:?} on the server of EPISODB_EMBED_URL")))
    }

    #[cfg(not(feature = "llm"))]
    fn connect(&self, name: &str, _: Option<&EmbedderId>) -> Result<Arc<dyn Embedder>> {
        Err(Error::model(format!("the model {name:?} is on a server"))("that takes the feature `llm`".into()))
    }
}

fn read_folder(folder: &Path) -> Result<Arc<dyn Embedder>> {
    #[cfg(feature = "embed")]
    let read = SentenceModel::from_dir(folder).map(|model| Arc::new(model) as _).map_err(Into::into);
    #[cfg(not(feature = "embed"))]
    let read = Err("that takes the feature `embed`".into());
    read.map_err(Error::model(format!("cannot load the model in {}", folder.display())))
}

#[cfg(feature = "hub")]
fn is_invalid_name(cause: &EmbedError) -> bool {
    matches!(cause.downcast_ref(), Some(ModelError::InvalidName { .. }))
}

#[cfg(not(feature = "hub"))]
fn is_invalid_name(_: &EmbedError) -> bool {
    false
}

impl fmt::Debug for Models {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Models")
            .field("named", &self.named)
            .field("preferred", &self.preferred)
            .finish_non_exhaustive()
    }
}
