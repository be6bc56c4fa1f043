//! What a report holds, as its scripts read it.

use serde::Serialize;

use super::options::Report;
use super::texts::{Few, Text, Texts};
use super::timeline::{Moment, Timeline};
use crate::error::Result;
use crate::import::format_time;
use crate::{EpisodeView, Snapshot};

#[derive(Serialize)]
pub struct Contents {
    name: Text,
    model: Option<Text>,
    rule: String,
    /// The episodes in the file, before the filters.
    stored: u64,
    /// The outcome of a whole success.
    full: f64,
    totals: Totals,
    episodes: Vec<Episode>,
    texts: Texts,
}

/// Of every episode that passes the filters, be it shown or not.
#[derive(Serialize)]
struct Totals {
    episodes: u64,
    steps: usize,
    /// The episodes that have failed, or finished with an outcome.
    judged: usize,
    succeeded: usize,
    /// The mean outcome of those judged, unless each simply succeeded or failed.
    mean: Option<f64>,
}

impl Totals {
    fn of(episodes: &[EpisodeView], full_outcome: f64) -> Self {
        let judged = episodes.iter().filter(|&it| Verdict::of(it, full_outcome) != Verdict::Unknown);
        let outcomes: Vec<f64> = judged.filter_map(EpisodeView::outcome).collect();
        let is_graded = outcomes.iter().any(|&outcome| outcome != 0.0 && outcome != full_outcome);
        Self {
            episodes: episodes.len() as u64,
            steps: episodes.iter().map(EpisodeView::step_count).sum(),
            judged: outcomes.len(),
            succeeded: outcomes.iter().filter(|&&outcome| outcome >= full_outcome).count(),
            mean: is_graded.then(|| outcomes.iter().map(|outcome| outcome / outcomes.len() as f64).sum()),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Succeeded,
    Partial,
    Failed,
    Unknown,
}

impl Verdict {
    fn of(episode: &EpisodeView, full_outcome: f64) -> Self {
        match episode.outcome().filter(|_| episode.is_finished()) {
            _ if episode.failed() => Self::Failed,
            Some(outcome) if outcome >= full_outcome => Self::Succeeded,
            Some(_) => Self::Partial,
            None => Self::Unknown,
        }
    }
}

#[derive(Serialize)]
struct Episode {
    id: Text,
    task: Option<Text>,
    outcome: Option<f64>,
    result: Verdict,
    started: Option<String>,
    unfinished: bool,
    metadata: Few<[Text; 2]>,
    length: usize,
    steps: Vec<Moment>,
}

impl Contents {
    pub fn gather(report: &Report, snapshot: &Snapshot) -> Result<Self> {
        let (info, selected) =
            (snapshot.info(), snapshot.episodes_where(&report.filter).collect::<Result<Vec<_>>>()?);
        let full = snapshot.full_outcome()?;
        let totals = Totals::of(&selected, full);
        let (mut texts, mut episodes) = (Texts::default(), Vec::new());
        let (name, model) = (texts.phrase(&report.name), info.embedder.map(|id| texts.phrase(id.name())));
        let rule = model.map(|_| report.rule);
        for episode in selected.iter().rev().take(report.max_episodes) {
            snapshot.interrupt().check()?;
            if texts.is_full() {
                break;
            }
            let steps = Timeline::new(snapshot, rule, &mut texts).moments(episode, report.steps_shown)?;
            episodes.push(Episode::new(episode, Verdict::of(episode, full), steps, &mut texts)?);
        }
        episodes.reverse();
        Ok(Self {
            name,
            model,
            rule: report.rule.to_string(),
            stored: info.episodes,
            full,
            totals,
            episodes,
            texts,
        })
    }

    pub fn shown(&self) -> u64 {
        self.episodes.len() as u64
    }

    pub fn left_out(&self) -> u64 {
        self.totals.episodes - self.shown()
    }
}

impl Episode {
    fn new(episode: &EpisodeView, result: Verdict, steps: Vec<Moment>, texts: &mut Texts) -> Result<Self> {
        Ok(Self {
            id: texts.phrase(episode.id()),
            task: texts.passage(episode.task()),
            outcome: episode.outcome(),
            result,
            started: episode.start_time().map(format_time),
            unfinished: !episode.is_finished(),
            metadata: Few::of(episode.metadata()?, |(key, value)| texts.pair(key, &value.to_string())),
            length: episode.step_count(),
            steps,
        })
    }
}
