//! A new file that takes its name only once it is whole.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};
use std::thread;

use anyhow::{Context, Result};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;
use tempfile::TempPath;

/// It is removed if it is dropped, or if the process is interrupted.
pub struct Unpublished {
    path: TempPath,
    folder: PathBuf,
}

impl Unpublished {
    /// An empty file in the folder of `destination`.
    pub fn beside(destination: &Path) -> Result<Self> {
        let create = || -> io::Result<Self> {
            let mut folder = path::absolute(destination)?;
            folder.pop();
            let mut signals = Signals::new([SIGINT, SIGTERM])?;
            let path = tempfile::Builder::new()
                .prefix("episodb-")
                .suffix(".partial")
                // The umask narrows this, as for any other new file.
                .permissions(Permissions::from_mode(0o666))
                .tempfile_in(&folder)?
                .into_temp_path();
            let abandoned = path.to_path_buf();
            thread::spawn(move || {
                for signal in &mut signals {
                    let _ = fs::remove_file(&abandoned);
                    let _ = emulate_default_handler(signal);
                }
            });
            Ok(Self { path, folder })
        };
        create().with_context(|| format!("cannot create {}", destination.display()))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Gives the file its name, durably, unless another has taken that. Returns whether it did.
    pub fn publish(self, destination: &Path) -> Result<bool> {
        let published = match self.path.persist_noclobber(destination) {
            Ok(()) => File::open(&self.folder).and_then(|folder| folder.sync_all()).map(|()| true),
            Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => Ok(false),
            Err(failure) => Err(failure.error),
        };
        published.with_context(|| format!("cannot create {}", destination.display()))
    }
}
