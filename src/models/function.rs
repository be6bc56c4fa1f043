//! An embedding function that states no id, and is known by what it computes.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::types::{EmbedError, Embedder, EmbedderId};

/// Two runs of one model agree far better than this, and its relatives, such as a fine-tuning, far worse.
const SAME_MODEL_COSINE: f64 = 0.99;
/// The texts that its fingerprint is taken from. Files depend on them.
const PROBES: [&str; 4] =
    ["Open the door.", "a red apple on the table", "What is your order number?", "error 404"];

type Embed = dyn Fn(&[&str]) -> Result<Vec<Vec<f32>>, EmbedError> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Function {
    embed: Arc<Embed>,
    id: EmbedderId,
}

impl Function {
    /// It is of no use until it has an id, from one of the two methods below.
    pub fn new(name: String, embed: Arc<Embed>) -> Self {
        Self { embed, id: EmbedderId::new(name, "", 0) }
    }

    /// Claims to be a file's model, which a stored text then has to confirm.
    pub fn claiming(self, id: EmbedderId) -> Self {
        Self { id, ..self }
    }

    pub fn fingerprinted(self) -> Result<Self> {
        let vectors = (self.embed)(&PROBES).map_err(Error::embedding)?;
        // Which component is largest survives the rounding that differs between machines.
        let peak = |vector: &Vec<f32>| (0..vector.len()).max_by(|&a, &b| vector[a].total_cmp(&vector[b]));
        let peaks: Vec<_> = vectors.iter().map(|vector| peak(vector).unwrap_or(0)).collect();
        let id =
            EmbedderId::new(self.id.name(), format!("peaks {peaks:?}"), vectors.first().map_or(0, Vec::len));
        Ok(Self { id, ..self })
    }
}

impl Embedder for Function {
    fn id(&self) -> EmbedderId {
        self.id.clone()
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        (self.embed)(texts)
    }

    fn min_cosine(&self) -> Option<f64> {
        Some(SAME_MODEL_COSINE)
    }
}
