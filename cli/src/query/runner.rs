//! Answering queries in order, a bounded batch at a time.

use std::io::Write;

use anyhow::{Context, Result};
use episodb::import::{Place, QueryLine, read_queries};
use episodb::{Filter, Snapshot};

use super::plan::write_plan;
use super::{Planned, QueryArgs};
use crate::terminal::{Output, count, escape, heading, note};
use crate::{input, json};

/// Enough to share among threads and to embed together.
const BATCH_QUERIES: usize = 256;

/// A kind of query, and how its hits are shown.
pub trait Question {
    type Hit<'s>: Send;

    fn query<'s, 'q>(
        &'q self,
        snapshot: &'s Snapshot,
        line: &'q QueryLine,
        filter: &'q Filter,
    ) -> Result<impl Planned<'s, Hit = Self::Hit<'s>>>;

    fn write_json(
        &self,
        out: &mut Output,
        about: json::About,
        line: &QueryLine,
        hits: &[Self::Hit<'_>],
    ) -> Result<()>;

    fn write_text(&self, out: &mut Output, line: &QueryLine, hits: &[Self::Hit<'_>]) -> Result<()>;
}

struct Pending {
    /// None for the query of the command line.
    place: Option<Place>,
    line: QueryLine,
    filter: Filter,
}

/// Answers the queries of `--queries`, or else `typed`, with the question that `prepare` makes.
pub fn answer<Q: Question>(
    args: &QueryArgs,
    typed: QueryLine,
    out: &mut Output,
    prepare: impl FnOnce(&Snapshot) -> Result<Q>,
) -> Result<()> {
    args.engine.start()?;
    let snapshot = input::open_database(&args.path, &args.model)?;
    let (question, filter) = (prepare(&snapshot)?, args.filter.to_filter());
    let mut answer = |batch: Vec<Pending>| answer_batch(args, &question, &snapshot, &batch, out);

    let Some(path) = &args.queries else {
        return answer(vec![Pending { place: None, line: typed, filter }]);
    };
    let (name, reader) = input::open(path)?;
    let mut batch = Vec::new();
    let read = read_queries(&name, reader, |place, line| {
        batch.push(Pending {
            place: Some(place.clone()),
            filter: filter.clone().excluding(&line.exclude),
            line,
        });
        if batch.len() == BATCH_QUERIES { answer(std::mem::take(&mut batch)) } else { Ok(()) }
    });
    // The queries before a broken line are answered, wherever a batch happens to end.
    answer(batch).and(read)
}

fn answer_batch(
    args: &QueryArgs,
    question: &impl Question,
    snapshot: &Snapshot,
    batch: &[Pending],
    out: &mut Output,
) -> Result<()> {
    let (mut queries, mut refusal) = (Vec::new(), None);
    for Pending { line, filter, .. } in batch {
        match question.query(snapshot, line, filter) {
            Ok(query) => queries.push(args.recall().into_iter().fold(query, Planned::with_recall)),
            Err(error) => {
                refusal = Some(Err(error));
                break;
            }
        }
    }
    let results: Vec<_> = if args.plan {
        queries.iter().map(|query| query.run_and_explain().map(|(hits, plan)| (hits, Some(plan)))).collect()
    } else {
        episodb::run_batch(&queries).into_iter().map(|hits| hits.map(|hits| (hits, None))).collect()
    };
    let results = results.into_iter().zip(&queries);
    let results = results.map(|(result, query)| Ok((result?, query.count_left_out()?))).chain(refusal);
    for (Pending { place, line, .. }, result) in batch.iter().zip(results) {
        let ((hits, plan), failed_left_out) = match place {
            Some(place) => result.with_context(|| place.to_string())?,
            None => result?,
        };
        if out.json {
            let about = json::About { id: line.id.as_deref(), plan: plan.map(Into::into), failed_left_out };
            question.write_json(out, about, line, &hits)?;
            continue;
        }
        if let Some(place) = place {
            let name = line.id.clone().unwrap_or_else(|| place.to_string());
            writeln!(out, "{}", heading(format_args!("== {}", escape(&name))))?;
        }
        question.write_text(out, line, &hits)?;
        if let Some(failed @ 1..) = failed_left_out {
            let failed = count(failed as u64, "failed episode");
            out.flush()?;
            note(format_args!("note: {failed} left out; --include-failed considers them"))?;
        }
        plan.map_or(Ok(()), |plan| write_plan(out, plan))?;
        write!(out, "{}", if place.is_some() { "\n" } else { "" })?;
    }
    Ok(out.flush()?)
}
