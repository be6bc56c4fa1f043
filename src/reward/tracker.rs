//! Scoring states one after another, with work only for the objects that changed.
//!
//! The link between two names gives an upper bound (*ceiling*) on their objects' score, so most pairs are never
//! scored in full.

use std::sync::Arc;

use super::assignment::{BARRED, assign};
use super::names::{Name, Names};
use super::pairs::{Pairs, Target};
use super::rule::Rule;
use super::sound::link;
use crate::catalog::{Catalog, Embeddings};
use crate::error::Result;
use crate::format::dictionary::ObjectId;
use crate::limits;
use crate::types::{State, embedder_required};

pub(crate) struct Tracker {
    pub(super) pairs: Pairs,
    /// The goal's objects. If they may be the fields of one record, that comes last.
    pub(super) goal: Vec<Wanted>,
    /// The most that the goal can score.
    pub(super) parts: f32,
    names: Names,
    /// The objects of the last state, and their names.
    ids: Vec<ObjectId>,
    found: Vec<Name>,
    /// Where each object of the goal went in that state, and their total.
    routes: Vec<Route>,
    total: f32,
    uses_record: bool,
    /// Whether two of them wanted one object. Any change to a candidate may then move the routes.
    is_contested: bool,
}

/// The slot of the state that a goal object went to, if any, and its score.
#[derive(Clone, Copy, Default)]
pub(super) struct Route {
    pub slot: Option<usize>,
    pub link: f32,
    pub score: f32,
}

/// One object of the goal, and how it fares in the last state.
pub(super) struct Wanted {
    pub target: Target,
    name: Name,
    pairs: Vec<Pair>,
    best: Route,
    is_stale: bool,
}

/// A goal object and the object in one slot of the state.
#[derive(Clone, Copy, Default)]
struct Pair {
    link: f32,
    ceiling: f32,
    is_exact: bool,
}

impl Tracker {
    /// A tracker whose goal is empty.
    pub fn new(catalog: &Arc<Catalog>, rule: Rule) -> Result<Self> {
        if catalog.embedder.is_none() && catalog.segments.iter().any(|segment| segment.states.is_some()) {
            return Err(embedder_required(None));
        }
        let pairs = Pairs::new(catalog, rule)?;
        let (goal, ids, found, routes) = Default::default();
        Ok(Self {
            names: Names::new(&pairs.overlay),
            pairs,
            goal,
            parts: 0.0,
            ids,
            found,
            routes,
            total: 0.0,
            uses_record: false,
            is_contested: false,
        })
    }

    /// A tracker for a caller's `goal`, whose phrases are among `embeddings`.
    pub fn toward(catalog: &Arc<Catalog>, rule: Rule, goal: &State, embeddings: &Embeddings) -> Result<Self> {
        let mut tracker = Self::new(catalog, rule)?;
        // A new file with no embedder cannot embed the goal, and has no states to score anyway.
        if catalog.has_origin() {
            tracker.aim_at_given(goal, embeddings)?;
        }
        Ok(tracker)
    }

    pub(super) fn aim_at_given(&mut self, goal: &State, embeddings: &Embeddings) -> Result<()> {
        let objects = self.pairs.add(goal, embeddings)?;
        self.aim_at(&objects)
    }

    /// Switches to the goal that has these `objects`.
    pub fn aim_at(&mut self, objects: &[ObjectId]) -> Result<()> {
        self.pairs.rule.check_size(objects.len())?;
        let mut targets = objects.iter().map(|&id| self.pairs.target(id)).collect::<Result<Vec<_>>>()?;
        self.parts = targets.iter().map(|target| target.parts).sum();
        limits::check("the goal", self.parts as usize, "values", limits::VALUES)?;
        targets.extend(self.pairs.record(&targets)?);
        let mut spare = std::mem::take(&mut self.goal).into_iter().map(|wanted| wanted.pairs);
        for target in targets {
            let (name, pairs) = (self.names.number(target.name), spare.next().unwrap_or_default());
            self.goal.push(Wanted { target, name, pairs, best: Route::default(), is_stale: true });
        }
        self.forget_state();
        Ok(())
    }

    /// Makes the next state's routes the first of equals, whatever came before it.
    pub(super) fn forget_state(&mut self) {
        self.ids.clear();
        self.found.clear();
        for wanted in &mut self.goal {
            wanted.pairs.clear();
            wanted.is_stale = true;
        }
    }

    pub fn rule(&self) -> Rule {
        self.pairs.rule
    }

    pub fn goal_objects(&self) -> impl Iterator<Item = ObjectId> {
        self.goal.iter().map(|wanted| wanted.target.id)
    }

    /// How many pairs of phrases have been compared by their vectors.
    pub fn comparisons(&self) -> usize {
        self.pairs.memos.comparisons
    }

    /// The reward of a state. After an error the tracker is of no more use.
    #[inline]
    pub fn reward(&mut self, state: &[ObjectId]) -> Result<f32> {
        self.total(state).map(|total| self.pairs.rule.reward(total, self.parts))
    }

    /// The reward of a state as the segment `ordinal` has it.
    #[inline]
    pub fn reward_in(&mut self, ordinal: usize, state: &[ObjectId]) -> Result<f32> {
        self.reward(&self.pairs.overlay.catalog.union().objects(ordinal, state))
    }

    /// What the goal's objects score together.
    #[inline]
    pub(super) fn total(&mut self, state: &[ObjectId]) -> Result<f32> {
        self.move_to(state).map(|()| self.total)
    }

    /// The place and the route of each object of the goal in the last state or, if that scored more, of the record.
    pub(super) fn routes(&self) -> impl Iterator<Item = (usize, Route)> {
        (if self.uses_record { self.goal.len() - 1 } else { 0 }..).zip(self.routes.iter().copied())
    }

    /// Updates the routes for `state`.
    #[inline]
    fn move_to(&mut self, state: &[ObjectId]) -> Result<()> {
        let mut has_moved = state.len() != self.ids.len() || state.is_empty();
        if has_moved {
            self.resize(state)?;
        }
        for (chunk, new) in state.chunks(u64::BITS as usize).enumerate() {
            let first = chunk * u64::BITS as usize;
            let differs = new.iter().zip(&self.ids[first..]).map(|(new, old)| u64::from(new != old));
            // Which slots change is hard to predict, so they are found without branching.
            let mut changed = differs.rev().fold(0, |mask, bit| mask << 1 | bit);
            while changed != 0 {
                let slot = first + changed.trailing_zeros() as usize;
                has_moved |= self.replace(slot, state[slot])?;
                changed &= changed - 1;
            }
        }
        if has_moved { self.route(state) } else { Ok(()) }
    }

    fn resize(&mut self, state: &[ObjectId]) -> Result<()> {
        let kept = self.ids.len().min(state.len());
        self.ids.resize(state.len(), 0);
        self.found.resize(state.len(), Name::MAX);
        for wanted in &mut self.goal {
            wanted.pairs.resize(state.len(), Pair::default());
            wanted.is_stale = true;
        }
        (kept..state.len()).try_for_each(|slot| self.replace(slot, state[slot]).map(drop))
    }

    /// Returns whether that may change the routes.
    #[inline]
    fn replace(&mut self, slot: usize, id: ObjectId) -> Result<bool> {
        let name = self.names.of_object(id, &self.pairs.overlay)?;
        let keeps_name = std::mem::replace(&mut self.found[slot], name) == name;
        let (mut matters, mut is_claimed) = (false, false);
        self.ids[slot] = id;
        for wanted in self.goal.iter_mut().filter(|wanted| !keeps_name && !wanted.target.is_record) {
            let pair = &mut wanted.pairs[slot];
            matters |= self.is_contested & (pair.link != 0.0);
            pair.link = self.names.link(wanted.name, name, &mut self.pairs)?;
            is_claimed |= link::tier(pair.link) > 0;
        }
        for wanted in &mut self.goal {
            let pair = &mut wanted.pairs[slot];
            if wanted.target.is_record {
                pair.link = self.pairs.record_link(&wanted.target, id)?;
            } else if is_claimed && link::tier(pair.link) == 0 {
                // An object that the goal names is no stand-in for another.
                pair.link = 0.0;
            }
            (pair.ceiling, pair.is_exact) = (link::weight(pair.link) * wanted.target.parts, false);
            wanted.is_stale |= (wanted.best.slot == Some(slot))
                | (rank(pair.link, pair.ceiling) > rank(wanted.best.link, wanted.best.score));
            matters |= wanted.is_stale | self.is_contested & (pair.link != 0.0);
        }
        Ok(matters)
    }

    fn route(&mut self, state: &[ObjectId]) -> Result<()> {
        let objects =
            self.goal.len() - usize::from(self.goal.last().is_some_and(|last| last.target.is_record));
        self.routes.clear();
        self.uses_record = false;
        for wanted in &mut self.goal[..objects] {
            self.routes.push(wanted.choose(&mut self.pairs, state)?);
        }
        let slots = self.routes.iter().filter_map(|route| route.slot);
        let is_repeated = |(count, slot)| slots.clone().take(count).any(|earlier| earlier == slot);
        self.is_contested = self.pairs.rule.is_one_to_one() && slots.clone().enumerate().any(is_repeated);
        if self.is_contested {
            self.assign(state)?;
        }
        self.total = self.routes.iter().fold(0.0, |total, route| total + route.score);
        // A goal of fields is about the state itself if that has any of them, and otherwise about one of its objects.
        if objects < self.goal.len()
            && self.goal[..objects].iter().all(|wanted| link::tier(wanted.best.link) == 0)
        {
            let record = self.goal[objects].choose(&mut self.pairs, state)?;
            self.uses_record = rank(record.link, record.score) > rank(0.0, self.total);
            if self.uses_record {
                (self.total, self.routes) = (record.score, vec![record]);
            }
        }
        Ok(())
    }

    /// Gives each object of the goal one of its own, so that the total is highest.
    fn assign(&mut self, state: &[ObjectId]) -> Result<()> {
        let is_candidate = |wanted: &Wanted| wanted.best.slot.is_some() && !wanted.target.is_absence();
        let rows: Vec<_> = (0..self.routes.len()).filter(|&row| is_candidate(&self.goal[row])).collect();
        let mut scores = vec![BARRED; rows.len() * state.len()];
        for (&row, scores) in rows.iter().zip(scores.chunks_mut(state.len())) {
            let Wanted { target, pairs, best, .. } = &mut self.goal[row];
            for ((pair, score), &id) in pairs.iter_mut().zip(scores).zip(state) {
                if link::tier(pair.link) != link::tier(best.link) {
                    continue;
                }
                if pair.ceiling > 0.0 && !pair.is_exact {
                    (pair.ceiling, pair.is_exact) = (self.pairs.score(target, id, pair.link)?, true);
                }
                if rank(pair.link, pair.ceiling) > 0 {
                    *score = pair.ceiling;
                }
            }
        }
        for (&row, slot) in rows.iter().zip(assign(&scores, state.len())) {
            self.routes[row] = slot.map_or(Route::default(), |slot| self.goal[row].route_to(slot));
        }
        Ok(())
    }
}

/// The closer name wins, and then the higher score. Floats that are not negative sort as their bits do.
#[inline]
fn rank(link: f32, score: f32) -> u64 {
    u64::from(link::tier(link)) << 32 | u64::from(score.to_bits())
}

impl Wanted {
    fn route_to(&self, slot: usize) -> Route {
        Route { slot: Some(slot), link: self.pairs[slot].link, score: self.pairs[slot].ceiling }
    }

    /// Finds the best match: scores the pair with the highest ceiling, and repeats until the highest is an
    /// exact score.
    #[inline]
    fn choose(&mut self, pairs: &mut Pairs, state: &[ObjectId]) -> Result<Route> {
        const LAST_SLOT: u64 = limits::OBJECTS.next_power_of_two() as u64 - 1;
        while self.is_stale {
            let ranks = self
                .pairs
                .iter()
                .zip(0..)
                .map(|(pair, slot)| rank(pair.link, pair.ceiling) * (LAST_SLOT + 1) + LAST_SLOT - slot);
            let Some(slot) =
                ranks.max().filter(|&rank| rank > LAST_SLOT).map(|rank| (!rank & LAST_SLOT) as usize)
            else {
                (self.best, self.is_stale) = (Route::default(), false);
                break;
            };
            let pair = &mut self.pairs[slot];
            if pair.is_exact {
                (self.best, self.is_stale) = (self.route_to(slot), false);
            } else {
                (pair.ceiling, pair.is_exact) = (pairs.score(&self.target, state[slot], pair.link)?, true);
            }
        }
        // What scores against an absence is what should not be there.
        Ok(match self.target.is_absence() {
            true => Route {
                slot: self.best.slot.filter(|_| self.best.score > 0.0),
                score: 1.0 - self.best.score,
                ..self.best
            },
            false => self.best,
        })
    }
}
