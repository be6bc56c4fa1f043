//! How the stored episodes change an object, and so how many changes lie between it and what a goal wants.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::overlay::Overlay;
use super::pairs::{Pairs, Target};
use super::sound::link;
use crate::catalog::Record;
use crate::error::Result;
use crate::format::dictionary::{OBJECTS, ObjectId};
use crate::format::states::{BLOCK_STEPS, Content};

/// Only the newest episodes with the object are read, up to about this many steps.
const MOST_STEPS: usize = 1 << 14;
/// An object with more forms than this seldom has one twice, so its past says little.
const MOST_FORMS: usize = 512;

/// What an object is like at one moment: a hash of its attributes, in any order.
pub(super) type Form = u64;
/// The form of an object that a state lacks.
pub(super) const MISSING: Form = 0;

pub(super) fn form(overlay: &Overlay, id: ObjectId) -> Result<Form> {
    let hash = |[key, value]: &[Content; 2]| {
        BuildHasherDefault::<DefaultHasher>::new().hash_one([key.text, value.text])
    };
    Ok(overlay.object(id)?.attributes().iter().map(hash).fold(1, u64::wrapping_add))
}

/// The serial number of the one episode that shows something, or `None` if several do.
type Shown = Option<u64>;

/// The forms of the objects of one name.
#[derive(Default)]
pub(super) struct Transitions {
    places: HashMap<Form, usize>,
    nodes: Vec<Node>,
}

struct Node {
    /// An object of this form.
    example: Option<ObjectId>,
    shown: Shown,
    /// The nodes that change into this one.
    sources: Vec<(usize, Shown)>,
}

/// The fewest changes from each form to the best that any episode reached.
pub(super) struct Distances {
    /// What that best form scores.
    pub best: f32,
    changes: Vec<Option<u32>>,
}

impl Transitions {
    pub fn of(overlay: &Overlay, name: Content) -> Result<Self> {
        let (forms, mut heads) = occurrences(overlay, name)?;
        let (union, serial) = (overlay.catalog.union(), |head: &Record| overlay.catalog.serial(head));
        heads.sort_by_key(|head| Reverse(serial(head)));
        heads.dedup_by_key(|head| serial(head));
        let (mut graph, mut steps) = (Self::default(), 0);
        for head in heads {
            let mut history = Vec::new();
            for extent in overlay.catalog.extents(head, 0)? {
                for state in extent.segment.states.iter().map(|states| states.at(extent.rows())) {
                    let find = |&id: &ObjectId| {
                        let id = union.id(head.ordinal, OBJECTS, id);
                        forms.binary_search_by_key(&id, |&(id, _)| id).ok().map(|at| forms[at])
                    };
                    history.extend(state?.flatten().map(|state| state.iter().find_map(find)));
                }
            }
            if history.iter().any(Option::is_some) {
                steps += history.len();
                history.dedup();
                graph.add(&history, serial(&head));
            }
            if steps >= MOST_STEPS || graph.nodes.len() > MOST_FORMS {
                break;
            }
        }
        Ok(if graph.nodes.len() > MOST_FORMS { Self::default() } else { graph })
    }

    fn add(&mut self, history: &[Option<(ObjectId, Form)>], serial: u64) {
        let (mut before, note) = (None, |shown: &mut Shown| *shown = shown.filter(|&only| only == serial));
        for object in history {
            let place =
                *self.places.entry(object.map_or(MISSING, |(_, form)| form)).or_insert(self.nodes.len());
            if place == self.nodes.len() {
                self.nodes.push(Node {
                    example: object.map(|(id, _)| id),
                    shown: Some(serial),
                    sources: Vec::new(),
                });
            }
            let node = &mut self.nodes[place];
            note(&mut node.shown);
            if let Some(before) = before.replace(place) {
                match node.sources.iter_mut().find(|(source, _)| *source == before) {
                    Some((_, shown)) => note(shown),
                    None => node.sources.push((before, Some(serial))),
                }
            }
            if self.nodes.len() > MOST_FORMS {
                return;
            }
        }
    }

    /// Leaves out the episode `excluded`, so that its progress owes nothing to its own future.
    pub fn distances(&self, pairs: &mut Pairs, target: &Target, excluded: Option<u64>) -> Result<Distances> {
        let counts = |shown: Shown| shown.is_none() || shown != excluded;
        let score = |node: &Node| {
            node.example
                .filter(|_| counts(node.shown))
                .map_or(Ok(0.0), |id| pairs.score(target, id, link::IDENTICAL))
        };
        let scores = self.nodes.iter().map(score).collect::<Result<Vec<_>>>()?;
        let best = scores.iter().copied().fold(0.0, f32::max);
        let mut changes: Vec<_> = scores.iter().map(|&score| (score == best).then_some(0)).collect();
        let mut reached: Vec<_> = (0..scores.len()).filter(|&node| changes[node].is_some()).collect();
        for next in 0..self.nodes.len() {
            let Some(&node) = reached.get(next) else { break };
            for &(source, shown) in &self.nodes[node].sources {
                if counts(shown) && changes[source].is_none() {
                    changes[source] = changes[node].map(|changes| changes + 1);
                    reached.push(source);
                }
            }
        }
        Ok(Distances { best, changes })
    }

    pub fn changes(&self, distances: &Distances, form: Form) -> Option<u32> {
        distances.changes[*self.places.get(&form)?]
    }
}

type Forms = Vec<(ObjectId, Form)>;

/// The stored objects called `name`, in order, and the heads of the episodes that may have them.
fn occurrences(overlay: &Overlay, name: Content) -> Result<(Forms, Vec<Record<'_>>)> {
    let (catalog, mut forms, mut heads) = (&overlay.catalog, Vec::new(), Vec::new());
    for (ordinal, segment) in catalog.segments.iter().enumerate() {
        let Some(states) = catalog.union().states(ordinal) else { continue };
        let mut blocks = Vec::new();
        for key in link::namesakes(states, overlay.text(name.text)?)? {
            for &index in states.objects_named(key)? {
                let id = states.object(index)?;
                if overlay.object(id)?.name().text == name.text {
                    forms.push((id, form(overlay, id)?));
                    blocks.extend(states.blocks_of(index as usize)?);
                }
            }
        }
        blocks.sort_unstable();
        let mut row = 0;
        for first in blocks.into_iter().map(|block: u32| block as usize * BLOCK_STEPS) {
            row = first.max(row);
            while row < segment.steps.len().min(first + BLOCK_STEPS) {
                let record = segment.record_of(ordinal, row)?;
                heads.extend(catalog.head_of(record)?);
                row = record.rows().end;
            }
        }
    }
    forms.sort_unstable();
    Ok((forms, heads))
}
