//! Answering the query of the command line, or those of a file.

use std::io::Write;

use anyhow::{Context, Result};
use episodb::request::{Kind, Request};

use super::QueryArgs;
use super::answers::write_answer;
use crate::input;
use crate::terminal::{Output, escape, heading};

impl QueryArgs {
    /// Answers `typed`, or else each of `--queries` with the fields that it lacks taken from `typed`.
    pub fn answer(&self, kind: Kind, typed: Request, out: &mut Output) -> Result<()> {
        self.engine.start()?;
        let (recall, filter) =
            (self.recall.or(self.engine.exact.then_some(1.0)), Some(self.filter.to_filter()));
        let typed = Request { recall, filter, min_score: self.min_score, plan: Some(self.plan), ..typed };
        let database = self.model.open(&self.database)?;
        let mut snapshot = database.snapshot()?;
        let mut answer_batch = |batch: Vec<Request>| {
            // A program that holds the command open should see what is committed meanwhile.
            if self.queries.as_ref().is_some_and(|path| path == "-") {
                snapshot = database.snapshot()?;
            }
            let mut batch: Vec<_> = batch.into_iter().map(|request| request.or(&typed)).collect();
            // People are shown what a match found, which is in its explanation.
            let explained: Vec<_> = batch
                .iter_mut()
                .map(|it| if out.json { it.explain } else { it.explain.replace(true) })
                .collect();
            for ((request, answer), explain) in
                batch.iter().zip(snapshot.answer_all(kind, &batch)).zip(explained)
            {
                let answer = match &request.place {
                    Some(place) => answer.with_context(|| place.to_string())?,
                    None => answer?,
                };
                out.show(&answer, |out, answer| {
                    let name = request.name();
                    name.iter().try_for_each(|name| {
                        writeln!(out, "{}", heading(format_args!("== {}", escape(name))))
                    })?;
                    write_answer(out, answer, explain == Some(true))?;
                    Ok(name.map_or(Ok(()), |_| writeln!(out))?)
                })?;
            }
            Ok(out.flush()?)
        };
        match &self.queries {
            Some(path) => input::requests(path, answer_batch),
            None => answer_batch(vec![Request::default()]),
        }
    }
}
