//! Choosing a model, and loading it no sooner than it is needed.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use episodb::embed::{Hub, ModelError, SentenceModel};
use episodb::{Database, EmbedError, Embedder, EmbedderId};

use crate::terminal::progress;

#[derive(Args)]
pub struct ModelArgs {
    /// A model's name on Hugging Face, or its folder [env: EPISODB_MODEL]
    #[arg(long, value_name = "NAME|DIR")]
    pub model: Option<PathBuf>,
}

impl ModelArgs {
    /// The model of `--model`, or else of the environment.
    pub fn preferred(&self) -> Option<PathBuf> {
        self.model
            .clone()
            .or_else(|| env::var_os("EPISODB_MODEL").filter(|name| !name.is_empty()).map(Into::into))
    }

    /// The model to use with a database that records `recorded`. Only `--model` is loaded at once.
    pub fn for_database(&self, recorded: Option<EmbedderId>) -> Result<Option<Model>> {
        if let Some(explicit) = &self.model {
            return Ok(Some(Model::loaded(load(explicit)?)));
        }
        Ok(recorded.map(|id| Model { id, preferred: self.preferred(), loaded: OnceLock::new() }))
    }
}

/// An embedder whose id is known before it is loaded. The library asks it only for new texts, so
/// work that has none never pays for the model.
pub struct Model {
    id: EmbedderId,
    preferred: Option<PathBuf>,
    /// A failure is kept too, or each query of a batch would try again.
    loaded: OnceLock<Result<SentenceModel, String>>,
}

impl Model {
    pub fn loaded(model: SentenceModel) -> Self {
        Self { id: model.id(), preferred: None, loaded: Ok(model).into() }
    }

    pub fn get(&self) -> Result<&SentenceModel, &str> {
        let loaded = self.loaded.get_or_init(|| self.load().map_err(|error| format!("{error:#}")));
        loaded.as_ref().map_err(String::as_str)
    }

    fn load(&self) -> Result<SentenceModel> {
        let model = self.preferred.as_deref().map_or_else(|| load_recorded(self.id.name()), load)?;
        let (file, given) = (&self.id, model.id());
        ensure!(
            given.fingerprint() == file.fingerprint(),
            "wrong embedder: the database uses {file}, not {given}"
        );
        Ok(model)
    }
}

impl Embedder for Model {
    fn id(&self) -> EmbedderId {
        self.id.clone()
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        self.get()?.embed(texts)
    }
}

pub fn attach(database: Database, embedder: Option<impl Embedder + 'static>) -> Result<Database> {
    Ok(embedder.into_iter().try_fold(database, Database::with_embedder)?)
}

/// Loads a model that the user named.
pub fn load(name_or_folder: &Path) -> Result<SentenceModel> {
    if name_or_folder.is_dir() {
        return Ok(SentenceModel::from_dir(name_or_folder)?);
    }
    let name = name_or_folder.to_string_lossy();
    hub().load(&name).with_context(|| format!("there is no folder {name}, and no model loads by that name"))
}

/// Loads the model called `name`: from `preferred` if that is the one, and otherwise by its name.
pub fn load_named(name: &str, preferred: Option<&Path>) -> Result<SentenceModel> {
    let found = preferred.map(load).transpose()?.filter(|model| model.id().name() == name);
    found.map_or_else(|| load_recorded(name), Ok)
}

/// Loads a model that a file named. A file never gets to choose a path.
pub fn load_recorded(name: &str) -> Result<SentenceModel> {
    match hub().load(name) {
        Err(ModelError::InvalidName { .. }) => {
            bail!("the model {name:?} is not from Hugging Face; give its folder with --model DIR")
        }
        loaded => Ok(loaded?),
    }
}

/// Shows a bar once a download begins.
pub fn hub() -> Hub {
    let shown = Mutex::new(None);
    Hub::from_env().on_progress(move |download| {
        let mut shown = shown.lock().unwrap_or_else(PoisonError::into_inner);
        if download.received == 0 {
            *shown = None;
        }
        shown
            .get_or_insert_with(|| progress::bytes("Downloading", download.total).with_message(download.file))
            .set_position(download.received);
    })
}
