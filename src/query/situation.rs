//! An agent's present situation as a query.

use std::collections::VecDeque;

use super::Probe;
use crate::format::segment::RECENT_ACTIONS;
use crate::types::{Episode, Input, State, Step};

/// How far back a suggestion looks, in its own history and in a remembered one.
pub(super) const KEPT_ACTIONS: usize = 128;

/// An agent's present situation: its task, what it sees, what it has just done and the state of its world.
///
/// Each of these *facets* is optional, and an empty text or state counts as not given, but a query needs one.
///
/// ```
/// let situation = episodb::Situation::new()
///     .task("put a cool tomato in the microwave")
///     .after(["go to fridge 1", "go to countertop 2"])
///     .observing("On the countertop 2, you see a tomato 1.");
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Situation<'q> {
    pub(crate) facets: Facets<'q>,
    /// The episode that it is the end of, which also has the results of the actions.
    #[cfg_attr(not(feature = "import"), expect(dead_code, reason = "only a briefing reads it"))]
    pub(crate) episode: Option<&'q Episode>,
    /// The actions before the recent ones, oldest first.
    earlier: VecDeque<Option<Probe<'q>>>,
    /// The steps that the actions are from, but for the `later` ones that were added without their observations.
    steps: &'q [Step],
    later: usize,
    /// Whether it was made from an episode, so that no actions means that there were none.
    pub(super) is_whole: bool,
}

/// The parts of a situation that a continuation query scores.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Facets<'q> {
    pub task: Option<Probe<'q>>,
    pub observation: Option<Probe<'q>>,
    /// The latest first.
    pub(super) actions: [Option<Probe<'q>>; RECENT_ACTIONS],
    pub(super) state: Option<&'q State>,
    pub(super) recency: Option<Recency>,
}

fn given<'q>(probe: impl Into<Probe<'q>>) -> Option<Probe<'q>> {
    Some(probe.into()).filter(|probe| probe.text() != Some(""))
}

impl<'q> Situation<'q> {
    /// A situation of which nothing is known yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Where an agent stands at the end of `episode`: its task, its actions, and the observation and state since the
    /// last of them. A [suggestion](crate::Suggestions) also draws on what it saw before, such as its tools' results.
    pub fn of(episode: &'q Episode) -> Self {
        Self::at_end_of(episode, true)
    }

    pub(crate) fn at_end_of(episode: &'q Episode, compares_texts: bool) -> Self {
        let is_under_way = episode.steps.last().is_some_and(|step| !step.has_acted());
        Self {
            episode: Some(episode),
            ..Self::before(episode, episode.steps.len() - usize::from(is_under_way), compares_texts)
        }
    }

    /// Where the agent stood before the action at `position`, which is at most the number of steps.
    pub(crate) fn before(episode: &'q Episode, position: usize, compares_texts: bool) -> Self {
        let probe = |input: &'q Input| {
            let text = if compares_texts { input.as_text() } else { "" };
            input.vector.as_ref().map_or(Probe::Text(text), Probe::from)
        };
        let steps = &episode.steps[position.saturating_sub(KEPT_ACTIONS)..position];
        let situation =
            Self::new().task(probe(&episode.task)).after(steps.iter().map(|step| probe(&step.action)));
        let situation = Self { steps, later: 0, is_whole: true, ..situation };
        let Some(step) = episode.steps.get(position) else { return situation };
        let state = step.state.iter().filter(|_| compares_texts);
        state.fold(situation.observing(probe(&step.observation)), Self::state)
    }

    /// What the agent is trying to do.
    pub fn task(mut self, task: impl Into<Probe<'q>>) -> Self {
        self.facets.task = given(task);
        self
    }

    /// What the agent sees now.
    pub fn observing(mut self, observation: impl Into<Probe<'q>>) -> Self {
        self.facets.observation = given(observation);
        self
    }

    /// Adds actions that the agent has taken, oldest first. The last three count, each compared
    /// with the action as far back from a stored step, and weighted ½, ¼ and ⅛. For
    /// [suggestions](crate::Suggestions), give them all: the last 128 show what is done and what was tried.
    pub fn after(mut self, actions: impl IntoIterator<Item: Into<Probe<'q>>>) -> Self {
        for action in actions {
            self.later += 1;
            self.facets.actions.rotate_right(1);
            let oldest = std::mem::replace(&mut self.facets.actions[0], given(action));
            if self.earlier.len() + RECENT_ACTIONS == KEPT_ACTIONS {
                self.earlier.pop_front();
            }
            if oldest.is_some() || !self.earlier.is_empty() {
                self.earlier.push_back(oldest);
            }
        }
        self
    }

    /// The world as the agent knows it, be it only in part. A stored step scores the reward of its own
    /// state with this one as the goal, or 0 if it has none.
    pub fn state(mut self, state: &'q State) -> Self {
        self.facets.state = Some(state).filter(|state| !state.is_empty());
        self
    }

    /// Prefers recent steps: one from `now` or later scores 1, one `half_life` earlier ½, and one
    /// with no time 0. Both are in seconds, `now` since the Unix epoch.
    pub fn recency(mut self, now: f64, half_life: f64) -> Self {
        self.facets.recency = Some(Recency { now, half_life });
        self
    }

    /// The observation and the action of each step that is over, oldest first. What is unknown is empty.
    pub(super) fn past(&self) -> impl Iterator<Item = [&'q str; 2]> {
        let later = self.history().skip((self.earlier.len() + RECENT_ACTIONS).saturating_sub(self.later));
        let later = later.map(|action| ["", action.and_then(Probe::text).unwrap_or_default()]);
        let steps = self.steps.iter().skip((self.steps.len() + self.later).saturating_sub(KEPT_ACTIONS));
        let steps = steps.map(|step| [step.observation.as_text(), step.action.as_text()]);
        steps.chain(later).skip_while(|texts| *texts == ["", ""])
    }

    /// The actions, oldest first.
    pub(crate) fn history(&self) -> impl Iterator<Item = Option<Probe<'q>>> {
        self.earlier.iter().chain(self.facets.actions.iter().rev()).copied()
    }
}

impl Facets<'_> {
    /// Whether it says where in an episode the agent stands.
    pub(crate) fn has_more_than_task(&self) -> bool {
        self.observation.is_some() || self.actions.iter().any(Option::is_some) || self.state.is_some()
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Recency {
    pub now: f64,
    pub half_life: f64,
}

impl Recency {
    pub fn score(self, time: Option<f64>) -> f32 {
        time.map_or(0.0, |time| ((time - self.now).min(0.0) / self.half_life).exp2() as f32)
    }
}
