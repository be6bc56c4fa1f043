//! Upkeep that has failed, and when it may be tried again.

use std::sync::Arc;

use super::Catalog;
use crate::error::{Error, Result};
use crate::format::commit::{CAUSES, FAILURES, FailureRow, TASKS};
use crate::format::section::Span;
use crate::storage::{Section, SectionWriter};

/// The commits that pass before the first retry. Each further failure doubles that, up to 16,384.
const FIRST_WAIT: u64 = 16;
const MOST_DOUBLINGS: u32 = 10;
const MOST_FAILURES: usize = 64;
const CAUSE_BYTES: usize = 1000;

/// What a piece of upkeep works on.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Task {
    Compaction = 0,
    Runs = 1,
    Segments = 2,
}

/// The oldest first, each with its cause.
#[derive(Clone, Default)]
pub(crate) struct Failures(Vec<(FailureRow, String)>);

fn is_about(row: &FailureRow, task: Task, span: Span) -> bool {
    row.task == task as u32 && row.span.overlaps(span)
}

impl Catalog {
    /// Damage to them only costs an early retry.
    pub fn failures(&self) -> Failures {
        self.failures.as_ref().and_then(|section| Failures::read(section).ok()).unwrap_or_default()
    }
}

impl Failures {
    fn read(section: &Arc<Section>) -> Result<Self> {
        let (rows, causes) = (section.column::<FailureRow>(TASKS)?, section.column::<u8>(CAUSES)?);
        let read = |row: &FailureRow| Ok((*row, shortened(causes.text(row.cause_start, row.cause_length)?)));
        rows.all()?.iter().take(MOST_FAILURES).map(read).collect::<Result<_>>().map(Self)
    }

    pub fn write(&self, out: &mut SectionWriter) -> Result<Option<Arc<Section>>> {
        if self.0.is_empty() {
            return Ok(None);
        }
        out.begin(FAILURES, Span::default())?;
        let mut rows = Vec::new();
        for (row, cause) in &self.0 {
            let cause_start = out.write(cause.as_bytes())? as u32;
            rows.push(FailureRow { cause_start, cause_length: cause.len() as u32, ..*row });
        }
        out.end_column(CAUSES)?;
        out.column(TASKS, &rows)?;
        out.finish().map(Some)
    }

    pub fn latest_cause(&self) -> Option<&str> {
        self.0.last().map(|(_, cause)| cause.as_str())
    }

    /// Whether work on `span` is still put off at commit `sequence`.
    pub fn puts_off(&self, task: Task, span: Span, sequence: u64) -> bool {
        self.0.iter().any(|(row, _)| is_about(row, task, span) && sequence < row.retry_at)
    }

    /// Forgets the failures of work on `span`, and returns how many there have been in a row.
    pub fn forget(&mut self, task: Task, span: Span) -> u32 {
        self.0
            .extract_if(.., |(row, _)| is_about(row, task, span))
            .map(|(row, _)| row.count)
            .max()
            .unwrap_or(0)
    }

    /// Notes that work on `span` failed at commit `sequence`, and returns the commit from which to try again.
    pub fn add(&mut self, task: Task, span: Span, cause: &Error, sequence: u64) -> u64 {
        // Damage stops only the work that reads it, and a full disk any.
        let span = if matches!(cause, Error::Corrupt { .. }) { span } else { Span::ALL };
        let before = self.forget(task, span);
        let retry_at = sequence.saturating_add(FIRST_WAIT << before.min(MOST_DOUBLINGS));
        let work = if task == Task::Compaction { "compaction" } else { "merging or indexing" };
        let cause = match cause {
            // The file may be shipped, so it is not told its path.
            Error::Io { action, source, .. } => format!("{work} failed: cannot {action} the file: {source}"),
            _ => format!("{work} failed: {cause}"),
        };
        let count = before.saturating_add(1);
        let row = FailureRow { retry_at, span, task: task as u32, count, cause_start: 0, cause_length: 0 };
        self.0.drain(..self.0.len().saturating_sub(MOST_FAILURES - 1));
        self.0.push((row, shortened(&cause)));
        retry_at
    }
}

fn shortened(cause: &str) -> String {
    cause[..cause.floor_char_boundary(CAUSE_BYTES)].to_owned()
}
