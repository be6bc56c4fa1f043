//! Turning a caller's checked episodes into drafts, with a dictionary id for all that they hold.

use super::draft::{Draft, StepDraft};
use super::interner::Interner;
use crate::catalog::pack_value;
use crate::error::Result;
use crate::format::dictionary::{ABSENT, EMPTY_TEXT, GoalId, ObjectId, TextId, VectorId};
use crate::format::object::encode;
use crate::format::segment::{MetadataRow, pack_number};
use crate::format::states::{Content, NO_STATE};
use crate::storage::SectionWriter;
use crate::types::{Episode, Input, Object, State, Step, Value};

pub(super) struct Intake<'a> {
    pub interner: &'a mut Interner,
    pub out: &'a mut SectionWriter,
    /// False in a file of supplied vectors, whose texts are only stored.
    pub embeds: bool,
}

impl Intake<'_> {
    pub fn episode(&mut self, episode: &Episode) -> Result<Box<Draft>> {
        let mut draft = Box::new(Draft {
            task: self.content(&episode.task)?,
            goal: episode.goal.as_ref().map_or(Ok(ABSENT), |goal| self.goal(goal))?,
            outcome: episode.outcome,
            start_time: episode.start_time,
            unfinished: episode.unfinished,
            steps: Vec::with_capacity(episode.steps.len()),
            ..Draft::default()
        });
        for (key, value) in &episode.metadata {
            draft.metadata.push(self.metadata_row(key, value)?);
        }
        let mut before = None;
        for step in &episode.steps {
            let goal = draft.steps.last().map_or(draft.goal, |step| step.goal);
            draft.steps.push(self.step(step, goal)?);
            if let Some(state) = &step.state {
                self.state(state, before.replace(state), &mut draft.objects)?;
            }
        }
        Ok(draft)
    }

    /// All of `step` but the objects of its state. `goal` is the one in force before it.
    pub fn step(&mut self, step: &Step, goal: GoalId) -> Result<StepDraft> {
        Ok(StepDraft {
            observation: self.content(&step.observation)?,
            action: self.content(&step.action)?,
            thought: self.interner.text(self.out, step.thought.as_deref())?,
            goal: step.goal.as_ref().map_or(Ok(goal), |goal| self.goal(goal))?,
            objects: step.state.as_ref().map_or(NO_STATE, |state| state.objects.len() as u32),
            time: pack_number(step.time),
            reward: pack_number(step.reward),
            progress: pack_number(step.progress),
        })
    }

    /// Appends the object ids of `state` to `ids`. If there is a state `before`, `ids` must end with its ids,
    /// which are reused for unchanged objects.
    pub fn state(&mut self, state: &State, before: Option<&State>, ids: &mut Vec<ObjectId>) -> Result<()> {
        let before = before.map_or(&[][..], State::objects);
        let first = ids.len() - before.len();
        for (slot, object) in state.objects.iter().enumerate() {
            ids.push(if before.get(slot) == Some(object) { ids[first + slot] } else { self.object(object)? });
        }
        Ok(())
    }

    pub fn metadata_row(&mut self, key: &str, value: &Value) -> Result<MetadataRow> {
        let (kind, value) = pack_value(value, |text| self.interner.text(self.out, Some(text)))?;
        Ok(MetadataRow { key: self.interner.text(self.out, Some(key))?, kind, value })
    }

    fn goal(&mut self, goal: &State) -> Result<GoalId> {
        let mut objects = Vec::new();
        self.state(goal, None, &mut objects)?;
        self.interner.goal(self.out, &objects)
    }

    pub fn object(&mut self, object: &Object) -> Result<ObjectId> {
        if let Some(id) = self.interner.recent_objects.get(object) {
            return Ok(id);
        }
        let phrases = encode(object, |written, compared| {
            let text = self.interner.text(self.out, Some(written))?;
            let is_same = compared.len() == written.len() || !self.embeds;
            let source = if is_same { text } else { self.interner.text(self.out, Some(compared))? };
            self.embedding(source, compared).map(|vector| Content { text, vector })
        })?;
        let id = self.interner.object(self.out, &phrases)?;
        self.interner.recent_objects.insert(object, id);
        Ok(id)
    }

    fn content(&mut self, input: &Input) -> Result<Content> {
        let text = self.interner.text(self.out, input.text.as_deref())?;
        let vector = match &input.vector {
            Some(supplied) => self.interner.vector(self.out, supplied, ABSENT)?,
            None => self.embedding(text, input.text.as_deref().unwrap_or_default())?,
        };
        Ok(Content { text, vector })
    }

    pub fn embedding(&mut self, id: TextId, text: &str) -> Result<VectorId> {
        if self.embeds && id > EMPTY_TEXT { self.interner.embedding(self.out, id, text) } else { Ok(ABSENT) }
    }
}
