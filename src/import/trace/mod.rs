//! Traces. Their spans may come in any order and in several files, so they are held until all have been read.

mod span;

mod attributes;
mod exchange;
mod tree;

mod thread;

mod episodes;

mod langfuse;
mod langsmith;
mod otel;

use std::collections::HashMap;

use super::entry::{Context, Entry};
use super::error::{ImportError, Place};
use super::options::Format;
use super::spool::{Held, no_spool};
use crate::json::{Object, Parsed};
pub(super) use span::Span;

type Recognises = fn(&Object) -> bool;
type Read = fn(&Object, &Context) -> Parsed<Vec<Span>>;

const LAYOUTS: [(Format, Recognises, Read); 3] = [
    (Format::Otel, otel::recognises, otel::read),
    (Format::LangSmith, langsmith::recognises, langsmith::read),
    (Format::Langfuse, langfuse::recognises, langfuse::read),
];

pub(super) fn recognise(record: &Object) -> Option<Format> {
    LAYOUTS.iter().find(|(_, recognises, _)| recognises(record)).map(|(format, ..)| *format)
}

/// What reads spans of `format`, if it has any.
pub(super) fn reader(format: Format) -> Option<Read> {
    LAYOUTS.iter().find(|(own, ..)| *own == format).map(|(.., read)| *read)
}

#[derive(Default)]
pub(super) struct Traces {
    spans: Held<Span>,
    /// In the order in which they first came up.
    traces: Vec<Trace>,
    by_id: HashMap<String, usize>,
}

struct Trace {
    place: Place,
    format: Format,
    spans: Vec<usize>,
}

impl Traces {
    pub fn add(&mut self, place: &Place, format: Format, span: Span) -> Result<(), ImportError> {
        let (next, bytes) = (self.traces.len(), span.bytes());
        let trace = *self.by_id.entry(span.trace.clone()).or_insert(next);
        self.traces.extend((trace == next).then(|| Trace {
            place: place.clone(),
            format,
            spans: Vec::new(),
        }));
        self.traces[trace].spans.push(self.spans.len());
        self.spans.push(span, bytes).map_err(|cause| no_spool(&place.file, cause))
    }

    /// Calls `visit` with the episodes of each trace.
    pub fn finish(
        self,
        context: &Context,
        mut visit: impl FnMut(&Place, Format, Parsed<Vec<Entry>>) -> Result<(), ImportError>,
    ) -> Result<(), ImportError> {
        let mut span_at = self.spans.finish().map_err(|cause| no_spool("the traces", cause))?;
        for Trace { place, format, spans } in self.traces {
            let spans = spans.into_iter().map(&mut span_at).collect::<Result<_, _>>();
            let spans = spans.map_err(|cause| no_spool(&place.file, cause))?;
            visit(&place, format, episodes::episodes(span::merged(spans), context))?;
        }
        Ok(())
    }
}
