//! Finding a file's newest commit, without a lock and without writing.

use std::sync::Arc;

use super::medium::File;
use super::{Commit, Section, reserve};
use crate::error::{Error, Result};
use crate::format::commit::COMMIT;
use crate::format::header::{FileHeader, SLOT_OFFSETS, Slot};
use crate::format::section::Link;

pub(crate) fn read_header(file: &dyn File) -> Result<FileHeader> {
    let mut start = vec![0; file.size()?.min(size_of::<FileHeader>() as u64) as usize];
    file.read_at(0, &mut start)?;
    FileHeader::parse(&start)
}

pub(crate) fn read_slots(file: &dyn File) -> Result<[Slot; 2]> {
    const APART: usize = (SLOT_OFFSETS[1] - SLOT_OFFSETS[0]) as usize;
    let mut bytes = [0; APART + size_of::<Slot>()];
    if !file.read_at(SLOT_OFFSETS[0], &mut bytes)? {
        return Err(Error::corrupt(file.size()?, "the file was cut short before its commit slots"));
    }
    Ok([0, APART].map(|start| bytemuck::pod_read_unaligned(&bytes[start..][..size_of::<Slot>()])))
}

/// The valid slot with the higher sequence number.
pub(crate) fn newest_slot(slots: &[Slot; 2]) -> Option<&Slot> {
    slots.iter().filter(|slot| slot.is_valid()).max_by_key(|slot| slot.sequence)
}

/// The newest commit of `file`, whose `slots` have just been read. It shares sections with `known`.
pub(super) fn newest_commit(
    file: &Arc<dyn File>,
    header: FileHeader,
    mut slots: [Slot; 2],
    known: Option<&Commit>,
) -> Result<Arc<Commit>> {
    loop {
        if let (Some(newest), true) = (newest_slot(&slots), slots.iter().all(Slot::is_valid)) {
            return Commit::open(file, header, slots, &newest.commit, known).map(Arc::new);
        }
        // A slot is invalid, so look for a commit after the valid one's. A writer repairs a bad slot before
        // it appends, so if the slots are unchanged after the search, no writer was active and none will roll
        // back what was found.
        let successor = newest_slot(&slots).map(|slot| find_successor(&**file, slot));
        let again = read_slots(&**file)?;
        if std::mem::replace(&mut slots, again) != again {
            continue;
        }
        let (Some(slot), Some(successor)) = (newest_slot(&slots), successor) else {
            return Err(Error::corrupt(SLOT_OFFSETS[0], "both commit slots fail their checksums"));
        };
        let commit = Commit::open(file, header, slots, &successor?.unwrap_or(slot.commit), known)?;
        let added =
            commit.sections.iter().chain([&commit.record]).filter(|s| s.link().offset >= slot.commit.end());
        let damage = added.flat_map(|section| section.damage()).next();
        return damage.map_or(Ok(Arc::new(commit)), Err);
    }
}

/// Finds the commit after the one in `slot`, if there is one. The other slot named it before it was damaged.
fn find_successor(file: &dyn File, slot: &Slot) -> Result<Option<Link>> {
    let (mut offset, size) = (slot.commit.end(), file.size()?);
    if size <= offset || reserve::is_blank_after(file, offset)? {
        return Ok(None);
    }
    while offset < size
        && let Some(header) = Section::header_at(file, offset)?
        && header.previous == slot.commit.seal
        && header.sequence == slot.sequence.wrapping_add(1)
    {
        if header.kind == COMMIT.tag {
            return Ok(Some(header.link()));
        }
        offset = header.link().end();
    }
    // This could be an unfinished write or an acknowledged commit, and guessing might undo the latter.
    Err(Error::corrupt(
        offset.min(size),
        "a commit slot is damaged, and so is the commit that it may have named",
    ))
}
