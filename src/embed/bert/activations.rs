//! A row of features for each token, laid out for the matrix product.

use std::slice::ChunksExactMut;

use bytemuck::Zeroable;

use crate::kernel::linear::{Block, TOKENS};

pub(super) struct Activations {
    pub blocks: Vec<Block>,
    /// The blocks in a group. Features past the true ones are zero.
    pub width: usize,
}

impl Activations {
    /// `features` must be a multiple of four.
    pub fn zeroed(tokens: usize, features: usize) -> Self {
        Self { blocks: vec![Block::zeroed(); tokens.div_ceil(TOKENS) * features / 4], width: features / 4 }
    }

    pub fn groups_mut(&mut self) -> ChunksExactMut<'_, Block> {
        self.blocks.chunks_exact_mut(self.width)
    }

    /// Its features, in fours.
    pub fn token(&self, token: usize) -> impl Iterator<Item = &[f32; 4]> {
        self.blocks[token / TOKENS * self.width..][..self.width]
            .iter()
            .map(move |block| &block.0[token % TOKENS])
    }

    pub fn token_mut(&mut self, token: usize) -> impl Iterator<Item = &mut [f32; 4]> {
        let group = &mut self.blocks[token / TOKENS * self.width..][..self.width];
        group.iter_mut().map(move |block| &mut block.0[token % TOKENS])
    }
}

/// Folds the numbers of each token in `group`, and gives the result in every place of that token.
#[inline(always)]
pub(super) fn fold_tokens(
    group: &[Block],
    start: f32,
    term: impl Fn(f32) -> f32,
    join: impl Fn(f32, f32) -> f32,
) -> [f32; 16] {
    let mut lanes = [start; 16];
    for &block in group {
        let numbers: [f32; 16] = bytemuck::cast(block);
        for lane in 0..16 {
            lanes[lane] = join(lanes[lane], term(numbers[lane]));
        }
    }
    // `black_box` stops the optimiser from shuffling the loop's SIMD lanes to suit what follows.
    let mut tokens: [[f32; 4]; TOKENS] = bytemuck::cast(std::hint::black_box(lanes));
    for token in &mut tokens {
        *token = [join(join(token[0], token[1]), join(token[2], token[3])); 4];
    }
    bytemuck::cast(tokens)
}

/// Replaces each number of `group` by what `change` gives for it, its block's index, and its place in that.
#[inline(always)]
pub(super) fn map_numbers(group: &mut [Block], change: impl Fn(f32, usize, usize) -> f32) {
    for (index, block) in group.iter_mut().enumerate() {
        let mut numbers: [f32; 16] = bytemuck::cast(*block);
        for (lane, number) in numbers.iter_mut().enumerate() {
            *number = change(*number, index, lane);
        }
        // Without `black_box` the optimiser vectorises across blocks, with slow gathers.
        *std::hint::black_box(block) = bytemuck::cast(numbers);
    }
}
