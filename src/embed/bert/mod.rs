//! BERT's forward pass, over windows packed end to end.

mod activations;
mod attention;
mod functions;
mod layers;

use std::ops::Range;

use self::activations::Activations;
use self::layers::{Block, Features, LayerNorm, Scratch};
use super::ModelError;
use super::settings::{Pooling, Settings, Shape};
use super::tensors::{Tensor, TensorReader};
use super::windows::Window;

pub(super) struct Bert {
    shape: Shape,
    pooling: Pooling,
    words: Tensor,
    positions: Tensor,
    token_types: Tensor,
    embedding_norm: LayerNorm,
    blocks: Vec<Block>,
}

impl Bert {
    pub fn load(settings: &Settings, tensors: &mut TensorReader) -> Result<Self, ModelError> {
        let shape = settings.shape;
        let mut table = |name: &str, rows: usize| {
            tensors.read(&format!("embeddings.{name}_embeddings.weight"), &[rows, shape.hidden_size])
        };
        Ok(Self {
            shape,
            pooling: settings.pooling,
            words: table("word", shape.vocab_size)?,
            positions: table("position", shape.max_position_embeddings)?,
            token_types: table("token_type", shape.type_vocab_size)?,
            embedding_norm: LayerNorm::load(tensors, "embeddings.LayerNorm", &shape)?,
            blocks: (0..shape.num_hidden_layers)
                .map(|index| Block::load(tensors, &format!("encoder.layer.{index}"), &shape))
                .collect::<Result<_, _>>()?,
        })
    }

    /// Returns each window's pooled vector, not normalised. Pooling skips the first `unpooled` tokens.
    pub fn embed(&self, windows: &[&Window], unpooled: usize) -> Vec<Vec<f32>> {
        let mut end = 0;
        let spans: Vec<_> = (windows.iter())
            .map(|window| {
                end += window.len();
                end - window.len()..end
            })
            .collect();
        let (mut hidden, mut scratch) = (self.look_up(windows, end), Scratch::new(end, &self.shape));
        for block in &self.blocks {
            block.apply(&spans, &mut hidden, &mut scratch);
        }
        let pool = |span: Range<usize>| {
            let pooled_tokens = match self.pooling {
                Pooling::Mean => span.len(),
                Pooling::Cls => 1,
            };
            let mut sum = vec![0.0; self.shape.hidden_size];
            for token in span.clone().skip(unpooled.min(span.len() - 1)).take(pooled_tokens) {
                sum.iter_mut().zip(hidden.token(token).flatten()).for_each(|(sum, value)| *sum += value);
            }
            sum
        };
        spans.into_iter().map(pool).collect()
    }

    fn look_up(&self, windows: &[&Window], tokens: usize) -> Activations {
        let width = self.shape.hidden_size;
        let mut hidden = Activations::zeroed(tokens, Features::of(width).padded());
        for (token, (position, &id)) in
            windows.iter().flat_map(|window| window.iter().enumerate()).enumerate()
        {
            let word = &self.words.values()[id as usize * width..];
            let position = &self.positions.values()[position * width..];
            let token_type = self.token_types.values();
            for (feature, value) in (0..width).zip(hidden.token_mut(token).flatten()) {
                *value =
                    [word, token_type, position].map(|row| f32::from_le_bytes(row[feature])).iter().sum();
            }
        }
        self.embedding_norm.apply(&mut hidden);
        hidden
    }
}
