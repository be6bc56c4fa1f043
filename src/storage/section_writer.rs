//! Writing sections one after another, a column at a time, in bounded memory.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use crc32fast::Hasher;

use super::Section;
use super::tail::Tail;
use crate::error::Result;
use crate::format::section::{BLOCK, ColumnEntry, Kind, OPTIONAL, SectionHeader, Span, Tag};
use crate::format::{ALIGNMENT, ivf};
use crate::interrupt::Interrupt;

const ZEROS: [u8; ALIGNMENT] = [0; ALIGNMENT];
/// A section this large ends with a spare copy of its header and directory, so that one bad sector cannot
/// cost all of it.
const SPARE_HEAD_FROM: u64 = 32 << 10;

pub(crate) struct SectionWriter {
    pub(super) tail: Tail,
    /// The header of the section being written; between sections, of the last one.
    header: SectionHeader,
    directory: Vec<ColumnEntry>,
    /// The bytes written so far to the current column; 0 between columns.
    column_length: u64,
    block_sums: Vec<u8>,
    block: Hasher,
}

impl SectionWriter {
    /// Writes the sections of commit `sequence`, which follows the commit sealed by `previous`.
    pub(super) fn new(tail: Tail, sequence: u64, previous: u32) -> Self {
        let header = SectionHeader { sequence, previous, ..Zeroable::zeroed() };
        Self {
            tail,
            header,
            directory: Vec::new(),
            column_length: 0,
            block_sums: Vec::new(),
            block: Hasher::new(),
        }
    }

    /// Begins a section with room in its directory for all of the kind's columns.
    pub fn begin(&mut self, kind: Kind, span: Span) -> Result<()> {
        self.begin_with_room(kind, span, kind.columns.len())
    }

    /// Begins a section that will have at most `columns` columns.
    pub fn begin_with_room(&mut self, kind: Kind, span: Span, columns: usize) -> Result<()> {
        let directory_entries = columns.next_multiple_of(2) as u32;
        self.header = SectionHeader {
            kind: kind.tag,
            need: kind.need,
            offset: self.position(),
            span,
            directory_entries,
            ..self.header
        };
        self.directory.clear();
        self.clear_column();
        (0..self.header.head_length() / ALIGNMENT as u64).try_for_each(|_| self.tail.append(&ZEROS))
    }

    /// Adds to the column being written, and returns where in the column the rows begin.
    pub fn write<T: Pod>(&mut self, rows: &[T]) -> Result<u64> {
        let (start, mut rest): (u64, &[u8]) = (self.column_length, bytemuck::cast_slice(rows));
        self.tail.append(rest)?;
        while !rest.is_empty() {
            let room = BLOCK - (self.column_length % BLOCK as u64) as usize;
            let (piece, later) = rest.split_at(room.min(rest.len()));
            self.block.update(piece);
            self.column_length += piece.len() as u64;
            if piece.len() == room {
                self.end_block();
            }
            rest = later;
        }
        Ok(start)
    }

    /// Pads the column being written to a multiple of `alignment`, which must divide `ALIGNMENT`.
    pub fn align(&mut self, alignment: usize) -> Result<u64> {
        self.write(&ZEROS[..padding(self.column_length) % alignment])?;
        Ok(self.column_length)
    }

    /// Whether `bytes` are at `offset` of the column being written.
    pub fn holds(&self, offset: u64, bytes: &[u8]) -> Result<bool> {
        self.tail.holds(self.position() - self.column_length + offset, bytes)
    }

    /// Ends the column being written and names it. An empty column is left out.
    pub fn end_column(&mut self, tag: Tag) -> Result<()> {
        let length = self.column_length;
        if length == 0 {
            return Ok(());
        }
        if !length.is_multiple_of(BLOCK as u64) {
            self.end_block();
        }
        let offset = self.position() - length - self.header.offset;
        let trailer = &mut self.block_sums;
        trailer.extend_from_slice(&ZEROS[..padding(length + trailer.len() as u64)]);
        self.tail.append(trailer)?;
        let trailer_crc = crc32fast::hash(trailer);
        self.directory.push(ColumnEntry { tag, offset, length, need: self.header.need, trailer_crc });
        self.clear_column();
        Ok(())
    }

    /// Writes a whole column.
    pub fn column<T: Pod>(&mut self, tag: Tag, rows: &[T]) -> Result<()> {
        self.write(rows)?;
        self.end_column(tag)
    }

    /// Ends the section, and opens it for reading.
    pub fn finish(&mut self) -> Result<Arc<Section>> {
        self.directory.resize(self.header.directory_entries as usize, ColumnEntry::zeroed());
        let directory: &[u8] = bytemuck::cast_slice(&self.directory);
        let offset = self.header.offset;
        // An index always gets a spare header, or salvage could not tell a lost index, which is harmless,
        // from lost data.
        let is_index = ivf::facet_of(self.header.kind).is_some() || self.header.need == OPTIONAL;
        let has_spare_head = is_index || self.position() - offset >= SPARE_HEAD_FROM;
        let length = self.position() - offset + u64::from(has_spare_head) * self.header.head_length();
        let header =
            SectionHeader { length, directory_crc: crc32fast::hash(directory), ..self.header }.sealed();
        let head = [bytemuck::bytes_of(&header), directory].concat();
        self.tail.patch(offset, &head)?;
        if has_spare_head {
            self.tail.append(&head)?;
        }
        self.tail.open(&header.link())
    }

    /// Writes a section of another file, between sections. Only its header changes.
    pub fn copy(&mut self, section: &Section) -> Result<Arc<Section>> {
        let SectionHeader { sequence, previous, .. } = self.header;
        let header =
            SectionHeader { offset: self.position(), sequence, previous, ..*section.header() }.sealed();
        let spare = if section.has_spare_head { header.spare_head() } else { header.length };
        let (first, second) = section.bytes()?.all()?.split_at(spare as usize);
        for rest in [first, second].into_iter().filter_map(|part| part.get(size_of_val(&header)..)) {
            self.tail.append(bytemuck::bytes_of(&header))?;
            self.tail.append(rest)?;
        }
        self.tail.open(&header.link())
    }

    /// Runs `write`, between sections. If that fails, what it wrote is rolled back and the inner result says why.
    pub fn attempt<T>(&mut self, write: impl FnOnce(&mut Self) -> Result<T>) -> Result<Result<T>> {
        self.check_sound()?;
        let start = self.position();
        // A full disk shows only when the buffer is flushed.
        match write(self).and_then(|written| self.tail.flush().map(|()| written)) {
            Ok(written) => Ok(Ok(written)),
            Err(cause) => self.tail.rewind(start).map(|()| Err(cause)),
        }
    }

    /// The number of the commit being written.
    pub fn sequence(&self) -> u64 {
        self.header.sequence
    }

    pub(super) fn renumber(&mut self, sequence: u64) {
        self.header.sequence = sequence;
    }

    /// Refuses all that follows, since what has been written is not whole.
    pub fn fail(&mut self) {
        self.tail.failed = true;
    }

    /// Fails if an earlier write did.
    pub fn check_sound(&self) -> Result<()> {
        self.tail.check_sound()
    }

    /// Fails if an earlier write did, or if the caller has asked to stop.
    pub fn check_interrupt(&mut self) -> Result<()> {
        self.tail.check_interrupt()
    }

    pub fn interrupt(&self) -> &Interrupt {
        &self.tail.interrupt
    }

    pub fn position(&self) -> u64 {
        self.tail.position()
    }

    fn end_block(&mut self) {
        self.block_sums.extend_from_slice(&self.block.clone().finalize().to_le_bytes());
        self.block.reset();
    }

    fn clear_column(&mut self) {
        self.column_length = 0;
        self.block_sums.clear();
        self.block.reset();
    }
}

fn padding(length: u64) -> usize {
    (length.next_multiple_of(ALIGNMENT as u64) - length) as usize
}
