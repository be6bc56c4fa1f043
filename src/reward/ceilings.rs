//! A ceiling on the reward of every block of steps, from the objects that suit the goal best.
//!
//! For each object of the goal, the segment's distinct objects are taken from the best down, and each
//! marks the blocks that it occurs in. An unmarked block can do no better than the next object in line.

use std::collections::BinaryHeap;

use super::phrases::Phrased;
use super::routing::Router;
use super::rule::mean;
use super::tracker::{Tracker, Wanted};
use crate::catalog::States;
use crate::catalog::codes::{HIGHEST, RoundedQuery, possible};
use crate::catalog::ivf::{IvfQuery, Route};
use crate::error::Result;
use crate::format::dictionary::ABSENT;
use crate::format::states::BLOCK_STEPS;

/// Goal objects past this many are taken to be met, which bounds the memory.
const MOST_FOLLOWED: usize = 64;
/// Comparing two names or two objects costs about as much as marking this many blocks.
const COMPARISON_COST: usize = 50;
/// Marks that even the smallest segment is worth.
const LEAST_BUDGET: usize = 1000;

/// The ceilings of one segment.
pub(crate) struct BlockCeilings<'s> {
    states: &'s States,
    /// The index of the names. With it the ceilings are likely, not sure.
    route: Option<Route<'s>>,
    fronts: Vec<Front>,
    goal_objects: usize,
}

/// How far down the objects have been followed for one object of the goal.
struct Front {
    /// By the bits of a ceiling, which is not negative.
    leads: BinaryHeap<(u32, Lead)>,
    /// The score of each block's best object so far.
    marks: Vec<f32>,
    lists_probed: usize,
    codes_scanned: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Lead {
    /// A list of the names' index.
    List(u32),
    /// A key of the names, whose likeness is known only from its code.
    CodedName(u32),
    Name(u32),
    Object(u32),
}

impl<'s> BlockCeilings<'s> {
    pub fn new(states: &'s States, route: Option<Route<'s>>, tracker: &Tracker) -> Result<Self> {
        let front = |wanted: &Wanted| Front::new(states, route.as_ref(), &tracker.router, wanted.as_ref());
        let fronts = tracker.goal.iter().take(MOST_FOLLOWED).map(front).collect::<Result<_>>()?;
        Ok(Self { states, route, fronts, goal_objects: tracker.goal.len() })
    }

    pub fn lists_probed(&self) -> usize {
        self.fronts.iter().map(|front| front.lists_probed).sum()
    }

    pub fn codes_scanned(&self) -> usize {
        self.fronts.iter().map(|front| front.codes_scanned).sum()
    }

    /// The ceilings, after following each goal object further at a cost of about `effort` marks a block.
    pub fn lower(&mut self, tracker: &mut Tracker, effort: usize) -> Result<Vec<f32>> {
        let mut totals = vec![0.0; self.states.ends.len().div_ceil(BLOCK_STEPS)];
        let budget = effort.saturating_mul(totals.len() + LEAST_BUDGET);
        for (front, wanted) in self.fronts.iter_mut().zip(&tracker.goal) {
            let next = front.advance(
                self.states,
                self.route.as_ref(),
                &mut tracker.router,
                wanted.as_ref(),
                budget,
            )?;
            for (total, &mark) in totals.iter_mut().zip(&front.marks) {
                *total += if mark > next { mark } else { next };
            }
        }
        for _ in self.fronts.len()..self.goal_objects {
            totals.iter_mut().for_each(|total| *total += 1.0);
        }
        totals.iter_mut().for_each(|total| *total = mean(*total, self.goal_objects));
        Ok(totals)
    }
}

/// The bits of the nearest score to `ceiling` that two objects can have.
fn rank_of(ceiling: f32) -> u32 {
    possible(ceiling).max(0.0).abs().to_bits()
}

impl Front {
    fn new(states: &States, route: Option<&Route>, router: &Router, wanted: &Phrased) -> Result<Self> {
        let marks = vec![0.0; states.ends.len().div_ceil(BLOCK_STEPS)];
        if wanted[0].vector == ABSENT {
            return Ok(Self { leads: BinaryHeap::new(), marks, lists_probed: 0, codes_scanned: 0 });
        }
        let name = &*router.phrases.vector(wanted[0].vector)?;
        if let Some(route) = route {
            let ceilings = route.list_ceilings(&IvfQuery::new(name))?.into_iter().zip(0..);
            let mut leads: BinaryHeap<_> =
                ceilings.map(|(ceiling, list)| (rank_of(ceiling), Lead::List(list))).collect();
            let nearest: Vec<_> =
                std::iter::from_fn(|| leads.pop()).take(route.effort.probes.ceil() as usize).collect();
            leads.extend(nearest.into_iter().map(|(_, list)| (rank_of(HIGHEST), list)));
            return Ok(Self { leads, marks, lists_probed: 0, codes_scanned: 0 });
        }
        // Opposite names with opposite values score above 0, so the likeness is bounded both ways.
        let opposite: Vec<f32> = name.iter().map(|number| -number).collect();
        let [above, below] = [name, &opposite].map(|query| states.names.ceilings(&RoundedQuery::new(query)));
        let ceilings = above?.into_iter().zip(below?).map(|(above, below)| above.max(below).abs());
        let leads = ceilings.zip(0..).skip(1).map(|(ceiling, key)| (ceiling.to_bits(), Lead::CodedName(key)));
        let leads: BinaryHeap<_> = leads.collect();
        Ok(Self { codes_scanned: leads.len(), leads, marks, lists_probed: 0 })
    }

    /// Spends `budget`, and returns a score that no object still to come exceeds.
    fn advance(
        &mut self,
        states: &States,
        route: Option<&Route>,
        router: &mut Router,
        wanted: &Phrased,
        budget: usize,
    ) -> Result<f32> {
        let (dictionary, names) = (&router.phrases.catalog.dictionary, &states.names);
        let mut spent = 0;
        while spent < budget
            && let Some((bits, lead)) = self.leads.pop()
        {
            match lead {
                Lead::List(list) => {
                    let (Some(route), name) = (route, router.phrases.vector(wanted[0].vector)?) else {
                        continue;
                    };
                    let (keys, ceilings) = route.scan(&IvfQuery::new(&name), list as usize)?;
                    self.leads.extend(
                        ceilings.into_iter().map(rank_of).zip(keys.iter().copied().map(Lead::CodedName)),
                    );
                    spent += keys.len() + COMPARISON_COST;
                    self.lists_probed += 1;
                    self.codes_scanned += keys.len();
                }
                Lead::CodedName(key) => {
                    let likeness =
                        router.phrases.similarity(wanted[0].vector, *names.vectors.get(key as usize)?)?;
                    self.leads.push((likeness.abs().to_bits(), Lead::Name(key)));
                    spent += COMPARISON_COST;
                }
                Lead::Name(key) => {
                    for &index in names.rows.slice(names.rows_of(key as usize)?)? {
                        let object = dictionary.object(*states.distinct.get(index as usize)?)?;
                        let likeness = router.names(wanted, object)?;
                        self.leads
                            .push((router.pair(wanted, object, likeness)?.to_bits(), Lead::Object(index)));
                        spent += COMPARISON_COST;
                    }
                }
                Lead::Object(index) => {
                    let (score, blocks) = (f32::from_bits(bits), states.blocks_of(index as usize)?);
                    for &block in blocks {
                        let mark = self.marks.get_mut(block as usize);
                        let mark = mark.ok_or_else(|| states.blocks.corrupt("a block is out of range"))?;
                        *mark = if *mark > score { *mark } else { score };
                    }
                    spent += blocks.len() + COMPARISON_COST / 2;
                }
            }
        }
        Ok(self.leads.peek().map_or(0.0, |&(bits, _)| f32::from_bits(bits)))
    }
}
