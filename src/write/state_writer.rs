//! Writing a segment's states and goals, and the index of its objects.

use super::draft::{Drafts, steps};
use super::facet_writer::FacetWriter;
use crate::catalog::Dictionary;
use crate::error::Result;
use crate::format::dictionary::{ABSENT, ObjectId};
use crate::format::segment::NAMES;
use crate::format::states::{
    BLOCK_STEPS, EPISODE_GOALS, NO_STATE, OBJECT_BLOCKS, OBJECT_IDS, OBJECT_STARTS, STATE_ENDS,
    STATE_OBJECTS, STEP_GOALS, TYPED_OBJECTS,
};
use crate::limits;
use crate::storage::SectionWriter;

/// The number of columns that states take, not counting the facet of names.
const STATE_COLUMNS: usize = 5;

pub(super) struct StateWriter<'d> {
    drafts: &'d Drafts,
    has_episode_goals: bool,
    has_step_goals: bool,
    has_typed_objects: bool,
    index: Option<ObjectIndex>,
}

impl<'d> StateWriter<'d> {
    pub fn new(drafts: &'d Drafts, dictionary: &Dictionary) -> Result<Self> {
        let objects = drafts.values().map(|draft| draft.objects.len()).sum();
        limits::check("the database", objects, "objects in states", NO_STATE as usize - 1)?;
        let states = drafts.values().flat_map(|draft| draft.states()).map(Option::unwrap_or_default);
        let has_states = steps(drafts).any(|step| step.objects != NO_STATE);
        let index = has_states.then(|| ObjectIndex::new(states, dictionary)).transpose()?;
        let mut objects = index.as_ref().map_or(Vec::new(), |index| index.postings.objects.clone());
        let mut goals: Vec<_> = steps(drafts)
            .map(|step| step.goal)
            .chain(drafts.values().map(|draft| draft.goal))
            .filter(|&goal| goal != ABSENT)
            .collect();
        goals.dedup();
        goals.into_iter().try_for_each(|goal| dictionary.goal(goal).map(|ids| objects.extend(ids)))?;
        Ok(Self {
            drafts,
            has_typed_objects: objects
                .into_iter()
                .try_fold(false, |has, id| dictionary.object(id).map(|object| has || object.is_typed()))?,
            has_episode_goals: drafts.values().any(|draft| draft.goal != ABSENT),
            has_step_goals: drafts
                .values()
                .any(|draft| draft.steps.iter().any(|step| step.goal != draft.goal)),
            index,
        })
    }

    pub fn names(&self) -> Option<&FacetWriter> {
        self.index.as_ref().map(|index| &index.names)
    }

    /// How many columns it writes at most, not counting the facet of names.
    pub fn columns(&self) -> usize {
        usize::from(self.has_episode_goals)
            + usize::from(self.has_step_goals)
            + usize::from(self.has_typed_objects)
            + usize::from(self.index.is_some()) * STATE_COLUMNS
    }

    pub fn write_contents(&self, out: &mut SectionWriter) -> Result<()> {
        if self.has_episode_goals {
            out.column(EPISODE_GOALS, &self.drafts.values().map(|draft| draft.goal).collect::<Vec<_>>())?;
        }
        if self.has_step_goals {
            out.column(STEP_GOALS, &steps(self.drafts).map(|step| step.goal).collect::<Vec<_>>())?;
        }
        if self.has_typed_objects {
            out.column(TYPED_OBJECTS, &[1u8])?;
        }
        if self.index.is_none() {
            return Ok(());
        }
        let ends = steps(self.drafts).scan(0, |end, step| {
            *end += step.objects & !NO_STATE;
            Some(*end | step.objects & NO_STATE)
        });
        out.column(STATE_ENDS, &ends.collect::<Vec<u32>>())?;
        self.drafts.values().try_for_each(|draft| out.write(&draft.objects).map(drop))?;
        out.end_column(STATE_OBJECTS)
    }

    pub fn write_index(&self, out: &mut SectionWriter) -> Result<()> {
        let Some(ObjectIndex { postings, names }) = &self.index else { return Ok(()) };
        out.column(OBJECT_IDS, &postings.objects)?;
        out.column(OBJECT_STARTS, &postings.starts)?;
        out.column(OBJECT_BLOCKS, &postings.blocks)?;
        names.write_keys(out)?;
        names.write_occurrences(out)
    }
}

struct ObjectIndex {
    postings: Postings,
    names: FacetWriter,
}

impl ObjectIndex {
    fn new<'a>(states: impl Iterator<Item = &'a [ObjectId]>, dictionary: &Dictionary) -> Result<Self> {
        let postings = Postings::of(states);
        let names = postings.objects.iter().map(|&id| Ok(dictionary.object(id)?.name().vector));
        Ok(Self { names: FacetWriter::new(NAMES, names.collect::<Result<_>>()?, []), postings })
    }
}

/// The blocks of steps in which each distinct object occurs.
#[derive(Default)]
pub(crate) struct Postings {
    pub objects: Vec<ObjectId>,
    pub starts: Vec<u32>,
    pub blocks: Vec<u32>,
}

impl Postings {
    /// Builds the postings from the object ids of each step's state, in row order.
    pub fn of<'a>(states: impl Iterator<Item = &'a [ObjectId]>) -> Self {
        let (mut pairs, mut before): (Vec<(ObjectId, u32)>, &[ObjectId]) = (Vec::new(), &[]);
        for (row, state) in states.enumerate() {
            let is_new =
                |&(slot, id): &(usize, &ObjectId)| row % BLOCK_STEPS == 0 || before.get(slot) != Some(id);
            pairs.extend(
                state.iter().enumerate().filter(is_new).map(|(_, &id)| (id, (row / BLOCK_STEPS) as u32)),
            );
            before = state;
        }
        pairs.sort_unstable();
        pairs.dedup();
        let mut postings = Self { starts: vec![0], ..Self::default() };
        for run in pairs.chunk_by(|a, b| a.0 == b.0) {
            postings.objects.push(run[0].0);
            postings.blocks.extend(run.iter().map(|&(_, block)| block));
            postings.starts.push(postings.blocks.len() as u32);
        }
        postings
    }
}
