//! Choosing a model, and loading it no sooner than it is needed.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Args;
use episodb::embed::{Hub, ModelError, SentenceModel};
use episodb::llm::ServerEmbedder;
use episodb::{Database, EmbedError, Embedder, EmbedderId, Snapshot};

use crate::llm;
use crate::terminal::progress;

const SERVER_VARIABLE: &str = "EPISODB_EMBED_URL";
const KEY_VARIABLE: &str = "EPISODB_EMBED_KEY";

#[derive(Args)]
pub struct ModelArgs {
    /// A model's name on Hugging Face, its folder, or server:NAME for one at EPISODB_EMBED_URL [env: EPISODB_MODEL]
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

    /// The model to use with `database`. Only `--model` is loaded at once.
    pub fn for_database(&self, database: &Snapshot) -> Result<Option<Model>> {
        if let Some(explicit) = &self.model {
            return Ok(Some(Model::loaded(load_for(explicit, Some(database))?)));
        }
        let (recorded, database) = (database.info().embedder, Some(database.clone()));
        Ok(recorded.map(|id| Model { id, preferred: self.preferred(), database, loaded: OnceLock::new() }))
    }
}

/// A model that is ready to embed.
pub struct Loaded(Arc<dyn Embedder>);

impl Loaded {
    /// Gives the model the settings that `database` was made with.
    fn new(model: impl Embedder + 'static, database: Option<&Snapshot>) -> Self {
        let variant = recorded_id(database).and_then(|id| model.variant(&id));
        Self(variant.unwrap_or_else(|| Arc::new(model)))
    }

    fn embedder(&self) -> &dyn Embedder {
        &*self.0
    }
}

impl From<SentenceModel> for Loaded {
    fn from(model: SentenceModel) -> Self {
        Self::new(model, None)
    }
}

fn recorded_id(database: Option<&Snapshot>) -> Option<EmbedderId> {
    database?.info().embedder
}

/// An embedder whose id is known before it is loaded. The library asks it only for new texts, so
/// work that has none never pays for the model.
pub struct Model {
    id: EmbedderId,
    preferred: Option<PathBuf>,
    /// What to check it against, once it is loaded.
    database: Option<Snapshot>,
    /// A failure is kept too, or each query of a batch would try again.
    loaded: OnceLock<Result<Loaded, String>>,
}

impl Model {
    pub fn loaded(model: Loaded) -> Self {
        Self { id: model.embedder().id(), preferred: None, database: None, loaded: Ok(model).into() }
    }

    pub fn get(&self) -> Result<&dyn Embedder, &str> {
        let loaded = self.loaded.get_or_init(|| self.load().map_err(|error| format!("{error:#}")));
        loaded.as_ref().map(Loaded::embedder).map_err(String::as_str)
    }

    fn load(&self) -> Result<Loaded> {
        let model = match &self.preferred {
            Some(preferred) => load_for(preferred, self.database.as_ref())?,
            None => load_recorded_for(self.id.name(), self.database.as_ref())?,
        };
        let (file, given) = (&self.id, model.embedder().id());
        ensure!(given.is_same_model(file), "wrong embedder: the database uses {file}, not {given}");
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
pub fn load(name_or_folder: &Path) -> Result<Loaded> {
    load_for(name_or_folder, None)
}

fn load_for(name_or_folder: &Path, database: Option<&Snapshot>) -> Result<Loaded> {
    let name = name_or_folder.to_string_lossy();
    if let Some(served) = name.strip_prefix(ServerEmbedder::PREFIX) {
        return connect(served, database);
    }
    let model = match name_or_folder.is_dir() {
        true => SentenceModel::from_dir(name_or_folder)?,
        false => hub()
            .load(&name)
            .with_context(|| format!("there is no folder {name}, and no model loads by that name"))?,
    };
    Ok(Loaded::new(model, database))
}

/// Loads the model called `name`: from `preferred` if that is the one, and otherwise by its name.
pub fn load_named(name: &str, preferred: Option<&Path>) -> Result<Loaded> {
    let found = preferred.map(load).transpose()?.filter(|model| model.embedder().id().name() == name);
    found.map_or_else(|| load_recorded(name), Ok)
}

/// Loads a model that a file named. A file never gets to choose a path or an address.
pub fn load_recorded(name: &str) -> Result<Loaded> {
    load_recorded_for(name, None)
}

fn load_recorded_for(name: &str, database: Option<&Snapshot>) -> Result<Loaded> {
    if let Some(served) = name.strip_prefix(ServerEmbedder::PREFIX) {
        return connect(served, database);
    }
    match hub().load(name) {
        Err(ModelError::InvalidName { .. }) => {
            bail!("the model {name:?} is not from Hugging Face; give its folder with --model DIR")
        }
        loaded => Ok(Loaded::new(loaded?, database)),
    }
}

fn connect(name: &str, database: Option<&Snapshot>) -> Result<Loaded> {
    let url = env::var(SERVER_VARIABLE).ok().filter(|url| !url.is_empty()).with_context(|| {
        format!(
            "the model {name:?} is on a server; set {SERVER_VARIABLE}, such as to http://localhost:11434/v1"
        )
    })?;
    let cannot = || format!("cannot embed with the server's {name:?} at {SERVER_VARIABLE}");
    let (client, recorded) =
        (llm::client(&url, name, KEY_VARIABLE).with_context(cannot)?, recorded_id(database));
    let model = ServerEmbedder::connect_for(client, recorded.as_ref()).with_context(cannot)?;
    // A served model's fingerprint is only its name, so one that has the database's must prove itself.
    if let Some(database) = database.filter(|_| recorded == Some(model.id())) {
        model.check_against(database).map_err(|cause| anyhow!(cause))?;
    }
    Ok(Loaded(Arc::new(model)))
}

/// Shows a bar once a download begins.
pub fn hub() -> Hub {
    let shown = Mutex::new(None);
    Hub::from_env().on_wait(progress::waiting).on_progress(move |download| {
        let mut shown = shown.lock().unwrap_or_else(PoisonError::into_inner);
        if download.received == 0 {
            *shown = None;
        }
        shown
            .get_or_insert_with(|| progress::bytes("Downloading", download.total).with_message(download.file))
            .set_position(download.received);
    })
}
