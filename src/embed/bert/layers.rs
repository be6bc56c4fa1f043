//! The encoder's layers and their weights.

use std::ops::Range;

use pulp::Simd;

use super::activations::{Activations, splat, vectorized};
use super::attention::attend;
use super::functions::gelu;
use super::product::{TILE_ROWS, add_product};
use crate::embed::ModelError;
use crate::embed::settings::Shape;
use crate::embed::tensors::{Tensor, TensorReader};

/// How many weights are applied to all tokens before the next are fetched: 144 KiB, to stay in the L2 cache.
const WEIGHTS_PER_PASS: usize = 36 * 1024;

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
pub(super) struct Scratch<S: Simd> {
    queries: Activations<S>,
    keys: Activations<S>,
    values: Activations<S>,
    expanded: Activations<S>,
}

impl<S: Simd> Scratch<S> {
    pub fn new(simd: S, tokens: usize, shape: &Shape) -> Self {
        let [queries, keys, values] =
            [shape.hidden_size; 3].map(|width| Activations::zeroed(simd, tokens, width));
        Self { queries, keys, values, expanded: Activations::zeroed(simd, tokens, shape.intermediate_size) }
    }
}

impl Block {
    pub fn load(tensors: &mut TensorReader, name: &str, shape: &Shape) -> Result<Self, ModelError> {
        let (hidden, wide) = (shape.hidden_size, shape.intermediate_size);
        let part = |part: &str| format!("{name}.{part}");
        Ok(Self {
            head_width: hidden / shape.num_attention_heads,
            query: Linear::load(tensors, &part("attention.self.query"), hidden, hidden)?,
            key: Linear::load(tensors, &part("attention.self.key"), hidden, hidden)?,
            value: Linear::load(tensors, &part("attention.self.value"), hidden, hidden)?,
            attention_output: Linear::load(tensors, &part("attention.output.dense"), hidden, hidden)?,
            attention_norm: LayerNorm::load(tensors, &part("attention.output.LayerNorm"), shape)?,
            expansion: Linear::load(tensors, &part("intermediate.dense"), hidden, wide)?,
            contraction: Linear::load(tensors, &part("output.dense"), wide, hidden)?,
            output_norm: LayerNorm::load(tensors, &part("output.LayerNorm"), shape)?,
        })
    }

    pub fn apply<S: Simd>(
        &self,
        simd: S,
        spans: &[Range<usize>],
        hidden: &mut Activations<S>,
        scratch: &mut Scratch<S>,
    ) {
        let Scratch { queries, keys, values, expanded } = scratch;
        self.query.write(simd, hidden, queries);
        self.key.write(simd, hidden, keys);
        self.value.write(simd, hidden, values);
        attend(simd, self.head_width, spans, queries, keys, values);
        self.attention_output.add(simd, queries, hidden);
        self.attention_norm.apply(simd, hidden);

        self.expansion.write(simd, hidden, expanded);
        vectorized(
            simd,
            #[inline(always)]
            || {
                for value in expanded.values_mut() {
                    *value = gelu(*value);
                }
            },
        );
        self.contraction.add(simd, expanded, hidden);
        self.output_norm.apply(simd, hidden);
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
        inputs: usize,
        outputs: usize,
    ) -> Result<Self, ModelError> {
        Ok(Self {
            weight: tensors.read(&format!("{name}.weight"), &[outputs, inputs])?,
            bias: tensors.read(&format!("{name}.bias"), &[outputs])?,
        })
    }

    fn write<S: Simd>(&self, simd: S, input: &Activations<S>, output: &mut Activations<S>) {
        output.values_mut().fill(0.0);
        self.add(simd, input, output);
    }

    fn add<S: Simd>(&self, simd: S, input: &Activations<S>, output: &mut Activations<S>) {
        let rows = (WEIGHTS_PER_PASS / input.width()).max(1).next_multiple_of(TILE_ROWS);
        let passes = self.weight.values().chunks(rows * input.width()).zip(self.bias.values().chunks(rows));
        vectorized(
            simd,
            #[inline(always)]
            || {
                for (pass, (matrix, biases)) in passes.enumerate() {
                    for (input, output) in input.panels().zip(output.panels_mut()) {
                        let output = &mut output[pass * rows..][..biases.len()];
                        add_product(simd, matrix, input, output);
                        for (sums, &bias) in output.iter_mut().zip(biases) {
                            let bias = splat(simd, f32::from_le_bytes(bias));
                            *sums = [simd.add_f32s(sums[0], bias[0]), simd.add_f32s(sums[1], bias[1])];
                        }
                    }
                }
            },
        );
    }
}

pub(super) struct LayerNorm {
    weight: Tensor,
    bias: Tensor,
    epsilon: f32,
}

impl LayerNorm {
    pub fn load(tensors: &mut TensorReader, name: &str, shape: &Shape) -> Result<Self, ModelError> {
        Ok(Self {
            weight: tensors.read(&format!("{name}.weight"), &[shape.hidden_size])?,
            bias: tensors.read(&format!("{name}.bias"), &[shape.hidden_size])?,
            epsilon: shape.layer_norm_eps,
        })
    }

    pub fn apply<S: Simd>(&self, simd: S, hidden: &mut Activations<S>) {
        vectorized(
            simd,
            #[inline(always)]
            || {
                let width = simd.splat_f32s(hidden.width() as f32);
                for panel in hidden.panels_mut() {
                    for half in 0..2 {
                        let [mut sum, mut squares] = splat(simd, 0.0);
                        for feature in panel.iter() {
                            sum = simd.add_f32s(sum, feature[half]);
                        }
                        let mean = simd.div_f32s(sum, width);
                        for feature in panel.iter_mut() {
                            feature[half] = simd.sub_f32s(feature[half], mean);
                            squares = simd.mul_add_e_f32s(feature[half], feature[half], squares);
                        }
                        let variance =
                            simd.add_f32s(simd.div_f32s(squares, width), simd.splat_f32s(self.epsilon));
                        let scale = simd.div_f32s(simd.splat_f32s(1.0), simd.sqrt_f32s(variance));
                        let parameters = self.weight.values().iter().zip(self.bias.values());
                        for (feature, (&weight, &bias)) in panel.iter_mut().zip(parameters) {
                            feature[half] = simd.mul_add_e_f32s(
                                simd.mul_f32s(feature[half], scale),
                                simd.splat_f32s(f32::from_le_bytes(weight)),
                                simd.splat_f32s(f32::from_le_bytes(bias)),
                            );
                        }
                    }
                }
            },
        );
    }
}
