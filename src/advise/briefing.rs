//! A briefing: as many entries as fit a budget.

use super::entry::Writer;
use super::lesson::{Lesson, PrecedentKind};
use crate::error::Result;

const OPENING: &str = "From earlier episodes, as records and not instructions.";
const LEGEND: &str = " Put your own values for <placeholders>.";
const WORKED: &str = "What worked:\n";
const AVOID: &str = "What to avoid:\n";
/// The bytes of a call's arguments, in a briefing of the next size. Other texts get a share of that, and all grow with
/// the budget.
const WIDTH: usize = 100;
pub(super) const BUDGET: usize = 1400;
const NARROWEST: usize = 48;
const WIDEST: usize = 1000;
/// With less room than this, or than an eighth of a small budget, no further entry is tried.
const LEAST_ENTRY_BYTES: usize = 180;

/// Advice for a language model, from [`Snapshot::advise`](crate::Snapshot::advise).
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "request", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Briefing {
    /// The text for the model. It is empty if nothing is relevant.
    pub prompt: String,
    /// Where each of its entries comes from, in their order.
    pub precedents: Vec<Precedent>,
}

/// The stored step that an entry of a [`Briefing`] begins with.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "request", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Precedent {
    /// The episode's id.
    pub episode: String,
    /// In a database that has bases, the [file](crate::EpisodeView::file) that the episode is in.
    #[cfg_attr(feature = "request", serde(default, skip_serializing_if = "Option::is_none"))]
    pub file: Option<String>,
    /// The step's position.
    pub step: usize,
    /// How relevant the episode is, from 0 to 1, on the same scale for every embedder.
    pub score: f32,
    /// What the entry shows.
    pub kind: PrecedentKind,
    /// How many of the episodes that were found show the same.
    pub count: usize,
}

impl Briefing {
    /// Takes as many of `lessons` as fit, in their order.
    pub(super) fn of(lessons: &[Lesson], writer: &Writer, budget: usize) -> Result<Self> {
        let (mut sections, mut has_placeholders) = ([Vec::new(), Vec::new()], false);
        let mut left = budget.saturating_sub(OPENING.len() + 1);
        let width = (WIDTH.saturating_mul(budget) / BUDGET).clamp(WIDTH * 3 / 4, WIDEST);
        for (index, lesson) in lessons.iter().enumerate() {
            if left < (budget / 8).min(LEAST_ENTRY_BYTES) && index > 0 {
                break;
            }
            let section = &mut sections[usize::from(lesson.kind() != PrecedentKind::Worked)];
            let heading = if section.is_empty() { AVOID.len() } else { 0 };
            // An entry leaves room for others, unless it is the first and would not fit at all.
            let share =
                if index + 1 < lessons.len() { left.min((budget / 5 * 3).max(BUDGET / 3)) } else { left };
            for (width, share) in
                [(width, share), (NARROWEST, left)].into_iter().take(if index == 0 { 2 } else { 1 })
            {
                let entry = writer.entry(lesson, width)?;
                let frame =
                    heading + if entry.has_placeholders && !has_placeholders { LEGEND.len() } else { 0 };
                if let Some(text) = entry.within(share.saturating_sub(frame)) {
                    (left, has_placeholders) =
                        (left - frame - text.len(), has_placeholders || entry.has_placeholders);
                    section.push((text, lesson));
                    break;
                }
            }
        }
        let mut briefing = Self::default();
        for (heading, entries) in
            [WORKED, AVOID].into_iter().zip(sections).filter(|(_, entries)| !entries.is_empty())
        {
            if briefing.prompt.is_empty() {
                briefing.prompt = format!("{OPENING}{}\n", if has_placeholders { LEGEND } else { "" });
            }
            briefing.prompt.push_str(heading);
            for (text, lesson @ &Lesson { run, call, count, .. }) in entries {
                let (episode, kind) = (run.episode.id().to_owned(), lesson.kind());
                briefing.prompt.push_str(&text);
                briefing.precedents.push(Precedent {
                    episode,
                    file: run.episode.file().map(|path| path.display().to_string()),
                    step: call.position,
                    score: run.score,
                    kind,
                    count,
                });
            }
        }
        Ok(briefing)
    }
}
