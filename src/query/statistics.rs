//! Figures about all the episodes of one commit, each worked out when a query first needs it.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::{Arc, Mutex, OnceLock};

use super::filter::Filter;
use super::rank::preference::{LOWEST, counted_outcome};
use super::view::EpisodeView;
use crate::catalog::Catalog;
use crate::error::Result;
use crate::kernel::dot;
use crate::mutex::hold;

/// How many steps are sampled to estimate the typical cosine between the file's texts.
const SAMPLED_STEPS: usize = 12;
/// The words taken from the start of each of their texts.
const SAMPLED_WORDS: usize = 32;
/// Vectors with at least this cosine count as duplicates.
const SAME: f32 = 0.999;

#[derive(Debug, Default)]
pub(crate) struct Statistics {
    best_outcome: OnceLock<f64>,
    median_cosine: OnceLock<f32>,
    /// The last filter whose failed episodes were counted, and their number.
    failed: Mutex<Option<(Filter, usize)>>,
}

fn cached<T: Copy>(cell: &OnceLock<T>, work_out: impl FnOnce() -> Result<T>) -> Result<T> {
    cell.get().map_or_else(|| work_out().map(|value| *cell.get_or_init(|| value)), |&value| Ok(value))
}

impl Statistics {
    /// The highest outcome of a finished episode, where one that has none counts as 1.
    pub(super) fn best_outcome(&self, catalog: &Catalog) -> Result<f64> {
        cached(&self.best_outcome, || {
            let mut best = LOWEST;
            for (ordinal, segment) in catalog.segments.iter().enumerate().rev() {
                let mut consider = |index: usize, row| -> Result<()> {
                    let outcome = counted_outcome(row, 1.0);
                    if outcome > best && catalog.is_head(segment.record(ordinal, index)?)? {
                        best = outcome;
                    }
                    Ok(())
                };
                if catalog.membership.scope.is_empty() {
                    segment
                        .records
                        .all()?
                        .iter()
                        .enumerate()
                        .try_for_each(|(index, row)| consider(index, row))?;
                } else {
                    for index in catalog.shortlist(ordinal, &[]).indexes() {
                        consider(index as usize, segment.records.get(index as usize)?)?;
                    }
                }
            }
            Ok(best)
        })
    }

    /// The outcome of a whole success: 1, unless the file shows that its scale goes higher.
    pub fn full_outcome(&self, catalog: &Catalog) -> Result<f64> {
        Ok(self.best_outcome(catalog)?.max(1.0))
    }

    /// The median cosine between sampled texts that share no word, and at least 0. It is the baseline for
    /// unrelated texts, which some embedders put at 0 and others at 0.8. In a memory of one subject, the
    /// other pairs would make that subject look unrelated to itself.
    pub(super) fn median_cosine(&self, catalog: &Arc<Catalog>) -> Result<f32> {
        cached(&self.median_cosine, || {
            let (mut distinct, mut cosines) = (Vec::<Sampled>::new(), Vec::new());
            for new in sample(catalog)? {
                let with = |other: &Sampled| dot(&new.vector, &other.vector);
                if distinct.iter().all(|other| with(other) < SAME) {
                    cosines.extend(
                        distinct.iter().filter(|other| other.words.is_disjoint(&new.words)).map(with),
                    );
                    distinct.push(new);
                }
            }
            cosines.sort_by(f32::total_cmp);
            Ok(cosines.get(cosines.len().saturating_sub(1) / 2).map_or(0.0, |median| median.max(0.0)))
        })
    }

    /// How many failed episodes pass `filter`. None of their texts is read.
    pub(super) fn failed(&self, catalog: &Catalog, filter: &Filter) -> Result<usize> {
        let count = |filter: Filter| filter.failed(true).select(catalog).map(|heads| heads.len());
        // Cache the count without the excluded ids, since the queries of a batch often differ only in those.
        let shared = filter.without_exclusions();
        let mut last = hold(&self.failed);
        let all = match &*last {
            _ if shared == Filter::new() => catalog.totals.failed_episodes as usize,
            Some((counted, all)) if *counted == shared => *all,
            _ => last.insert((shared.clone(), count(shared.clone())?)).1,
        };
        drop(last);
        Ok(all.saturating_sub(count(shared.episodes(&*filter.excluded))?))
    }
}

struct Sampled {
    vector: Vec<f32>,
    words: HashSet<String>,
}

impl Sampled {
    fn new(vector: Option<Cow<[f32]>>, text: Option<&str>) -> Option<Self> {
        let words = text.unwrap_or_default().split(|char: char| !char.is_alphanumeric());
        let words = words.filter(|word| !word.is_empty()).take(SAMPLED_WORDS).map(str::to_lowercase);
        Some(Self { vector: vector?.into_owned(), words: words.collect() })
    }
}

/// Vectors from all over the file. They depend on its episodes, and not on the commits that stored them.
fn sample(catalog: &Arc<Catalog>) -> Result<Vec<Sampled>> {
    let (heads, mut sampled) = (catalog.heads()?, Vec::new());
    for draw in 0..SAMPLED_STEPS {
        let Some(&head) = heads.get(draw * heads.len() / SAMPLED_STEPS) else { break };
        let episode = EpisodeView::new(catalog, head)?;
        sampled.extend(Sampled::new(episode.task_vector()?, episode.task()));
        let position = draw % episode.step_count().max(1);
        for step in episode.steps_in(position..position + 1)? {
            sampled.extend(Sampled::new(step.observation_vector()?, step.observation()));
            sampled.extend(Sampled::new(step.action_vector()?, step.action()));
        }
    }
    Ok(sampled)
}
