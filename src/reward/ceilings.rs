//! An upper bound (*ceiling*) on the reward of each block of steps, so that a query can skip whole blocks.
//!
//! For each object of the goal, the segment's distinct objects are visited from the best match down, and each
//! *marks* the blocks that it occurs in with its score. An unmarked block can do no better than the next
//! object in the queue.

use std::collections::BinaryHeap;

use super::pairs::{Pairs, Target};
use super::sound::link;
use super::tracker::Tracker;
use crate::catalog::SegmentStates;
use crate::catalog::codes::{HIGHEST, RoundedQuery, possible};
use crate::catalog::ivf::{IvfQuery, Route};
use crate::error::Result;
use crate::format::dictionary::ABSENT;
use crate::format::states::BLOCK_STEPS;

/// Goal objects past this many are assumed to be met, which bounds the memory.
const MOST_FOLLOWED: usize = 64;
/// Comparing two names or two objects costs about as much as marking this many blocks.
const COMPARISON_COST: usize = 50;
/// Added to the number of blocks when setting the budget, so that a small segment still gets useful bounds.
const LEAST_BUDGET: usize = 1000;

/// The ceilings of one segment.
pub(crate) struct BlockCeilings<'s> {
    states: SegmentStates<'s>,
    /// The IVF index of the objects' names. With it the ceilings are probable, not guaranteed.
    route: Option<Route<'s>>,
    frontiers: Vec<Frontier>,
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
    pub fn new(states: SegmentStates<'s>, route: Option<Route<'s>>, tracker: &mut Tracker) -> Result<Self> {
        let Tracker { pairs, goal, .. } = tracker;
        let followed = goal.iter().take(MOST_FOLLOWED);
        let frontiers = followed.map(|wanted| Frontier::new(states, route.as_ref(), pairs, &wanted.target));
        Ok(Self { frontiers: frontiers.collect::<Result<_>>()?, states, route })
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
        for (index, wanted) in tracker.goal.iter().enumerate() {
            let target = &wanted.target;
            // The record comes last, and stands in for all the objects before it.
            let Some(frontier) = self.frontiers.get_mut(index).filter(|_| !target.is_absence()) else {
                totals.iter_mut().for_each(|total| *total = tracker.parts.min(*total + target.parts));
                continue;
            };
            let next =
                frontier.advance(self.states, self.route.as_ref(), &mut tracker.pairs, target, effort)?;
            let bounds = frontier.marks.iter().map(|&mark| if mark > next { mark } else { next });
            match target.is_record {
                true => totals.iter_mut().zip(bounds).for_each(|(total, bound)| *total = total.max(bound)),
                false => totals.iter_mut().zip(bounds).for_each(|(total, bound)| *total += bound),
            }
        }
        totals.iter_mut().for_each(|total| *total = tracker.pairs.rule.reward(*total, tracker.parts));
        Ok(totals)
    }
}

/// A heap key: the bits of the most that `target` can score against a name whose cosine is at most `ceiling`.
fn rank_of(pairs: &Pairs, target: &Target, ceiling: f32) -> u32 {
    let cosine = possible(ceiling).max(0.0).abs();
    (if pairs.rule.is_sound() { link::name_weight(cosine) } else { cosine } * target.parts).to_bits()
}

impl Frontier {
    fn new(states: SegmentStates, route: Option<&Route>, pairs: &mut Pairs, target: &Target) -> Result<Self> {
        let marks = vec![0.0; states.ends.len().div_ceil(BLOCK_STEPS)];
        let sure_keys = match (pairs.rule.is_sound(), target.is_record) {
            (false, _) => Vec::new(),
            (true, true) => (0..states.names.vectors.len() as u32).collect(),
            (true, false) => link::namesakes(states, pairs.overlay.text(target.name.text)?)?,
        };
        let mut queue: Vec<_> =
            sure_keys.into_iter().map(|key| (target.parts.to_bits(), Node::Name(key))).collect();
        if target.name.vector == ABSENT || pairs.rule.is_sound() && pairs.is_stored(target.name)? {
            return Ok(Self { queue: queue.into(), marks, lists_probed: 0, codes_scanned: 0 });
        }
        let (sure, rank) = (queue.len(), |ceiling| rank_of(pairs, target, ceiling));
        let name = &*pairs.overlay.vector(target.name.vector)?;
        if let Some(route) = route {
            let ceilings = route
                .list_ceilings(&IvfQuery::new(name))?
                .into_iter()
                .map(|ceiling| possible(ceiling).max(0.0).abs());
            let mut lists: BinaryHeap<_> =
                ceilings.zip(0..).map(|(ceiling, list)| (ceiling.to_bits(), list)).collect();
            let nearest = std::iter::from_fn(|| lists.pop()).take(route.effort.probes.ceil() as usize);
            queue.extend(nearest.map(|(_, list)| (rank(HIGHEST), Node::List(list))));
            queue
                .extend(lists.into_iter().map(|(bits, list)| (rank(f32::from_bits(bits)), Node::List(list))));
            return Ok(Self { queue: queue.into(), marks, lists_probed: 0, codes_scanned: 0 });
        }
        let mut ceilings = states.names.ceilings(&RoundedQuery::new(name))?;
        if !pairs.rule.is_sound() {
            // There a negative name similarity times a negative value similarity is positive.
            let opposite: Vec<f32> = name.iter().map(|number| -number).collect();
            let below = states.names.ceilings(&RoundedQuery::new(&opposite))?;
            ceilings.iter_mut().zip(below).for_each(|(above, below)| *above = above.max(below).abs());
        }
        queue.extend(
            ceilings.into_iter().zip(0..).skip(1).map(|(ceiling, key)| (rank(ceiling), Node::CodedName(key))),
        );
        Ok(Self { codes_scanned: queue.len() - sure, queue: queue.into(), marks, lists_probed: 0 })
    }

    /// Searches as far as `effort` allows, and returns an upper bound on the score of every object not yet
    /// marked.
    fn advance(
        &mut self,
        states: SegmentStates,
        route: Option<&Route>,
        pairs: &mut Pairs,
        target: &Target,
        effort: usize,
    ) -> Result<f32> {
        let (budget, mut spent) = (effort.saturating_mul(self.marks.len() + LEAST_BUDGET), 0);
        while spent < budget
            && self.queue.peek().is_some_and(|&(bits, _)| f32::from_bits(bits) > 0.0)
            && let Some((bits, node)) = self.queue.pop()
        {
            match node {
                Node::List(list) => {
                    let (Some(route), name) = (route, pairs.overlay.vector(target.name.vector)?) else {
                        continue;
                    };
                    let (keys, ceilings) = route.scan(&IvfQuery::new(&name), list as usize)?;
                    let ranks = ceilings.into_iter().map(|ceiling| rank_of(pairs, target, ceiling));
                    self.queue.extend(ranks.zip(keys.iter().copied().map(Node::CodedName)));
                    spent += keys.len() + COMPARISON_COST;
                    self.lists_probed += 1;
                    self.codes_scanned += keys.len();
                }
                Node::CodedName(key) => {
                    // The objects of one key have one name.
                    if let Some(&index) = states.objects_named(key)?.first() {
                        let name = pairs.overlay.object(states.object(index)?)?.name();
                        let link = pairs.link(target.name, name)?;
                        // An equal name is in the queue already.
                        let ceiling = (link::tier(link) == 0).then(|| link::weight(link) * target.parts);
                        self.queue.extend(ceiling.map(|ceiling| (ceiling.to_bits(), Node::Name(key))));
                    }
                    spent += COMPARISON_COST;
                }
                Node::Name(key) => {
                    let mut known = None;
                    for &index in states.objects_named(key)? {
                        let id = states.object(index)?;
                        let link = match known.filter(|_| key != 0) {
                            _ if target.is_record => pairs.record_link(target, id)?,
                            Some(link) => link,
                            None => *known.insert(pairs.link(target.name, pairs.overlay.object(id)?.name())?),
                        };
                        let score = if link == 0.0 { 0.0 } else { pairs.score(target, id, link)? };
                        self.queue.push((score.to_bits(), Node::Object(index)));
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
