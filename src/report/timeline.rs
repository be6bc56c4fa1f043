//! An episode's steps, each with what changed in its world and how it was scored.

use serde::Serialize;

use super::texts::{Few, Text, Texts};
use crate::conversation::exchange::Exchange;
use crate::diagnose::excerpt;
use crate::error::Result;
use crate::{
    AttributeRoute, Change, EpisodeView, Explanation, Object, ObjectRoute, Rule, Scorer, Snapshot, State,
    StepView,
};

/// A step with more parallel calls shows its action as one text, so that the page stays bounded.
const MOST_CALLS: usize = 100;

#[derive(Default, Serialize)]
pub struct Moment {
    at: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    seen: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thought: Option<Text>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    acts: Vec<Act>,
    /// The environment's reward.
    #[serde(skip_serializing_if = "Option::is_none")]
    paid: Option<f64>,
    /// The progress label.
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<f64>,
    /// Where it is not that of the last step shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    goal: Option<Few<Thing>>,
    /// Since the last state shown, or else from nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    changes: Option<Few<Difference>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reward: Option<f32>,
    /// One for each object of the goal: null where it is the same as at the last reward.
    #[serde(skip_serializing_if = "Option::is_none")]
    routes: Option<Few<Option<Route>>>,
}

/// A call, a reply or a command.
#[derive(Serialize)]
struct Act {
    kind: ActKind,
    tool: Text,
    /// What a reply says, or else all of it.
    text: Option<Text>,
    /// Its part of the next observation, if the step has several calls and that can be divided among them.
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Text>,
    /// None if one of the step's calls was, and it cannot be told which.
    rejected: Option<bool>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum ActKind {
    Call,
    Reply,
    Command,
}

#[derive(Serialize)]
struct Thing {
    name: Text,
    attributes: Few<[Text; 2]>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Difference {
    Appeared(Thing),
    Vanished(Thing),
    Changed { name: Text, key: Text, before: Option<Text>, after: Option<Text> },
}

#[derive(Serialize)]
struct Route {
    name: Text,
    found: Option<Text>,
    names: f32,
    score: f32,
    met: bool,
    attributes: Few<Branch>,
}

#[derive(Serialize)]
struct Branch {
    wanted: [Text; 2],
    found: Option<[Text; 2]>,
    keys: f32,
    score: f32,
    met: bool,
}

pub struct Timeline<'s, 't> {
    snapshot: &'s Snapshot,
    /// None in a file without a model, whose states cannot be scored.
    rule: Option<Rule>,
    texts: &'t mut Texts,
    state: State,
    goal: Option<State>,
    scorer: Option<Scorer>,
    routes: Vec<ObjectRoute>,
}

impl<'s, 't> Timeline<'s, 't> {
    pub fn new(snapshot: &'s Snapshot, rule: Option<Rule>, texts: &'t mut Texts) -> Self {
        Self { snapshot, rule, texts, state: State::new(), goal: None, scorer: None, routes: Vec::new() }
    }

    /// At most `most` steps. How an episode ends matters, so a quarter of them are its last.
    pub fn moments(mut self, episode: &EpisodeView, most: usize) -> Result<Vec<Moment>> {
        let (length, last) = (episode.step_count(), most / 4);
        let first = length.min(most - last);
        let mut moments = Vec::new();
        for range in [0..first, first.max(length.saturating_sub(last))..length] {
            // The results of a step's calls are in the next one.
            let steps = episode.steps_in(range.start..length.min(range.end + 1))?;
            for (index, step) in steps.iter().enumerate().take(range.len()) {
                if self.texts.is_full() {
                    break;
                }
                moments.push(self.moment(step, steps.get(index + 1))?);
            }
        }
        Ok(moments)
    }

    fn moment(&mut self, step: &StepView, next: Option<&StepView>) -> Result<Moment> {
        let texts = &mut *self.texts;
        let mut moment = Moment {
            at: step.position(),
            seen: texts.passage(step.observation()),
            thought: texts.passage(step.thought()),
            acts: Act::all(step, next, texts),
            paid: step.reward(),
            label: step.progress(),
            ..Moment::default()
        };
        if let Some(goal) = step.goal()?.filter(|goal| Some(goal) != self.goal.as_ref()) {
            moment.goal = Some(Few::of(goal.objects(), |object| Thing::new(object, texts)));
            self.scorer = self.rule.map(|rule| self.snapshot.scorer(&goal).rule(rule));
            self.goal = Some(goal);
        }
        let Some(state) = step.state()? else { return Ok(moment) };
        moment.changes =
            Some(Few::of(state.changes_since(&self.state), |change| Difference::new(change, texts)));
        if let Some(scorer) = &mut self.scorer {
            let explanation = scorer.explain(&state)?;
            moment.reward = Some(explanation.reward);
            moment.routes = Some(Few::of(explanation.objects.iter().enumerate(), |(index, route)| {
                (self.routes.get(index) != Some(route)).then(|| Route::new(route, texts))
            }));
            self.routes = explanation.objects;
        }
        self.state = state;
        Ok(moment)
    }
}

impl Act {
    fn all(step: &StepView, next: Option<&StepView>, texts: &mut Texts) -> Vec<Self> {
        let calls = Exchange::of(step.action().unwrap_or_default(), next.and_then(StepView::observation));
        if calls.len() > MOST_CALLS {
            let (tool, text) = (texts.phrase(&excerpt(calls[0].tool)), texts.passage(step.action()));
            return vec![Self { kind: ActKind::Command, tool, text, result: None, rejected: Some(false) }];
        }
        let act = |call: &Exchange| {
            let said = call.reply();
            let kind = match (&said, call.arguments) {
                (Some(_), _) => ActKind::Reply,
                (None, Some(_)) => ActKind::Call,
                (None, None) => ActKind::Command,
            };
            Self {
                kind,
                tool: texts.phrase(&excerpt(call.tool)),
                text: texts.passage(said.as_deref().or(Some(call.text))),
                result: texts.passage(call.result.filter(|_| calls.len() > 1 && !call.is_shared)),
                rejected: call.is_rejected(),
            }
        };
        calls.iter().map(act).collect()
    }
}

impl Thing {
    fn new(object: &Object, texts: &mut Texts) -> Self {
        let attributes = Few::of(object.leaves(), |(key, value)| texts.pair(key, value));
        Self { name: texts.phrase(object.name()), attributes }
    }
}

impl Difference {
    fn new(change: Change, texts: &mut Texts) -> Self {
        match change {
            Change::Appeared(object) => Self::Appeared(Thing::new(object, texts)),
            Change::Vanished(object) => Self::Vanished(Thing::new(object, texts)),
            Change::Attribute { object, key, before, after, .. } => {
                let [before, after] = [before, after].map(|value| value.map(|value| texts.value(key, value)));
                Self::Changed { name: texts.phrase(object), key: texts.phrase(key), before, after }
            }
        }
    }
}

impl Route {
    fn new(route: &ObjectRoute, texts: &mut Texts) -> Self {
        let branch = |route: &AttributeRoute| Branch {
            wanted: texts.pair(&route.key, &route.value),
            found: route.found.as_ref().map(|(key, value)| texts.pair(key, value)),
            keys: route.key_similarity,
            score: route.score,
            met: Explanation::is_met(route.score, 1.0),
        };
        Self {
            attributes: Few::of(&route.attributes, branch),
            name: texts.phrase(&route.name),
            found: route.found.as_deref().map(|name| texts.phrase(name)),
            names: route.name_similarity,
            score: route.score,
            met: Explanation::is_met(route.score, 1.0),
        }
    }
}
