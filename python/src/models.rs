//! The models that a database names, each loaded when a text first needs it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use episodb::embed::{DEFAULT_MODEL, ModelError, SentenceModel};
use episodb::{EmbedError, Embedder, EmbedderId};

pub type Shared = Arc<dyn Embedder>;

/// That of [`DEFAULT_MODEL`].
const DEFAULT_DIMENSION: usize = 384;

/// Those that have been loaded, by name. Clones share them.
#[derive(Clone, Default)]
pub struct Models(Arc<Mutex<HashMap<String, Shared>>>);

impl Models {
    /// A file chooses the name, so it is never taken for a path.
    pub fn load(&self, name: &str) -> Result<Shared, ModelError> {
        let loaded = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(model) = loaded().get(name) {
            return Ok(model.clone());
        }
        let model = Arc::new(SentenceModel::from_hub(name)?);
        Ok(loaded().entry(name.into()).or_insert(model).clone())
    }

    /// Loads the model of a file, with the settings that the file was made with.
    pub fn load_recorded(&self, id: &EmbedderId) -> Result<Shared, ModelError> {
        self.load(id.name()).map(|model| model.variant(id).unwrap_or(model))
    }

    /// The same, put off until a text needs it.
    pub fn recorded(&self, id: EmbedderId) -> Shared {
        Arc::new(Recorded { id, models: self.clone() })
    }

    /// The default model, for queries alone: its id lacks the fingerprint, so no file may record it.
    pub fn provisional(&self) -> Shared {
        Arc::new(Provisional(self.clone()))
    }
}

struct Recorded {
    id: EmbedderId,
    models: Models,
}

impl Embedder for Recorded {
    fn id(&self) -> EmbedderId {
        self.id.clone()
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let (file, advice) = (&self.id, "open it with its own embedder");
        let model = self
            .models
            .load_recorded(file)
            .map_err(|error| format!("the database uses {file}; {advice}: {error}"))?;
        if !model.id().is_same_model(file) {
            return Err(
                format!("the database uses {file}, but that name is now {}; {advice}", model.id()).into()
            );
        }
        model.embed(texts)
    }
}

struct Provisional(Models);

impl Embedder for Provisional {
    fn id(&self) -> EmbedderId {
        EmbedderId::new(DEFAULT_MODEL, "", DEFAULT_DIMENSION)
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        self.0.load(DEFAULT_MODEL)?.embed(texts)
    }
}
