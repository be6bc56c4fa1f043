//! Which column holds what.

use std::collections::BTreeMap;

use crate::export::names::EPISODE_GOAL;
use crate::import::entry::Context;
use crate::import::options::{Field, Options};
use crate::import::outcome::SUCCESSES;
use crate::json::{Fault, Json, Object, Parsed, same_name};

/// Names of an episode's own id.
pub(in crate::import) const EPISODE_IDS: &[&str] =
    &["episode_id", "episode", "episode_index", "trajectory_id", "traj_id", "conversation_id", "custom_id"];
/// Names of an id that several episodes may share.
pub(in crate::import) const SHARED_IDS: &[&str] =
    &["item_id", "instance_id", "task_id", "game_id", "session_id", "thread_id", "run_id"];
pub(in crate::import) const TRIALS: &[&str] = &["trial", "trial_id", "attempt", "rollout"];
pub(in crate::import) const TASKS: &[&str] =
    &["task", "task_description", "instruction", "goal_description", "question", "goal"];

/// Ids of whole conversations, inside which runs and tasks may come and go.
const CONVERSATIONS: &[&str] = &["conversation_id", "session_id", "thread_id"];
/// Names of what an action gave, in a table that has no other observations.
const RESULTS: &[&str] = &["result", "output", "tool_result", "tool_output", "feedback"];

/// The usual names of each field, best first.
fn usual_names(field: Field) -> &'static [&'static [&'static str]] {
    match field {
        Field::Id => &[EPISODE_IDS, SHARED_IDS, &["id"]],
        Field::Trial => &[TRIALS],
        Field::Task => &[TASKS],
        Field::Outcome => &[&["outcome"], SUCCESSES],
        Field::Step => &[&[
            "step",
            "step_id",
            "step_index",
            "step_idx",
            "step_number",
            "step_num",
            "timestep",
            "turn",
            "t",
        ]],
        Field::Observation => &[&["observation", "obs"]],
        Field::NextObservation => &[&["next_observation", "next_obs", "next_state"]],
        Field::Action => &[&["action", "act", "command"]],
        Field::Thought => &[&["thought", "reasoning"]],
        Field::Reward => &[&["reward"]],
        Field::Progress => &[&["progress"]],
        Field::Time => &[&["time", "timestamp", "datetime", "created_at"]],
        Field::Done => &[&["done", "is_last", "terminal", "terminated"]],
        Field::Steps | Field::State | Field::Goal => &[],
    }
}

pub(in crate::import) struct Columns {
    names: BTreeMap<Field, String>,
    /// The fields that the caller named.
    given: Vec<Field>,
    /// Those of them that no column has.
    missing: Vec<Field>,
    all: Vec<String>,
    /// The column in which Gymnasium says that an episode was cut short.
    truncated: Option<String>,
    pub is_export: bool,
}

impl Columns {
    pub fn of<'n>(written: impl Iterator<Item = &'n str>, options: &Options) -> Self {
        let all: Vec<String> = written.map(str::to_owned).collect();
        let is_export = all.iter().any(|name| name == EPISODE_GOAL);
        let given = options.fields.keys().copied().collect();
        let mut columns =
            Self { names: BTreeMap::new(), given, missing: Vec::new(), all, truncated: None, is_export };
        for (&field, path) in &options.fields {
            let outer = path.split('.').next().unwrap_or_default();
            let found = columns
                .all
                .iter()
                .find(|name| *name == path)
                .or_else(|| columns.all.iter().find(|name| same_name(name, path)));
            let found = found.or_else(|| columns.all.iter().any(|name| name == outer).then_some(path));
            columns.missing.extend(found.is_none().then_some(field));
            columns.names.insert(field, found.unwrap_or(path).clone());
        }
        if is_export {
            columns.claim(Field::State, "state");
            columns.claim(Field::Goal, "goal");
        }
        for &field in Field::ALL {
            usual_names(field).iter().copied().flatten().for_each(|name| columns.claim(field, name));
        }
        if columns.has(Field::Done) {
            columns.truncated = columns.unclaimed("truncated").map(str::to_owned);
        }
        // In reinforcement learning, the state is what the agent sees.
        if !columns.given.contains(&Field::NextObservation)
            || columns.name(Field::NextObservation).is_some_and(|name| same_name(name, "next_state"))
        {
            columns.claim(Field::Observation, "state");
        }
        columns
    }

    fn claim(&mut self, field: Field, usual: &str) {
        if !self.has(field)
            && let Some(name) = self.unclaimed(usual)
        {
            self.names.insert(field, name.to_owned());
        }
    }

    fn unclaimed(&self, usual: &str) -> Option<&str> {
        self.all.iter().map(String::as_str).find(|name| same_name(name, usual) && !self.is_claimed(name))
    }

    pub fn without(mut self, fields: &[Field]) -> Self {
        self.names.retain(|field, _| !fields.contains(field));
        self.missing.retain(|field| !fields.contains(field));
        self
    }

    /// Refuses columns that lack what the caller named, or that hold no steps. `order` is how a row lists them.
    pub fn checked(self, order: &[String], context: &Context) -> Parsed<Self> {
        let wanted = match self.missing.first() {
            Some(field) => format!("is called {:?}", self.names[field]),
            None if !self.has(Field::Action) && !self.has_observations() => {
                "holds an action or an observation".to_owned()
            }
            None => return self.timed(order, context),
        };
        Err(Fault::new(format!("none of the fields {:?} {wanted}", self.all)))
    }

    /// Settles whether what a row saw came before its action or after it.
    fn timed(mut self, order: &[String], context: &Context) -> Parsed<Self> {
        if self.is_export || self.has(Field::NextObservation) || self.is_given(Field::Observation) {
            return Ok(self);
        }
        let position = |field| order.iter().position(|name| Some(name.as_str()) == self.name(field));
        if let (Some(action), Some(observation)) = (position(Field::Action), position(Field::Observation))
            && action < observation
        {
            // Many writers sort their keys, and then the order shows nothing. But an action and its result,
            // side by side, are in the order of the alphabet by chance.
            let is_by_alphabet = order.is_sorted() && observation > action + 1;
            let (action, name) = (&order[action], &order[observation]);
            if !is_by_alphabet {
                return Err(Fault::new(format!(
                    "{name:?} follows {action:?}, as if it were what came after the action; \
                     name that field as next_observation if it is, and as observation if it is not"
                )));
            }
            context.note(format!(
                "{name:?} is taken for what was seen before the action; if it came after, name it as next_observation"
            ));
        } else if !self.has(Field::Observation) {
            RESULTS.iter().for_each(|name| self.claim(Field::NextObservation, name));
            if let Some(name) = self.name(Field::NextObservation) {
                context.note(format!(
                    "{name:?} is taken for what came after the action; if it is the outcome, name it as outcome"
                ));
            }
        }
        Ok(self)
    }

    /// Whether the id is that of a task or a session.
    pub fn has_shared_id(&self) -> bool {
        self.is_one_of(Field::Id, SHARED_IDS)
    }

    /// The columns that may tell apart episodes with one id. An `item_id` may be what a step acts on.
    pub fn other_ids(&self) -> Vec<&str> {
        if self.is_given(Field::Id) || self.is_one_of(Field::Id, CONVERSATIONS) {
            return Vec::new();
        }
        SHARED_IDS.iter().filter(|&&name| name != "item_id").filter_map(|name| self.unclaimed(name)).collect()
    }

    fn is_one_of(&self, field: Field, names: &[&str]) -> bool {
        self.name(field).is_some_and(|name| names.iter().any(|usual| same_name(name, usual)))
    }

    /// The columns that say whether a row ends its episode.
    pub fn ends(&self) -> impl Iterator<Item = &str> {
        self.name(Field::Done).into_iter().chain(self.truncated.as_deref())
    }

    /// Whether the columns surely hold steps. An action or an observation alone needs an id and a step number.
    pub fn is_table(&self) -> bool {
        let found = |field| self.has(field) && !self.missing.contains(&field);
        match (found(Field::Action), found(Field::Observation) || found(Field::NextObservation)) {
            (true, true) => true,
            (false, false) => false,
            _ => found(Field::Id) && found(Field::Step) || !self.given.is_empty(),
        }
    }

    fn has_observations(&self) -> bool {
        self.has(Field::Observation) || self.has(Field::NextObservation)
    }

    pub fn has(&self, field: Field) -> bool {
        self.names.contains_key(&field)
    }

    /// Whether a record has any column that a step would.
    pub fn are_in(&self, record: &Object) -> bool {
        [Field::Action, Field::Observation, Field::NextObservation]
            .iter()
            .filter_map(|&field| self.name(field))
            .any(|name| record.has(name))
    }

    pub fn is_given(&self, field: Field) -> bool {
        self.given.contains(&field)
    }

    pub fn name(&self, field: Field) -> Option<&str> {
        self.names.get(&field).map(String::as_str)
    }

    pub fn is_claimed(&self, name: &str) -> bool {
        self.names.values().chain(&self.truncated).any(|claimed| claimed == name)
    }

    pub fn get<'a, T>(
        &self,
        row: &Object<'a>,
        field: Field,
        read: impl FnOnce(Json<'a>) -> Parsed<T>,
    ) -> Parsed<Option<T>> {
        self.name(field).map_or(Ok(None), |name| row.get(name, read))
    }
}
