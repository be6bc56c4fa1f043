//! The banners that LangChain prints around each run.

use crate::conversation::label::{Label, labelled, prompted};
use crate::conversation::task::task_line;

/// Rewrites such a log, a line at a time, as plain ReAct text. Any other log passes through.
#[derive(Default)]
pub(super) struct Chains {
    /// The banner of the present run.
    run: Option<String>,
    is_finished: bool,
    /// How many chains that tools began are still open.
    depth: usize,
    last: Option<Label>,
}

impl Chains {
    /// The text to read in place of `line`, and whether it begins a run.
    pub fn read<'l>(&mut self, line: &'l str) -> (&'l str, bool) {
        let said = prompted(line).unwrap_or_default();
        // If the log's first step came before any banner, a later banner is only quoted text.
        let enters = said.starts_with("Entering new ")
            && said.ends_with("chain...")
            && (self.run.is_some() || self.last.is_none());
        let is_in_tool = !self.is_finished && matches!(self.last, Some(Label::Action | Label::Input));
        if enters && is_in_tool && self.run.as_deref() != Some(said) {
            self.depth += 1;
        } else if enters {
            *self = Self { run: Some(said.to_owned()), ..Self::default() };
            // The prompt, which is not printed, ends with this label.
            return ("Thought:", true);
        } else if self.run.is_some() && said == "Finished chain." {
            self.is_finished |= self.depth == 0;
            self.depth = self.depth.saturating_sub(1);
        } else if self.depth == 0 {
            let label = labelled(line).map(|found| found.label);
            self.last = label.or(self.last);
            self.is_finished &= label.is_none() && task_line(line).is_none();
            return (if self.is_finished { "" } else { line }, false);
        }
        ("", false)
    }
}
