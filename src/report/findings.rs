//! The diagnosis, with its texts in the table and its episodes as places in the page.

use std::collections::HashMap;

use serde::Serialize;

use super::texts::{Few, Text, Texts};
use crate::EpisodeView;
use crate::diagnose::{self, Diagnosis, Outcomes};

/// Its counts are of all episodes that pass the filters, and its lists have only those in the page.
#[derive(Serialize)]
pub struct Findings {
    compared: u64,
    divergences: Few<Divergence>,
    tools: Few<Tool>,
    tasks: Vec<Task>,
}

#[derive(Serialize)]
struct Divergence {
    kind: &'static str,
    summary: Text,
    count: u64,
    tasks: u64,
    runs: Vec<Comparison>,
}

#[derive(Serialize)]
struct Comparison {
    failed: Place,
    successful: Option<Place>,
    similar: bool,
    call: Option<Text>,
    /// The first argument that differs, and its value in each run.
    argument: Option<[Option<Text>; 3]>,
    error: Option<Text>,
}

#[derive(Serialize)]
struct Place {
    episode: usize,
    step: usize,
    index: Option<usize>,
}

#[derive(Serialize)]
struct Tool {
    name: Text,
    calls: u64,
    errors: u64,
    unclear: u64,
    commonest: Vec<ToolError>,
    used: Outcomes,
    unused: Outcomes,
}

#[derive(Serialize)]
struct ToolError {
    message: Text,
    count: u64,
    outcomes: Outcomes,
    calls: Vec<Place>,
}

#[derive(Serialize)]
struct Task {
    name: Text,
    runs: Vec<usize>,
    outcomes: Outcomes,
}

struct Writer<'a> {
    shown: HashMap<&'a str, usize>,
    texts: &'a mut Texts,
}

impl Findings {
    pub fn new(diagnosis: &Diagnosis, shown: &[EpisodeView], texts: &mut Texts) -> Self {
        let mut writer = Writer { shown: shown.iter().map(EpisodeView::id).zip(0..).collect(), texts };
        Self {
            compared: diagnosis.compared,
            divergences: Few::of(&diagnosis.divergences, |divergence| writer.divergence(divergence)),
            tools: Few::of(&diagnosis.tools, |tool| writer.tool(tool)),
            tasks: diagnosis.tasks.iter().filter_map(|task| writer.task(task)).collect(),
        }
    }
}

impl Writer<'_> {
    fn place(&self, place: &diagnose::Place) -> Option<Place> {
        Some(Place { episode: *self.shown.get(&*place.episode)?, step: place.step, index: place.index })
    }

    fn divergence(&mut self, divergence: &diagnose::Divergence) -> Divergence {
        let runs = divergence.runs.iter().filter_map(|run| self.comparison(run)).collect();
        let summary = self.texts.phrase(&divergence.summary);
        Divergence {
            kind: divergence.kind.name(),
            summary,
            count: divergence.count,
            tasks: divergence.tasks,
            runs,
        }
    }

    fn comparison(&mut self, run: &diagnose::Comparison) -> Option<Comparison> {
        let (failed, successful) = (self.place(&run.failed)?, self.place(&run.successful));
        let mut phrase = |text: Option<&String>| text.map(|text| self.texts.phrase(text));
        let argument = run
            .arguments
            .first()
            .map(|it| [Some(&it.path), it.failed.as_ref(), it.successful.as_ref()].map(&mut phrase));
        Some(Comparison {
            failed,
            successful,
            similar: !run.same_task,
            call: phrase(run.call.as_ref()),
            argument,
            error: phrase(run.error.as_ref()),
        })
    }

    fn tool(&mut self, tool: &diagnose::Tool) -> Tool {
        let error = |error: &diagnose::ToolError| ToolError {
            message: self.texts.phrase(&error.message),
            count: error.count,
            outcomes: error.outcomes,
            calls: error.calls.iter().filter_map(|call| self.place(call)).collect(),
        };
        let commonest = tool.commonest_errors.iter().map(error).collect();
        let diagnose::Tool { calls, errors, unclear, used, unused, .. } = *tool;
        Tool { name: self.texts.phrase(&tool.name), calls, errors, unclear, commonest, used, unused }
    }

    fn task(&mut self, task: &diagnose::Task) -> Option<Task> {
        let runs = Vec::from_iter(task.runs.iter().filter_map(|id| self.shown.get(&**id).copied()));
        (!runs.is_empty()).then(|| Task {
            name: self.texts.phrase(&task.name),
            runs,
            outcomes: task.outcomes,
        })
    }
}
