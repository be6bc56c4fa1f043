//! Self-attention, in which a token sees the tokens of its own window only.

use std::ops::Range;

use super::activations::{Activations, fold_tokens, map_numbers};
use super::functions::exp;
use crate::kernel::linear::{Block, Linear, ROWS, TOKENS};
use crate::kernel::with_widest_vectors;

/// Replaces each token's query with what it attends to. `spans` holds the tokens of each window, and each head takes
/// `head_width` features and its padding.
pub(super) fn attend(
    head_width: usize,
    spans: &[Range<usize>],
    queries: &mut Activations,
    keys: &Activations,
    values: &Activations,
) {
    let (scale, depth, stride) =
        ((head_width as f32).sqrt().recip(), head_width.next_multiple_of(ROWS) / 4, queries.width);
    for span in spans {
        let (length, groups) =
            (span.len().next_multiple_of(ROWS), span.start / TOKENS..span.end.div_ceil(TOKENS));
        let (mut key_rows, mut value_rows) = (vec![[0.0; 4]; length * depth], vec![0.0; 4 * depth * length]);
        let [mut scores, mut attended] =
            [length, 4 * depth].map(|width| Activations::zeroed(groups.len() * TOKENS, width));
        for head in (0..stride).step_by(depth) {
            for (position, token) in span.clone().enumerate() {
                let (first, place) = (token / TOKENS * stride + head, token % TOKENS);
                for quad in 0..depth {
                    key_rows[position * depth + quad] = keys.blocks[first + quad].0[place];
                    for (feature, value) in (4 * quad..).zip(values.blocks[first + quad].0[place]) {
                        value_rows[feature * length + position] = value;
                    }
                }
            }
            let own = &queries.blocks[groups.start * stride + head..];
            multiply(key_rows.as_flattened(), depth, own, stride, &mut scores);
            let totals = exponentiate(&mut scores, span.len(), scale);
            multiply(&value_rows, scores.width, &scores.blocks, scores.width, &mut attended);

            // The first and last groups may have tokens of other windows too.
            for token in span.clone() {
                let (first, own) = (token / TOKENS * stride + head, token - groups.start * TOKENS);
                let share = totals[own / TOKENS][own % TOKENS * 4].recip();
                for (query, sums) in queries.blocks[first..].iter_mut().zip(attended.token(own)) {
                    query.0[token % TOKENS] = sums.map(|sum| sum * share);
                }
            }
        }
    }
}

fn multiply(rows: &[f32], depth: usize, input: &[Block], stride: usize, output: &mut Activations) {
    let (weights, output) = (bytemuck::cast_slice(rows), &mut output.blocks);
    Linear { weights, depth, biases: &[], input, stride, output, adds: false }.apply();
}

/// The softmax of each token's first `count` scores times `scale`, but for the division by their totals, which it returns.
fn exponentiate(scores: &mut Activations, count: usize, scale: f32) -> Vec<[f32; 16]> {
    let mut totals = Vec::new();
    with_widest_vectors(
        #[inline(always)]
        || {
            for group in scores.groups_mut() {
                for padding in count..4 * group.len() {
                    group[padding / 4].0.iter_mut().for_each(|token| token[padding % 4] = f32::NEG_INFINITY);
                }
                let highest = fold_tokens(group, f32::NEG_INFINITY, |x| x, |a, b| if a > b { a } else { b });
                map_numbers(group, |score, _, lane| score - highest[lane]);
                for score in bytemuck::cast_slice_mut::<_, f32>(group) {
                    *score = exp(*score * scale);
                }
                totals.push(fold_tokens(group, 0.0, |x| x, |a, b| a + b));
            }
        },
    );
    totals
}
