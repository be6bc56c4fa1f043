//! The seam between the database and whatever turns text into vectors.

use std::fmt;
use std::sync::Arc;

/// Whatever went wrong inside an [`Embedder`].
pub type EmbedError = Box<dyn std::error::Error + Send + Sync>;

/// Turns texts into vectors whose cosine measures how alike they are.
pub trait Embedder: Send + Sync {
    /// Says which model this is. A file records it, and refuses any other from then on.
    fn id(&self) -> EmbedderId;

    /// Returns one vector for each text, in order. The database normalises them, and never asks
    /// for the empty text.
    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError>;
}

impl<E: Embedder + ?Sized> Embedder for Arc<E> {
    fn id(&self) -> EmbedderId {
        E::id(self)
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        E::embed(self, texts)
    }
}

/// What a file remembers of its embedder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EmbedderId {
    name: String,
    fingerprint: String,
    dimension: usize,
}

impl EmbedderId {
    /// The `name` is for people. The `fingerprint` decides whether two embedders are the same, so
    /// it must change whenever the vectors would: with the weights, the tokenizer or the pooling.
    pub fn new(name: impl Into<String>, fingerprint: impl Into<String>, dimension: usize) -> Self {
        Self { name: name.into(), fingerprint: fingerprint.into(), dimension }
    }

    /// The model's name, such as `sentence-transformers/all-MiniLM-L6-v2`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text that tells this model from every other.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// The length of the model's vectors.
    pub fn dimension(&self) -> usize {
        self.dimension
    }
}

impl fmt::Display for EmbedderId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} (fingerprint {:?}, {} dimensions)", self.name, self.fingerprint, self.dimension)
    }
}
