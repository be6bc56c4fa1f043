//! Writes files so that they appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use crate::embed::ModelError;
use crate::storage::medium::{Access, NewFile, PARTIAL_PREFIX};

/// Writes `folder/file`, whole or not at all.
pub(super) fn write_whole(folder: &Path, file: &str, bytes: &[u8]) -> Result<(), ModelError> {
    let path = folder.join(file);
    let write = || -> io::Result<()> {
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        // A link may lead to a blob that other revisions share.
        if path.is_symlink() {
            fs::remove_file(&path)?;
        }
        let mut new = NewFile::replacing(&path, Access::ANYONE)?;
        new.write_all(bytes)?;
        new.finish()
    };
    write().map_err(|cause| ModelError::io(&path, cause))
}

/// Waits until no other download is filling `folder`, and clears away what a killed one left.
/// The lock lasts as long as the returned file.
pub(super) fn lock(folder: &Path) -> Result<File, ModelError> {
    let lock = || -> io::Result<File> {
        fs::create_dir_all(folder)?;
        let lock =
            File::options().create(true).truncate(false).write(true).open(folder.join(".episodb-lock"))?;
        lock.lock()?;
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with(PARTIAL_PREFIX) {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(lock)
    };
    lock().map_err(|cause| ModelError::io(folder, cause))
}
