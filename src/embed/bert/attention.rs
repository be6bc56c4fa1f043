//! Self-attention, in which a token sees the tokens of its own window only.

use std::ops::Range;

use pulp::Simd;

use super::activations::{Activations, Lanes, lane, splat, vectorized};
use super::functions::exp;
use super::product::add_product;

/// Replaces each token's query with what it attends to. `spans` holds the tokens of each window.
pub(super) fn attend<S: Simd>(
    simd: S,
    head_width: usize,
    spans: &[Range<usize>],
    queries: &mut Activations<S>,
    keys: &Activations<S>,
    values: &Activations<S>,
) {
    let panel_tokens = Activations::<S>::PANEL_TOKENS;
    let scale = 1.0 / (head_width as f32).sqrt();
    let (mut key_matrix, mut value_matrix, mut scores) = (Vec::new(), Vec::new(), Vec::new());
    let mut attended = vec![splat(simd, 0.0); head_width];
    for span in spans {
        value_matrix.resize(span.len() * head_width, [0; 4]);
        scores.resize(span.len(), splat(simd, 0.0));
        for head in (0..queries.width()).step_by(head_width).map(|start| start..start + head_width) {
            key_matrix.clear();
            for (position, token) in span.clone().enumerate() {
                let (panel, index) = (token / panel_tokens, token % panel_tokens);
                let key = lane::<S>(&keys.panel(panel)[head.clone()], index);
                key_matrix.extend(key.map(|key| (key * scale).to_le_bytes()));
                for (feature, value) in lane::<S>(&values.panel(panel)[head.clone()], index).enumerate() {
                    value_matrix[feature * span.len() + position] = value.to_le_bytes();
                }
            }
            for panel in span.start / panel_tokens..span.end.div_ceil(panel_tokens) {
                let query = &mut queries.panel_mut(panel)[head.clone()];
                scores.fill(splat(simd, 0.0));
                add_product(simd, &key_matrix, query, &mut scores);
                softmax(simd, &mut scores);
                attended.fill(splat(simd, 0.0));
                add_product(simd, &value_matrix, &scores, &mut attended);

                // The panel's other lanes belong to neighbouring windows.
                let first = panel * panel_tokens;
                let own = span.start.saturating_sub(first)..(span.end - first).min(panel_tokens);
                copy_lanes::<S>(&attended, query, own);
            }
        }
    }
}

fn copy_lanes<S: Simd>(from: &[Lanes<S>], to: &mut [Lanes<S>], lanes: Range<usize>) {
    for (from, to) in from.iter().zip(to) {
        let (from, to): (&[f32], &mut [f32]) = (bytemuck::cast_slice(from), bytemuck::cast_slice_mut(to));
        to[lanes.clone()].copy_from_slice(&from[lanes.clone()]);
    }
}

fn softmax<S: Simd>(simd: S, scores: &mut [Lanes<S>]) {
    vectorized(
        simd,
        #[inline(always)]
        || {
            for half in 0..2 {
                let mut highest = scores[0][half];
                for score in scores.iter() {
                    highest = simd.max_f32s(highest, score[half]);
                }
                for score in scores.iter_mut() {
                    score[half] = simd.sub_f32s(score[half], highest);
                }
            }
            for score in bytemuck::cast_slice_mut::<_, f32>(scores) {
                *score = exp(*score);
            }
            for half in 0..2 {
                let mut total = simd.splat_f32s(0.0);
                for score in scores.iter() {
                    total = simd.add_f32s(total, score[half]);
                }
                let share = simd.div_f32s(simd.splat_f32s(1.0), total);
                for score in scores.iter_mut() {
                    score[half] = simd.mul_f32s(score[half], share);
                }
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use pulp::{Arch, Scalar, Scalar128b, Scalar512b, WithSimd};

    use super::*;

    struct Attention;

    impl WithSimd for Attention {
        type Output = Vec<f32>;

        fn with_simd<S: Simd>(self, simd: S) -> Vec<f32> {
            let [mut queries, keys, values] = [0.3, 0.7, 1.1].map(|pitch| {
                let mut activations = Activations::zeroed(simd, 75, 18);
                for token in 0..75 {
                    for (feature, value) in activations.token_mut(token).enumerate() {
                        *value = (pitch * (token * 18 + feature) as f32).sin();
                    }
                }
                activations
            });
            attend(simd, 9, &[0..3, 3..4, 4..70, 70..75], &mut queries, &keys, &values);
            (0..75).flat_map(|token| queries.token(token)).collect()
        }
    }

    #[test]
    fn every_register_width_agrees_with_the_portable_one() {
        let portable = Attention.with_simd(Scalar);
        for wide in [
            Attention.with_simd(Scalar128b),
            Attention.with_simd(Scalar512b),
            Arch::new().dispatch(Attention),
        ] {
            assert!(wide.iter().zip(&portable).all(|(wide, portable)| (wide - portable).abs() < 1e-5));
        }
    }
}
