//! One pass over a facet's codes for many queries, which keeps for each only the vectors that may be among its hits.

use std::array::from_fn;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Facet;
use super::codes::{Fit, RoundedQuery, ceiling, estimate};
use crate::error::Result;
use crate::kernel::floats::each_reaching;
use crate::kernel::{BLOCK_ROWS, COLUMNS, Panel, ordered, unordered, with_widest_vectors};

/// How far below its estimate the cosine of the last hit is taken to lie: about three standard errors.
const ESTIMATE_ERROR: f32 = 0.015;
/// A query with more contenders than this in one facet is left to scan by itself, which bounds the memory.
const MOST_KEPT: usize = 1 << 14;

/// The keys of a facet that have the highest ceilings for one query.
pub struct Contenders {
    /// Ascending, from 0.
    pub(crate) keys: Vec<u32>,
    pub(crate) ceilings: Vec<f32>,
    /// No other key has a higher ceiling. A search that gets this low must scan the codes after all.
    pub(crate) rest: f32,
}

impl Contenders {
    fn drop_below(&mut self, cut: f32) {
        let mut ceilings = self.ceilings.iter();
        self.keys.retain(|_| ceilings.next().is_some_and(|&ceiling| ceiling >= cut));
        self.ceilings.retain(|&ceiling| ceiling >= cut);
        self.rest = cut;
    }
}

/// Up to [`COLUMNS`] queries, and the best that each has met in the facets scanned so far.
pub(crate) struct SharedScan {
    panel: Panel,
    groups: usize,
    sums: [i32; COLUMNS],
    scales: [f32; COLUMNS],
    angles: [f32; COLUMNS],
    /// The ceiling that a vector needs to be kept.
    cuts: [f32; COLUMNS],
    /// How many hits each query wants, and as many of its highest estimates.
    best: Vec<(usize, BinaryHeap<Reverse<i32>>)>,
}

impl SharedScan {
    /// Takes unit queries of one dimension, each with the number of hits that it wants.
    pub fn new(queries: &[(&[f32], usize)]) -> Self {
        let rounded = Vec::from_iter(queries.iter().map(|(query, _)| RoundedQuery::new(query)));
        let fit = |column: usize| rounded.get(column).map_or(Fit::default(), |query| query.fit);
        Self {
            panel: Panel::new(rounded.iter().map(|query| &query.levels[..])),
            groups: rounded.first().map_or(0, RoundedQuery::groups),
            sums: from_fn(|column| rounded.get(column).map_or(0, |query| query.sum)),
            scales: from_fn(|column| fit(column).scale),
            angles: from_fn(|column| fit(column).angle),
            cuts: from_fn(|column| if column < queries.len() { -1.0 } else { f32::INFINITY }),
            best: queries.iter().map(|&(_, hits)| (hits.max(1), BinaryHeap::new())).collect(),
        }
    }

    /// The contenders of each query in `facet`, which must have codes.
    pub fn scan(&mut self, facet: &Facet) -> Result<Vec<Option<Contenders>>> {
        let with_key_0 = |_| Contenders { keys: vec![0], ceilings: vec![0.0], rest: 0.0 };
        let mut found = Vec::from_iter(self.best.iter().map(with_key_0));
        let (mut dots, mut ceilings) = ([[0; COLUMNS]; BLOCK_ROWS], [[0.0; COLUMNS]; BLOCK_ROWS]);
        let (scales, angles) = (facet.scales.all()?, facet.angles.all()?);
        let mut reaching = Vec::with_capacity(BLOCK_ROWS);
        for first in (0..scales.len()).step_by(BLOCK_ROWS) {
            let rows = first..scales.len().min(first + BLOCK_ROWS);
            self.panel.dots(facet.codes.slice(rows.start * self.groups..rows.end * self.groups)?, &mut dots);
            facet.codes.prefetch(rows.end * self.groups, BLOCK_ROWS * self.groups);
            let fit = |row: usize| Fit { scale: scales[first + row], angle: angles[first + row] };
            self.bound(&dots[..rows.len()], fit, &mut ceilings);
            each_reaching(
                &ceilings[..rows.len()],
                &self.cuts,
                #[inline(always)]
                |columns| reaching.push(columns),
            );
            for (row, mut columns) in reaching.drain(..).enumerate() {
                while columns != 0 {
                    let column = columns.trailing_zeros() as usize;
                    columns &= columns - 1;
                    let estimate = estimate(dots[row][column], self.sums[column], self.fit(column), fit(row));
                    let kept = &mut found[column];
                    kept.keys.push((first + row + 1) as u32);
                    kept.ceilings.push(ceilings[row][column]);
                    if estimate - ESTIMATE_ERROR > self.cuts[column] || kept.keys.len() > MOST_KEPT {
                        self.raise_cut(column, estimate, kept);
                    }
                }
            }
        }
        let finish = |(mut kept, &cut): (Contenders, &f32)| {
            kept.drop_below(cut);
            cut.is_finite().then_some(kept)
        };
        Ok(found.into_iter().zip(&self.cuts).map(finish).collect())
    }

    #[inline(always)]
    fn fit(&self, column: usize) -> Fit {
        Fit { scale: self.scales[column], angle: self.angles[column] }
    }

    fn bound(&self, dots: &[[i32; COLUMNS]], fit: impl Fn(usize) -> Fit, out: &mut [[f32; COLUMNS]]) {
        with_widest_vectors(
            #[inline(always)]
            || {
                for (row, (out, dots)) in out.iter_mut().zip(dots).enumerate() {
                    let (code, mut ceilings) = (fit(row), [0.0; COLUMNS]);
                    for column in 0..COLUMNS {
                        ceilings[column] = ceiling(dots[column], self.sums[column], self.fit(column), code);
                    }
                    *out = ceilings;
                }
            },
        );
    }

    #[inline(never)]
    fn raise_cut(&mut self, column: usize, estimate: f32, kept: &mut Contenders) {
        let ((hits, best), cut) = (&mut self.best[column], &mut self.cuts[column]);
        best.push(Reverse(ordered(estimate)));
        if best.len() > *hits {
            best.pop();
        }
        if let Some(&Reverse(last)) = best.peek().filter(|_| best.len() == *hits) {
            *cut = cut.max(unordered(last) - ESTIMATE_ERROR);
        }
        if kept.keys.len() > MOST_KEPT {
            kept.drop_below(*cut);
            if kept.keys.len() > MOST_KEPT / 4 * 3 {
                *cut = f32::INFINITY;
            }
        }
    }
}
