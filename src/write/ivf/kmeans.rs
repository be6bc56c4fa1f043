//! Seeded k-means on rounded vectors. The result does not depend on the number of threads.

use std::cmp::Reverse;

use crate::catalog::ivf::centres::{Centres, Point};
use crate::error::Result;
use crate::kernel::{dot, largest, with_widest_vectors};
use crate::threads;

const ROUNDS: usize = 7;
/// How many points are compared with the centres in one batch.
pub(super) const BATCH: usize = 128;
/// The bytes of centres compared with a batch at a time, few enough to stay in the L1 cache.
const TILE_BYTES: usize = 24 << 10;

/// Calls `visit` for each point and each tile of centres, with the point's index, the tile's first centre,
/// and their dot products.
pub(super) fn compare(points: &[Point], centres: &Centres, mut visit: impl FnMut(usize, usize, &mut [f32])) {
    let groups = centres.groups();
    let tile = (TILE_BYTES / size_of_val(&centres.rows[..groups])).next_multiple_of(8);
    let mut dots = vec![0.0; tile];
    for (index, (rows, scales)) in
        centres.rows.chunks(tile * groups).zip(centres.scales.chunks(tile)).enumerate()
    {
        for (place, point) in points.iter().enumerate() {
            point.dots(rows, scales, &mut dots[..scales.len()]);
            visit(place, index * tile, &mut dots[..scales.len()]);
        }
    }
}

pub(super) struct Clustering {
    pub centres: Centres,
    half_squares: Vec<f32>,
}

impl Clustering {
    /// Finds `count` centres for `sample`, which has at least as many points, in random order. `go_on` is
    /// asked before each round.
    pub fn train(sample: &[Point], count: usize, mut go_on: impl FnMut() -> Result<()>) -> Result<Self> {
        let mut clustering = Self::of(sample[..count].iter().map(|point| point.numbers().collect()));
        for _ in 0..ROUNDS {
            go_on()?;
            let nearest =
                threads::map(sample.chunks(BATCH), |batch| Vec::from_iter(clustering.nearest(batch)));
            let mut members = vec![Vec::new(); count];
            for (point, list) in sample.iter().zip(nearest.concat()) {
                members[usize::from(list)].push(point);
            }
            share_out(&mut members);
            clustering = Self::of(threads::map(&members, |members| mean(members)));
        }
        Ok(clustering)
    }

    fn of(vectors: impl IntoIterator<Item = Vec<f32>>) -> Self {
        let mut centres = Centres::default();
        vectors.into_iter().for_each(|vector| centres.push(&vector));
        let rounded = (0..centres.len()).map(|index| centres.vector(index));
        Self { half_squares: rounded.map(|centre| dot(&centre, &centre) / 2.0).collect(), centres }
    }

    /// The centre nearest to each of `points`.
    pub fn nearest(&self, points: &[Point]) -> Vec<u16> {
        let mut best = vec![(f32::NEG_INFINITY, 0); points.len()];
        compare(points, &self.centres, |place, first, dots| {
            let highest = with_widest_vectors(
                #[inline(always)]
                || {
                    dots.iter_mut().zip(&self.half_squares[first..]).for_each(|(dot, half)| *dot -= half);
                    largest(dots.iter().copied())
                },
            );
            if highest > best[place].0 {
                best[place] = (highest, first + dots.iter().position(|&dot| dot == highest).unwrap_or(0));
            }
        });
        best.into_iter().map(|(_, list)| list as u16).collect()
    }
}

/// Gives each empty cluster half of the largest, so that none is wasted and none stays huge.
fn share_out(members: &mut [Vec<&Point>]) {
    while let Some(empty) = members.iter().position(Vec::is_empty)
        && let Some(largest) = members.iter_mut().min_by_key(|members| Reverse(members.len()))
    {
        members[empty] = largest.split_off(largest.len() / 2);
    }
}

fn mean(members: &[&Point]) -> Vec<f32> {
    let mut total: Vec<f32> = members[0].numbers().collect();
    for point in &members[1..] {
        total.iter_mut().zip(point.numbers()).for_each(|(total, number)| *total += number);
    }
    total.iter().map(|total| total / members.len() as f32).collect()
}
