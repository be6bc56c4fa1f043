//! `/embeddings`.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

use super::exchange::Endpoint;
use super::windows::Windows;
use super::{Client, LlmError};
use crate::builtin::{SKIPPED_SHARE, blend};
use crate::kernel;
use crate::types::{EmbedError, Embedder, EmbedderId, SERVER_PREFIX, vector};

/// Inputs in a request. Some servers take no more.
const BATCH: usize = 32;
/// A refused text shorter than this is not split and retried, since its length cannot be the cause.
const SHORTEST_HALVED: usize = 64;
/// Two vectors this close are of the same tokens, and differ only by rounding.
const SAME_TOKENS_COSINE: f64 = 0.999_98;
/// Leaves room for another quantisation of one model. The vectors of unrelated models are nearly orthogonal.
const SAME_MODEL_COSINE: f64 = 0.9;

#[derive(Deserialize)]
struct Embeddings {
    data: Vec<Embedding>,
}

#[derive(Deserialize)]
struct Embedding {
    /// Gemini leaves it out.
    index: Option<usize>,
    embedding: Vec<f32>,
}

/// An [`Embedder`] that asks a server.
///
/// Its id holds the model's name and dimension, and neither the address nor the key, so a database
/// can move to another server. A text of over 1,024 bytes, or fewer if the model's context is short,
/// gets the mean of several windows. The [`BuiltinModel`](crate::BuiltinModel) stands in for what they leave out.
///
/// ```no_run
/// use episodb::Database;
/// use episodb::llm::{Client, ServerEmbedder};
///
/// let embedder = ServerEmbedder::connect(Client::new("http://localhost:11434/v1", "nomic-embed-text")?)?;
/// let memory = Database::open_or_create("memory.epdb")?.with_embedder(embedder)?;
/// # Ok::<(), episodb::EmbedError>(())
/// ```
#[derive(Clone, Debug)]
pub struct ServerEmbedder {
    client: Client,
    dimension: usize,
    windows: Windows,
}

impl ServerEmbedder {
    /// Stands before the model's name in the [name](EmbedderId::name) that a database records.
    pub const PREFIX: &str = SERVER_PREFIX;

    /// Embeds a few texts, to learn the model's dimension and how much of a text it reads.
    pub fn connect(client: Client) -> Result<Self, LlmError> {
        Self::connect_for(client, None)
    }

    /// As [`connect`](Self::connect), for a database that records this id. If the id is this model's, it
    /// gives the window size, so only one word has to be embedded.
    pub fn connect_for(client: Client, recorded: Option<&EmbedderId>) -> Result<Self, LlmError> {
        let dimension = request(&client, &["dimension"], None)?.iter().map(Vec::len).sum();
        let [larger @ .., smallest] = Windows::ALL;
        let embedder = Self { client, dimension, windows: smallest };
        if let Some(recorded) = recorded.and_then(|id| embedder.with_windows_of(id)) {
            return Ok(recorded);
        }
        for windows in larger {
            if embedder.reads_whole(windows)? {
                return Ok(Self { windows, ..embedder });
            }
        }
        Ok(embedder)
    }

    fn with_windows_of(&self, id: &EmbedderId) -> Option<Self> {
        let mut variants = Windows::ALL.into_iter().map(|windows| Self { windows, ..self.clone() });
        variants.find(|variant| variant.id().is_same_model(id))
    }

    /// Whether the model reads all of a window of this size. A server may refuse a longer text, fail, or
    /// truncate it silently, so this embeds two that differ only at the end.
    fn reads_whole(&self, windows: Windows) -> Result<bool, LlmError> {
        let embed = |probe: &str| Ok(request(&self.client, &[probe], Some(self.dimension))?.concat());
        let [first, second] = windows.probes();
        match embed(&first).and_then(|first| Ok(kernel::precise_dot(&first, &embed(&second)?))) {
            Ok(cosine) => Ok(cosine < SAME_TOKENS_COSINE),
            Err(LlmError::Unavailable { status: 500, .. } | LlmError::Malformed { .. }) => Ok(false),
            Err(error) if may_be_too_large(&error) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Returns a unit vector for each input. A batch that the server refuses is halved, and then a text.
    fn embed_batch(&self, inputs: &[&str]) -> Result<Vec<Vec<f32>>, LlmError> {
        let refusal = match request(&self.client, inputs, Some(self.dimension)) {
            Err(error) if may_be_too_large(&error) => error,
            result => return result,
        };
        match inputs {
            [text] if text.len() >= SHORTEST_HALVED => {
                let (start, end) = text.split_at(text.floor_char_boundary(text.len() / 2));
                let halves = self.embed_batch(&[start, end])?;
                let sum: Vec<f32> = halves[0].iter().zip(&halves[1]).map(|(a, b)| a + b).collect();
                Ok(vec![vector::unit(&sum, None, "the halves' mean").or(Err(refusal))?.into_owned()])
            }
            [] | [_] => Err(refusal),
            _ => {
                let (first, second) = inputs.split_at(inputs.len() / 2);
                Ok([self.embed_batch(first)?, self.embed_batch(second)?].concat())
            }
        }
    }
}

impl Embedder for ServerEmbedder {
    fn id(&self) -> EmbedderId {
        let (name, Windows { most, bytes }) =
            (format!("{}{}", Self::PREFIX, self.client.model), self.windows);
        EmbedderId::new(&name, format!("{name}, {most} windows of {bytes} bytes"), self.dimension)
            .with_stand_in()
    }

    fn variant(&self, id: &EmbedderId) -> Option<Arc<dyn Embedder>> {
        Some(Arc::new(self.with_windows_of(id)?))
    }

    fn min_cosine(&self) -> Option<f64> {
        Some(SAME_MODEL_COSINE)
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let (owners, inputs): (Vec<usize>, Vec<&str>) = texts
            .iter()
            .enumerate()
            .flat_map(|(owner, text)| self.windows.cut(text).map(move |window| (owner, window)))
            .unzip();
        let mut sums = vec![vec![0.0; self.dimension]; texts.len()];
        for (owners, inputs) in owners.chunks(BATCH).zip(inputs.chunks(BATCH)) {
            for (&owner, vector) in owners.iter().zip(self.embed_batch(inputs)?) {
                sums[owner].iter_mut().zip(vector).for_each(|(sum, x)| *sum += x);
            }
        }
        for (sum, text) in sums.iter_mut().zip(texts).filter(|(_, text)| self.windows.skips_some_of(text)) {
            *sum = blend(sum, text, SKIPPED_SHARE);
        }
        Ok(sums)
    }
}

/// Each server has its own words for a text or a batch that is too large, so any refusal of the content
/// counts.
fn may_be_too_large(error: &LlmError) -> bool {
    matches!(error, LlmError::Refused { status: 400 | 413 | 422 | 500, .. })
}

/// Returns a unit vector for each input, in order.
fn request(client: &Client, inputs: &[&str], dimension: Option<usize>) -> Result<Vec<Vec<f32>>, LlmError> {
    let endpoint = Endpoint::new(client, "embeddings");
    let Embeddings { data } =
        endpoint.post(&json!({"model": client.model, "input": inputs, "encoding_format": "float"}))?;
    // Those without an index take the places that are left, in order.
    let mut left = (0..inputs.len()).filter(|&index| data.iter().all(|found| found.index != Some(index)));
    let mut data: Vec<_> = data
        .iter()
        .map(|found| (found.index.or_else(|| left.next()).unwrap_or(inputs.len()), found))
        .collect();
    data.sort_by_key(|&(index, _)| index);
    if !data.iter().map(|&(index, _)| index).eq(0..inputs.len()) {
        return Err(endpoint
            .malformed(format_args!("it does not hold one vector for each of {} texts", inputs.len())));
    }
    let normalise = |(index, found): (usize, &Embedding)| {
        let unit = vector::unit(&found.embedding, dimension, format_args!("embedding {index}"));
        Ok(unit.map_err(|flaw| endpoint.malformed(flaw))?.into_owned())
    };
    data.into_iter().map(normalise).collect()
}
