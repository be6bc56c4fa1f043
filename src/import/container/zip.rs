//! Inspect AI's `.eval` logs: a zip archive with a header, and a file for each sample.

use std::fs::File;

use serde_json::value::RawValue;
use zip::ZipArchive;

use crate::import::error::{ImportError, Place};
use crate::import::layout::INSPECT_EVAL;
use crate::import::reader::Reader;
use crate::import::records::read_value;
use crate::import::source::Source;
use crate::json::Json;

/// An evaluation that is still running has only the second.
const HEADERS: [&str; 2] = ["header.json", "_journal/start.json"];
const OTHER: &str = "this is a zip archive or an Excel workbook: unpack it, or save the sheet as CSV";

pub(super) fn read(name: &str, source: &mut Source, reader: &mut Reader) -> Result<(), ImportError> {
    let file = source.as_file().map_err(|cause| ImportError::read(name, cause))?;
    let refusal = || ImportError::invalid(&Place::new(name, 0), OTHER);
    let mut archive = ZipArchive::new(file).map_err(|_| refusal())?;
    let header = HEADERS.iter().find_map(|header| archive.index_for_name(header)).ok_or_else(refusal)?;
    let (_, header) = member(name, &mut archive, header)?;
    let about =
        Json(&header).object().ok().and_then(|header| header.value(INSPECT_EVAL)).ok_or_else(refusal)?;
    for index in 0..archive.len() {
        if archive
            .by_index_raw(index)
            .is_ok_and(|member| member.name_raw().starts_with(b"samples/") && member.is_file())
        {
            let (place, sample) = member(name, &mut archive, index)?;
            match Json(&sample).object() {
                Ok(mut sample) => {
                    sample.add(INSPECT_EVAL, about);
                    reader.object(&place, &sample, None)?;
                }
                Err(fault) => reader.sink.reject(ImportError::invalid(&place, fault))?,
            }
        }
    }
    Ok(())
}

fn member(
    name: &str,
    archive: &mut ZipArchive<File>,
    index: usize,
) -> Result<(Place, Box<RawValue>), ImportError> {
    let mut member =
        archive.by_index(index).map_err(|error| ImportError::invalid(&Place::new(name, 0), error))?;
    let name = format!("{name}, {}", String::from_utf8_lossy(member.name_raw()));
    Ok((Place::new(&name, 0), read_value(&name, &mut member, |value| Ok(value.0.to_owned()))?))
}
