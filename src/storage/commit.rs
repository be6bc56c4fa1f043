//! One commit of one file, with its sections open.

use std::sync::Arc;

use super::medium::File;
use super::{Section, recovery};
use crate::error::{Error, Result};
use crate::format::commit::{COMMIT, SECTIONS};
use crate::format::header::{FIRST_SECTION, FileHeader, Slot};
use crate::format::section::Link;

pub(crate) struct Commit {
    pub file: Arc<dyn File>,
    pub header: FileHeader,
    /// The file's two commit slots when this commit was read. As long as they are unchanged, it is the
    /// newest.
    pub slots: [Slot; 2],
    pub record: Arc<Section>,
    pub sections: Vec<Arc<Section>>,
    /// Whether this handle has synced the file's directory entry.
    pub(super) name_is_durable: bool,
}

impl Commit {
    /// Opens the commit record at `link`, sharing sections with `known`, an earlier commit of `file`.
    pub(super) fn open(
        file: &Arc<dyn File>,
        header: FileHeader,
        slots: [Slot; 2],
        link: &Link,
        known: Option<&Self>,
    ) -> Result<Self> {
        let size = file.size()?;
        if link.end() > size {
            let problem = format!("the file was cut short: its last commit ends at byte {}", link.end());
            return Err(Error::corrupt(size, problem));
        }
        let record = Section::open(file, link)?;
        if record.header().kind != COMMIT.tag {
            return Err(record.corrupt("a slot points at it, and it is not a commit"));
        }
        // A slot with too high a sequence number would hide the next commit.
        if slots
            .iter()
            .any(|slot| slot.is_valid() && slot.commit == *link && slot.sequence != record.header().sequence)
        {
            return Err(record.corrupt("a slot gives it another number"));
        }
        let links = record.column::<Link>(SECTIONS)?;
        // Sections cannot overlap, so they cannot add up to more than the file: that bounds what is read.
        let mut room = link.offset.saturating_sub(FIRST_SECTION);
        let open_section = |section: &Link| {
            if section.length > room || section.offset < FIRST_SECTION || section.end() > link.offset {
                return Err(links.corrupt("a section lies outside the commit"));
            }
            room -= section.length;
            let shared = known.and_then(|known| known.sections.iter().find(|open| open.link() == *section));
            shared.cloned().map_or_else(|| Section::open(file, section), Ok)
        };
        let sections = links.all()?.iter().map(open_section).collect::<Result<_>>()?;
        let name_is_durable = known.is_some_and(|known| known.name_is_durable);
        Ok(Self { file: file.clone(), header, slots, record, sections, name_is_durable })
    }

    /// The same commit, read again from `file`.
    pub fn reopen(&self, file: &Arc<dyn File>) -> Result<Self> {
        Self::open(file, self.header, self.slots, &self.record.link(), None)
    }

    /// Whether the slots of `file` are unchanged since this commit was read.
    pub(super) fn is_newest_in(&self, file: &dyn File) -> bool {
        recovery::read_slots(file).is_ok_and(|slots| slots == self.slots)
    }

    pub fn sequence(&self) -> u64 {
        self.record.header().sequence
    }

    /// The length of the file as of this commit.
    pub fn end(&self) -> u64 {
        self.record.link().end()
    }

    /// The bytes that this commit still uses.
    pub fn live_bytes(&self) -> u64 {
        FIRST_SECTION
            + self.sections.iter().chain([&self.record]).map(|section| section.link().length).sum::<u64>()
    }

    pub(super) fn slot(&self) -> Slot {
        Slot::new(self.sequence(), self.record.link())
    }
}
