//! How often `next` or `suggest` names the action that an episode took, without that episode's help.

use std::borrow::Cow;

use super::nothing_to_evaluate;
use crate::error::{Error, Result};
use crate::named::named;
use crate::{EpisodeView, Filter, Probe, Rule, Situation, Snapshot, State, StepView, Weights, run_batch};

/// Bounds the memory that a very long episode's states take.
const BATCH_STEPS: usize = 1024;

named! {
    /// The query whose actions are evaluated.
    Query {
        /// The first action of the best [continuation](Snapshot::continuations).
        Next = "next",
        /// The best [suggestion](Snapshot::suggestions).
        Suggest = "suggest",
    }
}

/// Leaves each episode out in turn, and asks about each of its steps that has an action, with that step's task,
/// observation, history and state. Searches are exact, and need no model.
///
/// End a literal with `..Default::default()`, since fields may be added.
#[derive(Clone, Debug)]
pub struct Actions {
    /// What is asked. The default is [`Query::Next`].
    pub query: Query,
    /// Whether failed episodes answer too.
    pub include_failed: bool,
    /// Also leaves out the episodes that have the same value of this metadata key, such as other trials of a task.
    pub group_by: Option<String>,
    /// How much each facet counts.
    pub weights: Weights,
    /// The rule for the steps' states.
    pub rule: Rule,
}

impl Default for Actions {
    fn default() -> Self {
        Self {
            query: Query::Next,
            include_failed: false,
            group_by: None,
            weights: Weights::new(),
            rule: Rule::new(),
        }
    }
}

/// How often the answer was the action that was taken, once digits are removed.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "request", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Accuracy {
    /// The share of the steps whose whole action was named.
    pub action_accuracy: f64,
    /// The steps that were asked about.
    pub steps: u64,
    /// Those that got no answer, which counts as a wrong one.
    pub unanswered: u64,
    /// The share of the steps whose action's first word was named.
    pub verb_accuracy: f64,
}

impl Actions {
    /// Evaluates on all [threads](crate::Threads), and calls `on_episode` after each episode.
    pub fn run(&self, snapshot: &Snapshot, mut on_episode: impl FnMut()) -> Result<Accuracy> {
        let mut tally = Tally::default();
        for episode in snapshot.episodes() {
            self.ask_about(snapshot, &episode?, &mut tally)?;
            on_episode();
        }
        if !tally.has_others {
            return Err(nothing_to_evaluate(
                "it takes two episodes with actions and vectors, and a weight above zero",
            ));
        }
        let Tally { steps, answered, same_action, same_verb, .. } = tally;
        let [action_accuracy, verb_accuracy] =
            [same_action, same_verb].map(|right| right as f64 / steps as f64);
        Ok(Accuracy { action_accuracy, steps, unanswered: steps - answered, verb_accuracy })
    }

    fn ask_about(&self, snapshot: &Snapshot, episode: &EpisodeView, tally: &mut Tally) -> Result<()> {
        // An analogy needs words. Either way the file has every vector.
        let as_text = self.query == Query::Suggest && snapshot.catalog().embedder.is_some();
        let (others, steps) = (self.others(snapshot, episode)?, episode.steps()?);
        let task = Facet::new(episode.task(), episode.task_vector()?, as_text);
        let moments = steps.iter().map(|step| Moment::new(step, as_text)).collect::<Result<Vec<_>>>()?;
        let mut so_far = Situation::new().task(task.probe());
        for moments in moments.chunks(BATCH_STEPS) {
            snapshot.interrupt().check()?;
            let states = moments.iter().map(|moment| Ok(moment.step.state()?.unwrap_or_default()));
            let states = states.collect::<Result<Vec<State>>>()?;
            let (mut situations, mut expected) = (Vec::new(), Vec::new());
            for (Moment { seen, done, step }, state) in moments.iter().zip(&states) {
                if let Some(action) = step.action().filter(|action| !action.is_empty()) {
                    situations.push(so_far.clone().observing(seen.probe()).state(state));
                    expected.push(action);
                }
                so_far = so_far.after([done.probe()]);
            }
            let answers = |query| self.answers(query, snapshot, &situations, &others);
            // That `suggest` finds every other episode irrelevant is a result, and that there is none is not.
            tally.has_others =
                tally.has_others || answers(Query::Next).iter().flatten().flatten().any(|it| !it.is_empty());
            for (expected, answer) in expected.iter().zip(answers(self.query)) {
                match answer {
                    // The step has no facet to ask with.
                    Err(Error::Invalid { .. }) => tally.add(expected, None),
                    answer => tally.add(expected, answer?.as_deref()),
                }
            }
        }
        Ok(())
    }

    fn others(&self, snapshot: &Snapshot, episode: &EpisodeView) -> Result<Filter> {
        let Some(key) = &self.group_by else { return Ok(Filter::new().excluding([episode.id()])) };
        let lacking = || Error::Invalid {
            place: format!("episode {:?}", episode.id()),
            problem: format!("it has no metadata {key:?} to group by"),
        };
        let group = Filter::new().metadata(key, episode.metadata()?.remove(&**key).ok_or_else(lacking)?);
        Ok(Filter::new().excluding(group.select(snapshot.catalog())?.iter().map(|head| head.id)))
    }

    fn answers(
        &self,
        query: Query,
        snapshot: &Snapshot,
        situations: &[Situation],
        others: &Filter,
    ) -> Vec<Result<Option<String>>> {
        macro_rules! best {
            ($query:expr, $action:expr) => {{
                let query = |situation| {
                    let query = $query(situation).filter(others).include_failed(self.include_failed);
                    query.weights(self.weights).rule(self.rule).exact().limit(1)
                };
                let answers = run_batch(&situations.iter().map(query).collect::<Vec<_>>());
                answers
                    .into_iter()
                    .map(|hits| Ok(hits?.first().and_then($action).map(str::to_owned)))
                    .collect()
            }};
        }
        let next = |situation| snapshot.continuations(situation).horizon(1).preceding(0);
        let suggest = |situation| snapshot.suggestions(situation);
        match query {
            Query::Next => best!(next, |hit| hit.step().action()),
            Query::Suggest => best!(suggest, |suggestion| Some(suggestion.action())),
        }
    }
}

/// A stored task, observation or action, as it is asked with.
enum Facet<'s> {
    Text(&'s str),
    Vector(Cow<'s, [f32]>),
}

impl<'s> Facet<'s> {
    fn new(text: Option<&'s str>, vector: Option<Cow<'s, [f32]>>, as_text: bool) -> Self {
        match text.filter(|text| as_text && !text.is_empty()) {
            Some(text) => Self::Text(text),
            None => vector.map_or(Self::Text(""), Self::Vector),
        }
    }

    fn probe(&self) -> Probe<'_> {
        match self {
            Self::Text(text) => Probe::Text(text),
            Self::Vector(vector) => Probe::Vector(vector),
        }
    }
}

struct Moment<'s> {
    seen: Facet<'s>,
    done: Facet<'s>,
    step: &'s StepView,
}

impl<'s> Moment<'s> {
    fn new(step: &'s StepView, as_text: bool) -> Result<Self> {
        Ok(Self {
            seen: Facet::new(step.observation(), step.observation_vector()?, as_text),
            done: Facet::new(step.action(), step.action_vector()?, as_text),
            step,
        })
    }
}

#[derive(Default)]
struct Tally {
    steps: u64,
    /// Whether some step had another episode to be compared with.
    has_others: bool,
    answered: u64,
    same_action: u64,
    same_verb: u64,
}

impl Tally {
    fn add(&mut self, expected: &str, found: Option<&str>) {
        self.steps += 1;
        if let Some(found) = found.filter(|found| !found.is_empty()) {
            let (expected, found) = (words(expected), words(found));
            self.answered += 1;
            self.same_action += u64::from(expected == found);
            self.same_verb += u64::from(expected.first() == found.first());
        }
    }
}

/// Without digits, since one episode's "mug 2" is another's "mug 1".
fn words(action: &str) -> Vec<String> {
    action.replace(|char: char| char.is_ascii_digit(), "").split_whitespace().map(str::to_owned).collect()
}
