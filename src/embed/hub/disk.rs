//! Writes files so that they appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use crate::embed::ModelError;

const PARTIAL_PREFIX: &str = ".episodb-partial-";

/// Writes `folder/file` by way of a temporary file in `folder`.
pub(super) fn write_whole(folder: &Path, file: &str, bytes: &[u8]) -> Result<(), ModelError> {
    let path = folder.join(file);
    let write = || -> io::Result<()> {
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        // `create_new` gives the usual permissions, where tempfile's own would shut out other users.
        let mut partial =
            tempfile::Builder::new().prefix(PARTIAL_PREFIX).make_in(folder, |path| File::create_new(path))?;
        partial.write_all(bytes)?;
        partial.as_file().sync_all()?;
        partial.persist(&path)?;
        Ok(())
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
