//! Files that the user names.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use episodb::request::{Request, read_requests};
use episodb::{Conversation, Database, Snapshot, State, import};

/// A database for work that embeds nothing.
pub fn snapshot(path: &Path) -> Result<Snapshot> {
    Ok(Database::open_read_only(path)?.snapshot()?)
}

pub fn state(path: &Path) -> Result<State> {
    let (name, reader) = open(path)?;
    Ok(import::read_state(&name, reader)?)
}

pub fn state_if_given(path: &Option<PathBuf>) -> Result<Option<State>> {
    path.as_deref().map(state).transpose()
}

pub fn conversation_if_given(path: &Option<PathBuf>) -> Result<Option<Conversation>> {
    let read = |path| open(path).and_then(|(name, reader)| Ok(Conversation::read(&name, reader)?));
    path.as_deref().map(read).transpose()
}

pub fn requests(path: &Path, answer: impl FnMut(Vec<Request>) -> Result<()>) -> Result<()> {
    let (name, reader) = open(path)?;
    read_requests(&name, reader, answer)
}

/// The file, or standard input for `-`, and what to call it.
fn open(path: &Path) -> Result<(String, Box<dyn Read>)> {
    if path == "-" {
        return Ok(("standard input".into(), Box::new(io::stdin().lock())));
    }
    let name = path.display().to_string();
    let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
    Ok((name, Box::new(file)))
}
