//! Owners, groups and permissions.

use std::fs::{File, OpenOptions, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::Path;

use super::attributes;
use crate::storage::medium::Access;

/// Options that give a new file the permissions `mode`, less the umask.
pub fn creating_with(mode: u32) -> OpenOptions {
    File::options().mode(mode).to_owned()
}

pub fn access_of(file: &File) -> io::Result<Access> {
    let found = file.metadata()?;
    let mode = if attributes::has_access_list(file)? { Access::OWNER_ALONE.mode } else { found.mode() };
    Ok(Access { mode, group: found.gid() })
}

pub fn access_at(path: &Path) -> io::Result<Access> {
    access_of(&File::open(path)?)
}

/// Gives a new file the group of `source` if that affects who may read it, and no wider permissions than
/// `source`.
pub fn inherit(new: &File, source: Access) -> io::Result<()> {
    if source.widest_mode_in(new.metadata()?.gid()) != source.widest_mode() {
        // This fails unless we are in that group. `narrow` then takes the group's rights away.
        let _ = fchown(new, None, Some(source.group));
    }
    narrow(new, source)
}

/// Shuts out of `file` everyone who may not read `source`.
pub fn restrict(file: &File, source: Access) -> io::Result<()> {
    if source.is_public() { Ok(()) } else { narrow(file, source) }
}

fn narrow(file: &File, source: Access) -> io::Result<()> {
    // An access list may admit anyone, and with one the mode does not say what the group may do.
    let drops_list = !source.is_public() && attributes::has_access_list(file)?;
    let own = file.metadata()?;
    let widest = if drops_list { Access::OWNER_ALONE.mode } else { source.widest_mode_in(own.gid()) };
    let narrowed = file.set_permissions(Permissions::from_mode(own.mode() & widest));
    match narrowed.and_then(|()| if drops_list { attributes::remove_access_list(file) } else { Ok(()) }) {
        // The file system has no permissions, or the file is another user's, who has chosen its readers.
        Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::Unsupported) => Ok(()),
        outcome => outcome,
    }
}

/// Gives the file at `copy` the owner, group, permissions and extended attributes of `original`, or fails.
pub fn keep_access(original: &Path, copy: &Path) -> io::Result<()> {
    let (original, copy) = (File::open(original)?, File::open(copy)?);
    let (wanted, found) = (original.metadata()?, copy.metadata()?);
    if (wanted.uid(), wanted.gid()) != (found.uid(), found.gid()) {
        fchown(&copy, Some(wanted.uid()), Some(wanted.gid())).map_err(|_| {
            let (user, group) = (wanted.uid(), wanted.gid());
            let problem = format!(
                "a new file would not be of user {user} and group {group}, as this one is; do it as that user"
            );
            io::Error::new(ErrorKind::PermissionDenied, problem)
        })?;
    }
    attributes::copy(&original, &copy)?;
    if copy.metadata()?.mode() == wanted.mode() { Ok(()) } else { copy.set_permissions(wanted.permissions()) }
}
