//! The embedder that a caller asks for, and the one that a handle then has.

use std::sync::{Arc, Mutex, OnceLock, Weak};

use super::function::Function;
use super::identity::{Sample, fit};
use super::loader::Models;
use crate::builtin::BuiltinModel;
use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::limits;
use crate::mutex::hold;
use crate::types::{CachedEmbedder, Caching, DEFAULT_MODEL, Embedder, EmbedderId, SERVER_PREFIX};

#[derive(Clone, Default)]
pub(crate) enum Choice {
    /// Callers supply the vectors, unless the file's model is the built-in one.
    #[default]
    None,
    Given(Arc<dyn Embedder>),
    Function(Function),
    Found(Models),
}

impl Choice {
    /// Loads and checks a model that the caller has named or given. Any other waits until it is needed.
    pub fn attach(self, file: &Arc<Catalog>, caching: &Caching) -> Result<Attached> {
        let embedder: Arc<dyn Embedder> = match (self, &file.embedder) {
            (Self::None, _) => return Ok(Attached::unchosen(caching)),
            (Self::Given(embedder), _) => embedder,
            (Self::Function(function), Some(id)) if Sample::of(file).is_some() => {
                Arc::new(function.claiming(id.clone()))
            }
            (Self::Function(function), _) => Arc::new(function.fingerprinted()?),
            (Self::Found(models), recorded) => match &models.named {
                Some(named) => models.load_named(named, recorded.as_ref())?,
                None => return Ok(Attached::automatic(models, caching)),
            },
        };
        check_id(&embedder.id())?;
        Ok(Attached::Fixed(CachedEmbedder::new(fit(embedder, file)?, caching)))
    }

    /// The model for a new file of texts.
    pub fn for_new_file(self) -> Result<Arc<dyn Embedder>> {
        match self.attach(&Arc::default(), &Caching::default())? {
            Attached::Fixed(cached) => Ok(cached.embedder.clone()),
            Attached::Automatic(automatic) => automatic.load(DEFAULT_MODEL),
            Attached::Unchosen(_) => Err(Error::invalid("the copy", "it needs a model to embed with")),
        }
    }
}

fn check_id(id: &EmbedderId) -> Result<()> {
    if id.dimension() == 0 {
        return Err(Error::invalid("the embedder", "its dimension is zero"));
    }
    limits::check("the embedder", id.dimension(), "dimensions", limits::DIMENSION)?;
    limits::check("the embedder's id", id.name().len() + id.fingerprint().len(), "bytes", limits::TEXT_BYTES)
}

#[derive(Clone)]
pub(crate) enum Attached {
    Fixed(Arc<CachedEmbedder>),
    /// The caller chose no model. This is the built-in one, for use if the file turns out to have it.
    Unchosen(Arc<CachedEmbedder>),
    /// The file's own model. A new file has none yet, and any handle or process may be the one to choose it.
    Automatic(Arc<Automatic>),
}

pub(crate) struct Automatic {
    models: Models,
    caching: Caching,
    own: OnceLock<Arc<CachedEmbedder>>,
    /// The commits in use, oldest first. The model is checked against the newest when it loads, so that no text
    /// is sent to a server after it was deleted.
    commits: Arc<Mutex<Vec<Weak<Catalog>>>>,
    /// Lets a new file score states.
    default: Arc<CachedEmbedder>,
}

impl Attached {
    fn unchosen(caching: &Caching) -> Self {
        Self::Unchosen(CachedEmbedder::new(Arc::new(BuiltinModel), caching))
    }

    fn automatic(models: Models, caching: &Caching) -> Self {
        let default = CachedEmbedder::new(models.lazy_default(), caching);
        let (own, commits) = Default::default();
        Self::Automatic(Arc::new(Automatic { models, caching: caching.clone(), own, commits, default }))
    }

    pub fn with_caching(&self, caching: &Caching) -> Self {
        match self {
            Self::Fixed(old) => Self::Fixed(CachedEmbedder::new(old.embedder.clone(), caching)),
            Self::Unchosen(_) => Self::unchosen(caching),
            Self::Automatic(old) => Self::automatic(old.models.clone(), caching),
        }
    }

    /// What embeds the texts that are stored in `file`.
    pub fn for_writing(&self, file: &Arc<Catalog>) -> Option<Arc<CachedEmbedder>> {
        let Automatic { models, caching, own, commits, .. } = match self {
            Self::Fixed(embedder) => return Some(embedder.clone()),
            Self::Unchosen(builtin) => {
                return file.embedder.as_ref().is_some_and(BuiltinModel::is).then(|| builtin.clone());
            }
            Self::Automatic(automatic) => &**automatic,
        };
        let id = file.embedder.as_ref()?;
        if id.name().starts_with(SERVER_PREFIX) {
            let (mut commits, file) = (hold(commits), Arc::downgrade(file));
            commits.retain(|known| known.strong_count() > 0 && !known.ptr_eq(&file));
            commits.push(file);
        }
        let lazy = || {
            let commits = commits.clone();
            models.lazy(id, move || {
                let newest = hold(&commits).iter().rev().find_map(Weak::upgrade);
                Sample::of(&newest?)
            })
        };
        Some(own.get_or_init(|| CachedEmbedder::new(lazy(), caching)).clone())
    }

    pub fn for_queries(&self, file: &Arc<Catalog>) -> Option<Arc<CachedEmbedder>> {
        self.undecided(file).map(|automatic| automatic.default.clone()).or_else(|| self.for_writing(file))
    }

    /// What will choose the model, if `file` is new and that is left to its first episodes.
    pub fn undecided(&self, file: &Catalog) -> Option<&Arc<Automatic>> {
        if let (Self::Automatic(automatic), false) = (self, file.has_origin()) {
            Some(automatic)
        } else {
            None
        }
    }

    /// Like [`for_writing`](Self::for_writing), but a model that cannot be loaded fails here and now.
    pub fn load(&self, file: &Arc<Catalog>) -> Result<Option<Arc<dyn Embedder>>> {
        match (self, &file.embedder) {
            (Self::Automatic(automatic), Some(id)) => {
                automatic.models.load_recorded(id, || Sample::of(file)).map(Some)
            }
            _ => Ok(self.for_writing(file).map(|cached| cached.embedder.clone())),
        }
    }
}

impl Automatic {
    /// The model for first episodes that call for `name`.
    pub fn load(&self, name: &str) -> Result<Arc<dyn Embedder>> {
        self.models.load_for_new_file(name).and_then(|model| check_id(&model.id()).map(|()| model))
    }

    #[cfg(feature = "import")]
    pub fn name_for(&self, name: &str) -> String {
        self.models.name_for_new_file(name)
    }

    /// The model for first episodes whose vectors come from the model `id`, by way of the file `source`.
    pub fn inherit(&self, id: &EmbedderId, source: Option<&Arc<Catalog>>) -> Arc<dyn Embedder> {
        let source = source.cloned();
        self.models.lazy(id, move || Sample::of(source.as_ref()?))
    }

    pub fn guess(&self) -> Result<Option<Arc<dyn Embedder>>> {
        self.models.guess()
    }
}
