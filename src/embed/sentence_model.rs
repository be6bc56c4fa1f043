//! The embedder: texts to windows, windows to batches, and their vectors back to texts.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::bert::Bert;
use super::files::{Bytes, SETTINGS_FILES, TOKENIZER, WEIGHTS, read_file};
use super::identity::{Fingerprint, Origin};
use super::reading::{Reader, Reading};
use super::scheduler::Scheduler;
use super::settings::{Encoding, Settings};
use super::tensors::TensorReader;
use super::windows::{Prompt, Window, WindowCutter};
use super::{ModelError, ModelFiles};
use crate::threads;
use crate::{EmbedError, Embedder, EmbedderId};

/// With fewer texts than this, tokenizing is quicker than waking the thread pool.
const FEWEST_TEXTS_TO_SHARE: usize = 16;

/// A BERT sentence-transformers model, such as all-MiniLM-L6-v2.
///
/// Its vectors have unit length, and each depends on its own text alone, to the bit. A text longer
/// than the model's window is the mean of up to eight windows spread over it. The
/// [`BuiltinModel`](crate::BuiltinModel) stands in for what those leave out, and for words that the model cannot read.
///
/// Work is shared over the current rayon pool. A text that fits, embedded alone, never touches the pool, and a few
/// texts do not wait for it while it is busy with others'.
pub struct SentenceModel {
    id: EmbedderId,
    /// The id without the default prompt and `truncate_dim`, which databases of version 0.1.0 record.
    plain_id: EmbedderId,
    prompt: Prompt,
    reader: Arc<Reader>,
    bert: Arc<Bert>,
    scheduler: Arc<Scheduler>,
}

impl SentenceModel {
    /// Loads the model in a folder, laid out as on the hub.
    pub fn from_dir(path: impl AsRef<Path>) -> Result<Self, ModelError> {
        let folder = path.as_ref();
        let settings = Settings::take_from(&mut ModelFiles::read(folder, &SETTINGS_FILES)?)?;
        let model = Self::assemble(&settings, &read_file(folder, TOKENIZER)?, || read_file(folder, WEIGHTS))?;
        Ok(match Origin::read(folder) {
            Some(origin) => model.named_after(origin),
            None => model,
        })
    }

    /// Loads a model from memory.
    pub fn from_bytes(mut files: ModelFiles) -> Result<Self, ModelError> {
        let settings = Settings::take_from(&mut files)?;
        Self::assemble(&settings, &files.take(TOKENIZER)?, || files.take(WEIGHTS))
    }

    fn assemble(
        settings: &Settings,
        tokenizer_json: &[u8],
        weights: impl FnOnce() -> Result<Bytes, ModelError>,
    ) -> Result<Self, ModelError> {
        let mut fingerprint = Fingerprint::new(settings);
        let (cutter, bert) = threads::join(
            || WindowCutter::new(tokenizer_json, settings),
            || {
                fingerprint.add(tokenizer_json);
                Bert::load(settings, &mut TensorReader::new(weights()?, &mut fingerprint)?)
            },
        );
        let (bert, cutter) = (bert?, cutter?);
        Ok(Self {
            id: fingerprint.to_id(settings, &settings.encoding),
            plain_id: fingerprint.to_id(settings, &Encoding::default()),
            prompt: cutter.prompt(&settings.encoding)?,
            reader: Reader::new(cutter).into(),
            bert: bert.into(),
            scheduler: Arc::default(),
        })
    }

    /// Returns the token ids of `text`, a list for each window.
    #[cfg(feature = "unstable")]
    #[doc(hidden)]
    pub fn tokenize(&self, text: &str) -> Result<Vec<Vec<u32>>, ModelError> {
        Ok(self.reader.cutter.cut(&self.prompt, text)?.windows)
    }

    pub(super) fn named_after(self, origin: Origin) -> Self {
        Self { id: origin.rename(self.id), ..self }
    }
}

impl Embedder for SentenceModel {
    fn id(&self) -> EmbedderId {
        self.id.clone()
    }

    fn variant(&self, id: &EmbedderId) -> Option<Arc<dyn Embedder>> {
        if !self.plain_id.is_same_model(id) {
            return None;
        }
        let (reader, bert, scheduler) = (self.reader.clone(), self.bert.clone(), self.scheduler.clone());
        Some(Arc::new(Self {
            id: id.clone(),
            plain_id: id.clone(),
            prompt: Prompt::default(),
            reader,
            bert,
            scheduler,
        }))
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let are_many = texts.len() >= FEWEST_TEXTS_TO_SHARE;
        let readings = threads::map_if(are_many, texts, |text| self.reader.read(&self.prompt, text));
        let readings: Vec<Reading> = readings.into_iter().collect::<Result<_, _>>()?;
        let windows: Vec<&Window> = readings.iter().flat_map(|reading| &reading.windows).collect();
        let vectors = self.scheduler.run(&windows, |batch| self.bert.embed(batch, self.prompt.unpooled));
        let (mut vectors, dimension) = (vectors.into_iter(), self.id.dimension());
        let complete = |reading: &Reading| {
            let count = reading.windows.len();
            let mean = (count > 0).then(|| mean_direction(vectors.by_ref().take(count), dimension));
            Ok(reading.complete(mean.transpose()?, dimension))
        };
        readings.iter().map(complete).collect()
    }
}

impl fmt::Debug for SentenceModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SentenceModel").field("id", &self.id).finish_non_exhaustive()
    }
}

fn mean_direction(vectors: impl Iterator<Item = Vec<f32>>, dimension: usize) -> Result<Vec<f32>, ModelError> {
    let mut sum = vec![0.0; dimension];
    for mut vector in vectors {
        vector.truncate(dimension);
        sum.iter_mut().zip(normalised(vector)?).for_each(|(sum, value)| *sum += value);
    }
    normalised(sum)
}

fn normalised(mut vector: Vec<f32>) -> Result<Vec<f32>, ModelError> {
    let norm = vector.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt();
    if !norm.is_normal() {
        return Err(ModelError::invalid(WEIGHTS, "it gives a vector that is zero or not finite"));
    }
    vector.iter_mut().for_each(|value| *value = (f64::from(*value) / norm) as f32);
    Ok(vector)
}
