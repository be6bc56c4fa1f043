//! The files that make up a sentence-transformers model.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use serde::de::DeserializeOwned;

use super::ModelError;

pub(super) const CONFIG: &str = "config.json";
pub(super) const MODULES: &str = "modules.json";
pub(super) const SENTENCE_CONFIG: &str = "sentence_bert_config.json";
pub(super) const POOLING: &str = "1_Pooling/config.json";
pub(super) const TOKENIZER: &str = "tokenizer.json";
pub(super) const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
pub(super) const ENCODING_CONFIG: &str = "config_sentence_transformers.json";
pub(super) const WEIGHTS: &str = "model.safetensors";

/// The small files that every model has.
pub(super) const SETTINGS_FILES: [&str; 4] = [CONFIG, MODULES, SENTENCE_CONFIG, POOLING];
/// The small files that a model may lack.
pub(super) const OPTIONAL_FILES: [&str; 2] = [TOKENIZER_CONFIG, ENCODING_CONFIG];
#[cfg(feature = "hub")]
pub(super) const REQUIRED_FILES: [&str; 6] = [CONFIG, MODULES, SENTENCE_CONFIG, POOLING, TOKENIZER, WEIGHTS];

pub(super) type Bytes = Cow<'static, [u8]>;

/// A model's files, in memory, for [`SentenceModel::from_bytes`](super::SentenceModel::from_bytes).
///
/// Each method takes a `Vec<u8>` or static bytes, such as those of `include_bytes!`. Static `f32`
/// weights are used where they lie, at any alignment.
///
/// ```no_run
/// use episodb::embed::{ModelFiles, SentenceModel};
/// use std::fs::read;
///
/// let files = ModelFiles::new()
///     .config(read("config.json")?)
///     .modules(read("modules.json")?)
///     .sentence_config(read("sentence_bert_config.json")?)
///     .pooling(read("1_Pooling/config.json")?)
///     .tokenizer(read("tokenizer.json")?)
///     .weights(read("model.safetensors")?);
/// let model = SentenceModel::from_bytes(files)?;
/// # Ok::<(), episodb::EmbedError>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct ModelFiles {
    contents: BTreeMap<&'static str, Bytes>,
    /// Where they were read from, if not from memory.
    folder: Option<PathBuf>,
}

impl ModelFiles {
    /// Starts with no files.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets `config.json`.
    pub fn config(self, bytes: impl Into<Cow<'static, [u8]>>) -> Self {
        self.with(CONFIG, bytes)
    }

    /// Sets `modules.json`.
    pub fn modules(self, bytes: impl Into<Cow<'static, [u8]>>) -> Self {
        self.with(MODULES, bytes)
    }

    /// Sets `sentence_bert_config.json`.
    pub fn sentence_config(self, bytes: impl Into<Cow<'static, [u8]>>) -> Self {
        self.with(SENTENCE_CONFIG, bytes)
    }

    /// Sets `1_Pooling/config.json`.
    pub fn pooling(self, bytes: impl Into<Cow<'static, [u8]>>) -> Self {
        self.with(POOLING, bytes)
    }

    /// Sets `tokenizer.json`.
    pub fn tokenizer(self, bytes: impl Into<Cow<'static, [u8]>>) -> Self {
        self.with(TOKENIZER, bytes)
    }

    /// Sets `tokenizer_config.json`, which is needed if `sentence_bert_config.json` has no `max_seq_length`.
    pub fn tokenizer_config(self, bytes: impl Into<Cow<'static, [u8]>>) -> Self {
        self.with(TOKENIZER_CONFIG, bytes)
    }

    /// Sets `config_sentence_transformers.json`, which is needed if it has a default prompt or
    /// `truncate_dim`.
    pub fn encoding_config(self, bytes: impl Into<Cow<'static, [u8]>>) -> Self {
        self.with(ENCODING_CONFIG, bytes)
    }

    /// Sets `model.safetensors`.
    pub fn weights(self, bytes: impl Into<Cow<'static, [u8]>>) -> Self {
        self.with(WEIGHTS, bytes)
    }

    fn with(mut self, file: &'static str, bytes: impl Into<Bytes>) -> Self {
        self.contents.insert(file, bytes.into());
        self
    }

    /// Reads the `required` files, and those of [`OPTIONAL_FILES`] that are there.
    pub(super) fn read(folder: &Path, required: &[&'static str]) -> Result<Self, ModelError> {
        let optional = OPTIONAL_FILES.iter().filter(|file| folder.join(file).exists());
        let files = Self { folder: Some(folder.to_owned()), ..Self::new() };
        required
            .iter()
            .chain(optional)
            .try_fold(files, |files, &file| Ok(files.with(file, read_file(folder, file)?)))
    }

    pub(super) fn has(&self, file: &str) -> bool {
        self.contents.contains_key(file)
    }

    pub(super) fn take(&mut self, file: &'static str) -> Result<Bytes, ModelError> {
        let place = self.folder.as_ref().map_or("ModelFiles".into(), |folder| folder.display().to_string());
        self.contents.remove(file).ok_or(ModelError::MissingFile { place, file })
    }

    pub(super) fn take_json<T: DeserializeOwned>(&mut self, file: &'static str) -> Result<T, ModelError> {
        serde_json::from_slice(&self.take(file)?).map_err(|cause| ModelError::invalid(file, cause))
    }
}

impl fmt::Debug for ModelFiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ModelFiles").field(&self.contents.keys()).finish()
    }
}

pub(super) fn read_file(folder: &Path, file: &'static str) -> Result<Bytes, ModelError> {
    let path = folder.join(file);
    fs::read(&path).map(Bytes::from).map_err(|cause| match cause.kind() {
        io::ErrorKind::NotFound => ModelError::MissingFile { place: folder.display().to_string(), file },
        _ => ModelError::io(&path, cause),
    })
}
