//! Atomic file creation: a file gets its name only once it is complete. Every file that episodb makes is made
//! this way.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};
use std::path::{self, Path, PathBuf};
use std::process;
use std::sync::{Mutex, MutexGuard};

use super::errors::failed;
use super::{Access, system};
use crate::error::{Error, Result};
use crate::mutex::hold;

pub(crate) const PARTIAL_PREFIX: &str = ".episodb-partial-";
/// The most symbolic links to follow, which is Linux's own limit.
const MOST_LINKS: usize = 40;

/// The temporary names in use, each with its process, so that a forked child leaves its parent's alone.
static PARTIAL_FILES: Mutex<Vec<(u32, PathBuf)>> = Mutex::new(Vec::new());

fn partial_files() -> MutexGuard<'static, Vec<(u32, PathBuf)>> {
    hold(&PARTIAL_FILES)
}

/// Removes the unfinished files of this process, for a program that is about to exit on a signal.
///
/// On most of Linux's file systems they have no name, and vanish however the process ends.
pub fn remove_partial_files() {
    remove_partial(|_| true);
}

fn remove_partial(is_chosen: impl Fn(&Path) -> bool) {
    let is_due = |(owner, path): &mut (u32, PathBuf)| *owner == process::id() && is_chosen(path);
    let due: Vec<_> = partial_files().extract_if(.., is_due).collect();
    due.iter().for_each(|(_, path)| drop(fs::remove_file(path)));
}

/// Where symbolic links lead from `path`, whether or not there is a file.
pub(crate) fn follow_links(path: &Path) -> PathBuf {
    let follow = |path: &PathBuf| Some(path.parent()?.join(fs::read_link(path).ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(MOST_LINKS).last().unwrap_or_default()
}

/// A file being written, which nobody sees before [`publish`](Self::publish). Dropping it leaves no trace.
#[derive(Debug)]
pub struct NewFile {
    pub(super) file: File,
    /// Where it can be opened for now.
    pub(super) path: PathBuf,
    /// Its temporary name. An unnamed file is linked here just before it is renamed over another.
    temporary: PathBuf,
    destination: PathBuf,
    /// The destination as the caller gave it.
    shown: PathBuf,
    replaces: bool,
}

impl NewFile {
    /// Begins a file at `path`, which must not exist. Only those who may read `source` will be able to read
    /// it.
    pub(crate) fn create(path: &Path, source: Access) -> Result<Self> {
        if path.symlink_metadata().is_ok() {
            return Err(Error::AlreadyExists { path: path.to_owned() });
        }
        Self::made_from(source, path, false).map_err(failed("create", path))
    }

    /// Begins a file that replaces any at `path`, keeping that one's owner and permissions where possible.
    #[cfg_attr(not(feature = "report"), allow(dead_code))]
    pub(crate) fn replacing(path: &Path, source: Access) -> io::Result<Self> {
        if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
            return Err(io::Error::other("it is a folder or a device, not a file"));
        }
        let real = follow_links(path);
        system::check_not_mounted(&real)?;
        let mut new = Self::made_from(source, &real, true)?;
        path.clone_into(&mut new.shown);
        if real.exists() {
            // If the old file's owner cannot be copied, at least grant no more access than it did.
            system::keep_access(&real, &new.path)
                .or_else(|_| system::restrict(&new.file, Access::at(&real)?))?;
            system::restrict(&new.file, source)?;
        }
        Ok(new)
    }

    pub(super) fn made_from(source: Access, path: &Path, replaces: bool) -> io::Result<Self> {
        let name = format!("{PARTIAL_PREFIX}{:016x}", RandomState::new().hash_one(process::id()));
        let new = Self::begin(path, name.as_ref(), source.widest_mode(), replaces)?;
        system::inherit(&new.file, source)?;
        Ok(new)
    }

    /// Begins a file with the permissions `mode`, less the umask. If it needs a name meanwhile, that is
    /// `name`.
    pub(super) fn begin(path: &Path, name: &Path, mode: u32, replaces: bool) -> io::Result<Self> {
        let destination = path::absolute(path)?;
        let temporary = destination.with_file_name(name);
        let (file, present) = match temporary.parent().and_then(|folder| system::create_unnamed(folder, mode))
        {
            Some(unnamed) => unnamed,
            None => {
                let file =
                    system::creating_with(mode).read(true).write(true).create_new(true).open(&temporary)?;
                partial_files().push((process::id(), temporary.clone()));
                (file, temporary.clone())
            }
        };
        Ok(Self { file, path: present, temporary, destination, shown: path.to_owned(), replaces })
    }

    /// Gives the file its name, durably.
    pub fn publish(self) -> Result<()> {
        let shown = self.shown.clone();
        self.finish().map_err(|source| match source.kind() {
            ErrorKind::AlreadyExists => Error::AlreadyExists { path: shown },
            _ => failed("write", &shown)(source),
        })
    }

    pub(crate) fn finish(self) -> io::Result<()> {
        let destination = self.destination.clone();
        system::sync(&self.file, File::sync_all)?;
        self.install()?;
        system::sync_name(&destination)
    }

    /// Gives the file its name, atomically. The caller must sync the contents before, and the name after.
    pub(super) fn install(self) -> io::Result<()> {
        if !self.replaces {
            return match self.link_to(&self.destination) {
                // Some file systems have no hard links, so fall back to a rename.
                Err(_) if self.path == self.temporary && self.destination.symlink_metadata().is_err() => {
                    self.rename()
                }
                linked => linked,
            };
        }
        if self.path != self.temporary {
            partial_files().push((process::id(), self.temporary.clone()));
            self.link_to(&self.temporary)?;
        }
        self.rename()
    }

    fn link_to(&self, name: &Path) -> io::Result<()> {
        system::link(&self.path, name)?;
        // Its count of links has changed, which a sync of the folder need not cover.
        system::sync(&self.file, File::sync_all)
    }

    fn rename(&self) -> io::Result<()> {
        fs::rename(&self.temporary, &self.destination)?;
        partial_files().retain(|(_, path)| *path != self.temporary);
        Ok(())
    }
}

impl Write for NewFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for NewFile {
    fn drop(&mut self) {
        remove_partial(|path| path == self.temporary);
    }
}

impl Access {
    /// The permissions and group of the file at `path`.
    #[cfg_attr(not(feature = "import"), allow(dead_code))]
    pub(crate) fn at(path: &Path) -> io::Result<Self> {
        system::access_at(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A new file with a temporary name, as on systems that have no unnamed files.
    fn named(destination: &Path, replaces: bool) -> NewFile {
        let path = destination.with_file_name("partial");
        let mut file = File::create_new(&path).unwrap();
        file.write_all(b"new").unwrap();
        partial_files().push((process::id(), path.clone()));
        let (destination, shown) = (destination.to_owned(), destination.to_owned());
        NewFile { file, temporary: path.clone(), path, destination, shown, replaces }
    }

    #[test]
    fn a_temporary_name_is_gone_whatever_becomes_of_the_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("page");
        let found =
            || (fs::read_dir(&folder).unwrap().count(), fs::read_to_string(&path).unwrap_or_default());
        drop(named(&path, false));
        assert_eq!(found(), (0, "".into()));
        named(&path, false).publish().unwrap();
        assert_eq!(found(), (1, "new".into()));
        fs::write(&path, "old").unwrap();
        assert!(matches!(named(&path, false).publish(), Err(Error::AlreadyExists { .. })));
        assert_eq!(found(), (1, "old".into()));
        named(&path, true).publish().unwrap();
        assert_eq!(found(), (1, "new".into()));
    }
}
