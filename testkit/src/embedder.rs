//! An embedder that needs no model.

use episodb::{EmbedError, Embedder, EmbedderId};

/// Sums a fixed random vector for each word, so texts that share words are alike.
#[derive(Clone, Copy)]
pub struct WordEmbedder(pub usize);

impl WordEmbedder {
    pub fn vector(self, text: &str) -> Vec<f32> {
        let mut sum = vec![0.0; self.0];
        for word in text.split(' ') {
            let seed = word.bytes().fold(7u64, |hash, byte| hash.wrapping_mul(257).wrapping_add(byte.into()));
            let mut random = fastrand::Rng::with_seed(seed);
            sum.iter_mut().for_each(|x| *x += random.f32() - 0.5);
        }
        sum
    }
}

impl Embedder for WordEmbedder {
    fn id(&self) -> EmbedderId {
        EmbedderId::new("random words", "words-1", self.0)
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        assert!(!texts.contains(&""), "the empty text was embedded");
        Ok(texts.iter().map(|text| self.vector(text)).collect())
    }
}
