//! An upper bound (*ceiling*) on the reward of each block of steps, so that a query can skip whole blocks.
//!
//! For each object of the goal, the segment's distinct objects are visited from the best match down, and each
//! *marks* the blocks that it occurs in with its score. An unmarked block can do no better than the next
//! object in the queue.

use std::collections::BinaryHeap;

use super::phrases::Phrased;
use super::routing::Router;
use super::rule::mean;
use super::tracker::{Tracker, Wanted};
use crate::catalog::codes::{HIGHEST, RoundedQuery, possible};
use crate::catalog::ivf::{IvfQuery, Route};
use crate::catalog::{Catalog, States};
use crate::error::Result;
use crate::format::dictionary::ABSENT;
use crate::format::states::BLOCK_STEPS;

/// Goal objects past this many are assumed to score 1, which bounds the memory.
const MOST_FOLLOWED: usize = 64;
/// Comparing two names or two objects costs about as much as marking this many blocks.
const COMPARISON_COST: usize = 50;
/// Added to the number of blocks when setting the budget, so that a small segment still gets useful bounds.
const LEAST_BUDGET: usize = 1000;

/// The ceilings of one segment.
pub(crate) struct BlockCeilings<'s> {
    states: &'s States,
    /// The IVF index of the objects' names. With it the ceilings are probable, not guaranteed.
    route: Option<Route<'s>>,
    frontiers: Vec<Frontier>,
    goal_objects: usize,
}

/// The state of the best-first search for one object of the goal.
struct Frontier {
    /// What is still to be expanded, keyed by the bits of its ceiling. Floats that are not negative sort as
    /// their bits do.
    queue: BinaryHeap<(u32, Node)>,
    /// The score of each block's best object so far.
    marks: Vec<f32>,
    lists_probed: usize,
    codes_scanned: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Node {
    /// A list of the names' index.
    List(u32),
    /// A name's key, whose similarity has only been bounded from its quantised code.
    CodedName(u32),
    Name(u32),
    Object(u32),
}

impl<'s> BlockCeilings<'s> {
    pub fn new(states: &'s States, route: Option<Route<'s>>, tracker: &Tracker) -> Result<Self> {
        let frontier =
            |wanted: &Wanted| Frontier::new(states, route.as_ref(), &tracker.router, wanted.as_ref());
        let frontiers = tracker.goal.iter().take(MOST_FOLLOWED).map(frontier).collect::<Result<_>>()?;
        Ok(Self { states, route, frontiers, goal_objects: tracker.goal.len() })
    }

    pub fn lists_probed(&self) -> usize {
        self.frontiers.iter().map(|frontier| frontier.lists_probed).sum()
    }

    pub fn codes_scanned(&self) -> usize {
        self.frontiers.iter().map(|frontier| frontier.codes_scanned).sum()
    }

    /// Continues each goal object's search, at a cost of about `effort` marks a block, and returns each
    /// block's tightened ceiling.
    pub fn lower(&mut self, tracker: &mut Tracker, effort: usize) -> Result<Vec<f32>> {
        let mut totals = vec![0.0; self.states.ends.len().div_ceil(BLOCK_STEPS)];
        let budget = effort.saturating_mul(totals.len() + LEAST_BUDGET);
        for (frontier, wanted) in self.frontiers.iter_mut().zip(&tracker.goal) {
            let next = frontier.advance(
                self.states,
                self.route.as_ref(),
                &mut tracker.router,
                wanted.as_ref(),
                budget,
            )?;
            for (total, &mark) in totals.iter_mut().zip(&frontier.marks) {
                *total += if mark > next { mark } else { next };
            }
        }
        for _ in self.frontiers.len()..self.goal_objects {
            totals.iter_mut().for_each(|total| *total += 1.0);
        }
        totals.iter_mut().for_each(|total| *total = mean(*total, self.goal_objects));
        Ok(totals)
    }
}

/// A heap key: the bits of `ceiling`, clamped to the 0 to 1 that a pair of objects can score.
fn rank_of(ceiling: f32) -> u32 {
    possible(ceiling).max(0.0).abs().to_bits()
}

impl Frontier {
    fn new(
        states: &States,
        route: Option<&Route>,
        router: &Router<&Catalog>,
        wanted: &Phrased,
    ) -> Result<Self> {
        let marks = vec![0.0; states.ends.len().div_ceil(BLOCK_STEPS)];
        if wanted[0].vector == ABSENT {
            return Ok(Self { queue: BinaryHeap::new(), marks, lists_probed: 0, codes_scanned: 0 });
        }
        let name = &*router.phrases.vector(wanted[0].vector)?;
        if let Some(route) = route {
            let ceilings = route.list_ceilings(&IvfQuery::new(name))?.into_iter().zip(0..);
            let mut queue: BinaryHeap<_> =
                ceilings.map(|(ceiling, list)| (rank_of(ceiling), Node::List(list))).collect();
            let nearest: Vec<_> =
                std::iter::from_fn(|| queue.pop()).take(route.effort.probes.ceil() as usize).collect();
            queue.extend(nearest.into_iter().map(|(_, list)| (rank_of(HIGHEST), list)));
            return Ok(Self { queue, marks, lists_probed: 0, codes_scanned: 0 });
        }
        // A negative name similarity times a negative value similarity is positive, so bound the cosine's
        // magnitude.
        let opposite: Vec<f32> = name.iter().map(|number| -number).collect();
        let [above, below] = [name, &opposite].map(|query| states.names.ceilings(&RoundedQuery::new(query)));
        let ceilings = above?.into_iter().zip(below?).map(|(above, below)| above.max(below).abs());
        let queue = ceilings.zip(0..).skip(1).map(|(ceiling, key)| (ceiling.to_bits(), Node::CodedName(key)));
        let queue: BinaryHeap<_> = queue.collect();
        Ok(Self { codes_scanned: queue.len(), queue, marks, lists_probed: 0 })
    }

    /// Searches until `budget` is spent, and returns an upper bound on the score of every object not yet
    /// marked.
    fn advance(
        &mut self,
        states: &States,
        route: Option<&Route>,
        router: &mut Router<&Catalog>,
        wanted: &Phrased,
        budget: usize,
    ) -> Result<f32> {
        let (dictionary, names) = (&router.phrases.catalog.dictionary, &states.names);
        let mut spent = 0;
        while spent < budget
            && let Some((bits, node)) = self.queue.pop()
        {
            match node {
                Node::List(list) => {
                    let (Some(route), name) = (route, router.phrases.vector(wanted[0].vector)?) else {
                        continue;
                    };
                    let (keys, ceilings) = route.scan(&IvfQuery::new(&name), list as usize)?;
                    self.queue.extend(
                        ceilings.into_iter().map(rank_of).zip(keys.iter().copied().map(Node::CodedName)),
                    );
                    spent += keys.len() + COMPARISON_COST;
                    self.lists_probed += 1;
                    self.codes_scanned += keys.len();
                }
                Node::CodedName(key) => {
                    let likeness =
                        router.phrases.similarity(wanted[0].vector, *names.vectors.get(key as usize)?)?;
                    self.queue.push((likeness.abs().to_bits(), Node::Name(key)));
                    spent += COMPARISON_COST;
                }
                Node::Name(key) => {
                    for &index in names.rows.slice(names.rows_of(key as usize)?)? {
                        let object = dictionary.object(*states.distinct.get(index as usize)?)?;
                        let likeness = router.names(wanted, object)?;
                        self.queue
                            .push((router.pair(wanted, object, likeness)?.to_bits(), Node::Object(index)));
                        spent += COMPARISON_COST;
                    }
                }
                Node::Object(index) => {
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
        Ok(self.queue.peek().map_or(0.0, |&(bits, _)| f32::from_bits(bits)))
    }
}
