//! Tables as text, with whatever separator, and perhaps a title above their header.

use std::cmp::Reverse;
use std::mem::take;

use csv_core::{ReadFieldResult, ReaderBuilder, Terminator};
use serde_json::value::RawValue;

use crate::import::error::{ImportError, Place};
use crate::import::json::{Fault, Json, Object, cell};
use crate::import::options::Options;
use crate::import::reader::Reader;
use crate::import::source::Source;
use crate::import::text::{Meter, Text};
use crate::import::{layout, table};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// How far down the header may be.
const TITLE_LINES: usize = 30;
/// The most cells in a row, empty ones included. A spreadsheet has a quarter as many columns.
const CELLS: usize = 1 << 16;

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
            header.cells.len() > 1
                && (table::has_rows(names.clone(), options) || layout::has_episodes(names, options))
        })
    }

    fn candidates(lines: &[&str]) -> impl Iterator<Item = Self> {
        let lines = lines.iter().take(TITLE_LINES).zip(1..);
        lines.flat_map(|(text, line)| {
            let header =
                move |separator| Some(Self { line, separator, cells: Cells::new(separator).feed(text)? });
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
    let (mut text, mut parser, names) =
        (Text::new(&mut content, &meter), Cells::new(header.separator), header.names());
    let mut place = Place::new(name, 1);
    loop {
        if !parser.is_open {
            place.line = meter.line();
            meter.begin_record();
        }
        let line =
            text.line().map_err(|cause| ImportError::unreadable(&Place::new(name, meter.line()), cause))?;
        let Some(line) = line else { break };
        if parser.is_open && !closes_well(&line, header.separator) {
            let problem = "a quote is opened, and the next one, on a later line, does not end its cell";
            return Err(ImportError::invalid(&place, problem));
        }
        if place.line > header.line
            && let Some(cells) = parser.feed(&line)
            // Joined files repeat their header.
            && cells != header.cells
            && (cells.len() > CELLS || cells.iter().any(|cell| !cell.is_empty()))
        {
            row(&place, &names, &cells, reader)?;
        }
    }
    if parser.is_open {
        return Err(ImportError::invalid(&place, "a quote is opened and never closed"));
    }
    Ok(())
}

/// Whether a quoted cell that reaches `line` goes on, or ends with its quote. If neither, that quote opens another cell.
fn closes_well(line: &str, separator: u8) -> bool {
    let line = line.replace("\"\"", "_");
    let next = line.split_once('"').and_then(|(_, rest)| rest.trim_start_matches(' ').bytes().next());
    next.is_none_or(|next| next == separator)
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
        (0..names.len()).map(|column| cell(cells.get(column).map_or("", String::as_str))).collect();
    // A column without a name is the row numbers of a data frame.
    let named = names.iter().zip(&values).filter(|(name, _)| !name.is_empty());
    let record = Object::new(
        named.map(|(name, value)| (name.clone(), Json(value.as_deref().unwrap_or(RawValue::NULL)))),
    );
    let record =
        record.map_err(|fault| ImportError::invalid(place, format_args!("in the header: {fault}")))?;
    reader.object(place, &record, flaw)
}

/// The parser, given a line at a time.
struct Cells {
    parser: csv_core::Reader,
    cells: Vec<String>,
    cell: Vec<u8>,
    /// Whether a quoted cell goes on in the next line.
    is_open: bool,
}

impl Cells {
    fn new(separator: u8) -> Self {
        let parser = ReaderBuilder::new().delimiter(separator).terminator(Terminator::Any(b'\n')).build();
        Self { parser, cells: Vec::new(), cell: Vec::new(), is_open: false }
    }

    /// The cells of the row that `line` ends, without the spaces around them.
    fn feed(&mut self, line: &str) -> Option<Vec<String>> {
        if !self.is_open && line.trim_matches([' ', '\u{feff}']).is_empty() {
            return None;
        }
        let line = format!("{line}\n");
        let (mut input, mut output) = (line.as_bytes(), vec![0; line.len()]);
        loop {
            if !self.is_open {
                input = &input[input.iter().take_while(|&&byte| byte == b' ').count()..];
            }
            let (result, read, written) = self.parser.read_field(input, &mut output);
            self.cell.extend_from_slice(&output[..written]);
            input = &input[read..];
            self.is_open = !matches!(result, ReadFieldResult::Field { .. });
            let ReadFieldResult::Field { record_end } = result else { return None };
            let cell = String::from_utf8_lossy(&self.cell);
            // In a text of several lines, indentation and the last line break are content.
            let cell = if cell.contains('\n') { cell.trim_end_matches(' ') } else { cell.trim() };
            // One more than the limit shows that the row is over it.
            if self.cells.len() <= CELLS {
                self.cells.push(cell.to_owned());
            }
            self.cell.clear();
            if record_end {
                return Some(take(&mut self.cells));
            }
        }
    }
}
