//! The interface between the database and whatever turns text into vectors.

use std::fmt;
use std::sync::Arc;

use super::{DEFAULT_MODEL, SERVER_PREFIX, vector};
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

/// Ends the fingerprint in a file whose every embedding was made with the built-in model standing in for what
/// its own model does not read. Version 0.1.0 takes that for another model, and so adds no vectors of its own.
const STAND_IN_MARK: &str = " + builtin";

/// A text of ASCII is read whole by any model if it has no more bytes than this, and no longer word than that.
const PLAIN_BYTES: usize = 2000;
const PLAIN_WORD_BYTES: usize = 100;

/// What a file remembers of its embedder.
#[derive(Clone, Debug, Eq)]
pub struct EmbedderId {
    name: String,
    fingerprint: String,
    dimension: usize,
    /// Readable text gets the same vector either way, so this does not make it another model.
    has_stand_in: bool,
}

impl PartialEq for EmbedderId {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.is_same_model(other)
    }
}

impl EmbedderId {
    /// The `name` is for people. The `fingerprint` decides whether two embedders are the same, so
    /// it must change whenever the vectors would: with the weights, the tokenizer or the pooling.
    pub fn new(name: impl Into<String>, fingerprint: impl Into<String>, dimension: usize) -> Self {
        let mut fingerprint = fingerprint.into();
        let unmarked = fingerprint.strip_suffix(STAND_IN_MARK).map(str::len);
        fingerprint.truncate(unmarked.unwrap_or(fingerprint.len()));
        Self { name: name.into(), fingerprint, dimension, has_stand_in: unmarked.is_some() }
    }

    /// The id of a model for whose unread text the built-in one stands in.
    #[cfg(any(feature = "embed", feature = "llm"))]
    pub(crate) fn with_stand_in(self) -> Self {
        Self { has_stand_in: true, ..self }
    }

    /// The fingerprint as a file holds it, which [`new`](Self::new) reads back.
    pub(crate) fn recorded_fingerprint(&self) -> String {
        [self.fingerprint(), if self.has_stand_in { STAND_IN_MARK } else { "" }].concat()
    }

    /// Whether this is the id in a file that version 0.1.0 made with a transformer or a server. That version gave
    /// much the same vector to all texts that the model could not read, and skipped parts of long ones.
    /// [`OpenOptions::copy`](crate::OpenOptions::copy) embeds them again.
    pub fn is_outdated(&self) -> bool {
        let is_hash =
            self.fingerprint.len() == 32 && self.fingerprint.bytes().all(|it| it.is_ascii_hexdigit());
        let name = &self.name;
        let is_transformer =
            name == DEFAULT_MODEL || name.contains('@') || name.ends_with("-layer BERT model");
        !self.has_stand_in && (is_hash && is_transformer || self.fingerprint.starts_with(SERVER_PREFIX))
    }

    /// What an export of supplied vectors calls the model: its name, with its fingerprint unless the name is enough
    /// to load it by. Many models are `a Python callable`.
    #[cfg(feature = "import")]
    pub(crate) fn exact_name(&self) -> String {
        let name = &self.name;
        let is_exact = name.starts_with(SERVER_PREFIX) || *name == self.fingerprint || !name.contains(' ');
        if is_exact { name.clone() } else { self.name_with_fingerprint() }
    }

    fn name_with_fingerprint(&self) -> String {
        format!("{} ({})", self.name, self.fingerprint)
    }

    /// Whether an export may mean this model by `name`.
    pub(crate) fn is_called(&self, name: &str) -> bool {
        name == self.name || name == self.name_with_fingerprint()
    }

    /// Whether a file with this id has only vectors that are better than those of one with `other`.
    pub(crate) fn supersedes(&self, other: &Self) -> bool {
        self.has_stand_in && !other.has_stand_in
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

/// Whether an [outdated](EmbedderId::is_outdated) file's vector for `text` may be wrong, as far as can be told
/// without its model. Latin letters and punctuation are in every vocabulary.
pub(crate) fn may_be_misread(text: &str) -> bool {
    text.len() > PLAIN_BYTES
        || text.contains("\\u")
        || text.chars().any(|char| !matches!(char, '\0'..='\u{24f}' | '\u{2000}'..='\u{206f}'))
        || text.split(|char: char| !char.is_alphanumeric()).any(|word| word.len() > PLAIN_WORD_BYTES)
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
