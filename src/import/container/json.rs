//! JSON and JSON Lines.

use std::io::Read;
use std::path::Path;

use crate::import::entry::Context;
use crate::import::error::{ImportError, Place};
use crate::import::layout::ENVELOPES;
use crate::import::options::Format;
use crate::import::reader::Reader;
use crate::import::records::walk;
use crate::import::source::Source;
use crate::import::text::{Lines, Meter};

/// It matters only when broken JSON is skipped, since only JSON Lines show where the next record begins.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Lines,
    Document,
}

impl Form {
    /// A document's second line is indented, or is an entry of a list.
    pub fn of(lines: &[&str]) -> Self {
        let second = lines.iter().map(|line| line.trim_end()).filter(|line| !line.is_empty()).nth(1);
        match second.is_some_and(|line| line.starts_with([' ', '\t']) || line.ends_with("},")) {
            true => Self::Document,
            false => Self::Lines,
        }
    }
}

pub(super) fn read(
    name: &str,
    source: &mut Source,
    form: Form,
    reader: &mut Reader,
) -> Result<(), ImportError> {
    let (meter, failed) = (Meter::default(), |cause| ImportError::read(name, cause));
    let Err(error) = parse(name, &mut source.open().map_err(failed)?, &meter, reader) else { return Ok(()) };
    if meter.is_cut.get() && form == Form::Lines && is_growing(meter.line(), reader) {
        reader.context.note("the last line is only half written, and is left for the next import");
        return Ok(());
    }
    skip(error, form, reader)?;
    if form == Form::Document {
        return Ok(());
    }
    // A line that is cut short swallows those after it, so they are read again, each by itself.
    let (broken_line, meter, mut content) =
        (meter.settled_line(), Meter::default(), source.open().map_err(failed)?);
    let mut lines = Lines::new(&mut content, &meter);
    loop {
        meter.begin_record();
        let line =
            lines.read().map_err(|cause| ImportError::unreadable(&Place::new(name, lines.number), cause));
        match line {
            Ok(None) => return Ok(()),
            Err(error) if meter.is_over_limit() || !error.is_of_record() => return Err(error),
            _ if lines.number <= broken_line => Ok(()),
            Ok(Some(line)) => parse(name, &mut line.as_bytes(), &Meter::at(lines.number), reader),
            Err(error) => Err(error),
        }
        .or_else(|error| skip(error, form, reader))?;
    }
}

/// Whether a file that ends in the midst of `line` is taken to be still growing. A backup that does is damaged.
fn is_growing(line: u64, reader: &Reader) -> bool {
    let Context { options, path, .. } = reader.context;
    let is_of_lines =
        path.and_then(Path::extension).is_some_and(|extension| extension == "jsonl" || extension == "ndjson");
    options.is_watching
        || match reader.format {
            Some(Format::Native) => false,
            Some(format) => {
                format.is_of_coding_agent() && line > 1 || is_of_lines || path.is_some() && line > 1
            }
            None => is_of_lines && reader.context.is_in_folder,
        }
}

fn parse(name: &str, text: &mut dyn Read, meter: &Meter, reader: &mut Reader) -> Result<(), ImportError> {
    walk(name, text, meter, &ENVELOPES, &mut |place, record| reader.record(place, record))
}

/// Gives `error` back, unless bad records are skipped.
fn skip(mut error: ImportError, form: Form, reader: &mut Reader) -> Result<(), ImportError> {
    if !reader.context.options.skip_invalid {
        return Err(error);
    }
    if let ImportError::Invalid { place, problem } = &mut error {
        problem.push_str(match (form, place.entry) {
            (Form::Document, _) => "; the rest of the file is lost with it",
            (Form::Lines, Some(_)) => "; what follows in this list may be lost with it",
            (Form::Lines, None) => "",
        });
        if form == Form::Document || place.entry > Some(1) {
            reader.break_off();
        }
    }
    reader.sink.reject(error)
}
