//! What can be asked.

use std::borrow::Cow;

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize};

use super::conditions::ids;
use crate::error::{Error, Result};
use crate::import::Place;
use crate::import::deserialize::{Id, TextOrVector, Time};
use crate::named::named;
use crate::{Conversation, Filter, Probe, Rule, Situation, State, TextField, Weights};

named! {
    /// Which query a [`Request`] is for.
    Kind {
        /// [`continuations`](crate::Snapshot::continuations).
        Next = "next",
        /// [`advise`](crate::Snapshot::advise).
        Advise = "advise",
        /// [`suggestions`](crate::Snapshot::suggestions).
        Suggest = "suggest",
        /// [`similar`](crate::Snapshot::similar).
        Similar = "similar",
        /// [`search`](crate::Snapshot::search) or, with a `text`, [`search_text`](crate::Snapshot::search_text).
        Search = "search",
        /// [`matches`](crate::Snapshot::matches).
        Match = "match",
    }
}

/// Declares the fields, each optional, and fills those that a request lacks from another.
macro_rules! request {
    ($($(#[$about:meta])* $field:ident: $type:ty,)*) => {
        /// One query and its options. Each kind of query uses the fields that it needs, and one that is `None`
        /// has the default of the query's builder method.
        ///
        /// It is read from JSON only, where an unknown field is an error, so that a misspelt one cannot change an
        /// answer. End a literal with `..Default::default()`, since fields may be added.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct Request {
            $($(#[$about])* #[serde(skip_serializing_if = "Option::is_none")] pub $field: Option<$type>,)*
        }

        impl Request {
            /// Takes the fields that it lacks from `shared`. If both have a filter, both filters hold.
            pub fn or(self, shared: &Self) -> Self {
                let filters = self.filter.clone().zip(shared.filter.clone());
                let filled = Self { $($field: self.$field.or_else(|| shared.$field.clone()),)* };
                Self { filter: filters.map(|(own, shared)| shared.and(own)).or(filled.filter), ..filled }
            }
        }
    };
}

request! {
    /// The caller's name for the request, which the answer repeats. In JSON it may be a whole number.
    #[serde(deserialize_with = "id")]
    id: String,
    /// The agent's messages, which give the task, the observation and the history. A task or an observation beside
    /// them takes the place of theirs, and a history follows theirs.
    messages: Conversation,
    /// What the agent is trying to do.
    task: TextOrVector,
    /// Compared in place of the task, unless it is empty.
    task_vector: Vec<f32>,
    /// What the agent sees.
    observation: TextOrVector,
    /// Compared in place of the observation, unless it is empty. `similar` takes it if there is no task.
    vector: Vec<f32>,
    /// For `search`, in place of the observation: what to look for in every kind of text.
    text: String,
    /// Whether to look for the `text` by its words alone.
    words: bool,
    /// The only kinds of text to look for it in.
    fields: Vec<TextField>,
    /// The actions taken, oldest first.
    history: Vec<TextOrVector>,
    /// The world as it is, the partial state to match, or the state to score.
    state: State,
    /// The world as it should become. `match` takes it if there is no state.
    goal: State,
    /// The ids of episodes to leave out.
    #[serde(deserialize_with = "ids")]
    exclude: Vec<String>,
    /// The only actions that may be suggested.
    admissible: Vec<String>,
    /// Which episodes and steps to consider.
    filter: Filter,
    /// How many results to give, at most.
    k: usize,
    /// The least score of a result.
    min_score: f32,
    /// For `suggest` on a tuned file, the least confidence of an action.
    min_confidence: f32,
    /// For `advise`, the most bytes that the prompt may have.
    budget: usize,
    /// For `advise`, whether other conversations' values become placeholders.
    placeholders: bool,
    /// The share of the true best hits to find.
    recall: f32,
    /// Whether to find the true best hits, whatever the recall.
    exact: bool,
    /// How many steps to follow each episode for.
    horizon: usize,
    /// How many steps to give from before each match.
    preceding: usize,
    /// With a goal, how many episodes to choose among.
    pool: usize,
    /// How many episodes vote on a suggestion.
    voters: usize,
    /// How many of a suggestion's votes to show. The default is 3.
    evidence: usize,
    /// Whether to consider failed episodes.
    include_failed: bool,
    /// How much each facet counts.
    weights: Weights,
    /// How states are scored.
    rule: Rule,
    /// Prefers recent steps: one this many seconds old has half the recency of a new one.
    half_life: f64,
    /// The time that recency is measured from. The default is the present.
    #[serde(deserialize_with = "time")]
    now: f64,
    /// Renders continuations for a prompt too, in at most this many bytes.
    prompt: usize,
    /// Whether to say how the hits were found.
    plan: bool,
    /// Whether to say how each reward came about.
    explain: bool,
    /// The score from which an explanation counts an object as met. The default is 1.
    met_at: f32,
    /// The present state, which a scored state's gain and progress are measured from.
    from: State,
    /// Whether to give the progress, and not only the reward.
    progress: bool,
    /// In JSON, anything that the caller wants to keep with the request. It is ignored.
    #[serde(skip_serializing, deserialize_with = "ignored")]
    metadata: (),
    /// Where it was [read](super::read_requests) from.
    #[serde(skip)]
    place: Place,
}

fn id<'de, D: Deserializer<'de>>(given: D) -> Result<Option<String>, D::Error> {
    Ok(Option::deserialize(given)?.map(|Id(id)| id))
}

fn time<'de, D: Deserializer<'de>>(given: D) -> Result<Option<f64>, D::Error> {
    Ok(Option::deserialize(given)?.map(|Time(seconds)| seconds))
}

fn ignored<'de, D: Deserializer<'de>>(given: D) -> Result<Option<()>, D::Error> {
    IgnoredAny::deserialize(given).map(|_| None)
}

impl Request {
    /// Its id or, failing that, where it was read from.
    pub fn name(&self) -> Option<String> {
        self.id.clone().or_else(|| self.place.as_ref().map(Place::to_string))
    }

    pub(super) fn task(&self) -> Option<Probe<'_>> {
        probe(&self.task_vector, &self.task)
    }

    pub(super) fn observation(&self) -> Option<Probe<'_>> {
        probe(&self.vector, &self.observation)
    }

    pub(super) fn situation(&self) -> Situation<'_> {
        let situation = self.messages.as_ref().map(Conversation::situation).unwrap_or_default();
        let situation = situation.after(self.history.iter().flatten());
        let situation = self.task().into_iter().fold(situation, Situation::task);
        let situation = self.state.iter().fold(situation, Situation::state);
        self.observation().into_iter().fold(situation, Situation::observing)
    }

    pub(super) fn with_recency<'q>(&self, situation: Situation<'q>) -> Result<Situation<'q>> {
        match (self.now, self.half_life) {
            (None, None) => Ok(situation),
            (Some(_), None) => Err(Error::invalid("the query", "now has no effect without half_life")),
            (now, Some(half_life)) => {
                Ok(situation.recency(now.or_else(crate::types::now).unwrap_or(0.0), half_life))
            }
        }
    }

    /// The filter, with the exclusions.
    pub(super) fn whole_filter(&self) -> Option<Cow<'_, Filter>> {
        let narrowed = |ids| Cow::Owned(self.filter.clone().unwrap_or_default().excluding(ids));
        self.exclude.as_ref().map(narrowed).or(self.filter.as_ref().map(Cow::Borrowed))
    }

    /// The state that `match` looks for.
    pub(super) fn wanted(&self) -> Result<&State> {
        self.state.as_ref().or(self.goal.as_ref()).ok_or_else(|| lacks("\"state\""))
    }
}

pub(super) fn lacks(fields: &str) -> Error {
    Error::invalid(format_args!("the query has no {fields}"), "there is nothing to look for")
}

fn probe<'q>(vector: &'q Option<Vec<f32>>, other: &'q Option<TextOrVector>) -> Option<Probe<'q>> {
    vector.as_ref().filter(|vector| !vector.is_empty()).map(Probe::from).or(other.as_ref().map(Probe::from))
}

impl<'q> From<&'q TextOrVector> for Probe<'q> {
    fn from(given: &'q TextOrVector) -> Self {
        match given {
            TextOrVector::Text(text) => Self::Text(text),
            TextOrVector::Vector(vector) => Self::Vector(vector),
        }
    }
}

impl From<&str> for TextOrVector {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<Vec<f32>> for TextOrVector {
    fn from(vector: Vec<f32>) -> Self {
        Self::Vector(vector)
    }
}
