//! How often `next` or `suggest` names the action that an episode took, without that episode's help.

use super::facets::FacetSearch;
use super::nothing_to_evaluate;
use super::questions::{Examiner, Grouping, Question, answered, words};
use super::tuning::trials;
use super::verdicts::{Verdict, calibration_error, coverage_at_90};
use crate::error::Result;
use crate::named::named;
use crate::query::{FOLDS, Model, Validation};
use crate::{Rule, Snapshot, Suggestion, Weights};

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
/// What a [tuned](crate::Database::tune) file holds was fitted to these very steps. So it is fitted again five times,
/// each time without a fifth of the episodes, and those are asked with the result.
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
    /// The share of the tools' calls that were named with exactly their arguments, if there are any. A reply to the
    /// user is no call. It needs the feature `import`.
    pub call_accuracy: Option<f64>,
    /// The largest share of the steps that can be answered with nine in ten right, by abstaining below some
    /// confidence or, without one, some score. For a call, right is the tool.
    pub coverage_at_90: f64,
    /// If the answers have a confidence, the mean gap between it and their accuracy, in ten bins of equal width.
    pub calibration_error: Option<f64>,
}

impl Actions {
    /// Evaluates on all [threads](crate::Threads), and calls `on_episode` after each episode.
    pub fn run(&self, snapshot: &Snapshot, mut on_episode: impl FnMut()) -> Result<Accuracy> {
        let &Self { include_failed, weights, rule, .. } = self;
        let grouping = self.group_by.as_deref().map_or(Grouping::None, Grouping::By);
        let examiner = Examiner { snapshot, grouping, include_failed, weights, rule, recall: 1.0 };
        let ((weights, models), mut marks) = (self.refit(examiner)?, Vec::new());
        let ask = |question: &Question| {
            let next = || answered(question.next().weights(weights[question.fold]).run());
            let found = match self.query {
                Query::Next => {
                    next()?.pop().and_then(|hit| Some((hit.step().action()?.to_owned(), hit.score())))
                }
                Query::Suggest => {
                    answered(question.suggest().model(&models[question.fold]).run())?.pop().map(whole)
                }
            };
            // That `suggest` finds every other episode irrelevant is a result, and that there is none is not.
            let has_others = found.is_some() || !next()?.is_empty();
            Ok(Mark::new(question, found.filter(|(action, _)| !action.is_empty()), has_others))
        };
        for episode in snapshot.episodes() {
            let episode = episode?;
            marks.extend(examiner.ask(&episode, 0..episode.step_count(), ask)?);
            on_episode();
        }
        if !marks.iter().any(|mark| mark.has_others) {
            return Err(nothing_to_evaluate(
                "it takes two episodes with actions and vectors, and a weight above zero",
            ));
        }
        let count = |is: fn(&Mark) -> bool| marks.iter().filter(|mark| is(mark)).count() as f64;
        let (verdicts, calls) =
            (Vec::from_iter(marks.iter().map(|mark| mark.verdict)), count(|it| it.same_call.is_some()));
        Ok(Accuracy {
            action_accuracy: count(|mark| mark.same_action) / marks.len() as f64,
            steps: marks.len() as u64,
            unanswered: count(|mark| mark.verdict.is_none()) as u64,
            verb_accuracy: count(|mark| mark.same_verb) / marks.len() as f64,
            call_accuracy: (calls > 0.0).then(|| count(|mark| mark.same_call == Some(true)) / calls),
            coverage_at_90: coverage_at_90(&verdicts),
            calibration_error: models[FOLDS].is_calibrated().then(|| calibration_error(&verdicts)),
        })
    }

    /// The parts of the file's tuning that the query uses, for each fold without it.
    fn refit(&self, examiner: Examiner) -> Result<([Weights; FOLDS], [Model; FOLDS + 1])> {
        let (tuned, mut weights) = (examiner.snapshot.catalog().tuned(), [self.weights; FOLDS]);
        if self.query == Query::Next && self.weights.or_tuned(tuned) != self.weights {
            let mut search = FacetSearch::new(examiner);
            for (fold, weights) in weights.iter_mut().enumerate() {
                *weights = weights.or(search.without(fold)?);
            }
        }
        let own = Model::read(tuned, self.include_failed);
        if self.query == Query::Next || own == Model::default() {
            return Ok((weights, Default::default()));
        }
        let trials = trials(&examiner, || {})?;
        let validation = Validation::untuned(&trials);
        let validation = if own.is_fitted() { validation.fitted() } else { validation };
        Ok((weights, validation.calibrated().models))
    }
}

/// A suggestion as a step would have stored it, and how sure it is.
fn whole(suggestion: Suggestion) -> (String, f32) {
    let sureness = suggestion.confidence().unwrap_or(suggestion.score());
    #[cfg(feature = "import")]
    if let Some(call) = suggestion.call() {
        return (call.to_string(), sureness);
    }
    (suggestion.action, sureness)
}

/// How one step was answered.
struct Mark {
    /// Whether it had another episode to be compared with.
    has_others: bool,
    same_action: bool,
    same_verb: bool,
    /// None unless the step is a tool's call.
    same_call: Option<bool>,
    verdict: Verdict,
}

impl Mark {
    fn new(question: &Question, found: Option<(String, f32)>, has_others: bool) -> Self {
        let action = found.as_ref().map(|(action, _)| &**action);
        let (expected, named) = (words(question.expected), action.map(words));
        Self {
            has_others,
            same_action: named.as_ref() == Some(&expected),
            same_verb: named.is_some_and(|named| named.first() == expected.first()),
            same_call: first_call(question.expected).map(|call| action.and_then(first_call) == Some(call)),
            verdict: found.map(|(action, sureness)| (sureness, question.is_met_by(&action))),
        }
    }
}

/// The tool and the arguments of an action's first call, in one spelling for equal values.
#[cfg(feature = "import")]
fn first_call(action: &str) -> Option<(&str, String)> {
    let call = crate::conversation::exchange::Exchange::of(action, None).into_iter().next()?;
    Some((call.tool, call.arguments.filter(|_| !call.is_reply())?.canonical()))
}

#[cfg(not(feature = "import"))]
fn first_call(_: &str) -> Option<()> {
    None
}
