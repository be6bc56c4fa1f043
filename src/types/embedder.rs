//! The interface between the database and whatever turns text into vectors.

use std::fmt;
use std::sync::Arc;

use super::vector;
use crate::error::{Error, Result};

/// Whatever went wrong inside an [`Embedder`].
pub type EmbedError = Box<dyn std::error::Error + Send + Sync>;

/// Turns texts into vectors whose cosine measures how alike they are.
pub trait Embedder: Send + Sync {
    /// Says which model this is. A file records it, and refuses any other from then on.
    fn id(&self) -> EmbedderId;

    /// Returns one vector for each text, in order. The database normalises them, and never asks
    /// for the empty text.
    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError>;

    /// Returns this model reconfigured so that its id is `id`, if it can be. A database calls this with the
    /// id that it records, and so keeps the settings that it was made with even where a new file would get
    /// others.
    fn variant(&self, id: &EmbedderId) -> Option<Arc<dyn Embedder>> {
        let _ = id;
        None
    }

    /// Give a cosine if the id is no proof of which model this is, as with a server that answers to any name.
    /// A database then has it embed a stored text again, and refuses it below that cosine with the stored
    /// vector.
    fn min_cosine(&self) -> Option<f64> {
        None
    }
}

macro_rules! embedder_behind {
    ($($pointer:ident),*) => {$(
        impl<E: Embedder + ?Sized> Embedder for $pointer<E> {
            fn id(&self) -> EmbedderId {
                E::id(self)
            }

            fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
                E::embed(self, texts)
            }

            fn variant(&self, id: &EmbedderId) -> Option<Arc<dyn Embedder>> {
                E::variant(self, id)
            }

            fn min_cosine(&self) -> Option<f64> {
                E::min_cosine(self)
            }
        }
    )*};
}

embedder_behind!(Arc, Box);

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

    /// Whether the two give the same vectors, whatever they are called.
    pub fn is_same_model(&self, other: &Self) -> bool {
        self.fingerprint == other.fingerprint && self.dimension == other.dimension
    }
}

impl fmt::Display for EmbedderId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} (fingerprint {:?}, {} dimensions)", self.name, self.fingerprint, self.dimension)
    }
}

fn describe(embedder: Option<&EmbedderId>) -> String {
    embedder.map_or_else(|| "supplied vectors and no model".to_owned(), EmbedderId::to_string)
}

/// Refuses to mix vectors from different embedders. `None` stands for vectors that callers supply.
pub(crate) fn check_embedder(file: Option<&EmbedderId>, given: Option<&EmbedderId>) -> Result<()> {
    match (file, given) {
        (None, None) => Ok(()),
        (Some(file), Some(given)) if file.is_same_model(given) => Ok(()),
        _ => Err(Error::EmbedderMismatch { file: describe(file), given: describe(given) }),
    }
}

pub(crate) fn embedder_required(file: Option<&EmbedderId>) -> Error {
    Error::EmbedderRequired { file: describe(file) }
}

/// Embeds `texts` as unit vectors, checking the count, dimension and values of what the embedder returns.
pub(crate) fn embed_all(embedder: &dyn Embedder, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
    let vectors = embedder.embed(texts).map_err(Error::embedding)?;
    // A model that is loaded on demand knows its dimension only now.
    let dimension = embedder.id().dimension;
    if vectors.len() != texts.len() {
        let problem = format!("it returned {} vectors for {} texts", vectors.len(), texts.len());
        return Err(Error::Embedding { source: problem.into() });
    }
    let normalise = |(raw, text): (&Vec<f32>, &&str)| {
        let start = &text[..text.floor_char_boundary(60)];
        Ok(vector::unit(raw, Some(dimension), format_args!("the embedding of {start:?}"))?.into_owned())
    };
    vectors.iter().zip(texts).map(normalise).collect()
}
