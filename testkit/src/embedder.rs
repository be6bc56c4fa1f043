//! An embedder that needs no model.

use episodb::{EmbedError, Embedder, EmbedderId};

/// Sums a fixed random vector for each word, so texts that share words are alike.
#[derive(Clone, Copy)]
pub struct WordEmbedder(pub usize);

fn scramble(state: u64) -> u64 {
    (state ^ state >> 31).wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407)
}

impl WordEmbedder {
    pub fn vector(self, text: &str) -> Vec<f32> {
        let mut sum = vec![0.0; self.0];
        for word in text.split(' ') {
            // A generator of our own, since the golden file holds these vectors for good.
            let mut state = word.bytes().fold(7u64, |hash, byte| scramble(hash ^ u64::from(byte)));
            for x in &mut sum {
                state = scramble(state);
                *x += (state >> 40) as f32 / (1 << 24) as f32 - 0.5;
            }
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
