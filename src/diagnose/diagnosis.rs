//! What a diagnosis holds.

use crate::named::named;
use crate::query::Verdict;

/// From [`Snapshot::diagnose`](crate::Snapshot::diagnose). A run counts as failed here if it is judged and
/// did not succeed, so a partial outcome does too. All texts but ids have their secrets masked, and long ones
/// are cut.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "request", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Diagnosis {
    /// Of all the episodes.
    pub outcomes: Outcomes,
    /// The failed runs that had a successful one to be compared with. Each is in one of the divergences.
    pub compared: u64,
    /// The commonest first, and the unexplained last.
    pub divergences: Vec<Divergence>,
    /// The most called first.
    pub tools: Vec<Tool>,
    /// Those that have several runs, in the order in which they were added.
    pub tasks: Vec<Task>,
}

/// How some episodes went.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(any(feature = "report", feature = "request"), derive(serde::Serialize))]
#[non_exhaustive]
pub struct Outcomes {
    /// How many there are.
    pub episodes: u64,
    /// Those that have failed, or finished with an outcome.
    pub judged: u64,
    /// Those that finished with the [full outcome](crate::Snapshot::full_outcome).
    pub succeeded: u64,
}

impl Outcomes {
    /// The share of those judged that succeeded.
    pub fn success_rate(&self) -> Option<f64> {
        (self.judged > 0).then(|| self.succeeded as f64 / self.judged as f64)
    }

    pub(super) fn count(&mut self, verdict: Verdict) {
        self.episodes += 1;
        self.judged += u64::from(verdict != Verdict::Unknown);
        self.succeeded += u64::from(verdict == Verdict::Succeeded);
    }

    pub(super) fn without(self, part: Self) -> Self {
        Self {
            episodes: self.episodes - part.episodes,
            judged: self.judged - part.judged,
            succeeded: self.succeeded - part.succeeded,
        }
    }
}

named! {
    /// How a failed run parts from a successful one.
    DivergenceKind {
        /// It called the same tool with other arguments.
        Arguments = "arguments",
        /// It left out a call.
        Missing = "missing",
        /// It made one more.
        Extra = "extra",
        /// It called another tool.
        Replaced = "replaced",
        /// Its call was rejected.
        Rejected = "rejected",
        /// It made much the same calls in another order.
        Order = "order",
        /// Its calls are the same, but for values in which the successful runs differ too.
        Unexplained = "unexplained",
    }
}

/// One way in which failed runs part from successful ones.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "request", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Divergence {
    /// What sort of difference it is.
    pub kind: DivergenceKind,
    /// What the failed runs did, such as `called refund with a different amount`.
    pub summary: String,
    /// The tool that they called, or left out.
    pub tool: Option<String>,
    /// The tool that the successful runs called there, if that is another.
    pub instead_of: Option<String>,
    /// The first argument that differs, with `[]` for any item of a list.
    pub argument: Option<String>,
    /// How many failed runs part in this way.
    pub count: u64,
    /// How many tasks those are runs of.
    pub tasks: u64,
    /// Each of them.
    pub runs: Vec<Comparison>,
}

/// Where one failed run parts from the nearest successful one.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "request", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Comparison {
    /// What the failed run did there.
    pub failed: Place,
    /// What the successful run did.
    pub successful: Place,
    /// False if the two tasks are only worded alike, but for their ids and numbers.
    pub same_task: bool,
    /// The call that is extra or missing, or the one that was replaced.
    pub call: Option<String>,
    /// The first few that differ, if both called one tool.
    pub arguments: Vec<Argument>,
    /// What the failed run's call was rejected with.
    pub error: Option<String>,
}

/// A call of a stored episode.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "request", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Place {
    /// The episode's id.
    pub episode: String,
    /// The step's position.
    pub step: usize,
    /// Which of the step's parallel calls it is. `None` stands for the end of a run that made no further
    /// call.
    pub index: Option<usize>,
}

/// An argument in which two calls differ.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "request", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Argument {
    /// Such as `items[1].quantity`. It is empty for the whole of a command.
    pub path: String,
    /// The failed run's value as JSON, or its command.
    pub failed: Option<String>,
    /// The successful run's.
    pub successful: Option<String>,
}

/// A tool, or the first word of commands.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "request", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Tool {
    /// Its name.
    pub name: String,
    /// How often it was called.
    pub calls: u64,
    /// How many of those calls were rejected.
    pub errors: u64,
    /// How many more ran in parallel with others, and share with them a result that has an error.
    pub unclear: u64,
    /// At most five.
    pub commonest_errors: Vec<ToolError>,
    /// The episodes that called it.
    pub used: Outcomes,
    /// The others.
    pub unused: Outcomes,
}

/// Errors of a tool that are the same but for their ids and numbers.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "request", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ToolError {
    /// The first of them.
    pub message: String,
    /// How many there are.
    pub count: u64,
    /// The episodes that met them.
    pub outcomes: Outcomes,
    /// The calls that got them.
    pub calls: Vec<Place>,
}

/// A task, and its runs.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "request", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Task {
    /// Its metadata, such as `task_id=7`, or else its text.
    pub name: String,
    /// The episodes' ids.
    pub runs: Vec<String>,
    /// How they went.
    pub outcomes: Outcomes,
}
