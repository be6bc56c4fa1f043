//! Narrowing a query before its top k is taken.

use std::collections::HashSet;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use crate::catalog::{Catalog, MetadataTest, OneOf, PerFile, Record};
use crate::error::{Error, Result};
use crate::limits;
use crate::types::{Value, check_time, is_failure};

type Interval<T> = (Bound<T>, Bound<T>);

fn interval<T: Copy>(range: impl RangeBounds<T>) -> Interval<T> {
    (range.start_bound().cloned(), range.end_bound().cloned())
}

/// Conditions that a hit must all meet. They apply before the top k is taken, so a query returns
/// as many hits as were asked for whenever that many rows pass.
///
/// Where whole episodes are selected, the conditions on time and position ask for one step that
/// meets them.
///
/// ```
/// let recent_wins = episodb::Filter::new()
///     .outcome(0.5..)
///     .metadata("room", "kitchen")
///     .time(1_790_000_000.0..)
///     .excluding(["kitchen-7"]);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Filter {
    pub(crate) outcomes: Vec<Interval<f64>>,
    pub(crate) failed: Vec<bool>,
    pub(crate) metadata: Vec<(String, Condition)>,
    pub(crate) times: Vec<Interval<f64>>,
    pub(crate) positions: Vec<Interval<usize>>,
    /// Behind an `Arc`, so that comparing a filter with its clone need not compare the ids.
    pub(crate) only: Option<Arc<HashSet<String>>>,
    pub(crate) excluded: Arc<HashSet<String>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Condition {
    OneOf(Vec<Value>),
    Within(Interval<f64>),
}

impl Filter {
    /// A filter that everything passes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only episodes whose outcome is set and in `range`.
    pub fn outcome(mut self, range: impl RangeBounds<f64>) -> Self {
        self.outcomes.push(interval(range));
        self
    }

    /// Only episodes that failed (outcome ≤ 0), or only those that did not (above 0, or unset).
    pub fn failed(mut self, failed: bool) -> Self {
        self.failed.push(failed);
        self
    }

    /// Only episodes whose metadata has `key` equal to `value`. A number or a boolean equals its plain
    /// spelling, so `42` and `"42"` find each other, but `3.1` and `"3.10"` do not.
    pub fn metadata(self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.metadata_in(key, [value])
    }

    /// Only episodes whose metadata has `key` equal to one of `values`.
    pub fn metadata_in(
        mut self,
        key: impl Into<String>,
        values: impl IntoIterator<Item: Into<Value>>,
    ) -> Self {
        let values = values.into_iter().flat_map(|value| value.into().equivalents());
        self.metadata.push((key.into(), Condition::OneOf(values.collect())));
        self
    }

    /// Only episodes whose metadata has `key` set to a number in `range`, or to a decimal such as `"2.50"`.
    pub fn metadata_within(mut self, key: impl Into<String>, range: impl RangeBounds<f64>) -> Self {
        self.metadata.push((key.into(), Condition::Within(interval(range))));
        self
    }

    /// Only steps whose time, or else whose episode's start time, is set and in `range`, in seconds since
    /// the Unix epoch.
    pub fn time(mut self, range: impl RangeBounds<f64>) -> Self {
        self.times.push(interval(range));
        self
    }

    /// Only steps whose position in their episode, from 0, is in `range`.
    pub fn position(mut self, range: impl RangeBounds<usize>) -> Self {
        self.positions.push(interval(range));
        self
    }

    /// Only the episodes with these ids.
    pub fn episodes(mut self, ids: impl IntoIterator<Item: Into<String>>) -> Self {
        let allowed = |id: &String| self.only.as_ref().is_none_or(|only| only.contains(id));
        self.only = Some(Arc::new(ids.into_iter().map(Into::into).filter(allowed).collect()));
        self
    }

    /// None of the episodes with these ids.
    pub fn excluding(mut self, ids: impl IntoIterator<Item: Into<String>>) -> Self {
        Arc::make_mut(&mut self.excluded).extend(ids.into_iter().map(Into::into));
        self
    }

    /// Only what passes `other` too.
    pub fn and(mut self, other: Self) -> Self {
        self.outcomes.extend(other.outcomes);
        self.failed.extend(other.failed);
        self.metadata.extend(other.metadata);
        self.times.extend(other.times);
        self.positions.extend(other.positions);
        let narrowed = other.only.iter().fold(self, |filter, ids| filter.episodes(&**ids));
        if other.excluded.is_empty() { narrowed } else { narrowed.excluding(&*other.excluded) }
    }

    /// The filter without [`excluding`](Self::excluding).
    pub(super) fn without_exclusions(&self) -> Self {
        Self { excluded: Arc::default(), ..self.clone() }
    }

    pub(super) fn mentions_outcome(&self) -> bool {
        !self.outcomes.is_empty() || !self.failed.is_empty()
    }

    /// Whether it has a condition, other than a range that is open at both ends.
    pub(super) fn has_condition(&self) -> bool {
        let limits_position =
            |range: &Interval<usize>| !(range.contains(&0) && range.contains(&limits::STEPS));
        self.outcomes.iter().chain(&self.times).flat_map(ends).any(f64::is_finite)
            || self.positions.iter().any(limits_position)
            || self.only.is_some()
            || !(self.failed.is_empty() && self.metadata.is_empty() && self.excluded.is_empty())
    }

    /// Refuses unknown ids, for work in which a typo would change an episode that was meant to be spared.
    pub(crate) fn check_ids(&self, catalog: &Catalog) -> Result<()> {
        let check =
            |id: &String| catalog.find(id)?.map(drop).ok_or_else(|| Error::NoSuchEpisode { id: id.clone() });
        self.only.iter().chain([&self.excluded]).flat_map(|ids| ids.iter()).try_for_each(check)
    }

    /// The newest record of each episode that passes, in order of insertion.
    pub(crate) fn select<'s>(&self, catalog: &'s Catalog) -> Result<Vec<Record<'s>>> {
        let predicate = Predicate::new(Some(self), catalog)?;
        let mut selected = Vec::new();
        let heads = match &self.only {
            Some(ids) => ids.iter().filter_map(|id| catalog.find(id).transpose()).collect(),
            None if self.metadata.is_empty() => catalog.heads(),
            None => catalog.shortlisted_heads(&predicate.metadata),
        };
        for head in heads? {
            if predicate.passes_episode(&head)? && predicate.passes_some_step(catalog, head)? {
                selected.push(head);
            }
        }
        selected.sort_by_cached_key(|head| catalog.serial(head));
        Ok(selected)
    }
}

/// A filter prepared for one catalog, with its metadata keys and texts resolved to dictionary ids.
pub(super) struct Predicate<'f> {
    pub filter: Option<&'f Filter>,
    pub metadata: Vec<MetadataTest>,
    catalog: &'f Catalog,
    pub drops_failed: bool,
}

impl<'f> Predicate<'f> {
    pub fn new(filter: Option<&'f Filter>, catalog: &'f Catalog) -> Result<Self> {
        let mut predicate = Self { filter, metadata: Vec::new(), catalog, drops_failed: false };
        let Some(filter) = filter else { return Ok(predicate) };
        filter.outcomes.iter().chain(&filter.times).try_for_each(check_bounds)?;
        filter.times.iter().flat_map(ends).try_for_each(|time| check_time(time, "the filter's time"))?;
        for (key, condition) in &filter.metadata {
            predicate.metadata.push(match condition {
                Condition::OneOf(values) => MetadataTest::OneOf(OneOf::new(key, values, catalog)?),
                Condition::Within(range) => {
                    check_bounds(range)?;
                    MetadataTest::Within(
                        PerFile::new(catalog, |dictionary| dictionary.find_text(key))?,
                        *range,
                    )
                }
            });
        }
        Ok(predicate)
    }

    pub fn passes_episode(&self, head: &Record) -> Result<bool> {
        let (outcome, failed) = (head.outcome(), is_failure(head.outcome()));
        if self.drops_failed && failed {
            return Ok(false);
        }
        let Some(filter) = self.filter else { return Ok(true) };
        let passes = filter.failed.iter().all(|&wanted| wanted == failed)
            && within_all(&filter.outcomes, outcome)
            && filter.only.as_ref().is_none_or(|only| only.contains(head.id))
            && !filter.excluded.contains(head.id);
        for test in self.metadata.iter().filter(|_| passes) {
            if !test.passes(head, self.catalog)? {
                return Ok(false);
            }
        }
        Ok(passes)
    }

    pub fn passes_step(&self, record: &Record, row: usize) -> Result<bool> {
        let Some(filter) = self.filter else { return Ok(true) };
        let time = if filter.times.is_empty() { None } else { record.time_at(row)? };
        Ok(self.passes_at(record.position_of(row), time))
    }

    /// A segment's record, if it is the newest of an episode that passes. Older records repeat the task, and would
    /// be duplicates.
    pub fn admit_head<'c>(
        &self,
        catalog: &'c Catalog,
        ordinal: usize,
        index: usize,
    ) -> Result<Option<Record<'c>>> {
        Ok(match catalog.head_of(catalog.record(ordinal, index)?)? {
            Some(head) if head.ordinal == ordinal && self.passes_episode(&head)? => Some(head),
            _ => None,
        })
    }

    /// The record of a segment's step and its episode's head, if the step is live and passes.
    #[inline]
    pub fn admit_step<'c>(
        &self,
        catalog: &'c Catalog,
        ordinal: usize,
        row: usize,
    ) -> Result<Option<(Record<'c>, Record<'c>)>> {
        let record = catalog.segments[ordinal].record_of(ordinal, row)?;
        let Some(head) = catalog.head_of(record)? else { return Ok(None) };
        Ok((self.passes_step(&record, row)? && self.passes_episode(&head)?).then_some((record, head)))
    }

    pub fn passes_every_step(&self) -> bool {
        self.filter.is_none_or(|filter| filter.positions.is_empty() && filter.times.is_empty())
    }

    /// Whether a step with this position and time passes.
    pub fn passes_at(&self, position: usize, time: Option<f64>) -> bool {
        self.filter.is_none_or(|filter| {
            within_all(&filter.positions, Some(position)) && within_all(&filter.times, time)
        })
    }

    /// Whether the episode meets the conditions on steps. One with no steps is judged by its start time.
    pub fn passes_some_step(&self, catalog: &Catalog, head: Record) -> Result<bool> {
        let Some(filter) = self.filter else { return Ok(true) };
        if filter.positions.is_empty() && (filter.times.is_empty() || head.positions().end == 0) {
            return Ok(within_all(&filter.times, head.start_time()));
        }
        Ok(catalog.first_step_where(head, |record, row| self.passes_step(record, row))?.is_some())
    }
}

pub(super) fn within_all<T: PartialOrd>(ranges: &[Interval<T>], value: Option<T>) -> bool {
    ranges.iter().all(|range| value.as_ref().is_some_and(|value| range.contains(value)))
}

pub(super) fn ends(&(start, end): &Interval<f64>) -> impl Iterator<Item = f64> + use<> {
    [start, end].into_iter().filter_map(|bound| match bound {
        Bound::Included(limit) | Bound::Excluded(limit) => Some(limit),
        Bound::Unbounded => None,
    })
}

fn check_bounds(range: &Interval<f64>) -> Result<()> {
    if ends(range).any(f64::is_nan) {
        Err(Error::invalid("the filter", "a range ends at NaN"))
    } else {
        Ok(())
    }
}
