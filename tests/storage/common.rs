//! Helpers that several topics use.

use std::fs;
use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use episodb::{Database, Episode, Error, Result, Snapshot, Step};
use tempfile::TempDir;

/// A folder that lasts as long as the first value, and a path in it for a database.
pub fn scratch() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("memory.epdb");
    (folder, path)
}

pub fn file_names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

pub fn holds(path: &Path, text: &str) -> bool {
    fs::read(path).unwrap().windows(text.len()).any(|found| found == text.as_bytes())
}

pub fn episodes(snapshot: &Snapshot) -> Result<Vec<Episode>> {
    snapshot.episodes().map(|episode| episode?.to_episode()).collect()
}

/// The ids in the newest commit.
pub fn ids(database: &Database) -> Vec<String> {
    database
        .snapshot()
        .unwrap()
        .episodes()
        .map(Result::unwrap)
        .map(|episode| episode.id().to_owned())
        .collect()
}

pub fn episode(id: &str) -> Episode {
    let step = Step::new().observation(format!("{id} is seen")).observation_vector([0.6, 0.8, 0.0]);
    Episode::new(id).step(step.action("wait"))
}

/// Commits `episode`, in place of any with its id.
pub fn store(database: &Database, episode: Episode) -> Result<()> {
    let mut transaction = database.write()?;
    transaction.replace(episode)?;
    transaction.commit()
}

pub fn delete(database: &Database, id: &str) -> Result<()> {
    let mut transaction = database.write()?;
    assert!(transaction.delete(id)?);
    transaction.commit()
}

#[track_caller]
pub fn assert_sound(database: &Database) {
    let verification = database.snapshot().unwrap().verify().unwrap();
    assert!(verification.is_sound(), "{verification:?}");
}

/// Whether `result` is a success. The only other thing that it may be is a report of corruption.
#[track_caller]
pub fn succeeds<T>(result: Result<T>) -> bool {
    assert!(matches!(result, Ok(_) | Err(Error::Corrupt { .. })), "{:?}", result.err());
    result.is_ok()
}

/// Changes a real file behind the database's back.
pub fn overwrite(path: &Path, offset: usize, byte: u8) {
    let mut file = fs::File::options().write(true).open(path).unwrap();
    file.seek(SeekFrom::Start(offset as u64)).and_then(|_| file.write_all(&[byte])).unwrap();
}

/// Damage to one byte that no checksum can put right.
pub fn garbled(bytes: &[u8], offset: usize) -> Vec<u8> {
    let mut copy = bytes.to_vec();
    copy[offset] ^= 0x11;
    copy
}

pub fn flipped(bytes: &[u8], offset: usize) -> Vec<u8> {
    let mut copy = bytes.to_vec();
    copy[offset] ^= [0x01, 0xff, 0x80, 0x10, 0x04][offset % 5];
    copy
}
