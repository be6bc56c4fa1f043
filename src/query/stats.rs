//! Counting episodes and their successes, in all and by the values of a metadata key.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::filter::Filter;
use crate::catalog::{Catalog, Record, read_value};
use crate::error::Result;
use crate::format::segment::UNFINISHED;
use crate::types::{Value, is_failure};

/// How an episode went.
#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(feature = "report", derive(serde::Serialize), serde(rename_all = "lowercase"))]
pub(crate) enum Verdict {
    Succeeded,
    Partial,
    Failed,
    Unknown,
}

impl Verdict {
    pub fn of(head: &Record, full_outcome: f64) -> Self {
        match head.outcome().filter(|_| !head.has_flag(UNFINISHED)) {
            _ if is_failure(head.outcome()) => Self::Failed,
            Some(outcome) if outcome >= full_outcome => Self::Succeeded,
            Some(_) => Self::Partial,
            None => Self::Unknown,
        }
    }
}

/// The counts of some episodes, from [`Snapshot::stats`](crate::Snapshot::stats).
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// The value of the key that they share. It is `None` for those that lack the key.
    pub value: Option<Value>,
    /// How many there are.
    pub episodes: u64,
    /// Their steps.
    pub steps: u64,
    /// Those that have failed, or finished with an outcome.
    pub judged: u64,
    /// Those that finished with the [full outcome](crate::Snapshot::full_outcome).
    pub succeeded: u64,
    /// Those whose outcome is zero or less.
    pub failed: u64,
    /// The mean outcome of those judged, if any is.
    pub mean_outcome: Option<f64>,
}

impl Stats {
    /// The share of those judged that succeeded.
    pub fn success_rate(&self) -> Option<f64> {
        (self.judged > 0).then(|| self.succeeded as f64 / self.judged as f64)
    }

    pub(crate) fn count(&mut self, head: &Record, full_outcome: f64) {
        let verdict = Verdict::of(head, full_outcome);
        self.episodes += 1;
        self.steps += head.positions().end as u64;
        self.succeeded += u64::from(verdict == Verdict::Succeeded);
        self.failed += u64::from(verdict == Verdict::Failed);
        if let Some(outcome) = head.outcome().filter(|_| verdict != Verdict::Unknown) {
            self.judged += 1;
            // A sum could overflow.
            let (mean, judged) = (self.mean_outcome.unwrap_or(outcome), self.judged as f64);
            self.mean_outcome = Some(mean + (outcome / judged - mean / judged));
        }
    }
}

/// The largest group first, and those that lack `key` last.
pub(crate) fn group_by(
    catalog: &Catalog,
    key: Option<&str>,
    filter: &Filter,
    full_outcome: f64,
) -> Result<Vec<Stats>> {
    let find = |(file, _): (&Catalog, _)| key.map_or(Ok(None), |key| file.dictionary.find_text(key));
    let keys = catalog.files().map(find).collect::<Result<Vec<_>>>()?;
    let (mut groups, mut by_row, mut by_name) = (vec![Stats::default()], HashMap::new(), HashMap::new());
    for head in filter.select(catalog)? {
        let (layer, mut place) = (catalog.layer_of(head.ordinal), 0);
        if let Some(row) = head.metadata_row(keys[layer])? {
            place = *by_row.entry((layer, row.kind, row.value)).or_insert(0);
            if place == 0 {
                let value = read_value(&head, row, catalog.dictionary_of(head.ordinal))?;
                place = *by_name.entry(value.plain_spelling()).or_insert(groups.len());
                groups.extend(
                    (place == groups.len()).then(|| Stats { value: Some(value), ..Stats::default() }),
                );
                by_row.insert((layer, row.kind, row.value), place);
            }
        }
        groups[place].count(&head, full_outcome);
    }
    groups.retain(|group| group.episodes > 0 || key.is_none());
    groups.sort_by_cached_key(|it| {
        (it.value.is_none(), Reverse(it.episodes), it.value.as_ref().map(Value::to_string))
    });
    Ok(groups)
}
