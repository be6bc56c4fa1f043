//! Tables as text, with whatever separator, and perhaps a title above their header.

use std::cmp::Reverse;
use std::io::{self, Read};
use std::mem::take;

use csv::{ErrorKind, ReaderBuilder, StringRecord};
use serde_json::value::RawValue;

use crate::import::error::{ImportError, Place};
use crate::import::options::Options;
use crate::import::reader::Reader;
use crate::import::source::Source;
use crate::import::text::{BadText, Lines, Meter};
use crate::import::{layout, table};
use crate::json::{self, Fault, Json, Object};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// How far down the header may be.
const TITLE_LINES: usize = 30;
/// The most cells in a row, empty ones included. A spreadsheet has a quarter as many columns.
const CELLS: usize = 1 << 16;
/// The most separators in a row, quoted or not. The parser takes memory for every cell before any is counted.
const ROW_SEPARATORS: usize = 10_000_000;

pub(super) struct Header {
    line: u64,
    separator: u8,
    cells: Vec<String>,
}

impl Header {
    /// The first line that names the columns of some layout.
    pub fn find(lines: &[&str], options: &Options) -> Option<Self> {
        Self::candidates(lines).find(|header| {
            let names = header.names();
            let names = names.iter().map(String::as_str);
            // A line of JSON may have any names between its commas.
            header.cells.len() > 1
                && !header.cells[0].starts_with("{\"")
                && (table::has_rows(names.clone(), options) || layout::has_episodes(names, options))
        })
    }

    fn candidates(lines: &[&str]) -> impl Iterator<Item = Self> {
        let lines = lines.iter().take(TITLE_LINES).zip(1..);
        lines.flat_map(|(text, line)| {
            let header = move |separator| {
                let record =
                    parser(unpadded(text, separator).as_bytes(), separator).records().next()?.ok()?;
                Some(Self { line, separator, cells: cells(&record) })
            };
            SEPARATORS.into_iter().filter_map(header)
        })
    }

    /// In lower case and with underscores, so that `Episode ID` is `episode_id`.
    fn names(&self) -> Vec<String> {
        self.cells
            .iter()
            .map(|cell| cell.to_lowercase().split([' ', '-', '\u{a0}']).collect::<Vec<_>>().join("_"))
            .collect()
    }
}

/// The line with the most cells, to say what was found in a file that is in no layout.
pub(super) fn likeliest_header(lines: &[&str]) -> (u64, Vec<String>) {
    let filled = |header: &Header| header.cells.iter().filter(|cell| !cell.is_empty()).count();
    let widest = Header::candidates(lines).min_by_key(|header| Reverse(filled(header)));
    widest.map_or((1, Vec::new()), |header| (header.line, header.cells))
}

pub(super) fn read(
    name: &str,
    source: &mut Source,
    header: &Header,
    reader: &mut Reader,
) -> Result<(), ImportError> {
    let meter = Meter::default();
    let mut content = source.open().map_err(|cause| ImportError::read(name, cause))?;
    let lines = Lines::new(&mut content, &meter);
    let mut parser = parser(Body { lines, header, row: Row::default() }, header.separator);
    let (mut record, names) = (StringRecord::new(), header.names());
    loop {
        meter.begin_record();
        let read = parser.read_record(&mut record);
        let Row { first_line, text, .. } = take(&mut parser.get_mut().row);
        let (place, last) =
            (Place::new(name, first_line), || Place::new(name, parser.get_ref().lines.number));
        match read.map_err(csv::Error::into_kind) {
            Ok(true) => {
                check_quotes(&record, &text).map_err(|problem| ImportError::invalid(&place, problem))?
            }
            Ok(false) => return Ok(()),
            Err(ErrorKind::Io(cause)) => return Err(ImportError::unreadable(&last(), cause)),
            Err(_) => return Err(ImportError::invalid(&last(), BadText::Encoding)),
        }
        let cells = cells(&record);
        // Joined files repeat their header.
        if cells != header.cells && (cells.len() > CELLS || cells.iter().any(|cell| !cell.is_empty())) {
            row(&place, &names, &cells, reader)?;
        }
    }
}

fn parser<R: Read>(text: R, separator: u8) -> csv::Reader<R> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text)
}

/// The cells without the spaces around them. One more than the limit shows that the row is over it.
fn cells(record: &StringRecord) -> Vec<String> {
    let trimmed = record.iter().take(CELLS + 1).map(|cell| match cell {
        // An empty quoted cell, which `unpadded` cannot tell from an escaped quote.
        _ if cell.starts_with(' ') && cell.trim() == "\"\"" => "",
        // In a text of several lines, indentation and the last line break are content.
        _ if cell.contains('\n') => cell.trim_end_matches(' '),
        _ => cell.trim(),
    });
    trimmed.map(str::to_owned).collect()
}

/// Turns `a, "b"` into `a,"b"`, as the parser sees a quote only at the very start of a cell. Escaped quotes
/// come in pairs, and keep their spaces.
fn unpadded(line: &str, separator: u8) -> String {
    let opens = |rest: &&str| rest.bytes().take_while(|&byte| byte == b'"').count() % 2 == 1;
    let parts = line.split_inclusive(char::from(separator));
    parts.map(|part| Some(part.trim_start_matches(' ')).filter(opens).unwrap_or(part)).collect()
}

/// The parser never fails, so a stray quote would join rows in silence. Each cell of several lines must
/// therefore stand between quotes in the row's `text`.
fn check_quotes(record: &StringRecord, mut text: &str) -> Result<(), &'static str> {
    for cell in record.iter().filter(|cell| cell.contains('\n')) {
        let opened = format!("\"{}", cell.trim_end_matches(' ').replace('"', "\"\""));
        text = match text.split_once(&opened).map(|(_, rest)| rest.trim_start_matches(' ')) {
            Some("") => return Err("a quote is opened and never closed"),
            Some(rest) if rest.starts_with('"') => &rest[1..],
            _ => return Err("a quote is opened, and the next one, on a later line, does not end its cell"),
        };
    }
    Ok(())
}

fn row(place: &Place, names: &[String], cells: &[String], reader: &mut Reader) -> Result<(), ImportError> {
    let filled =
        |cells: &[String]| cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
    let flaw = (cells.len() < filled(names) || filled(cells) > filled(names)).then(|| {
        let hint = if cells.len() > filled(names) {
            "; a cell that holds the separator, or a decimal comma, needs quotes"
        } else {
            ""
        };
        Fault::new(format!("the row has {} cells, and the header has {}{hint}", cells.len(), filled(names)))
    });
    let flaw = (cells.len() > CELLS).then(|| Fault::new(format!("the row has over {CELLS} cells"))).or(flaw);
    let values: Vec<_> =
        (0..names.len()).map(|column| json::cell(cells.get(column).map_or("", String::as_str))).collect();
    // A column without a name is the row numbers of a data frame.
    let named = names.iter().zip(&values).filter(|(name, _)| !name.is_empty());
    let record = Object::new(
        named.map(|(name, value)| (name.clone(), Json(value.as_deref().unwrap_or(RawValue::NULL)))),
    );
    let record =
        record.map_err(|fault| ImportError::invalid(place, format_args!("in the header: {fault}")))?;
    reader.object(place, &record, flaw)
}

/// The lines below the header. The parser gets one at a time, so what it has been given is always one row.
struct Body<'a> {
    lines: Lines<'a>,
    header: &'a Header,
    row: Row,
}

#[derive(Default)]
struct Row {
    first_line: u64,
    text: String,
    /// How much of the text the parser has.
    given: usize,
    separators: usize,
}

impl Read for Body<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self { lines, header, row } = self;
        while row.given == row.text.len() {
            let Some(line) = lines.read()? else { return Ok(0) };
            if row.text.is_empty() {
                row.first_line = lines.number;
                if lines.number <= header.line || line.trim_matches('\u{feff}').is_empty() {
                    continue;
                }
            }
            row.separators += line.bytes().filter(|&byte| byte == header.separator).count();
            if row.separators > ROW_SEPARATORS {
                let problem = format!("the row has over {CELLS} cells, or over {ROW_SEPARATORS} separators");
                return Err(io::Error::other(BadText::Row(problem)));
            }
            row.text.extend([&unpadded(&line, header.separator), "\n"]);
        }
        (&row.text.as_bytes()[row.given..]).read(buffer).inspect(|length| row.given += length)
    }
}
