//! The kinds of file that hold records, and telling them apart by their first bytes.

mod csv;
mod json;
mod log;
#[cfg(feature = "parquet")]
mod parquet;
mod zip;

use std::io::Read;

use super::entry::Context;
use super::error::{ImportError, Place};
use super::options::{Format, Options};
use super::react::transcript::Style;
use super::reader::{Reader, Sink};
use super::source::Source;
use super::text::decoded;

/// How much of a file shows what it is.
const START_BYTES: u64 = 64 << 10;
const ZIP: &[u8] = b"PK\x03\x04";
const PARQUET: &[u8] = b"PAR1";
/// Other files that people try, and what to do with them.
const REFUSED: &[(&[u8], &str)] = &[
    (b"\xd0\xcf\x11\xe0", "this is an old Excel workbook: save the sheet as CSV"),
    (b"\xfd7zXZ\0", "this is compressed with xz, and only gzip is read: unpack it first"),
    (b"\x28\xb5\x2f\xfd", "this is compressed with zstd, and only gzip is read: unpack it first"),
    (b"BZh91AY&SY", "this is compressed with bzip2, and only gzip is read: unpack it first"),
    (PARQUET, "this is Parquet, which needs episodb's feature \"parquet\""),
];

/// Returns the layout of the last record that had one.
pub(super) fn read(
    name: &str,
    source: &mut Source,
    context: &Context,
    sink: &mut dyn Sink,
) -> Result<Option<Format>, ImportError> {
    let mut start = Vec::new();
    let peeked = source.open().and_then(|content| content.take(START_BYTES).read_to_end(&mut start));
    peeked.map_err(|cause| ImportError::read(name, cause))?;
    let mut reader = Reader::new(context, sink);
    match container(name, &start, context.options)? {
        Container::Json(form) => json::read(name, source, form, &mut reader)?,
        Container::Csv(header) => csv::read(name, source, &header, &mut reader)?,
        Container::Log => log::read(name, source, &mut reader)?,
        Container::Zip => zip::read(name, source, &mut reader)?,
        #[cfg(feature = "parquet")]
        Container::Parquet => parquet::read(name, source, &mut reader)?,
    }
    reader.finish()
}

enum Container {
    Json(json::Form),
    Csv(csv::Header),
    Log,
    Zip,
    #[cfg(feature = "parquet")]
    Parquet,
}

fn container(name: &str, start: &[u8], options: &Options) -> Result<Container, ImportError> {
    #[cfg(feature = "parquet")]
    if is_parquet(start) {
        return Ok(Container::Parquet);
    }
    if start.starts_with(ZIP) {
        return Ok(Container::Zip);
    }
    let whole = Place::new(name, 0);
    if let Some((_, problem)) = REFUSED.iter().find(|(mark, _)| start.starts_with(mark)) {
        return Err(ImportError::invalid(&whole, problem));
    }
    let mut text = Vec::new();
    decoded(start).read_to_end(&mut text).map_err(|cause| ImportError::read(name, cause))?;
    // Folders of JSON Lines are large, and this is quick to see.
    if text.starts_with(b"{\"")
        && text
            .split(|&byte| byte == b'\n')
            .nth(1)
            .is_some_and(|line| line.starts_with(b"{\"") && line.trim_ascii_end().ends_with(b"}"))
    {
        return Ok(Container::Json(json::Form::Lines));
    }
    let text = String::from_utf8_lossy(&text).replace("\r\n", "\n");
    let lines: Vec<_> = text.split(['\n', '\r']).collect();
    if text.trim().is_empty() || is_json(&text) {
        Ok(Container::Json(json::Form::of(&lines)))
    } else if text.chars().take(4).any(|char| char == '\0') {
        Err(ImportError::invalid(
            &whole,
            "this is not text, or is UTF-16 without a byte-order mark: save it as UTF-8",
        ))
    } else if let Some(header) = csv::Header::find(&lines, options) {
        Ok(Container::Csv(header))
    } else if options.format == Some(Format::React) || Style::of(&lines).is_some() {
        Ok(Container::Log)
    } else if lines.iter().take(3).any(|line| is_json(line)) {
        // JSON under a title or a code fence: the parser's error will name those lines.
        Ok(Container::Json(json::Form::of(&lines)))
    } else {
        let (line, fields) = csv::likeliest_header(&lines);
        Err(ImportError::unknown(&Place::new(name, line), fields.iter().map(String::as_str)))
    }
}

/// One damaged byte of the magic number is allowed, so that a folder's import refuses the file and does not skip it.
#[cfg(feature = "parquet")]
fn is_parquet(start: &[u8]) -> bool {
    let same = start.iter().zip(PARQUET).filter(|(found, mark)| found == mark).count();
    same == PARQUET.len() || same == PARQUET.len() - 1 && start.contains(&0)
}

/// A log's line may begin with a bracket too, as in `[12:00]`.
fn is_json(text: &str) -> bool {
    let text = text.trim_start();
    let opens_list = |rest: &str| rest.is_empty() || rest.starts_with(['{', '[', ']', '"']);
    text.starts_with('{') && !text.starts_with("{\0")
        || text.strip_prefix('[').is_some_and(|rest| opens_list(rest.trim_start()))
}
