//! Calibrating an IVF index: measuring, on its own vectors, the search parameters (*efforts*) that each
//! recall needs.
//!
//! Some vectors are kept out of the training and serve as trial queries. For each of their true neighbours
//! this finds the least effort that would have found it, and the index stores the quantiles.
//!
//! An effort has three parts: `probes`, the lists always scanned; `reach`, the radii added to a centre's
//! score to bound its list; and `margin`, the standard errors added to a vector's estimate. The *floor* is
//! the score of the worst hit.

use super::vectors::Vectors;
use crate::catalog::ivf::centres::{Centres, Point, Points};
use crate::catalog::ivf::residuals::{Encoder, SignQuery};
use crate::error::Result;
use crate::format::ivf::{Effort, SLOTS};
use crate::kernel::{dot, largest, with_widest_vectors};
use crate::threads;

const NEIGHBOURS: usize = 10;
/// Candidates kept for each query by approximate score: its neighbours, itself, and spares for rounding
/// error.
const SHORTLIST: usize = 16;
/// The number of efforts stored. Their miss rates fall geometrically from a half to about a thousandth.
const LEVELS: i32 = 19;
const LEVEL_RATIO: f32 = 0.7;
/// The shares of the allowed misses given to skipped lists and to the codes' errors. The rest is headroom for
/// sampling error.
const MISSED_BY_LISTS: f32 = 0.55;
const MISSED_BY_CODES: f32 = 0.2;
/// The least share of the reach to keep once the probes are allowed for. A query for many hits, or with a
/// filter, goes past the probed lists, where only the reach helps.
const LEAST_REACH: f32 = 0.85;
/// A lower limit on the reach, for queries unlike the trials. Along an arbitrary direction a list's members
/// have a standard deviation of radius / √dimension, and the reach covers this many of those for each of
/// `deviations`.
const LEAST_SPREADS: f32 = 1.7;

/// The vectors met so far that are nearest to each query.
pub(super) struct Shortlists {
    kept: Vec<Vec<(f32, u32)>>,
    floors: Vec<f32>,
}

impl Shortlists {
    pub fn new(queries: usize) -> Self {
        Self { kept: vec![Vec::new(); queries], floors: vec![f32::NEG_INFINITY; queries] }
    }

    /// Considers `points`, whose keys run from `first_key`.
    pub fn consider(&mut self, queries: &Centres, points: &Points, first_key: u32) {
        points.compare(
            queries,
            #[inline(always)]
            |query, dots| {
                if largest(dots) >= self.floors[query] {
                    dots.into_iter()
                        .zip(first_key..)
                        .take(points.count)
                        .for_each(|found| self.offer(query, found));
                }
            },
        );
    }

    #[inline]
    fn offer(&mut self, query: usize, (score, key): (f32, u32)) {
        if score >= self.floors[query] {
            let kept = &mut self.kept[query];
            kept.insert(kept.partition_point(|&other| other > (score, key)), (score, key));
            kept.truncate(SHORTLIST);
            self.floors[query] = kept.get(SHORTLIST - 1).map_or(f32::NEG_INFINITY, |&(score, _)| score);
        }
    }

    pub fn merge(&mut self, other: Self) {
        for (query, kept) in other.kept.into_iter().enumerate() {
            kept.into_iter().for_each(|found| self.offer(query, found));
        }
    }
}

/// The finished lists.
pub(super) struct Layout<'a> {
    pub vectors: Vectors<'a>,
    pub centres: &'a Centres,
    pub radii: &'a [f32],
    pub owners: &'a [u16],
}

struct Trial {
    centre_dots: Vec<f32>,
    /// The nearest first.
    needs: Vec<Need>,
}

/// One true neighbour's list, and the least reach and margin that would find it.
struct Need {
    list: usize,
    reach: f32,
    margin: f32,
}

impl Layout<'_> {
    pub fn efforts(&self, queries: &[u32], shortlists: &Shortlists) -> Result<Vec<Effort>> {
        let trials =
            threads::try_map(queries.iter().zip(&shortlists.kept), |(&key, kept)| self.trial(key, kept))?;
        let reaches = descending(trials.iter().flat_map(|trial| &trial.needs).map(|need| need.reach));
        let margins = descending(trials.iter().flat_map(|trial| &trial.needs).map(|need| need.margin));
        let spread = (self.vectors.get(queries[0])?.len() as f32).sqrt().recip();
        let effort = |level| {
            let missed = 0.5 * LEVEL_RATIO.powi(level);
            let deviations = (-missed.ln()).sqrt();
            // A query for few hits, or over several segments, has a higher floor than the trials had. So set
            // the probes, and a least margin, to find the nearest neighbour whatever the floor.
            let reach = enough(&reaches, missed * MISSED_BY_LISTS).max(0.0);
            let ranks: Vec<_> = trials.iter().map(|trial| self.ranks(trial, reach)).collect();
            let probes = enough(&descending(ranks.iter().map(|ranks| ranks[0])), missed * MISSED_BY_LISTS);
            let margin = enough(&margins, missed * MISSED_BY_CODES).max(0.75 * deviations);
            // Neighbours in the lists that are always probed need no reach.
            let needs = trials.iter().flat_map(|trial| &trial.needs).zip(ranks.iter().flatten());
            let left = descending(needs.map(|(need, &rank)| if rank > probes { need.reach } else { 0.0 }));
            let reach = enough(&left, missed * MISSED_BY_LISTS).max(reach * LEAST_REACH);
            let reach = reach.max(LEAST_SPREADS * deviations * spread);
            Effort { missed, reach, margin, probes }
        };
        Ok(threads::map(0..LEVELS, effort))
    }

    fn trial(&self, own_key: u32, shortlist: &[(f32, u32)]) -> Result<Trial> {
        let query = self.vectors.get(own_key)?;
        let others = shortlist.iter().filter(|&&(_, key)| key != own_key);
        let scored = others.map(|&(_, key)| Ok((dot(&query, &self.vectors.get(key)?), key)));
        let mut nearest: Vec<(f32, u32)> = scored.collect::<Result<_>>()?;
        nearest.sort_by(|a, b| b.0.total_cmp(&a.0));
        nearest.truncate(NEIGHBOURS);

        let mut centre_dots = vec![0.0; self.centres.len()];
        Point::new(&query).dots(&self.centres.rows, &self.centres.scales, &mut centre_dots);
        let (floor, list_of) =
            (nearest[nearest.len() - 1].0, |key: u32| usize::from(self.owners[key as usize]) - 1);
        let (signs, mut needs) = (SignQuery::new(&query), Vec::new());
        for &(_, key) in &nearest {
            let (list, centre) = (list_of(key), self.centres.get(list_of(key)));
            let (standing, mut encoder) = (signs.standing(centre), Encoder::new(centre));
            let mut block = vec![[0; SLOTS]; encoder.block_rows()];
            encoder.encode(&self.vectors.get(key)?, &mut block, 0);
            let [estimate, raised] = [0.0, 1.0].map(|margin| signs.ceilings(standing, margin, &block)[0]);
            // Within rounding of the floor, it is a tie and no miss.
            let margin = (floor - estimate - 1e-6) / (raised - estimate).max(1e-7);
            needs.push(Need { list, reach: (floor - centre_dots[list]) / self.radii[list], margin });
        }
        Ok(Trial { centre_dots, needs })
    }

    /// For each neighbour, the rank of its list, from 1, in the order of probing at this `reach`.
    fn ranks(&self, trial: &Trial, reach: f32) -> Vec<f32> {
        let ceilings: Vec<f32> =
            trial.centre_dots.iter().zip(self.radii).map(|(dot, radius)| dot + reach * radius).collect();
        let rank = |need: &Need| {
            let own = ceilings[need.list];
            with_widest_vectors(
                #[inline(always)]
                || ceilings.iter().map(|&other| u32::from(other >= own)).sum::<u32>(),
            )
        };
        trial.needs.iter().map(|need| rank(need) as f32).collect()
    }
}

fn descending(values: impl Iterator<Item = f32>) -> Vec<f32> {
    let mut values: Vec<f32> = values.collect();
    values.sort_by(|a, b| b.total_cmp(a));
    values
}

/// The least value that no more than the share `missed` of the descending `needs` exceed.
fn enough(needs: &[f32], missed: f32) -> f32 {
    needs[(needs.len() as f32 * missed) as usize]
}
