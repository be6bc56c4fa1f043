//! The layout of activations: every token has a SIMD lane to itself.
//!
//! No operation mixes lanes, so a token's arithmetic is the same wherever it lies in a batch. And
//! since weights are only ever broadcast, they need no repacking.

use std::slice::{ChunksExact, ChunksExactMut};

use pulp::Simd;

/// One feature of a panel's tokens. Two registers wide, so each broadcast weight is used twice.
pub(super) type Lanes<S> = [<S as Simd>::f32s; 2];

/// Compiles `work`, which must be `#[inline(always)]`, with the instructions of `S`.
///
/// The `FnOnce` bound matters. Given straight to `vectorize`, a closure is called through a shim
/// that is not inlined, and then every instruction in it becomes a call.
#[inline(always)]
pub(super) fn vectorized<S: Simd>(simd: S, work: impl FnOnce()) {
    simd.vectorize(work);
}

#[inline(always)]
pub(super) fn splat<S: Simd>(simd: S, value: f32) -> Lanes<S> {
    [simd.splat_f32s(value); 2]
}

/// A row of features for each token, stored in panels of [`Self::PANEL_TOKENS`] tokens, feature by feature.
pub(super) struct Activations<S: Simd> {
    lanes: Vec<Lanes<S>>,
    width: usize,
}

impl<S: Simd> Activations<S> {
    pub const PANEL_TOKENS: usize = size_of::<Lanes<S>>() / size_of::<f32>();

    pub fn zeroed(simd: S, tokens: usize, width: usize) -> Self {
        Self { lanes: vec![splat(simd, 0.0); tokens.div_ceil(Self::PANEL_TOKENS) * width], width }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn panel(&self, index: usize) -> &[Lanes<S>] {
        &self.lanes[index * self.width..][..self.width]
    }

    pub fn panel_mut(&mut self, index: usize) -> &mut [Lanes<S>] {
        &mut self.lanes[index * self.width..][..self.width]
    }

    pub fn panels(&self) -> ChunksExact<'_, Lanes<S>> {
        self.lanes.chunks_exact(self.width)
    }

    pub fn panels_mut(&mut self) -> ChunksExactMut<'_, Lanes<S>> {
        self.lanes.chunks_exact_mut(self.width)
    }

    pub fn values_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.lanes)
    }

    pub fn token(&self, token: usize) -> impl Iterator<Item = f32> {
        lane::<S>(self.panel(token / Self::PANEL_TOKENS), token % Self::PANEL_TOKENS)
    }

    pub fn token_mut(&mut self, token: usize) -> impl Iterator<Item = &mut f32> {
        let values: &mut [f32] = bytemuck::cast_slice_mut(self.panel_mut(token / Self::PANEL_TOKENS));
        values
            .chunks_exact_mut(Self::PANEL_TOKENS)
            .map(move |feature| &mut feature[token % Self::PANEL_TOKENS])
    }
}

/// The features of one token of a panel.
pub(super) fn lane<S: Simd>(features: &[Lanes<S>], index: usize) -> impl Iterator<Item = f32> {
    let values: &[f32] = bytemuck::cast_slice(features);
    values.chunks_exact(Activations::<S>::PANEL_TOKENS).map(move |feature| feature[index])
}
