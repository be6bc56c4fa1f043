//! Reading small files on all cores, ahead of the one thread that stores their episodes.

use super::entry::Entry;
use super::error::{ImportError, Place};
use super::options::Format;
use super::reader::Sink;
use super::trace::Span;
use crate::threads;

/// About how much is read at once.
pub(super) const BATCH_BYTES: u64 = 16 << 20;

/// Gives `take` what `read` makes of each item, in order. Those whose `bytes` fit in a batch are read at the same
/// time, while the batch before is taken.
pub(super) fn in_batches<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    bytes: impl Fn(&T) -> u64,
    read: impl Fn(T) -> R + Sync,
    mut take: impl FnMut(R) -> Result<(), ImportError>,
) -> Result<(), ImportError> {
    let (mut items, mut ready) = (items.into_iter().peekable(), Vec::new());
    while let Some(first) = items.next() {
        let (mut total, mut batch) = (bytes(&first), vec![first]);
        let mut fits = |item: &T| {
            total = total.saturating_add(bytes(item));
            total <= BATCH_BYTES
        };
        batch.extend(std::iter::from_fn(|| items.next_if(&mut fits)));
        let earlier = std::mem::take(&mut ready);
        threads::beside(
            || ready = threads::map(batch, &read),
            || earlier.into_iter().try_for_each(&mut take),
        )?;
    }
    ready.into_iter().try_for_each(take)
}

/// All that reading a file gave, to be passed on later.
#[derive(Default)]
pub(super) struct Backlog(Vec<Item>);

enum Item {
    Entry(Place, Format, Box<Entry>),
    Span(Place, Format, Box<Span>),
    Error(ImportError),
}

impl Backlog {
    pub fn pass_on(self, sink: &mut dyn Sink) -> Result<(), ImportError> {
        self.0.into_iter().try_for_each(|item| match item {
            Item::Entry(place, format, entry) => sink.accept(&place, format, *entry),
            Item::Span(place, format, span) => sink.accept_span(&place, format, *span),
            Item::Error(error) => sink.reject(error),
        })
    }
}

impl Sink for Backlog {
    fn accept(&mut self, place: &Place, format: Format, entry: Entry) -> Result<(), ImportError> {
        self.0.push(Item::Entry(place.clone(), format, entry.into()));
        Ok(())
    }

    fn accept_span(&mut self, place: &Place, format: Format, span: Span) -> Result<(), ImportError> {
        self.0.push(Item::Span(place.clone(), format, span.into()));
        Ok(())
    }

    fn reject(&mut self, error: ImportError) -> Result<(), ImportError> {
        if !error.is_of_record() {
            return Err(error);
        }
        self.0.push(Item::Error(error));
        Ok(())
    }
}
