//! What a report holds, as its scripts read it.

use serde::Serialize;
use twox_hash::XxHash3_128;

use super::findings::Findings;
use super::options::Report;
use super::texts::{Few, Text, Texts};
use super::timeline::{Moment, Timeline};
use crate::error::Result;
use crate::import::format_time;
use crate::query::Verdict;
use crate::{EpisodeView, Snapshot, Stats};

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
    findings: Findings,
    texts: Texts,
}

/// Of every episode that passes the filters, be it shown or not.
#[derive(Serialize)]
struct Totals {
    episodes: u64,
    steps: u64,
    judged: u64,
    succeeded: u64,
    /// The mean outcome of those judged, unless each simply succeeded or failed.
    mean: Option<f64>,
}

impl Totals {
    fn of(episodes: &[EpisodeView], full_outcome: f64) -> Self {
        let mut stats = Stats::default();
        episodes.iter().for_each(|episode| stats.count(&episode.head(), full_outcome));
        let mut judged =
            episodes.iter().filter(|it| Verdict::of(&it.head(), full_outcome) != Verdict::Unknown);
        let is_graded = judged.any(|episode| ![Some(0.0), Some(full_outcome)].contains(&episode.outcome()));
        let Stats { episodes, steps, judged, succeeded, mean_outcome, .. } = stats;
        Self { episodes, steps, judged, succeeded, mean: mean_outcome.filter(|_| is_graded) }
    }
}

#[derive(Serialize)]
struct Episode {
    id: Text,
    /// What stands for it in an address, if its id is not shown as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    address: Option<String>,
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
            episodes.push(Episode::new(episode, Verdict::of(&episode.head(), full), steps, &mut texts)?);
        }
        episodes.reverse();
        let diagnosis = snapshot.diagnose(&report.task_keys, &report.filter)?;
        let findings = Findings::new(&diagnosis, &selected[selected.len() - episodes.len()..], &mut texts);
        Ok(Self {
            name,
            model,
            rule: report.rule.to_string(),
            stored: info.episodes,
            full,
            totals,
            episodes,
            findings,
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
        let id = texts.phrase(episode.id());
        let hash = || format!("{:016x}", XxHash3_128::oneshot(episode.id().as_bytes()) as u64);
        Ok(Self {
            id,
            address: (!texts.has_exactly(episode.id(), id)).then(hash),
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
