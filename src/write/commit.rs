//! Writing changes out: a run and a segment whenever they fill their memory, and the commit at the end.

use std::mem::take;
use std::sync::Arc;

use super::changes::Changes;
use super::draft::Drafts;
use super::job::{Built, Job};
use super::policy::{Bounds, Indexing};
use super::retired::retired_bytes;
use super::segment_writer::write_segment;
use super::version::Version;
use crate::catalog::{Catalog, Failures, Membership, write_properties};
use crate::error::Result;
use crate::format::commit::{LOGS, RECEIPTS, Totals};
use crate::format::section::Span;
use crate::format::segment::{SEGMENT, SPARE};
use crate::storage::{SectionWriter, Writer};
use crate::types::is_failure;

/// A spare is written only after this many bytes of texts and vectors, and this many times its own size.
const LEAST_SPARED: u64 = 8 << 10;
const SPARE_RATIO: u64 = 6;

/// When to write spares. A segment follows its texts and vectors, so without them a file that is cut short there
/// would lose every episode.
#[derive(Default)]
pub(super) struct Spares {
    /// How many episodes are still to come.
    left: usize,
    /// The next is due when no more than this are left.
    due_at: usize,
    /// The same for the last.
    last_at: usize,
    /// The file's length and the drafts' memory after the last spare or segment.
    since: (u64, usize),
}

impl Spares {
    pub fn count_episode(&mut self) {
        self.left = self.left.saturating_sub(1);
    }

    /// Whether a half, three quarters or seven eighths of the episodes have just been reached.
    fn advance(&mut self) -> bool {
        let is_due = (1..=self.due_at).contains(&self.left) && self.due_at >= self.last_at;
        self.due_at >>= u32::from(is_due);
        is_due
    }
}

impl Changes {
    /// Says that about so many episodes are to come, so that a file cut short can lose only its share of them.
    pub fn expect(&mut self, episodes: usize) {
        let since = (self.writer.out.position(), self.drafted);
        self.spares = Spares { left: episodes, due_at: episodes / 2, last_at: episodes / 8, since };
    }

    pub(super) fn write_if_due(&mut self) -> Result<()> {
        if self.drafted + self.interner.bytes() >= self.bounds.drafted {
            self.flush()?;
            return self.interner.spilled.extend(&self.catalog);
        }
        if !self.spares.advance() || self.catalog.dictionary.is_reduced {
            return Ok(());
        }
        self.embed_pending()?;
        let (position, drafted) = self.spares.since;
        let least = LEAST_SPARED.max((self.drafted - drafted) as u64 * SPARE_RATIO);
        if self.writer.out.position() - position >= least { self.or_fail(Self::write_spare) } else { Ok(()) }
    }

    /// Writes the changes so far as a run and a segment.
    pub fn flush(&mut self) -> Result<()> {
        self.embed_pending()?;
        self.or_fail(Self::write_drafts)
    }

    fn or_fail(&mut self, write: fn(&mut Self) -> Result<()>) -> Result<()> {
        write(self).inspect_err(|_| self.writer.out.fail())?;
        self.spares.since = (self.writer.out.position(), self.drafted);
        Ok(())
    }

    /// Ends the run, and returns the span of the next segment.
    fn write_run(&mut self) -> Result<Span> {
        let dictionary = &mut self.catalog.dictionary;
        let dimension = dictionary.dimension.unwrap_or(0) as u32;
        dictionary.runs.extend(self.interner.finish_run(&mut self.writer.out, dimension)?);
        self.membership = Membership::new(&self.membership.scope, &self.catalog)?;
        Ok(Span::after(self.catalog.segments.last().map(|segment| segment.section.header().span)))
    }

    fn write_spare(&mut self) -> Result<()> {
        let span = self.write_run()?;
        let mut new: Drafts = self.drafts.extract_if(.., |_, draft| !draft.is_spared).collect();
        let spare = write_segment(&mut self.writer.out, SPARE, &new, &self.catalog.dictionary, span);
        new.values_mut().for_each(|draft| draft.is_spared = true);
        self.drafts.append(&mut new);
        self.catalog.spares.push(spare?.section.clone());
        Ok(())
    }

    fn write_drafts(&mut self) -> Result<()> {
        self.has_flushed = !self.is_empty();
        self.has_dropped_content = !self.is_transient && self.deletes_content();
        self.drafts.retain(|_, draft| draft.revises || !draft.deleted);
        self.catalog.totals = self.new_totals()?;
        let (span, drafts) = (self.write_run()?, take(&mut self.drafts));
        let (out, catalog) = (&mut self.writer.out, &mut self.catalog);
        if drafts.is_empty() {
            catalog.spares.retain(|spare| spare.header().span != span);
        } else {
            catalog.segments.push(write_segment(out, SEGMENT, &drafts, &catalog.dictionary, span)?);
        }
        self.drafted = 0;
        self.writer.bound = catalog.properties.retention.max_size.unwrap_or(u64::MAX);
        if take(&mut self.has_new_properties) {
            catalog.properties_section = Some(write_properties(out, &catalog.properties)?);
        }
        if let Some(receipts) = self.receipts.take() {
            catalog.receipts = None;
            if !receipts.is_empty() {
                out.begin(RECEIPTS, Span::default())?;
                out.column(LOGS, &receipts)?;
                catalog.receipts = Some(out.finish()?);
            }
        }
        Ok(())
    }

    fn new_totals(&self) -> Result<Totals> {
        let mut totals = self.catalog.totals;
        totals.dimension = self.catalog.dictionary.dimension.unwrap_or(0) as u32;
        let mut count = |episodes: i64, steps: usize, outcome| {
            totals.episodes = totals.episodes.saturating_add_signed(episodes);
            totals.steps = totals.steps.saturating_add_signed(episodes * steps as i64);
            let failed = episodes * i64::from(is_failure(outcome));
            totals.failed_episodes = totals.failed_episodes.saturating_add_signed(failed);
        };
        let mut retired = self.catalog.totals.retired_bytes;
        for (id, draft) in &self.drafts {
            if let Some(old) = draft.revises.then(|| self.stored(id)).transpose()?.flatten() {
                count(-1, old.positions().end, old.outcome());
                if draft.first_step == 0 && !self.is_transient {
                    retired = retired.saturating_add(retired_bytes(&self.catalog, old));
                }
            }
            count(i64::from(!draft.deleted), draft.len(), draft.outcome);
        }
        Ok(Totals { retired_bytes: retired, ..totals })
    }

    /// Flushes, and builds the indexes and lists that are due, in a file that no other writer is waiting for.
    /// Unless they were asked for, one that fails is left to upkeep.
    pub fn index(&mut self, indexing: Indexing) -> Result<()> {
        self.flush()?;
        if indexing == Indexing::Off {
            return Ok(());
        }
        let (catalog, out) = (self.catalog.clone(), &mut self.writer.out);
        let run = |job: &Job, out: &mut SectionWriter| match indexing {
            Indexing::Now => job.run(out, &catalog, indexing).map(Some),
            _ => out.attempt(|out| job.run(out, &catalog, indexing)).map(Result::ok),
        };
        let jobs = Vec::from_iter(Job::lacking(&catalog, indexing));
        for built in Job::run_each(&jobs, out, &catalog, run)?.into_iter().flatten() {
            self.catalog = built.added_to(&self.catalog, &built.sections)?;
        }
        Ok(())
    }

    /// Copies in what a job has built elsewhere, which must fit.
    pub fn add_built(&mut self, built: &Built) -> Result<()> {
        let copies = built.sections.iter().map(|section| self.writer.out.copy(section));
        self.catalog = built.added_to(&self.catalog, &copies.collect::<Result<Vec<_>>>()?)?;
        let mut failures = self.catalog.failures();
        if failures.forget(built.task, built.span) > 0 { self.set_failures(&failures) } else { Ok(()) }
    }

    pub fn set_failures(&mut self, failures: &Failures) -> Result<()> {
        failures.write(&mut self.writer.out).map(|section| self.catalog.failures = section)
    }

    /// Commits, and lets go of the lock. If the newest sections are small and many they are merged first, which
    /// saves upkeep a commit.
    pub fn commit(mut self) -> Result<Arc<Version>> {
        self.flush()?;
        let (catalog, bounds) = (&self.catalog, self.bounds);
        let (failures, sequence) = (catalog.failures(), self.writer.out.sequence());
        let is_due =
            Job::due_in_commit(catalog, bounds, &|task, span| failures.puts_off(task, span, sequence));
        let merge = |out: &mut SectionWriter| {
            let merged = merge_small(out, catalog.clone(), failures, bounds)?;
            Ok((Writer::write_record(out, &merged.sections(), merged.totals)?, merged))
        };
        // The commit stands without its merges, if they leave no room on the disk for its record.
        let merged = is_due.map(|_| self.writer.out.attempt(merge)).transpose()?;
        let Some(Ok((record, catalog))) = merged else { return self.publish() };
        Ok(Arc::new(Version::new(self.writer.commit(record, catalog.sections())?, catalog)))
    }

    /// Commits with the indexes that are due, and merges nothing.
    pub fn commit_indexed(mut self, indexing: Indexing) -> Result<Arc<Version>> {
        self.index(indexing)?;
        self.publish()
    }

    fn publish(mut self) -> Result<Arc<Version>> {
        let sections = self.catalog.sections();
        let record = Writer::write_record(&mut self.writer.out, &sections, self.catalog.totals)?;
        let commit = self.writer.commit(record, sections)?;
        Ok(Arc::new(Version::new(commit, take(&mut self.catalog))))
    }
}

fn merge_small(
    out: &mut SectionWriter,
    mut catalog: Catalog,
    mut failures: Failures,
    bounds: Bounds,
) -> Result<Catalog> {
    let (sequence, mut is_news) = (out.sequence(), false);
    for _ in 0..catalog.sections().len() {
        let put_off = |task, span| failures.puts_off(task, span, sequence);
        let Some(job) = Job::due_in_commit(&catalog, bounds, &put_off) else { break };
        match out.attempt(|out| job.run(out, &catalog, Indexing::Off))? {
            Ok(built) => {
                catalog = built.added_to(&catalog, &built.sections)?;
                is_news |= failures.forget(job.task, job.span) > 0;
            }
            Err(cause) => {
                failures.add(job.task, job.span, &cause, sequence);
                is_news = true;
            }
        }
    }
    if is_news {
        catalog.failures = failures.write(out)?;
    }
    Ok(catalog)
}
