//! Seeded k-means on rounded vectors. The result does not depend on the number of threads.

use std::cmp::Reverse;
use std::iter::once;

use crate::catalog::ivf::centres::{Centres, Point, Points};
use crate::error::Result;
use crate::kernel::{COLUMNS, dot, with_widest_vectors};
use crate::threads;

/// All but the last take half of the sample, in turn, which gives as good centres as the whole does.
const ROUNDS: usize = 6;

pub(super) struct Clustering {
    pub centres: Centres,
    half_squares: Vec<f32>,
}

impl Clustering {
    /// Finds `count` centres for `sample`, which is in random order, and has two batches and several points for each. `go_on` is
    /// asked before each round.
    pub fn train(sample: &[Point], count: usize, mut go_on: impl FnMut() -> Result<()>) -> Result<Self> {
        let mut clustering = Self::of(sample[..count].iter().map(|point| point.numbers().collect()));
        let batches = threads::map(sample.chunks(COLUMNS), Points::new);
        let halves = [0..batches.len() / 2, batches.len() / 2..batches.len()];
        for part in halves.into_iter().cycle().take(ROUNDS - 1).chain(once(0..batches.len())) {
            go_on()?;
            let nearest = threads::map(&batches[part.clone()], |batch| clustering.nearest(batch));
            let mut members = vec![Vec::new(); count];
            for (point, list) in sample[part.start * COLUMNS..].iter().zip(nearest.concat()) {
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
        let rounded = (0..centres.len()).map(|index| centres.get(index).to_vec());
        Self { half_squares: rounded.map(|centre| dot(&centre, &centre) / 2.0).collect(), centres }
    }

    /// The centre nearest to each of `points`.
    pub fn nearest(&self, points: &Points) -> Vec<u16> {
        let (mut best, mut nearest) = ([f32::NEG_INFINITY; COLUMNS], [0u32; COLUMNS]);
        points.compare(
            &self.centres,
            #[inline(always)]
            |centre, dots| {
                let half_square = self.half_squares[centre];
                for point in 0..COLUMNS {
                    let is_nearer = dots[point] - half_square > best[point];
                    best[point] = if is_nearer { dots[point] - half_square } else { best[point] };
                    nearest[point] = if is_nearer { centre as u32 } else { nearest[point] };
                }
            },
        );
        nearest[..points.count].iter().map(|&centre| centre as u16).collect()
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
    with_widest_vectors(
        #[inline(always)]
        || {
            for point in &members[1..] {
                for (total, number) in total.iter_mut().zip(point.numbers()) {
                    *total += number;
                }
            }
        },
    );
    total.iter().map(|total| total / members.len() as f32).collect()
}
