//! Finding what is left of a damaged file from its sections alone.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::catalog::read_properties;
use crate::error::{Error, Result};
use crate::format::ALIGNMENT;
use crate::format::commit::{COMMIT, MODEL, SECTIONS};
use crate::format::dictionary::DICTIONARY;
use crate::format::header::{FIRST_SECTION, Slot};
use crate::format::ivf;
use crate::format::properties::PROPERTIES;
use crate::format::section::{Kind, Link, OPTIONAL, SectionHeader};
use crate::format::segment::{SEGMENT, SPARE, TASKS};
use crate::storage::medium::File;
use crate::storage::{Section, recovery, reserve};
use crate::types::Properties;

/// The committed sections that still have a header, superseded ones included.
pub(super) struct Survivors<'f> {
    file: &'f Arc<dyn File>,
    size: u64,
    headers: Vec<SectionHeader>,
    /// What is known to be gone, for people.
    losses: Vec<String>,
    /// The last place where a section should have begun and none did.
    last_hole: u64,
    end_is_lost: bool,
}

/// The sections of one kind, oldest first, with `None` where some are lost.
pub(super) type Cover = Vec<Option<Arc<Section>>>;

impl<'f> Survivors<'f> {
    pub fn find(shared: &'f Arc<dyn File>) -> Result<Self> {
        let file = &**shared;
        let header = match recovery::read_header(file).and_then(|header| header.check_writable()) {
            Err(newer @ Error::NewerFormat { .. }) => return Err(newer),
            header => header,
        };
        let mut found = Self {
            file: shared,
            size: file.size()?,
            headers: Vec::new(),
            losses: Vec::new(),
            last_hole: 0,
            end_is_lost: false,
        };
        let slots = recovery::read_slots(file).ok();
        let published = slots.as_ref().and_then(recovery::newest_slot).map(|slot| slot.commit.end());
        // With both slots sound, whatever follows the newest commit was never acknowledged.
        let certain = slots.is_some_and(|slots| slots.iter().all(Slot::is_valid));
        found.walk(published.filter(|_| certain).map_or(found.size, |end| end.min(found.size)))?;
        if found.headers.is_empty() {
            header?;
        }
        let last = found.headers.last().filter(|header| header.kind == COMMIT.tag);
        let walked = last.map_or(0, |commit| commit.link().end().min(found.size));
        let ends_there = reserve::is_blank_after(file, walked)?;
        match published {
            Some(end) if end > found.size => {
                found.losses.push(format!("the file is cut short: it has {} of its {end} bytes", found.size));
            }
            _ if published.filter(|_| certain).map_or(!ends_there, |end| walked < end) => {
                found.losses.push(
                    "the last commit record cannot be read, so the last changes may be incomplete".into(),
                );
            }
            _ => {}
        }
        found.end_is_lost = !found.losses.is_empty();
        Ok(found)
    }

    fn walk(&mut self, end: u64) -> Result<()> {
        let (mut offset, mut expected) = (FIRST_SECTION, FIRST_SECTION);
        while offset < end {
            // Accept a spare header too, if its section's first header was unreadable.
            let mut found =
                Section::any_header_at(&**self.file, offset)?.filter(|header| header.offset >= expected);
            if found.is_none() && offset == expected {
                found = Section::repaired_header_at(&**self.file, offset)?;
            }
            let Some(header) = found else {
                offset += ALIGNMENT as u64;
                continue;
            };
            if header.need != OPTIONAL
                && ivf::facet_of(header.kind).is_none()
                && ![COMMIT, MODEL, DICTIONARY, SEGMENT, PROPERTIES]
                    .iter()
                    .any(|kind| kind.tag == header.kind)
            {
                return Err(Error::NewerFormat {
                    action: "salvage",
                    feature: format!("the section {}", header.kind),
                });
            }
            if header.offset != expected {
                self.last_hole = expected;
            }
            self.headers.push(header);
            (offset, expected) = (header.link().end(), header.link().end());
        }
        Ok(())
    }

    fn open(&self, header: &SectionHeader) -> Option<Arc<Section>> {
        Section::open_remains(self.file, *header, self.size).ok()
    }

    /// The newest commit record that is whole.
    pub fn last_commit(&self) -> Result<Option<Arc<Section>>> {
        let commits = self.headers.iter().rev().filter(|header| header.kind == COMMIT.tag);
        let last = commits.filter_map(|header| self.open(header)).find(|section| section.damage().is_empty());
        last.map(|commit| refuse_newer_columns(&commit, COMMIT).map(|()| commit)).transpose()
    }

    /// Chooses sections of `kind` whose spans cover as many as possible of those ever written.
    ///
    /// Until compaction a merged section's parts are still in the file, so either can replace the other.
    pub fn cover(&mut self, kind: Kind) -> Result<Cover> {
        let mut by_start: BTreeMap<u32, Vec<SectionHeader>> = BTreeMap::new();
        for header in self.headers.iter().filter(|header| header.kind == kind.tag) {
            by_start.entry(header.span.first).or_default().push(*header);
        }
        let (mut cover, mut next) = (Vec::new(), 0u64);
        for (start, headers) in &by_start {
            if u64::from(*start) < next {
                continue;
            }
            // A wider section was written later, so the widest sound one is the last.
            let opened = || headers.iter().filter_map(|header| self.open(header));
            let Some(chosen) =
                opened().rev().find(|section| section.damage().is_empty()).or_else(|| opened().next())
            else {
                continue;
            };
            refuse_newer_columns(&chosen, kind)?;
            if u64::from(*start) > next {
                self.lose(kind, chosen.link().offset);
                cover.push(None);
            }
            next = u64::from(chosen.header().span.last) + 1;
            cover.push(Some(chosen));
        }
        if by_start.values().flatten().any(|header| u64::from(header.span.last) >= next) {
            self.lose(kind, self.size);
            cover.push(None);
        }
        Ok(cover)
    }

    /// Puts spares in place of the newest of `segments`, if that is lost or cut short before its derived columns.
    pub fn add_spares(&self, segments: &mut Cover) -> Result<()> {
        let Some(newest) = self.headers.iter().rfind(|header| header.kind == SPARE.tag) else {
            return Ok(());
        };
        let is_as_new = |segment: &Arc<Section>| segment.header().span.last >= newest.span.last;
        if segments.iter().flatten().any(|segment| is_as_new(segment) && segment.reaches(TASKS.starts)) {
            return Ok(());
        }
        let own = self.headers.iter().filter(|header| header.kind == SPARE.tag && header.span == newest.span);
        let spares = Vec::from_iter(own.map(|header| self.open(header)));
        spares.iter().flatten().try_for_each(|spare| refuse_newer_columns(spare, SPARE))?;
        segments
            .retain(|segment| segment.as_ref().is_none_or(|segment| segment.header().span != newest.span));
        let place = segments.iter().position(|segment| segment.as_ref().is_some_and(is_as_new));
        let place = place.unwrap_or(segments.len());
        segments.splice(place..place, spares.into_iter().chain([None]));
        Ok(())
    }

    /// An older section never stands in for the newest, since it may have a bound that has been lifted.
    pub fn properties(&mut self, commit: Option<&Arc<Section>>) -> Result<Properties> {
        let Some(&newest) = self.headers.iter().rfind(|header| header.kind == PROPERTIES.tag) else {
            return Ok(Properties::default());
        };
        let is_superseded = match commit.filter(|commit| commit.link().offset > newest.offset) {
            Some(commit) => !commit.column::<Link>(SECTIONS)?.all()?.contains(&newest.link()),
            None => false,
        };
        let section = self.open(&newest).filter(|_| !is_superseded);
        section.iter().try_for_each(|section| refuse_newer_columns(section, PROPERTIES))?;
        Ok(section.and_then(|section| read_properties(&section).ok()).unwrap_or_else(|| {
            self.losses.push("the file's own metadata, its bounds and its changes to bases are lost".into());
            Properties::default()
        }))
    }

    fn lose(&mut self, kind: Kind, before: u64) {
        self.losses.push(format!("a {} section before byte {before} cannot be read", kind.tag));
    }

    /// Returns the known losses, including sections that `commit` links to and that have no header left. Also
    /// returns whether the newest segment may be lost, which no gap in the spans would show.
    pub fn losses(mut self, commit: Option<&Arc<Section>>) -> Result<(Vec<String>, bool)> {
        let mut newest_is_lost = false;
        if let Some(commit) = commit {
            for link in commit.column::<Link>(SECTIONS)?.all()? {
                let place = self.headers.binary_search_by_key(&link.offset, |header| header.offset);
                match place.ok().map(|place| self.headers[place]).filter(|header| header.link() == *link) {
                    Some(header) => newest_is_lost &= header.kind != SEGMENT.tag,
                    None => {
                        self.losses.push(format!("the section at byte {} has lost its header", link.offset));
                        newest_is_lost = true;
                    }
                }
            }
        }
        if self.last_hole >= commit.map_or(FIRST_SECTION, |commit| commit.link().end()) {
            self.losses.push(format!("the section at byte {} has lost its header", self.last_hole));
            newest_is_lost = true;
        }
        Ok((self.losses, newest_is_lost || self.end_is_lost))
    }
}

fn refuse_newer_columns(section: &Section, kind: Kind) -> Result<()> {
    section.unknown_columns(kind).find(|column| column.need != OPTIONAL).map_or(Ok(()), |column| {
        Err(Error::NewerFormat { action: "salvage", feature: format!("the column {}", column.tag) })
    })
}
