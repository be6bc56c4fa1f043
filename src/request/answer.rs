//! What a query found, copied out of the file.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::episode::{Location, Step};
use super::explained::Explained;
use super::fields::{Kind, Request};
use super::found::{Findings, Found};
use crate::error::Result;
use crate::{
    Briefing, Continuation, EpisodeView, FacetScores, Gain, Plan, Precedent, Snapshot, Snippet, StepHit,
    StepView, Suggestion, TextField, ToolCall, render_prompt,
};

/// How many of a suggestion's votes are shown, unless a request says.
const EVIDENCE: usize = 3;

/// The answer to one [`Request`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Answer {
    /// The request's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// How the results were found, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<Plan>,
    /// From `next` and `suggest`: how many episodes were left out only because they failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_left_out: Option<usize>,
    /// What was found, best first.
    #[serde(flatten)]
    pub results: Results,
    /// The briefing, or the continuations for a language model if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
}

/// The results of an [`Answer`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Results {
    /// From every other query.
    Hits(Vec<Hit>),
    /// From `suggest`.
    Actions(Vec<Action>),
    /// From `advise`.
    Precedents(Vec<Precedent>),
}

/// A place in a stored episode.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Hit {
    /// The episode's id.
    pub episode: String,
    /// Which file it is in.
    #[serde(flatten)]
    pub location: Location,
    /// How well it matches.
    pub score: f32,
    /// The episode's task.
    pub task: Option<String>,
    /// The episode's outcome.
    pub outcome: Option<f64>,
    /// Whether the episode still takes steps.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unfinished: bool,
    /// Whether the outcome is set, and zero or less.
    #[serde(skip)]
    pub failed: bool,
    /// How many steps the episode has.
    #[serde(skip)]
    pub step_count: usize,
    /// What depends on the kind of query.
    #[serde(flatten)]
    pub details: Details,
}

/// The part of a [`Hit`] that depends on the kind of query.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are the methods of the library's hits")]
pub enum Details {
    /// From `next`: a [`Continuation`].
    #[non_exhaustive]
    Continuation {
        step: usize,
        actions: Vec<String>,
        facets: FacetScores,
        #[serde(flatten)]
        gain: Option<Gain>,
        preceding: Vec<Step>,
        steps: Vec<Step>,
    },
    /// From `similar`: the whole episode.
    #[non_exhaustive]
    Trajectory { actions: Vec<String>, steps: Vec<Step> },
    /// From `search` and a suggestion's evidence or, with its state, from `match`.
    #[non_exhaustive]
    Step {
        #[serde(flatten)]
        step: Step,
        #[serde(skip_serializing_if = "Option::is_none")]
        met: Option<bool>,
        #[serde(skip_serializing_if = "Option::is_none")]
        explanation: Option<Explained>,
    },
    /// From `search` for a text: a [`TextHit`](crate::TextHit).
    #[non_exhaustive]
    Text {
        field: TextField,
        snippet: String,
        #[serde(skip)]
        highlights: Vec<Range<usize>>,
        next_action: Option<String>,
        #[serde(flatten)]
        step: Option<Step>,
    },
}

/// A [`Suggestion`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Action {
    /// What to do.
    pub action: String,
    /// Its share of the votes.
    pub score: f32,
    /// In a tuned file, the chance that it is what comes next.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f32>,
    /// For a tool, its arguments.
    #[serde(flatten)]
    pub call: Option<ToolCall>,
    /// How many steps voted for it.
    pub votes: usize,
    /// The strongest of them.
    pub evidence: Vec<Hit>,
}

impl Answer {
    pub(super) fn new(
        snapshot: &Snapshot,
        kind: Kind,
        request: &Request,
        Findings { found, plan }: Findings,
        failed_left_out: Option<usize>,
    ) -> Result<Self> {
        let (mut hits, mut actions, mut continuations) = (Vec::new(), Vec::new(), Vec::new());
        let mut briefing = Briefing::default();
        let explains = kind == Kind::Match && request.explain == Some(true);
        let wanted = explains.then(|| request.wanted()).transpose()?;
        let mut scorer = wanted.map(|wanted| snapshot.scorer(wanted).rule(request.rule.unwrap_or_default()));
        for found in found {
            match found.item(request.evidence.unwrap_or(EVIDENCE))? {
                Item::Hit(hit) => hits.push(*hit),
                Item::Action(action) => actions.push(action),
                Item::Briefing(only) => briefing = only,
            }
            if let Found::Continuation(continuation) = found {
                continuations.push(continuation);
            }
        }
        for Hit { details, .. } in &mut hits {
            if let (Some(scorer), Details::Step { step: Step { state: Some(state), .. }, explanation, .. }) =
                (&mut scorer, details)
            {
                *explanation = Some(Explained::new(scorer.explain(state)?, request.met_at));
            }
        }
        let (results, prompt) = match kind {
            Kind::Advise => (Results::Precedents(briefing.precedents), Some(briefing.prompt)),
            Kind::Suggest => (Results::Actions(actions), None),
            Kind::Next => {
                (Results::Hits(hits), request.prompt.map(|budget| render_prompt(&continuations, budget)))
            }
            _ => (Results::Hits(hits), None),
        };
        let plan = request.plan.and_then(|is_wanted| is_wanted.then_some(plan));
        Ok(Self { id: request.id.clone(), plan, failed_left_out, results, prompt })
    }
}

/// One of the results of an [`Answer`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Item {
    /// From every other query.
    Hit(Box<Hit>),
    /// From `suggest`.
    Action(Action),
    /// From `advise`.
    Briefing(Briefing),
}

impl Found {
    /// Copies out all that an answer shows of it.
    pub fn to_item(&self) -> Result<Item> {
        self.item(EVIDENCE)
    }

    fn item(&self, evidence: usize) -> Result<Item> {
        Ok(Item::Hit(Box::new(match self {
            Self::Suggestion(suggestion) => return Ok(Item::Action(Action::new(suggestion, evidence))),
            Self::Briefing(briefing) => return Ok(Item::Briefing(briefing.clone())),
            Self::Continuation(hit) => Hit::of_continuation(hit),
            Self::Episode(hit) => {
                let steps = hit.episode().steps()?;
                let actions = steps.iter().filter_map(StepView::action).filter(|action| !action.is_empty());
                let details =
                    Details::Trajectory { actions: actions.map(Into::into).collect(), steps: copy(&steps) };
                Hit::new(hit.episode(), hit.score(), details)
            }
            Self::Step(hit) => Hit::of_step(hit, hit.step().into()),
            Self::Text(hit) => {
                let (Snippet { text: snippet, highlights }, step) =
                    (hit.snippet(), hit.step().map(Step::from));
                let details = Details::Text {
                    field: hit.field(),
                    snippet,
                    highlights,
                    next_action: hit.next_action()?,
                    step,
                };
                Hit::new(hit.episode(), hit.score(), details)
            }
            Self::Match(hit) => Hit::of_step(
                hit,
                Step { state: Some(hit.step().state()?.unwrap_or_default()), ..hit.step().into() },
            ),
        })))
    }
}

impl Hit {
    fn new(episode: &EpisodeView, score: f32, details: Details) -> Self {
        Self {
            episode: episode.id().into(),
            location: episode.into(),
            score,
            task: episode.task().map(Into::into),
            outcome: episode.outcome(),
            unfinished: !episode.is_finished(),
            failed: episode.failed(),
            step_count: episode.step_count(),
            details,
        }
    }

    fn of_step(hit: &StepHit, step: Step) -> Self {
        Self::new(hit.episode(), hit.score(), Details::Step { step, met: hit.met(), explanation: None })
    }

    fn of_continuation(hit: &Continuation) -> Self {
        let details = Details::Continuation {
            step: hit.step().position(),
            actions: hit.actions().map(Into::into).collect(),
            facets: hit.facets(),
            gain: hit.gain(),
            preceding: copy(hit.preceding()),
            steps: copy(hit.steps()),
        };
        Self::new(hit.episode(), hit.score(), details)
    }
}

impl Action {
    fn new(suggestion: &Suggestion, shown: usize) -> Self {
        let votes = suggestion.evidence();
        let evidence = votes.iter().take(shown).map(|vote| Hit::of_step(vote, vote.step().into())).collect();
        Self {
            action: suggestion.action().into(),
            score: suggestion.score(),
            confidence: suggestion.confidence(),
            call: suggestion.call().cloned(),
            votes: votes.len(),
            evidence,
        }
    }
}

fn copy(steps: &[StepView]) -> Vec<Step> {
    steps.iter().map(Step::from).collect()
}

/// `arguments` is the object to call the tool with, and `sources` has the same keys.
impl Serialize for ToolCall {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Source<'a> {
            from: &'a str,
            agreement: f32,
        }
        let sources =
            self.arguments.iter().map(|it| (&it.name, Source { from: &it.source, agreement: it.agreement }));
        let mut fields = serializer.serialize_map(Some(4))?;
        fields.serialize_entry("arguments", &self.to_json())?;
        fields.serialize_entry("sources", &BTreeMap::from_iter(sources))?;
        fields.serialize_entry("missing", &self.missing)?;
        fields.serialize_entry("agreement", &self.agreement())?;
        fields.end()
    }
}
