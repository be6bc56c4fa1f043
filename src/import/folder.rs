//! Finding the files of a folder that may hold episodes.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::ahead::BATCH_BYTES;
use super::error::ImportError;
use super::records::read_value;
use crate::conversation;

const EXTENSIONS: &[&str] =
    &["json", "jsonl", "ndjson", "traj", "csv", "tsv", "parquet", "log", "txt", "eval"];
/// The stems of documents that ship with data. They may quote a transcript, and are not read.
const PAPERS: &[&str] = &["readme", "license", "licence", "copying", "notice", "changelog", "citation"];

/// What is read as one file.
#[derive(Debug)]
pub(super) enum Found {
    File(PathBuf),
    /// A folder in which OpenHands keeps one conversation, and its files, an event each.
    Events(PathBuf, Vec<PathBuf>),
}

impl Found {
    /// About how much memory it takes to survey.
    pub fn bytes(&self) -> u64 {
        let paths = match self {
            Self::File(path) => std::slice::from_ref(path),
            Self::Events(_, paths) => paths,
        };
        let size = paths.iter().filter_map(|path| path.metadata().ok()).map(|file| file.len()).sum::<u64>();
        // Lines are read one at a time, so two files of any length can be.
        if paths.iter().all(|path| name_of(path).ends_with(".jsonl")) {
            size.min(BATCH_BYTES / 2)
        } else {
            size
        }
    }

    pub fn into_paths(self) -> Vec<PathBuf> {
        match self {
            Self::File(path) => vec![path],
            Self::Events(_, paths) => paths,
        }
    }
}

#[derive(Default)]
pub(super) struct Contents {
    /// In the order of their names.
    pub candidates: Vec<Found>,
    /// Harbor's results, which are read with their trajectories.
    pub verdicts: Vec<PathBuf>,
    /// What is not read, to be named in a note. The likes of `.DS_Store` and `README.md` are in neither list.
    pub others: Vec<PathBuf>,
}

/// A link to nothing is an error if it is named like a file of episodes, unless the caller `is_lenient`.
pub(super) fn contents(folder: &Path, is_lenient: bool) -> Result<Contents, ImportError> {
    let mut contents = Contents::default();
    let mut entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    while let Some(entry) = entries.next() {
        let entry = match entry {
            Ok(entry) => entry,
            // A link to a parent folder leads only to files that are being read already.
            Err(error) if error.loop_ancestor().is_some() => continue,
            // An editor's lock is a hidden link to nothing.
            Err(error) if error.depth() > 0 && error.path().is_some_and(is_hidden) => continue,
            Err(error) if error.depth() > 0 && (is_lenient || error.path().is_some_and(is_stray_link)) => {
                contents.others.extend(error.path().map(Path::to_owned));
                continue;
            }
            Err(error) => {
                let name = error.path().unwrap_or(folder).display().to_string();
                return Err(ImportError::read(
                    &name,
                    error.into_io_error().unwrap_or_else(|| io::ErrorKind::Other.into()),
                ));
            }
        };
        if entry.file_type().is_dir() && (entry.depth() == 0 || !is_hidden(entry.path())) {
            if contents.add_whole(entry.path(), entry.depth() == 0) {
                entries.skip_current_dir();
            }
            continue;
        }
        let name = entry.file_name().to_string_lossy().to_ascii_lowercase();
        let extension =
            name.strip_suffix(".gz").unwrap_or(&name).rsplit_once('.').map_or("", |(_, extension)| extension);
        let stem = name.split('.').next().unwrap_or_default();
        let is_readable = entry.file_type().is_file() && EXTENSIONS.contains(&extension);
        // Gemini CLI's checkpoints repeat its chats.
        let is_copy = name.starts_with("checkpoint") && entry.path().with_file_name("chats").is_dir();
        let is_aside = is_copy
            || is_hidden(entry.path())
            || PAPERS.contains(&stem) && (extension == "txt" || !is_readable);
        match (entry.file_type().is_dir(), is_readable) {
            (true, _) => {
                entries.skip_current_dir();
                contents.others.push(entry.into_path());
            }
            (_, true) if !is_aside => contents.candidates.push(Found::File(entry.into_path())),
            (_, false) if is_aside => {}
            _ => contents.others.push(entry.into_path()),
        }
    }
    Ok(contents)
}

impl Contents {
    /// Deals with a folder that a known tool has laid out, and returns whether it is one.
    fn add_whole(&mut self, folder: &Path, is_named: bool) -> bool {
        let agent = folder.join("agent");
        if agent.join("trajectory.json").is_file() && folder.join("result.json").is_file() {
            // The rest of a Harbor trial is the same run again, in the agent's own logs.
            let is_part =
                |path: &PathBuf| name_of(path).starts_with("trajectory") && name_of(path).ends_with(".json");
            self.candidates.extend(files_in(&agent).filter(is_part).map(Found::File));
            self.verdicts.push(folder.join("result.json"));
            return true;
        }
        // Claude Code and Gemini CLI put long outputs here, which may be any file at all.
        let is_output = !is_named && ["tool-results", "tool-outputs"].contains(&&*name_of(folder));
        let number = |path: &PathBuf| {
            name_of(path).trim_start_matches("event-").split(['-', '.']).next()?.parse::<u64>().ok()
        };
        let mut events = match &*name_of(folder) {
            "events" => Vec::from_iter(files_in(folder).filter(|path| number(path).is_some())),
            "event_cache" if folder.with_file_name("events").is_dir() => return true,
            _ => return is_output,
        };
        events.sort_by_key(number);
        let is_event = |path| {
            read_value("", &mut File::open(path).ok()?, |event| Ok(conversation::is_event(event))).ok()
        };
        let holds_events = events.first().and_then(is_event) == Some(true);
        self.candidates.extend(holds_events.then(|| Found::Events(folder.to_owned(), events)));
        holds_events
    }
}

fn is_stray_link(path: &Path) -> bool {
    path.is_symlink() && path.extension().is_none()
}

fn name_of(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    WalkDir::new(folder)
        .min_depth(1)
        .max_depth(1)
        .sort_by_file_name()
        .into_iter()
        .flatten()
        .map(DirEntry::into_path)
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
