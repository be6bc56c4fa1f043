//! An embedder with no weights, which hashes a text's words into a vector.
//!
//! Files depend on every bit of its vectors, so nothing here can change. It counts in integers, and its only
//! floating-point operations are those that IEEE 754 defines exactly.

mod features;
mod sketch;
#[cfg(any(feature = "embed", feature = "llm"))]
mod stand_in;

#[cfg(any(feature = "embed", feature = "llm"))]
pub(crate) use stand_in::{SKIPPED_SHARE, blend};

use crate::threads;
use crate::types::{EmbedError, Embedder, EmbedderId};

const FINGERPRINT: &str = "hashed words 1";
const DIMENSION: usize = 384;
/// Less text than this is embedded before other threads would wake.
const SHARED_BYTES: usize = 64 << 10;

/// The model `builtin`, which needs no weights and no download, and embeds a sentence in microseconds.
///
/// Texts are alike to it if they share words, pairs of words and groups of letters, in any script. It knows no
/// synonyms. Its vectors are the same on every platform and in every release.
///
/// A file that was made with it gets it again, however it is opened.
///
/// ```
/// use episodb::{BuiltinModel, Database, Episode};
///
/// let memory = Database::in_memory()?.with_embedder(BuiltinModel)?;
/// memory.insert([Episode::new("tea").task("boil the kettle"), Episode::new("bug").task("fix the build")])?;
/// let hits = memory.snapshot()?.similar("the builds are broken").run()?;
/// assert_eq!(hits[0].episode().id(), "bug");
/// # Ok::<(), episodb::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct BuiltinModel;

impl BuiltinModel {
    /// What a file records, and what [`Models`](crate::Models) loads it by.
    pub const NAME: &str = "builtin";

    pub(crate) fn is(id: &EmbedderId) -> bool {
        id.fingerprint() == FINGERPRINT && id.dimension() == DIMENSION
    }
}

impl Embedder for BuiltinModel {
    fn id(&self) -> EmbedderId {
        EmbedderId::new(Self::NAME, FINGERPRINT, DIMENSION)
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let embed = |text: &&str| features::embed(text, DIMENSION);
        let is_much = texts.iter().map(|text| text.len()).sum::<usize>() > SHARED_BYTES;
        Ok(threads::map_if(is_much, texts, embed))
    }
}
