//! The encoder's layers and their weights.

use std::ops::Range;

use super::activations::{Activations, fold_tokens, map_numbers};
use super::attention::attend;
use super::functions::gelu;
use crate::embed::ModelError;
use crate::embed::settings::Shape;
use crate::embed::tensors::{Tensor, TensorReader};
use crate::kernel::linear::{self, ROWS};
use crate::kernel::with_widest_vectors;

/// Features in equal runs, such as heads. Each run is padded with zeros to the size that the matrix product takes.
#[derive(Clone, Copy)]
pub(super) struct Features {
    runs: usize,
    length: usize,
}

impl Features {
    pub fn of(length: usize) -> Self {
        Self { runs: 1, length }
    }

    fn of_heads(shape: &Shape) -> Self {
        Self { runs: shape.num_attention_heads, length: shape.hidden_size / shape.num_attention_heads }
    }

    fn count(self) -> usize {
        self.runs * self.length
    }

    pub fn padded(self) -> usize {
        self.runs * self.length.next_multiple_of(ROWS)
    }

    fn place(self, feature: usize) -> usize {
        feature / self.length * self.length.next_multiple_of(ROWS) + feature % self.length
    }
}

/// A matrix or, with no `rows`, a vector with its padding. The usual sizes need none, and so no copy.
fn padded(tensor: Tensor, rows: Option<Features>, columns: Features) -> Tensor {
    let size = rows.map_or(1, Features::padded) * columns.padded();
    if size == tensor.values().len() {
        return tensor;
    }
    let mut values = vec![[0; 4]; size];
    for (index, &value) in tensor.values().iter().enumerate() {
        let row = rows.map_or(0, |rows| rows.place(index / columns.count()));
        values[row * columns.padded() + columns.place(index % columns.count())] = value;
    }
    Tensor::of(values)
}

/// Attention, then a feed-forward network, each added to its input and normalised.
pub(super) struct Block {
    head_width: usize,
    query: Linear,
    key: Linear,
    value: Linear,
    attention_output: Linear,
    attention_norm: LayerNorm,
    expansion: Linear,
    contraction: Linear,
    output_norm: LayerNorm,
}

/// Room for what a block computes on the way, shared by all the blocks.
pub(super) struct Scratch {
    queries: Activations,
    keys: Activations,
    values: Activations,
    expanded: Activations,
}

impl Scratch {
    pub fn new(tokens: usize, shape: &Shape) -> Self {
        let (heads, wide) = (Features::of_heads(shape), Features::of(shape.intermediate_size));
        let [queries, keys, values, expanded] =
            [heads, heads, heads, wide].map(|features| Activations::zeroed(tokens, features.padded()));
        Self { queries, keys, values, expanded }
    }
}

impl Block {
    pub fn load(tensors: &mut TensorReader, name: &str, shape: &Shape) -> Result<Self, ModelError> {
        let (hidden, wide) = (Features::of(shape.hidden_size), Features::of(shape.intermediate_size));
        let (heads, part) = (Features::of_heads(shape), |part: &str| format!("{name}.{part}"));
        Ok(Self {
            head_width: heads.length,
            query: Linear::load(tensors, &part("attention.self.query"), hidden, heads)?,
            key: Linear::load(tensors, &part("attention.self.key"), hidden, heads)?,
            value: Linear::load(tensors, &part("attention.self.value"), hidden, heads)?,
            attention_output: Linear::load(tensors, &part("attention.output.dense"), heads, hidden)?,
            attention_norm: LayerNorm::load(tensors, &part("attention.output.LayerNorm"), shape)?,
            expansion: Linear::load(tensors, &part("intermediate.dense"), hidden, wide)?,
            contraction: Linear::load(tensors, &part("output.dense"), wide, hidden)?,
            output_norm: LayerNorm::load(tensors, &part("output.LayerNorm"), shape)?,
        })
    }

    pub fn apply(&self, spans: &[Range<usize>], hidden: &mut Activations, scratch: &mut Scratch) {
        let Scratch { queries, keys, values, expanded } = scratch;
        self.query.write(hidden, queries);
        self.key.write(hidden, keys);
        self.value.write(hidden, values);
        attend(self.head_width, spans, queries, keys, values);
        self.attention_output.add(queries, hidden);
        self.attention_norm.apply(hidden);

        self.expansion.write(hidden, expanded);
        with_widest_vectors(
            #[inline(always)]
            || {
                for value in bytemuck::cast_slice_mut::<_, f32>(&mut expanded.blocks) {
                    *value = gelu(*value);
                }
            },
        );
        self.contraction.add(expanded, hidden);
        self.output_norm.apply(hidden);
    }
}

struct Linear {
    weight: Tensor,
    bias: Tensor,
}

impl Linear {
    fn load(
        tensors: &mut TensorReader,
        name: &str,
        inputs: Features,
        outputs: Features,
    ) -> Result<Self, ModelError> {
        let weight = tensors.read(&format!("{name}.weight"), &[outputs.count(), inputs.count()])?;
        let bias = tensors.read(&format!("{name}.bias"), &[outputs.count()])?;
        Ok(Self { weight: padded(weight, Some(outputs), inputs), bias: padded(bias, None, outputs) })
    }

    fn write(&self, input: &Activations, output: &mut Activations) {
        self.apply(input, output, false);
    }

    fn add(&self, input: &Activations, output: &mut Activations) {
        self.apply(input, output, true);
    }

    fn apply(
        &self,
        Activations { blocks: input, width }: &Activations,
        output: &mut Activations,
        adds: bool,
    ) {
        let [weights, biases] =
            [&self.weight, &self.bias].map(|tensor| bytemuck::cast_slice(tensor.values()));
        linear::Linear {
            weights,
            depth: *width,
            biases,
            input,
            stride: *width,
            output: &mut output.blocks,
            adds,
        }
        .apply();
    }
}

pub(super) struct LayerNorm {
    /// For each block: the weights, the biases, and a 1 for each feature that is not padding.
    parameters: Vec<[[f32; 16]; 3]>,
    features: f32,
    epsilon: f32,
}

impl LayerNorm {
    pub fn load(tensors: &mut TensorReader, name: &str, shape: &Shape) -> Result<Self, ModelError> {
        let weight = tensors.read(&format!("{name}.weight"), &[shape.hidden_size])?;
        let bias = tensors.read(&format!("{name}.bias"), &[shape.hidden_size])?;
        let mut parameters = vec![[[0.0; 16]; 3]; Features::of(shape.hidden_size).padded() / 4];
        for (feature, (&weight, &bias)) in weight.values().iter().zip(bias.values()).enumerate() {
            let values = [f32::from_le_bytes(weight), f32::from_le_bytes(bias), 1.0];
            for (lanes, value) in parameters[feature / 4].iter_mut().zip(values) {
                lanes[feature % 4..].iter_mut().step_by(4).for_each(|lane| *lane = value);
            }
        }
        Ok(Self { parameters, features: shape.hidden_size as f32, epsilon: shape.layer_norm_eps })
    }

    pub fn apply(&self, hidden: &mut Activations) {
        with_widest_vectors(
            #[inline(always)]
            || {
                for group in hidden.groups_mut() {
                    let means = fold_tokens(group, 0.0, |x| x, |a, b| a + b).map(|sum| sum / self.features);
                    map_numbers(group, |x, block, lane| (x - means[lane]) * self.parameters[block][2][lane]);
                    let squares = fold_tokens(group, 0.0, |x| x * x, |a, b| a + b);
                    let scales = squares.map(|sum| (sum / self.features + self.epsilon).sqrt().recip());
                    map_numbers(group, |x, block, lane| {
                        let [weights, biases, _] = &self.parameters[block];
                        x * scales[lane] * weights[lane] + biases[lane]
                    });
                }
            },
        );
    }
}
