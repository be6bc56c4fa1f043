//! A job of upkeep: merging some adjacent runs or segments, and building the indexes and lists that the result lacks.

use std::ops::Range;
use std::sync::Arc;

use super::draft::drafted_bytes;
use super::ivf::{due_indexes, write_index};
use super::lists::{are_words_due, due_segment_lists, write_segment_lists, write_words};
use super::merge::{due_window, merge_runs, merge_segments};
use super::policy::{Bounds, Indexing};
use crate::catalog::{Catalog, Task};
use crate::error::Result;
use crate::format::dictionary::DICTIONARY;
use crate::format::ivf::facet_of;
use crate::format::lists::{ORDER_LISTS, ROW_LISTS, VALUE_LISTS, WORD_LISTS};
use crate::format::section::{Link, Span, Tag};
use crate::format::segment::{SEGMENT, SPARE};
use crate::interrupt::Stage;
use crate::storage::{Section, SectionWriter};

const TASKS: [Task; 2] = [Task::Runs, Task::Segments];

/// Says whether work on a span is put off.
type PutOff<'a> = &'a dyn Fn(Task, Span) -> bool;

pub(crate) struct Job {
    pub task: Task,
    pub span: Span,
    /// Their places among the catalog's runs or segments. A single one is not merged.
    parts: Range<usize>,
}

/// The sections that a job has written.
pub(crate) struct Built {
    pub task: Task,
    pub span: Span,
    /// What they were made from.
    parts: Vec<Link>,
    pub(super) sections: Vec<Arc<Section>>,
}

fn parts_of(catalog: &Catalog, task: Task) -> Vec<&Arc<Section>> {
    match task {
        Task::Runs => catalog.dictionary.runs.iter().map(|run| &run.section).collect(),
        _ => catalog.segments.iter().map(|segment| &segment.section).collect(),
    }
}

/// Where the newest sections begin that are all small. Commits merge those, and upkeep the others, so that
/// neither takes away what the other is working on.
fn first_small(parts: &[&Arc<Section>], bounds: Bounds) -> usize {
    parts.iter().rposition(|part| part.link().length >= bounds.small).map_or(0, |last| last + 1)
}

impl Job {
    fn new(task: Task, all: &[&Arc<Section>], parts: Range<usize>) -> Self {
        let span =
            Span { first: all[parts.start].header().span.first, last: all[parts.end - 1].header().span.last };
        Self { task, span, parts }
    }

    fn merge(catalog: &Catalog, bounds: Bounds, put_off: PutOff, is_small: bool) -> Option<Self> {
        TASKS.into_iter().find_map(|task| {
            let all = parts_of(catalog, task);
            let boundary = first_small(&all, bounds);
            let (start, end) = if is_small { (boundary, all.len()) } else { (0, boundary) };
            let size = |part: &&Arc<Section>| {
                if put_off(task, part.header().span) { u64::MAX } else { part.link().length }
            };
            let window = due_window(&Vec::from_iter(all[start..end].iter().map(size)), bounds.merged)?;
            Some(Self::new(task, &all, start + window.start..start + window.end))
        })
    }

    /// The merge that a commit should make.
    pub(super) fn due_in_commit(catalog: &Catalog, bounds: Bounds, put_off: PutOff) -> Option<Self> {
        Self::merge(catalog, bounds, put_off, true)
    }

    /// The next job to do outside the lock.
    pub fn due(catalog: &Catalog, indexing: Indexing, bounds: Bounds, put_off: PutOff) -> Option<Self> {
        Self::merge(catalog, bounds, put_off, false)
            .or_else(|| Self::lacking(catalog, indexing).find(|job| !put_off(job.task, job.span)))
    }

    /// A job for each run and segment that lacks an index or its lists.
    pub(super) fn lacking(catalog: &Catalog, indexing: Indexing) -> impl Iterator<Item = Self> {
        TASKS.into_iter().flat_map(move |task| {
            let all = parts_of(catalog, task);
            let lacks = move |&place: &usize| match task {
                Task::Runs => are_words_due(catalog, &catalog.dictionary.runs[place], indexing),
                _ => {
                    due_segment_lists(catalog, &catalog.segments[place], indexing).contains(&true)
                        || !due_indexes(catalog, place, indexing).is_empty()
                }
            };
            (0..all.len()).filter(lacks).map(move |place| Self::new(task, &all, place..place + 1))
        })
    }

    /// The jobs that list every run, and make the segments as few as memory allows. Unless `takes_small`, the
    /// segments that commits may merge meanwhile are left out.
    pub fn everything(catalog: &Catalog, bounds: Bounds, takes_small: bool) -> Vec<Self> {
        let (runs, segments) = (parts_of(catalog, Task::Runs), parts_of(catalog, Task::Segments));
        let mut jobs =
            Vec::from_iter((0..runs.len()).map(|place| Self::new(Task::Runs, &runs, place..place + 1)));
        let end = if takes_small { segments.len() } else { first_small(&segments, bounds) };
        let (mut start, mut bytes) = (0, 0);
        for (place, segment) in catalog.segments[..end].iter().enumerate() {
            let objects = segment.states.as_ref().map_or(0, |states| states.objects.len());
            let own =
                drafted_bytes(segment.records.len(), segment.steps.len(), objects + segment.metadata.len());
            // Half of the memory is left for the index.
            if place > start && bytes + own > bounds.drafted / 2 {
                jobs.push(Self::new(Task::Segments, &segments, start..place));
                (start, bytes) = (place, 0);
            }
            bytes += own;
        }
        jobs.extend((start < end).then(|| Self::new(Task::Segments, &segments, start..end)));
        jobs
    }

    /// Runs `jobs` with `run`, and tells the caller how many of their steps are done.
    pub fn run_each<T>(
        jobs: &[Self],
        out: &mut SectionWriter,
        catalog: &Catalog,
        mut run: impl FnMut(&Self, &mut SectionWriter) -> Result<T>,
    ) -> Result<Vec<T>> {
        let steps = |job: &Self| match job.task {
            Task::Runs => 0,
            _ => catalog.segments[job.parts.clone()].iter().map(|segment| segment.steps.len()).sum(),
        };
        let (mut done, total) = (0, jobs.iter().map(steps).sum());
        let run_one = |job| {
            out.interrupt().report(Stage::Indexing, done, total);
            done += steps(job);
            run(job, out)
        };
        let results = jobs.iter().map(run_one).collect::<Result<Vec<_>>>()?;
        if !results.is_empty() {
            out.interrupt().report(Stage::Indexing, total, total);
        }
        Ok(results)
    }

    pub fn run(&self, out: &mut SectionWriter, catalog: &Catalog, indexing: Indexing) -> Result<Built> {
        let parts = &parts_of(catalog, self.task)[self.parts.clone()];
        parts.iter().for_each(|part| part.forget_checks());
        let (mut after, mut sections, place) = (catalog.clone(), Vec::new(), self.parts.start);
        if indexing == Indexing::Now {
            (after.indexes, after.lists) = Default::default();
        }
        if self.task == Task::Runs {
            let runs = &mut after.dictionary.runs;
            if parts.len() > 1 {
                let merged = merge_runs(out, &runs[self.parts.clone()], self.span)?;
                sections.push(merged.section.clone());
                runs.splice(self.parts.clone(), [merged]);
            }
            let run = &after.dictionary.runs[place];
            if are_words_due(&after, run, indexing) {
                sections.extend(write_words(out, &after.dictionary, run)?);
            }
        } else {
            if parts.len() > 1 {
                let merged =
                    merge_segments(out, &after.segments[self.parts.clone()], &after.dictionary, self.span)?;
                sections.push(merged.section.clone());
                after.segments.splice(self.parts.clone(), [merged]);
            }
            let (segment, facets) = (&after.segments[place], due_indexes(&after, place, indexing));
            if !facets.is_empty() {
                after.dictionary.runs.iter().for_each(|run| run.section.forget_checks());
            }
            for facet in facets {
                sections.extend(write_index(out, segment, facet, &after.dictionary)?);
            }
            sections.extend(write_segment_lists(out, segment, due_segment_lists(&after, segment, indexing))?);
        }
        let parts = parts.iter().map(|part| part.link()).collect();
        Ok(Built { task: self.task, span: self.span, parts, sections })
    }
}

/// The work that writes sections of `kind`, or makes them stale.
fn task_of(kind: Tag) -> Option<Task> {
    let is_of_segment = facet_of(kind).is_some()
        || [SEGMENT.tag, ROW_LISTS.tag, VALUE_LISTS.tag, ORDER_LISTS.tag, SPARE.tag].contains(&kind);
    let is_of_run = [DICTIONARY.tag, WORD_LISTS.tag].contains(&kind);
    is_of_run.then_some(Task::Runs).or(is_of_segment.then_some(Task::Segments))
}

impl Built {
    pub fn bytes(&self) -> u64 {
        self.sections.iter().map(|section| section.link().length).sum()
    }

    /// Whether `catalog`, a later commit of the same file, still has all that this was made from.
    pub fn fits(&self, catalog: &Catalog) -> bool {
        let live = parts_of(catalog, self.task);
        self.parts.iter().all(|&link| live.iter().any(|part| part.link() == link))
    }

    /// `catalog`, which this [fits](Self::fits), with `sections` in it: these ones, or their copies.
    pub(super) fn added_to(&self, catalog: &Catalog, sections: &[Arc<Section>]) -> Result<Catalog> {
        let is_superseded = |old: &Arc<Section>| {
            let (kind, span) = (old.header().kind, old.header().span);
            task_of(kind) == Some(self.task)
                && span.overlaps(self.span)
                && (self.parts.len() > 1 || sections.iter().any(|new| new.header().kind == kind))
        };
        let mut all = catalog.sections();
        all.retain(|old| !is_superseded(old));
        all.extend_from_slice(sections);
        all.sort_by_key(|section| section.header().span.first);
        catalog.with_sections(&all, catalog.totals)
    }
}
