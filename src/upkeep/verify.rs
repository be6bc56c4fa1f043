//! Checking every byte of a file, and finding which episodes the damage affects.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::invariants;
use crate::catalog::{Catalog, Record};
use crate::error::{Error, Result};
use crate::format::dictionary::ABSENT;
use crate::format::header::{FIRST_SECTION, FileHeader, SLOT_OFFSETS, Slot};
use crate::interrupt::{Interrupt, Stage};
use crate::query::EpisodeView;
use crate::storage::medium::{File, Suspect};
use crate::storage::{Commit, Section, Store, recovery};
use crate::write::Draft;

/// What [`Snapshot::verify`](crate::Snapshot::verify) found.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Verification {
    /// Each piece of damage, as an [`Error::Corrupt`] that gives its place.
    pub damage: Vec<Error>,
    /// The ids of the episodes that can no longer be read in full, where the ids themselves are readable.
    pub hurt_episodes: Vec<String>,
}

impl Verification {
    /// Whether the file has no damage at all.
    pub fn is_sound(&self) -> bool {
        self.damage.is_empty()
    }
}

/// Checks `file` up to `commit`, or else up to its newest.
pub(crate) fn verify(
    file: Arc<dyn File>,
    commit: Option<&Commit>,
    interrupt: &Interrupt,
) -> Result<Verification> {
    let suspect = Suspect::new(file);
    let file: Arc<dyn File> = suspect.clone();
    // The commit is opened anew, so that no cached check or cached bytes can hide damage on the disk.
    let opened = commit.map_or_else(|| Store::read(&file), |commit| commit.reopen(&file).map(Arc::new));
    let mut found = match opened.and_then(|commit| check(&commit, interrupt)) {
        Err(error @ (Error::Corrupt { .. } | Error::NotADatabase { .. })) => {
            Verification { damage: vec![error], ..Verification::default() }
        }
        found => found?,
    };
    found.damage.splice(..0, suspect.damage());
    Ok(found)
}

fn check(commit: &Commit, interrupt: &Interrupt) -> Result<Verification> {
    let catalog = Arc::new(Catalog::open(commit, &Catalog::default())?);
    let mut damage = first_pages(commit)?;
    let mut live = Vec::new();
    for section in commit.sections.iter().chain([&commit.record]) {
        interrupt.check()?;
        live.extend(section.damage());
    }
    let broken_rules = if live.is_empty() { invariants::check(&catalog, interrupt)? } else { Vec::new() };
    let mut hurt_episodes = Vec::new();
    damage.extend(live.into_iter().chain(broken_rules));
    match catalog.heads() {
        Ok(heads) => {
            let before = damage.len();
            for (&head, done) in heads.iter().zip(1..) {
                interrupt.check()?;
                if let Err(fault) = read_whole(&catalog, head) {
                    hurt_episodes.push(head.id.to_owned());
                    damage.extend((before == 0).then_some(fault));
                }
                interrupt.report_episode(Stage::Verifying, done, heads.len());
            }
        }
        Err(fault) => damage.extend(damage.is_empty().then_some(fault)),
    }
    damage.extend(dead_space(commit)?);
    Ok(Verification { damage, hurt_episodes })
}

fn read_whole(catalog: &Arc<Catalog>, head: Record) -> Result<()> {
    let episode = EpisodeView::new(catalog, head)?;
    episode.metadata()?;
    episode.task_vector()?;
    episode
        .steps()?
        .iter()
        .try_for_each(|step| step.observation_vector().and(step.action_vector()).map(drop))?;
    let (dictionary, draft) = (&catalog.dictionary, Draft::whole(catalog, head)?);
    let mut objects: BTreeSet<_> = draft.objects.into_iter().collect();
    for goal in draft.steps.iter().map(|step| step.goal).chain([draft.goal]).collect::<BTreeSet<_>>() {
        objects.extend(dictionary.goal(goal)?);
    }
    for id in objects {
        for phrase in dictionary.object(id)?.records.iter().filter(|record| !record.is_mark()) {
            dictionary.text(phrase.text)?;
            (phrase.vector != ABSENT).then(|| dictionary.vector(phrase.vector)).transpose()?;
        }
    }
    Ok(())
}

fn first_pages(commit: &Commit) -> Result<Vec<Error>> {
    let mut damage: Vec<Error> = recovery::read_header(&*commit.file).err().into_iter().collect();
    // Read the slots twice: one that a writer is replacing looks torn once, but a damaged one looks so every
    // time.
    let readings = [recovery::read_slots(&*commit.file)?, recovery::read_slots(&*commit.file)?];
    for (index, offset) in SLOT_OFFSETS.into_iter().enumerate() {
        if readings[0][index] == readings[1][index] && !readings[1][index].is_valid() {
            damage.push(Error::corrupt(offset, "a commit slot fails its checksum; the next write mends it"));
        }
    }
    let mut pages = vec![0; FIRST_SECTION as usize];
    commit.file.read_at(0, &mut pages)?;
    pages[..size_of::<FileHeader>()].fill(0);
    SLOT_OFFSETS.iter().for_each(|&offset| pages[offset as usize..][..size_of::<Slot>()].fill(0));
    let stray = pages.iter().position(|&byte| byte != 0);
    damage.extend(stray.map(|offset| in_dead_space(Error::corrupt(offset as u64, "padding is not zero"))));
    Ok(damage)
}

/// Checks the superseded sections. Damage there loses nothing, but it is a warning about the disk.
fn dead_space(commit: &Commit) -> Result<Vec<Error>> {
    let mut live: Vec<_> =
        commit.sections.iter().chain([&commit.record]).map(|section| section.link()).collect();
    live.sort_by_key(|link| link.offset);
    let (mut damage, mut offset) = (Vec::new(), FIRST_SECTION);
    for next_live in live {
        while offset < next_live.offset {
            let header = Section::header_at(&*commit.file, offset)?
                .filter(|header| header.link().end() <= next_live.offset);
            let Some(header) = header else {
                damage.push(Error::corrupt(offset, "a section header fails its checksum"));
                break;
            };
            match Section::open(&commit.file, &header.link()) {
                Ok(section) => damage.extend(section.damage()),
                Err(error @ Error::Corrupt { .. }) => damage.push(error),
                Err(error) => return Err(error),
            }
            offset = header.link().end();
        }
        offset = next_live.end();
    }
    Ok(damage.into_iter().map(in_dead_space).collect())
}

fn in_dead_space(error: Error) -> Error {
    match error {
        Error::Corrupt { offset, problem } => {
            Error::corrupt(offset, format!("{problem} (in unused space, which compaction drops)"))
        }
        other => other,
    }
}
