//! Text files of ReAct episodes.

use crate::import::entry::{Entry, Id};
use crate::import::error::{ImportError, Place};
use crate::import::memory::Cost;
use crate::import::options::Format;
use crate::import::react::splitter::{Piece, Splitter};
use crate::import::reader::Reader;
use crate::import::source::Source;
use crate::import::text::{Lines, Meter};

const LINES_BETWEEN_CHECKS: usize = 1 << 14;

pub(super) fn read(name: &str, source: &mut Source, reader: &mut Reader) -> Result<(), ImportError> {
    let meter = Meter::default();
    let mut content = source.open().map_err(|cause| ImportError::read(name, cause))?;
    let (mut lines, mut splitter, mut is_empty) =
        (Lines::new(&mut content, &meter), Splitter::default(), true);
    let mut accept = |piece: Option<Piece>| {
        let Some(Piece { line, number, episode, notes }) = piece else { return Ok(()) };
        notes.into_iter().for_each(|note| reader.context.note(note));
        is_empty = false;
        meter.begin_record();
        reader.sink.accept(
            &Place::new(name, line),
            Format::React,
            Entry::new(number.map(Id::repeatable), episode),
        )
    };
    while let Some(line) =
        lines.read().map_err(|cause| ImportError::unreadable(&Place::new(name, lines.number), cause))?
    {
        accept(splitter.push(&line))?;
        if splitter.lines_held().is_multiple_of(LINES_BETWEEN_CHECKS) {
            let bytes = splitter.lines_held().saturating_mul(Cost::TRANSCRIPT.line);
            ImportError::check_memory(&Place::new(name, lines.number), bytes)?;
        }
    }
    accept(splitter.finish())?;
    if is_empty {
        return Err(ImportError::invalid(&Place::new(name, 0), "no line begins with \"> \" or \"Action:\""));
    }
    Ok(())
}
