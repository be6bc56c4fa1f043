//! Making a report, and putting it in a file.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use super::contents::Contents;
use super::options::Report;
use super::page::{SIGNATURE, render};
use crate::Snapshot;
use crate::error::{Error, Result};

/// A finished report.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Page {
    /// The whole document.
    pub html: String,
    /// How many episodes it shows.
    pub episodes: u64,
    /// How many earlier ones pass the filter too, and count only in its totals.
    pub left_out: u64,
}

impl Report {
    /// Makes the page.
    pub fn render(&self, snapshot: &Snapshot) -> Result<Page> {
        let contents = Contents::gather(self, snapshot)?;
        Ok(Page { html: render(&contents)?, episodes: contents.shown(), left_out: contents.left_out() })
    }

    /// Makes the page, and writes it to a file that only those who may read the database can read.
    ///
    /// It replaces an earlier report, and no other file.
    pub fn write(&self, snapshot: &Snapshot, path: impl AsRef<Path>) -> Result<Page> {
        let (path, page) = (path.as_ref(), self.render(snapshot)?);
        let failed = |source| Error::Io { action: "write", path: path.to_owned(), source };
        if !is_replaceable(path).map_err(failed)? {
            return Err(failed(io::Error::other("it exists and is not a report; name another file")));
        }
        if path.exists() && !path.is_file() {
            // A device or a pipe is written to, and not replaced.
            return fs::write(path, &page.html).map(|()| page).map_err(failed);
        }
        let mut file = snapshot.replace_file(path)?;
        file.write_all(page.html.as_bytes()).map_err(failed)?;
        file.publish().map(|()| page)
    }
}

/// Only an earlier report is overwritten, and so never the database, by whatever name.
fn is_replaceable(path: &Path) -> io::Result<bool> {
    let mut start = Vec::new();
    if path.is_file() {
        File::open(path)?.take(SIGNATURE.len() as u64).read_to_end(&mut start)?;
    }
    Ok(SIGNATURE.as_bytes().starts_with(&start))
}
