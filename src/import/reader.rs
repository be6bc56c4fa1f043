//! From the records of one file to its episodes.

use super::entry::{Context, Entry};
use super::error::{ImportError, Place};
use super::json::{Fault, Json, Kind, Object, Parsed};
use super::layout;
use super::memory::Cost;
use super::options::Format;
use super::partition::Partition;
use super::records::Record;
use super::table::Table;

/// Where a file's episodes go.
pub(super) trait Sink {
    fn accept(&mut self, place: &Place, format: Format, entry: Entry) -> Result<(), ImportError>;

    /// Takes what is wrong with a record, and gives it back unless the file is to be read on.
    fn reject(&mut self, error: ImportError) -> Result<(), ImportError>;
}

pub(super) struct Reader<'a> {
    pub context: &'a Context<'a>,
    pub sink: &'a mut dyn Sink,
    pub partition: Partition,
    table: Option<Table>,
    has_recognised: bool,
}

impl<'a> Reader<'a> {
    pub fn new(context: &'a Context, sink: &'a mut dyn Sink) -> Self {
        let partition = context.path.map(Partition::of).unwrap_or_default();
        Self { context, sink, partition, table: None, has_recognised: false }
    }

    pub fn record(&mut self, place: &Place, record: Record) -> Result<(), ImportError> {
        let object = match record {
            Record::Object(object) => object,
            // A list of lists is one of conversations.
            Record::Other(list) if list.first().is_some_and(|first| first.kind() == Kind::Object) => {
                Object::new([("messages".to_owned(), list)])
            }
            Record::Other(_) if !self.has_recognised => {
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
        let continues_table = || self.table.as_ref().is_some_and(|table| table.takes(record, options));
        let with_partition = || layout::recognise(&self.partition.added_to(record, |_| true), options);
        let format = layout::recognise(record, options)
            .or_else(|| continues_table().then_some(Format::Table))
            .or_else(|| with_partition().filter(|&format| format == Format::Table));
        let cost = match format {
            Some(Format::Native) => Cost::NATIVE,
            Some(Format::Table) => Cost::ROW,
            Some(Format::React) => Cost::TRANSCRIPT,
            _ => Cost::OTHER,
        };
        let bytes = record.values().map(|(_, value)| cost.of(value.source())).fold(0, usize::saturating_add);
        ImportError::check_memory(place, bytes)?;
        let Some(format) = format else {
            return match (flaw, self.wrapped(record)) {
                (Some(flaw), _) => self.sink.reject(ImportError::invalid(place, flaw)),
                (None, Some(records)) => records.into_iter().zip(1..).try_for_each(|(inner, entry)| {
                    self.object(&Place { entry: Some(entry), ..place.clone() }, &inner, None)
                }),
                (None, None) => self.sink.reject(ImportError::unknown(place, record.names())),
            };
        };
        self.has_recognised = true;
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
        match flaw.map_or_else(|| layout::read(format, record, self.context), Err) {
            Ok(entries) => entries.into_iter().try_for_each(|entry| self.sink.accept(place, format, entry)),
            Err(fault) => self.sink.reject(ImportError::invalid(place, fault)),
        }
    }

    /// The episodes of a record such as `{"results": […]}`, if just one of its fields holds any.
    fn wrapped<'r>(&self, record: &Object<'r>) -> Option<Vec<Object<'r>>> {
        let is_episode = |first: Json| {
            let format =
                first.object().ok().and_then(|first| layout::recognise(&first, self.context.options));
            format.is_some_and(|format| format != Format::Table)
        };
        let mut lists = record.values().filter(|(_, list)| list.first().is_some_and(is_episode));
        lists.next().filter(|_| lists.next().is_none())?.1.list(Json::object).ok()
    }

    /// Says that the list which was being read ends in broken JSON.
    pub fn break_off(&mut self) {
        self.table.iter_mut().for_each(Table::break_off);
    }

    pub fn finish(self) -> Result<(), ImportError> {
        let mut visit = |place: &Place, format, entry: Parsed<Entry>| match entry {
            Ok(entry) => self.sink.accept(place, format, entry),
            Err(fault) => self.sink.reject(ImportError::invalid(place, fault)),
        };
        self.table.map_or(Ok(()), |table| table.finish(self.context, &mut visit))
    }
}
