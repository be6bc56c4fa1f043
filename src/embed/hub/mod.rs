//! Gets models from the Hugging Face hub, through a cache.

mod cache;
mod client;
mod disk;
mod environment;
mod name;

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use self::cache::CacheEntry;
use self::client::{Client, without_password};
use self::disk::write_whole;
use self::environment::Token;
use self::name::ModelName;
use super::files::{OPTIONAL_FILES, REQUIRED_FILES, WEIGHTS};
use super::identity::Origin;
use super::{DEFAULT_MODEL, ModelError, ModelFiles, SentenceModel};
use crate::http::Wait;
use crate::types::EmbedError;
use crate::{Embedder, EmbedderId};

impl SentenceModel {
    /// Loads [`DEFAULT_MODEL`], downloading its 91 MB the first time.
    pub fn minilm() -> Result<Self, ModelError> {
        Self::from_hub(DEFAULT_MODEL)
    }

    /// Loads `owner/name` or `owner/name@revision`. Short for [`Hub::from_env`] and [`Hub::load`].
    pub fn from_hub(name: &str) -> Result<Self, ModelError> {
        Hub::from_env().load(name)
    }
}

/// How far the download of one file has come. The first report for a file has `received` 0.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The file's name within the model, such as `model.safetensors`.
    pub file: &'static str,
    /// The bytes received so far.
    pub received: u64,
    /// The file's size in bytes, if the server states it.
    pub total: Option<u64>,
}

/// Where models are downloaded from and kept. A model in the cache loads without any network.
///
/// ```no_run
/// use episodb::embed::{DEFAULT_MODEL, Hub};
///
/// let hub = Hub::from_env().on_progress(|progress| eprint!("\r{} bytes", progress.received));
/// let model = hub.load(DEFAULT_MODEL)?;
/// # Ok::<(), episodb::embed::ModelError>(())
/// ```
#[must_use]
pub struct Hub {
    endpoint: String,
    token: Token,
    cache: Option<PathBuf>,
    offline: bool,
    report: Box<dyn Fn(Progress) + Send + Sync>,
    on_wait: Box<dyn Fn(Wait) -> Result<(), EmbedError> + Send + Sync>,
}

impl Hub {
    /// Follows `HF_ENDPOINT` and `HF_HUB_OFFLINE`. The cache is `HF_HUB_CACHE`, or else `hub` under
    /// `HF_HOME`, which defaults to `huggingface` under `XDG_CACHE_HOME` or `~/.cache`. The token is
    /// `HF_TOKEN`, or else the one that `hf auth login` saved.
    pub fn from_env() -> Self {
        Self {
            endpoint: environment::endpoint(),
            token: Token::from_env(),
            cache: environment::cache(),
            offline: environment::is_offline(),
            report: Box::new(drop),
            on_wait: Box::new(|_| Ok(())),
        }
    }

    /// Downloads from this address instead. No token is sent there.
    pub fn endpoint(self, url: impl Into<String>) -> Self {
        Self { endpoint: url.into(), token: Token::default(), ..self }
    }

    /// Keeps models in this folder instead.
    pub fn cache(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache: Some(folder.into()), ..self }
    }

    /// Forbids or allows downloads.
    pub fn offline(self, offline: bool) -> Self {
        Self { offline, ..self }
    }

    /// Calls `report` as each file arrives. It is never called for a model already in the cache.
    pub fn on_progress(self, report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { report: Box::new(report), ..self }
    }

    /// Calls `report` before each wait to try a request again, as after a rate limit. If it fails, so does the request.
    pub fn on_wait(self, report: impl Fn(Wait) -> Result<(), EmbedError> + Send + Sync + 'static) -> Self {
        Self { on_wait: Box::new(report), ..self }
    }

    /// Loads `owner/name` or `owner/name@revision`, downloading whatever the cache lacks.
    pub fn load(&self, name: &str) -> Result<SentenceModel, ModelError> {
        Ok(self.load_cached(name)?.0)
    }

    /// Copies a model into `dir`, by way of the cache, for [`SentenceModel::from_dir`]. It replaces any model
    /// there, and returns its id.
    pub fn fetch(&self, name: &str, dir: impl AsRef<Path>) -> Result<EmbedderId, ModelError> {
        let dir = dir.as_ref();
        let (model, snapshot) = self.load_cached(name)?;
        let id = model.id();
        drop(model);
        // Read before anything is removed, in case `dir` is the cache's own folder.
        let mut files = ModelFiles::read(&snapshot, &REQUIRED_FILES)?;

        // The weights go first and return last, so an interruption cannot leave a mix of two models that
        // loads.
        for file in [WEIGHTS].into_iter().chain(OPTIONAL_FILES) {
            match fs::remove_file(dir.join(file)) {
                Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                    return Err(ModelError::io(dir, cause));
                }
                _ => {}
            }
        }
        let origin = Origin { name: id.name().to_owned(), fingerprint: id.fingerprint().to_owned() };
        write_whole(dir, Origin::FILE, serde_json::json!(origin).to_string().as_bytes())?;
        for file in OPTIONAL_FILES.into_iter().chain(REQUIRED_FILES) {
            if files.has(file) {
                write_whole(dir, file, &files.take(file)?)?;
            }
        }
        Ok(id)
    }

    /// Returns the model and the folder it was loaded from.
    fn load_cached(&self, name: &str) -> Result<(SentenceModel, PathBuf), ModelError> {
        let parsed = ModelName::parse(name)?;
        let cache = self.cache.as_deref().ok_or(ModelError::NoCache)?;
        let entry = CacheEntry::new(cache, parsed);
        let commit = match entry.loadable_commit() {
            Some(commit) if self.offline || entry.is_complete(&commit) => commit,
            // A cache that lacks only optional files must go on working where the hub is out of reach.
            Some(commit) => entry.complete(&Client::impatient(self)).unwrap_or(commit),
            None if self.offline => {
                return Err(ModelError::Offline { name: name.to_owned(), cache: cache.to_owned() });
            }
            None => entry.complete(&Client::new(self))?,
        };
        Ok((entry.load(&commit)?, entry.snapshot(&commit)))
    }
}

impl fmt::Debug for Hub {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hub")
            .field("endpoint", &without_password(&self.endpoint))
            .field("cache", &self.cache)
            .field("offline", &self.offline)
            .finish_non_exhaustive()
    }
}
