//! Giving files their names.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD};

/// A file in `folder` with no name, and a path that leads to it while it is open.
#[cfg(target_os = "linux")]
pub fn create_unnamed(folder: &Path, mode: u32) -> Option<(File, PathBuf)> {
    use std::os::fd::AsRawFd;

    use rustix::fs::OFlags;

    let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(folder, flags, mode.into()).ok()?);
    let path = PathBuf::from(format!("/proc/self/fd/{}", file.as_raw_fd()));
    path.exists().then_some((file, path))
}

#[cfg(not(target_os = "linux"))]
pub fn create_unnamed(_folder: &Path, _mode: u32) -> Option<(File, PathBuf)> {
    None
}

/// Gives the file that `path` leads to another name, which must be free.
pub fn link(path: &Path, name: &Path) -> io::Result<()> {
    Ok(rustix::fs::linkat(CWD, path, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
}

pub fn sync_name(path: &Path) -> io::Result<()> {
    super::sync(&File::open(path.parent().unwrap_or(path))?, File::sync_all)
}

/// Refuses a file that is a mount point or has other hard links, since a rename would not replace it
/// everywhere.
pub fn check_replaceable(path: &Path) -> io::Result<()> {
    check_not_mounted(path)?;
    match fs::metadata(path)?.nlink() {
        0 | 1 => Ok(()),
        links => Err(io::Error::other(format!(
            "it has {links} hard links, which would become separate databases; use symbolic links"
        ))),
    }
}

pub fn check_not_mounted(path: &Path) -> io::Result<()> {
    if is_mounted(path) {
        return Err(io::Error::other(
            "it is mounted by itself, so no file can take its place; mount its folder",
        ));
    }
    Ok(())
}

#[cfg(target_os = "linux")]
fn is_mounted(path: &Path) -> bool {
    use rustix::fs::{StatxAttributes, StatxFlags, statx};

    let found = statx(CWD, path, AtFlags::empty(), StatxFlags::empty());
    found.is_ok_and(|found| found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT))
}

#[cfg(not(target_os = "linux"))]
fn is_mounted(_path: &Path) -> bool {
    false
}
