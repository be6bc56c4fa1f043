//! Finding the files of a folder that may hold episodes.

use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::error::ImportError;

const EXTENSIONS: &[&str] = &["json", "jsonl", "ndjson", "traj", "csv", "tsv", "parquet", "log", "txt"];
/// The stems of documents that ship with data. They may quote a transcript, and are not read.
const PAPERS: &[&str] = &["readme", "license", "licence", "copying", "notice", "changelog", "citation"];

#[derive(Default)]
pub(super) struct Contents {
    /// In the order of their names.
    pub candidates: Vec<PathBuf>,
    /// What is not read, to be named in a note. The likes of `.DS_Store` and `README.md` are in neither list.
    pub others: Vec<PathBuf>,
}

pub(super) fn contents(folder: &Path) -> Result<Contents, ImportError> {
    let mut contents = Contents::default();
    let mut entries = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
    while let Some(entry) = entries.next() {
        let entry = match entry {
            Ok(entry) => entry,
            // A link to a parent folder leads only to files that are being read already.
            Err(error) if error.loop_ancestor().is_some() => continue,
            // An editor's lock is a hidden link to nothing.
            Err(error) if error.depth() > 0 && error.path().is_some_and(is_hidden) => continue,
            Err(error) => {
                let name = error.path().unwrap_or(folder).display().to_string();
                return Err(ImportError::read(
                    &name,
                    error.into_io_error().unwrap_or_else(|| io::ErrorKind::Other.into()),
                ));
            }
        };
        let name = entry.file_name().to_string_lossy().to_ascii_lowercase();
        let extension =
            name.strip_suffix(".gz").unwrap_or(&name).rsplit_once('.').map_or("", |(_, extension)| extension);
        let stem = name.split('.').next().unwrap_or_default();
        let is_readable = entry.file_type().is_file() && EXTENSIONS.contains(&extension);
        let is_aside =
            is_hidden(entry.path()) || PAPERS.contains(&stem) && (extension == "txt" || !is_readable);
        match (entry.file_type().is_dir(), is_readable) {
            (true, _) if is_hidden(entry.path()) => {
                entries.skip_current_dir();
                contents.others.push(entry.into_path());
            }
            (true, _) => {}
            (_, true) if !is_aside => contents.candidates.push(entry.into_path()),
            (_, false) if is_aside => {}
            _ => contents.others.push(entry.into_path()),
        }
    }
    Ok(contents)
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
