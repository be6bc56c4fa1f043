//! How often `next` or `suggest` names the action that an episode took, without that episode's help.

use std::borrow::Cow;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use episodb::{Database, EpisodeView, Error, Filter, Probe, Situation, Snapshot, State, StepView, run_batch};
use indicatif::HumanCount;
use serde_json::json;

use crate::query::{EngineArgs, WeightArgs};
use crate::states::RuleArgs;
use crate::terminal::{Output, progress};

/// Bounds the memory that a very long episode takes.
const BATCH_STEPS: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum Asked {
    Next,
    Suggest,
}

#[derive(Args)]
pub struct EvalActions {
    /// The database file
    db: PathBuf,
    /// Let failed episodes answer too
    #[arg(long)]
    include_failed: bool,
    /// Also leave out the episodes that have the same value of this metadata key, such as other trials of a task
    #[arg(long, value_name = "KEY")]
    group_by: Option<String>,
    #[command(flatten)]
    engine: EngineArgs,
    #[command(flatten)]
    weights: WeightArgs,
    #[command(flatten)]
    rule: RuleArgs,
}

impl EvalActions {
    pub fn run(self, asked: Asked, out: &mut Output) -> Result<()> {
        self.engine.start()?;
        let snapshot = Database::open_read_only(&self.db)?.snapshot()?;
        let (bar, mut tally) = (progress::items("Evaluating", snapshot.info().episodes), Tally::default());
        // An analogy needs words. Either way the file has every vector, so no model is needed.
        let as_text = asked == Asked::Suggest && snapshot.info().embedder.is_some();
        for episode in bar.wrap_iter(snapshot.episodes()?.iter()) {
            let others = self.others(&snapshot, episode)?;
            let task = Facet::new(episode.task(), episode.task_vector()?, as_text);
            let moments = episode.steps()?.into_iter().map(|step| Moment::new(step, as_text));
            let moments = moments.collect::<Result<Vec<_>>>()?;
            let mut so_far = Situation::new().task(task.probe());
            for moments in moments.chunks(BATCH_STEPS) {
                let states = moments.iter().map(|moment| Ok(moment.step.state()?.unwrap_or_default()));
                let states = states.collect::<Result<Vec<State>>>()?;
                let (mut situations, mut expected) = (Vec::new(), Vec::new());
                for (Moment { seen, done, action, .. }, state) in moments.iter().zip(&states) {
                    if !action.is_empty() {
                        situations.push(so_far.clone().observing(seen.probe()).state(state));
                        expected.push(action);
                    }
                    so_far = so_far.after([done.probe()]);
                }
                // That `suggest` finds every other episode irrelevant is a result, and that there is none is not.
                tally.has_others = tally.has_others
                    || self
                        .answers(Asked::Next, &snapshot, &situations, &others)
                        .iter()
                        .flatten()
                        .flatten()
                        .any(|it| !it.is_empty());
                for (expected, answer) in
                    expected.iter().zip(self.answers(asked, &snapshot, &situations, &others))
                {
                    match answer {
                        // The step has no facet to ask with.
                        Err(Error::Invalid { .. }) => tally.add(expected, None),
                        answer => tally.add(expected, answer?.as_deref()),
                    }
                }
            }
        }
        drop(bar);
        tally.report(out)
    }

    fn others(&self, snapshot: &Snapshot, episode: &EpisodeView) -> Result<Filter> {
        let Some(key) = &self.group_by else { return Ok(Filter::new().excluding([episode.id()])) };
        let lacking = || format!("episode {:?} has no metadata {key:?} to group by", episode.id());
        let group = Filter::new().metadata(key, episode.metadata()?.remove(&**key).with_context(lacking)?);
        Ok(Filter::new().excluding(snapshot.episodes_where(&group)?.iter().map(EpisodeView::id)))
    }

    fn answers(
        &self,
        asked: Asked,
        snapshot: &Snapshot,
        situations: &[Situation],
        others: &Filter,
    ) -> Vec<episodb::Result<Option<String>>> {
        macro_rules! best {
            ($query:expr, $action:expr) => {{
                let query = |situation| {
                    let query = $query(situation).filter(others).include_failed(self.include_failed);
                    query.weights(self.weights.to_weights()).rule(self.rule.to_rule()).exact().limit(1)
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
        match asked {
            Asked::Next => best!(next, |hit| hit.step().action()),
            Asked::Suggest => best!(suggest, |suggestion| Some(suggestion.action())),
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
    action: &'s str,
    step: StepView<'s>,
}

impl<'s> Moment<'s> {
    fn new(step: StepView<'s>, as_text: bool) -> Result<Self> {
        Ok(Self {
            seen: Facet::new(step.observation(), step.observation_vector()?, as_text),
            done: Facet::new(step.action(), step.action_vector()?, as_text),
            action: step.action().unwrap_or_default(),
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

    fn report(&self, out: &mut Output) -> Result<()> {
        ensure!(
            self.has_others,
            "there is nothing to evaluate: it takes two episodes with actions and vectors, and a weight above zero"
        );
        let [action, verb] = [self.same_action, self.same_verb].map(|right| right as f64 / self.steps as f64);
        let unanswered = self.steps - self.answered;
        if out.json {
            return out.json_line(&json!({
                "action_accuracy": action, "verb_accuracy": verb, "steps": self.steps, "unanswered": unanswered,
            }));
        }
        out.table(|table| {
            writeln!(table, "Action accuracy\t{action:.3}\nVerb accuracy\t{verb:.3}")?;
            Ok(writeln!(table, "Steps\t{} ({} unanswered)", HumanCount(self.steps), HumanCount(unanswered))?)
        })
    }
}

/// Without digits, since one episode's "mug 2" is another's "mug 1".
fn words(action: &str) -> Vec<String> {
    action.replace(|char: char| char.is_ascii_digit(), "").split_whitespace().map(str::to_owned).collect()
}
