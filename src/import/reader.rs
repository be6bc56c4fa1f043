//! From the records of one file to its episodes.

use std::mem::take;

use super::entry::{Context, Entry};
use super::error::{ImportError, Place};
use super::layout;
use super::logs::{self, Log};
use super::memory::Cost;
use super::options::Format;
use super::partition::Partition;
use super::records::Record;
use super::table::Table;
use super::trace::{self, Span};
use crate::json::{Fault, Json, Kind, Object, Parsed};

/// How many records of unknown types may open a log.
const UNKNOWN_OPENINGS: usize = 100;

/// Where a file's episodes go.
pub(super) trait Sink {
    fn accept(&mut self, place: &Place, format: Format, entry: Entry) -> Result<(), ImportError>;

    /// Takes a part of a trace, whose other parts may be in other files.
    fn accept_span(&mut self, place: &Place, format: Format, span: Span) -> Result<(), ImportError>;

    /// Takes what is wrong with a record, and gives it back unless the file is to be read on.
    fn reject(&mut self, error: ImportError) -> Result<(), ImportError>;
}

pub(super) struct Reader<'a> {
    pub context: &'a Context<'a>,
    pub sink: &'a mut dyn Sink,
    pub partition: Partition,
    /// The layout of the last record that had one.
    pub format: Option<Format>,
    table: Option<Table>,
    log: Option<Box<dyn Log>>,
    /// The first records, if each has only a type that is unknown. They are bookkeeping if a log follows.
    openings: Vec<(String, ImportError)>,
}

impl<'a> Reader<'a> {
    pub fn new(context: &'a Context, sink: &'a mut dyn Sink) -> Self {
        let partition = context.path.map(Partition::of).unwrap_or_default();
        Self { context, sink, partition, format: None, table: None, log: None, openings: Vec::new() }
    }

    pub fn record(&mut self, place: &Place, record: Record) -> Result<(), ImportError> {
        let object = match record {
            Record::Object(object) => object,
            // A list of lists is one of conversations.
            Record::Other(list) if list.first().is_some_and(|first| first.kind() == Kind::Object) => {
                Object::new([("messages".to_owned(), list)])
            }
            Record::Other(_) if self.format.is_none() => {
                return self.sink.reject(ImportError::unknown(place, []));
            }
            Record::Other(value) => Err(value.is_not("an object")),
        };
        match object {
            Ok(object) => self.object(place, &object, None),
            Err(fault) => self.sink.reject(ImportError::invalid(place, fault)),
        }
    }

    /// Reads a record, in which its container may have found a `flaw`.
    pub fn object(&mut self, place: &Place, record: &Object, flaw: Option<Fault>) -> Result<(), ImportError> {
        let options = self.context.options;
        if flaw.is_none() && self.log.as_ref().is_some_and(|log| log.takes(place, record)) {
            return self.add_to_log(place, record);
        }
        let continues_table = || self.table.as_ref().is_some_and(|table| table.takes(record, options));
        let with_partition = || layout::recognise(&self.partition.added_to(record, |_| true), options);
        let format = (options.format.is_none().then(|| trace::recognise(record)).flatten())
            .or_else(|| layout::recognise(record, options).filter(|_| !logs::is_whole(record)))
            .or_else(|| continues_table().then_some(Format::Table))
            .or_else(|| with_partition().filter(|&format| format == Format::Table));
        let may_open =
            flaw.is_none() && (format.is_none() || format == options.format && format != Some(Format::Table));
        if let Some((format, log)) = may_open.then(|| logs::open(place, record, options.format)).flatten() {
            self.end_log()?;
            take(&mut self.openings).iter().for_each(|(kind, _)| self.context.skip(kind));
            (self.format, self.log) = (Some(format), Some(log));
            return self.add_to_log(place, record);
        }
        check_memory(place, record, format)?;
        let inner =
            format.is_none_or(|format| format == Format::Inspect).then(|| layout::wrapped(record, options));
        if let Some(records) = inner.flatten().filter(|_| flaw.is_none()) {
            let mut records = records.into_iter().zip(1..);
            return records.try_for_each(|(inner, entry)| {
                self.object(&Place { entry: Some(entry), ..place.clone() }, &inner, None)
            });
        }
        match (format, flaw) {
            (Some(format), flaw) => self.recognised(place, record, format, flaw),
            (None, Some(flaw)) => self.sink.reject(ImportError::invalid(place, flaw)),
            (None, None) => self.unknown(place, record),
        }
    }

    fn recognised(
        &mut self,
        place: &Place,
        record: &Object,
        format: Format,
        flaw: Option<Fault>,
    ) -> Result<(), ImportError> {
        self.refuse_openings()?;
        self.format = Some(format);
        // A backup is restored as it is, also from a folder such as `date=2026-01-31`.
        let takes = |name: &str| format != Format::Native || layout::NATIVE_FIELDS.contains(&name);
        let whole = (!self.partition.is_empty()).then(|| self.partition.added_to(record, takes));
        let record = whole.as_ref().unwrap_or(record);
        if format == Format::Table {
            let table = match &mut self.table {
                Some(table) => table,
                none => none.insert(Table::new(place)?),
            };
            return table.push(place, record, flaw);
        }
        let (context, sink) = (self.context, &mut *self.sink);
        let read = match (flaw, trace::reader(format)) {
            (Some(flaw), _) => Err(flaw),
            (None, Some(read)) => read(record, context)
                .map(|spans| spans.into_iter().try_for_each(|span| sink.accept_span(place, format, span))),
            (None, None) => layout::read(format, record, context)
                .map(|entries| entries.into_iter().try_for_each(|entry| sink.accept(place, format, entry))),
        };
        read.unwrap_or_else(|fault| self.sink.reject(ImportError::invalid(place, fault)))
    }

    fn unknown(&mut self, place: &Place, record: &Object) -> Result<(), ImportError> {
        let error = ImportError::unknown(place, record.names());
        match record.text(&["type", "kind"]) {
            Some(kind) if self.log.is_some() => self.context.skip(&kind),
            Some(kind) if self.format.is_none() && self.openings.len() < UNKNOWN_OPENINGS => {
                self.openings.push((kind, error));
            }
            _ => return self.refuse_openings().and_then(|()| self.sink.reject(error)),
        }
        Ok(())
    }

    fn refuse_openings(&mut self) -> Result<(), ImportError> {
        take(&mut self.openings).into_iter().try_for_each(|(_, error)| self.sink.reject(error))
    }

    fn add_to_log(&mut self, place: &Place, record: &Object) -> Result<(), ImportError> {
        check_memory(place, record, None)?;
        let added = self.log.as_mut().map_or(Ok(()), |log| log.add(place, record, self.context));
        added.or_else(|error| self.sink.reject(error))
    }

    fn end_log(&mut self) -> Result<(), ImportError> {
        let mut visit = |place: &Place, format, entry| self.sink.accept(place, format, entry);
        let ended = self.log.take().map_or(Ok(()), |log| log.finish(self.context, &mut visit));
        ended.or_else(|error| self.sink.reject(error))
    }

    /// Says that the list which was being read ends in broken JSON.
    pub fn break_off(&mut self) {
        self.table.iter_mut().for_each(Table::break_off);
    }

    /// Returns the layout of the last record that had one.
    pub fn finish(mut self) -> Result<Option<Format>, ImportError> {
        self.refuse_openings()?;
        self.end_log()?;
        let mut visit = |place: &Place, format, entry: Parsed<Entry>| match entry {
            Ok(entry) => self.sink.accept(place, format, entry),
            Err(fault) => self.sink.reject(ImportError::invalid(place, fault)),
        };
        self.table.map_or(Ok(()), |table| table.finish(self.context, &mut visit)).map(|()| self.format)
    }
}

fn check_memory(place: &Place, record: &Object, format: Option<Format>) -> Result<(), ImportError> {
    let cost = match format {
        Some(Format::Native) => Cost::NATIVE,
        Some(Format::Table) => Cost::ROW,
        Some(Format::React) => Cost::TRANSCRIPT,
        _ => Cost::OTHER,
    };
    let costs = record.values().map(|(_, value): (_, Json)| cost.of(value.source()));
    ImportError::check_memory(place, costs.fold(0, usize::saturating_add))
}
