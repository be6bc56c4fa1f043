//! Scoring stored states one after another, with work only for the objects that changed.
//!
//! The magnitude of two names' similarity is an upper bound (*ceiling*) on their objects' score, so most
//! pairs are never scored in full.

use super::names::{Name, Names};
use super::phrases::{Phrased, Phrases};
use super::routing::{Route, Router, reward};
use super::rule::Rule;
use crate::catalog::{Catalog, Embeddings};
use crate::error::Result;
use crate::format::dictionary::{GoalId, ObjectId};
use crate::format::states::Content;
use crate::types::{State, embedder_required};

pub(crate) struct Tracker<'s> {
    pub(super) router: Router<&'s Catalog>,
    pub(super) goal: Vec<Wanted>,
    /// Objects of earlier goals, kept to reuse their allocations.
    spare: Vec<Wanted>,
    names: Names,
    /// The objects of the last state, and their names.
    ids: Vec<ObjectId>,
    found: Vec<Name>,
}

/// One object of the goal, and how it fares in the last state.
#[derive(Default)]
pub(super) struct Wanted {
    phrases: Vec<Content>,
    name: Name,
    pairs: Vec<Pair>,
    best: Route,
    is_stale: bool,
}

impl AsRef<Phrased> for Wanted {
    fn as_ref(&self) -> &Phrased {
        &self.phrases
    }
}

/// A goal object and the object in one slot of the state.
#[derive(Clone, Copy, Default)]
struct Pair {
    names: f32,
    ceiling: f32,
    is_exact: bool,
}

impl<'s> Tracker<'s> {
    /// A tracker whose goal is empty.
    pub fn new(catalog: &'s Catalog, rule: Rule) -> Result<Self> {
        if catalog.embedder.is_none() && catalog.segments.iter().any(|segment| segment.states.is_some()) {
            return Err(embedder_required(None));
        }
        let router = Router { phrases: Phrases::new(catalog), rule };
        Ok(Self {
            router,
            goal: Vec::new(),
            spare: Vec::new(),
            names: Names::new(&catalog.dictionary),
            ids: Vec::new(),
            found: Vec::new(),
        })
    }

    /// A tracker for a caller's `goal`, whose phrases are among `embeddings`.
    pub fn toward(catalog: &'s Catalog, rule: Rule, goal: &State, embeddings: &Embeddings) -> Result<Self> {
        let mut tracker = Self::new(catalog, rule)?;
        // A new file with no embedder cannot embed the goal, and has no states to score anyway.
        if !catalog.has_origin() {
            return Ok(tracker);
        }
        let objects = tracker.router.phrases.number(goal, embeddings)?;
        tracker.aim(objects.iter().map(|object| Ok(&**object)))?;
        Ok(tracker)
    }

    /// Switches to a goal that is stored in the file.
    pub fn aim_at(&mut self, goal: GoalId) -> Result<()> {
        let dictionary = &self.router.phrases.catalog.dictionary;
        self.aim(dictionary.goal(goal)?.iter().map(|&id| dictionary.object(id)))
    }

    fn aim<'a>(&mut self, objects: impl ExactSizeIterator<Item = Result<&'a Phrased>>) -> Result<()> {
        self.router.rule.check_goal(objects.len())?;
        self.spare.append(&mut self.goal);
        self.ids.clear();
        self.found.clear();
        for object in objects {
            let mut wanted = self.spare.pop().unwrap_or_default();
            object?.clone_into(&mut wanted.phrases);
            wanted.name = self.names.number(wanted.phrases[0].vector);
            wanted.pairs.clear();
            self.goal.push(Wanted { best: Route::default(), is_stale: false, ..wanted });
        }
        Ok(())
    }

    /// How many pairs of phrases have been compared by their vectors.
    pub fn comparisons(&self) -> usize {
        self.router.phrases.comparisons
    }

    /// The reward of a stored state. After an error the tracker is of no more use.
    #[inline]
    pub fn reward(&mut self, state: &[ObjectId]) -> Result<f32> {
        Ok(match self.move_to(state)? {
            Some(assigned) => reward(assigned.into_iter()),
            None => reward(self.goal.iter().map(|wanted| wanted.best)),
        })
    }

    /// Fills `scores` with the score of each goal object against `state`.
    pub fn scores(&mut self, state: &[ObjectId], scores: &mut Vec<f32>) -> Result<()> {
        scores.clear();
        match self.move_to(state)? {
            Some(assigned) => scores.extend(assigned.iter().map(|route| route.score)),
            None => scores.extend(self.goal.iter().map(|wanted| wanted.best.score)),
        }
        Ok(())
    }

    /// Updates each goal object's best match for `state`. If those matches break the one-to-one rule, returns
    /// an optimal assignment to use instead.
    #[inline]
    fn move_to(&mut self, state: &[ObjectId]) -> Result<Option<Vec<Route>>> {
        if state.len() != self.ids.len() {
            self.resize(state)?;
        }
        for (chunk, new) in state.chunks(u64::BITS as usize).enumerate() {
            let first = chunk * u64::BITS as usize;
            let differs = new.iter().zip(&self.ids[first..]).map(|(new, old)| u64::from(new != old));
            // Which slots change is hard to predict, so they are found without branching.
            let mut changed = differs.rev().fold(0, |mask, bit| mask << 1 | bit);
            while changed != 0 {
                let slot = first + changed.trailing_zeros() as usize;
                self.replace(slot, state[slot])?;
                changed &= changed - 1;
            }
        }
        for wanted in self.goal.iter_mut().filter(|wanted| wanted.is_stale) {
            wanted.choose(&mut self.router, state)?;
        }
        let breaks_rule = self.router.breaks_rule(self.goal.iter().map(|wanted| wanted.best));
        breaks_rule.then(|| self.assign(state)).transpose()
    }

    fn assign(&mut self, state: &[ObjectId]) -> Result<Vec<Route>> {
        let dictionary = &self.router.phrases.catalog.dictionary;
        let objects = state.iter().map(|&id| dictionary.object(id)).collect::<Result<Vec<_>>>()?;
        self.router.route_one_to_one(&self.goal, &objects)
    }

    fn resize(&mut self, state: &[ObjectId]) -> Result<()> {
        let (kept, dictionary) = (self.ids.len().min(state.len()), &self.router.phrases.catalog.dictionary);
        self.ids.truncate(kept);
        self.found.truncate(kept);
        for &id in &state[kept..] {
            self.found.push(self.names.of_object(id, dictionary)?);
            self.ids.push(id);
        }
        for wanted in &mut self.goal {
            wanted.pairs.truncate(kept);
            for &name in &self.found[kept..] {
                wanted.pairs.push(Pair::of_names(self.names.similarity(
                    wanted.name,
                    name,
                    &mut self.router.phrases,
                )?));
            }
            wanted.is_stale = true;
        }
        Ok(())
    }

    #[inline]
    fn replace(&mut self, slot: usize, id: ObjectId) -> Result<()> {
        let name = self.names.of_object(id, &self.router.phrases.catalog.dictionary)?;
        let keeps_name = std::mem::replace(&mut self.found[slot], name) == name;
        self.ids[slot] = id;
        for wanted in &mut self.goal {
            let pair = &mut wanted.pairs[slot];
            *pair = Pair::of_names(if keeps_name {
                pair.names
            } else {
                self.names.similarity(wanted.name, name, &mut self.router.phrases)?
            });
            wanted.is_stale |= (wanted.best.slot == Some(slot)) | (pair.ceiling > wanted.best.score);
        }
        Ok(())
    }
}

impl Pair {
    fn of_names(names: f32) -> Self {
        Self { names, ceiling: names.abs(), is_exact: false }
    }
}

impl Wanted {
    /// Finds the best match: scores the pair with the highest ceiling, and repeats until the highest is an
    /// exact score.
    #[inline]
    fn choose(&mut self, router: &mut Router<&Catalog>, state: &[ObjectId]) -> Result<()> {
        self.is_stale = false;
        loop {
            // Floats that are not negative sort as their bits do.
            let ranks =
                self.pairs.iter().zip(0..).map(|(pair, slot)| u64::from(pair.ceiling.to_bits()) << 32 | slot);
            let Some(slot) = ranks.max().filter(|rank| rank >> 32 != 0).map(|rank| rank as u32 as usize)
            else {
                self.best = Route::default();
                return Ok(());
            };
            let pair = &mut self.pairs[slot];
            if pair.is_exact {
                self.best = Route { slot: Some(slot), score: pair.ceiling };
                return Ok(());
            }
            let object = router.phrases.catalog.dictionary.object(state[slot])?;
            (pair.ceiling, pair.is_exact) = (router.pair(&self.phrases, object, pair.names)?, true);
        }
    }
}
