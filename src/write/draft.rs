//! A draft: an episode's record and its steps in memory, with dictionary ids for all content.
//!
//! A record is one version of an episode, its *extent* is the steps stored with it, and the episode's *head*
//! is its newest record.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashSet};

use crate::catalog::{Catalog, Facet, Record};
use crate::error::{Error, Result};
use crate::format::dictionary::{ABSENT, GOALS, GoalId, OBJECTS, ObjectId, TEXTS, TextId, VECTORS, VectorId};
use crate::format::segment::{DELETED, MetadataRow, RECENT_ACTIONS, REVISES, UNFINISHED, pack_number};
use crate::format::states::{Content, NO_STATE};
use crate::limits;

/// Drafts by episode id, which is the order of a segment.
pub(crate) type Drafts = BTreeMap<Box<str>, Box<Draft>>;

/// The steps of a segment, in order.
pub(super) fn steps(drafts: &Drafts) -> impl Iterator<Item = &StepDraft> {
    drafts.values().flat_map(|draft| &draft.steps)
}

/// About the memory that drafts take, until their segment is written. `ids` counts objects and metadata.
pub(super) fn drafted_bytes(episodes: usize, steps: usize, ids: usize) -> usize {
    episodes * (size_of::<Draft>() + 96) + steps * size_of::<StepDraft>() + ids * 16
}

#[derive(Clone, Copy)]
pub(crate) struct StepDraft {
    pub observation: Content,
    pub action: Content,
    pub thought: TextId,
    /// The goal in force, which an earlier step may have set.
    pub goal: GoalId,
    /// How many of the draft's objects are its state, or `NO_STATE`.
    pub objects: u32,
    /// Packed as in the file, to keep a large transaction small.
    pub time: f64,
    pub reward: f64,
    pub progress: f64,
}

#[derive(Clone, Default)]
pub(crate) struct Draft {
    pub serial: u64,
    pub task: Content,
    pub goal: GoalId,
    pub outcome: Option<f64>,
    pub start_time: Option<f64>,
    pub metadata: Vec<MetadataRow>,
    pub unfinished: bool,
    pub deleted: bool,
    /// Whether a segment older than the one that this will go into has a record of the id.
    pub revises: bool,
    /// Whether it is a later copy of the episode that it replaces.
    pub extends: bool,
    /// Whether it has been written in a spare.
    pub is_spared: bool,
    pub first_step: usize,
    /// The action vectors of the steps just before `steps`, nearest first.
    pub lead_in: [VectorId; RECENT_ACTIONS],
    pub steps: Vec<StepDraft>,
    /// The states of the steps, one after another.
    pub objects: Vec<ObjectId>,
}

/// The action vectors of the steps before `row` of `record`, nearest first.
fn lead_in(record: &Record, row: usize) -> Result<[VectorId; RECENT_ACTIONS]> {
    let mut lead_in = record.recent_actions(row)?;
    for key in &mut lead_in {
        *key = *record.segment.actions.vectors.get(*key as usize)?;
    }
    Ok(lead_in)
}

/// What salvage does about the columns of an episode that cannot be read.
pub(crate) struct Repair<'a> {
    /// Looks up a text's embedding, to stand in for a facet key that cannot be read.
    pub embedding_of: &'a dyn Fn(TextId) -> Option<VectorId>,
    /// The first damage that has cost the episode a vector, a state, a number or its metadata.
    pub gap: OnceCell<Error>,
}

pub(crate) type Rescue<'a> = Option<&'a Repair<'a>>;

pub(crate) const NO_RESCUE: Rescue = None;

/// Passes `read` through, except that in a salvage an error is recorded and gives the default value.
fn or_gap<T: Default>(read: Result<T>, rescue: Rescue) -> Result<T> {
    read.or_else(|damage| {
        let Some(repair) = rescue else { return Err(damage) };
        repair.gap.get_or_init(|| damage);
        Ok(T::default())
    })
}

fn content(facet: &Facet, row: usize, text: TextId, rescue: Rescue) -> Result<Content> {
    let known = |damage| rescue.and_then(|repair| (repair.embedding_of)(text)).ok_or(damage);
    Ok(Content { text, vector: or_gap(facet.vector_at(row).or_else(known), rescue)? })
}

fn task(record: &Record, rescue: Rescue) -> Result<Content> {
    content(&record.segment.tasks, record.index, record.row.task, rescue)
}

fn missing_steps(record: &Record) -> Error {
    record.segment.records.corrupt("an episode's earlier steps are missing")
}

impl Draft {
    /// `record` as an episode without steps.
    fn bare(record: &Record, rescue: Rescue) -> Result<Self> {
        Ok(Self {
            serial: record.row.serial,
            task: task(record, rescue)?,
            goal: record.goal()?,
            outcome: record.outcome(),
            start_time: record.start_time(),
            metadata: or_gap(record.metadata(), rescue)?.to_vec(),
            unfinished: record.has_flag(UNFINISHED),
            deleted: record.has_flag(DELETED),
            revises: record.has_flag(REVISES),
            ..Self::default()
        })
    }

    /// `record` without steps, as if they began at `row` of its extent.
    fn from_row(record: &Record, row: usize) -> Result<Self> {
        Ok(Self {
            first_step: record.position_of(row),
            lead_in: lead_in(record, row)?,
            ..Self::bare(record, NO_RESCUE)?
        })
    }

    /// The next version of the episode whose head is `head`.
    pub fn continuing(head: &Record) -> Result<Self> {
        Ok(Self { revises: true, ..Self::from_row(head, head.rows().end)? })
    }

    /// `record` and its extent, as they are.
    pub fn read(record: &Record) -> Result<Self> {
        let mut draft = Self::from_row(record, record.rows().start)?;
        draft.add_steps(record, NO_RESCUE)?;
        draft.checked(record)
    }

    /// The whole episode whose head is `head`. Of its older `extents` only the steps have to be readable.
    pub fn assemble(head: &Record, extents: &[Record], rescue: Rescue) -> Result<Self> {
        let mut whole = Self::bare(head, rescue)?;
        for extent in extents {
            if !whole.leads_to(extent) {
                return Err(missing_steps(extent));
            }
            whole.add_steps(extent, rescue)?;
        }
        whole.checked(head)
    }

    /// Whether `extent` continues this draft, and does not belong to another episode of the same id and
    /// length.
    fn leads_to(&self, extent: &Record) -> bool {
        let actions = self.steps.iter().rev().map(|step| step.action.vector).chain(self.lead_in);
        (extent.positions().start, extent.row.task, extent.start_time())
            == (self.len(), self.task.text, self.start_time)
            && extent.goal().ok().is_none_or(|goal| goal == self.goal)
            && task(extent, NO_RESCUE).ok().is_none_or(|task| task == self.task)
            && lead_in(extent, extent.rows().start)
                .ok()
                .is_none_or(|found| actions.take(RECENT_ACTIONS).eq(found))
    }

    fn add_steps(&mut self, record: &Record, rescue: Rescue) -> Result<()> {
        let segment = record.segment;
        let steps = segment.steps.slice(record.rows())?;
        self.steps.reserve(steps.len());
        let mut states =
            or_gap(segment.states.as_ref().map(|states| states.at(record.rows())).transpose(), rescue)?;
        for (row, step) in record.rows().zip(steps) {
            let state = states.as_mut().and_then(Iterator::next).flatten();
            self.objects.extend(state.unwrap_or_default());
            self.steps.push(StepDraft {
                observation: content(&segment.observations, row, step.observation, rescue)?,
                action: content(&segment.actions, row, step.action, rescue)?,
                thought: step.thought,
                goal: record.goal_at(row)?,
                objects: state.map_or(NO_STATE, |objects| objects.len() as u32),
                time: pack_number(or_gap(segment.times.get(row), rescue)?),
                reward: pack_number(or_gap(segment.rewards.get(row), rescue)?),
                progress: pack_number(or_gap(segment.progress.get(row), rescue)?),
            });
        }
        Ok(())
    }

    fn checked(self, record: &Record) -> Result<Self> {
        self.flaw(record.id).map_or(Ok(self), |flaw| Err(record.segment.records.corrupt(flaw)))
    }

    /// Describes anything that no transaction could have written. Such a draft must not be copied under a
    /// fresh checksum.
    fn flaw(&self, id: &str) -> Option<&'static str> {
        let numbers = self.steps.iter().flat_map(|step| [step.time, step.reward, step.progress]);
        let goals = [self.goal].into_iter().chain(self.steps.iter().map(|step| step.goal));
        if id.is_empty() || id.len() > limits::ID_BYTES {
            Some("an id is empty or too long")
        } else if numbers.chain(self.outcome).chain(self.start_time).any(f64::is_infinite) {
            Some("a number is infinite")
        } else if !self.metadata.iter().all(MetadataRow::is_valid) {
            Some("a metadata value is of no known kind")
        } else if !goals.is_sorted_by_key(|goal| goal != ABSENT) {
            Some("a goal is not carried forward")
        } else if self.first_step == 0 && self.lead_in != [ABSENT; RECENT_ACTIONS] {
            Some("actions come before an episode's first step")
        } else {
            None
        }
    }

    /// Applies the episode's next record.
    pub fn absorb(&mut self, record: &Record) -> Result<()> {
        let mut newer = Self::read(record)?;
        if newer.first_step > 0 {
            if newer.first_step != self.len() {
                return Err(missing_steps(record));
            }
            self.steps.append(&mut newer.steps);
            self.objects.append(&mut newer.objects);
            (newer.steps, newer.objects) =
                (std::mem::take(&mut self.steps), std::mem::take(&mut self.objects));
            (newer.first_step, newer.lead_in) = (self.first_step, self.lead_in);
        }
        *self = Self { revises: self.revises, ..newer };
        Ok(())
    }

    /// The whole episode whose head in `catalog` is `head`.
    pub fn whole(catalog: &Catalog, head: Record) -> Result<Self> {
        Self::assemble(&head, &catalog.extents(head, 0)?, NO_RESCUE)
    }

    /// Whether it is the same episode as `other`, when both are whole and of one dictionary.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let record = |draft: &Self| {
            let numbers = [draft.outcome, draft.start_time].map(|number| number.map(f64::to_bits));
            (draft.serial, draft.task, draft.goal, draft.unfinished, numbers)
        };
        let step = |step: &StepDraft| {
            let numbers = [step.time, step.reward, step.progress].map(f64::to_bits);
            (step.observation, step.action, step.thought, step.goal, step.objects, numbers)
        };
        (record(self), &self.metadata, &self.objects) == (record(other), &other.metadata, &other.objects)
            && self.steps.iter().map(step).eq(other.steps.iter().map(step))
    }

    pub(super) fn bytes(&self) -> usize {
        drafted_bytes(1, self.steps.len(), self.objects.len() + self.metadata.len())
    }

    /// Whether it has every text, vector, object, goal and metadata value of `older`, another version of it.
    pub fn has_content_of(&self, older: &Self) -> bool {
        if self.deleted || older.deleted {
            return older.deleted;
        }
        let own: HashSet<_> = self.entries().collect();
        older.entries().all(|entry| own.contains(&entry))
            && older.metadata.iter().all(|row| self.metadata.contains(row))
    }

    /// The table and id of each dictionary entry that it names, apart from its metadata.
    pub fn entries(&self) -> impl Iterator<Item = (usize, u32)> {
        let contents = self.steps.iter().flat_map(|step| [step.observation, step.action]).chain([self.task]);
        contents
            .flat_map(|Content { text, vector }| [(TEXTS, text), (VECTORS, vector)])
            .chain(self.steps.iter().flat_map(|step| [(TEXTS, step.thought), (GOALS, step.goal)]))
            .chain(self.objects.iter().map(|&object| (OBJECTS, object)))
            .chain([(GOALS, self.goal)])
            .filter(|(table, id)| *id >= table.lowest_id)
            .map(|(table, id)| (table.index, id))
    }

    /// The state of each of its steps.
    pub fn states(&self) -> impl Iterator<Item = Option<&[ObjectId]>> {
        let mut rest = &self.objects[..];
        self.steps
            .iter()
            .map(move |step| (step.objects != NO_STATE).then(|| rest.split_off(..step.objects as usize))?)
    }

    /// The steps of the whole episode, earlier extents included.
    pub fn len(&self) -> usize {
        self.first_step + self.steps.len()
    }
}
