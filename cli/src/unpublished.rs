//! A new file that takes its name only once it is whole.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempPath;

/// It is removed if it is dropped, or on Unix if the process is interrupted.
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
            let remove_on_interrupt = watch_for_interrupts()?;
            // `create_new` gives the usual permissions, where tempfile's own would shut out other users.
            let path = tempfile::Builder::new()
                .prefix("episodb-")
                .suffix(".partial")
                .make_in(&folder, |path| File::create_new(path))?
                .into_temp_path();
            remove_on_interrupt(path.to_path_buf());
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
            Ok(()) => sync_name(&self.folder, destination).map(|()| true),
            Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => Ok(false),
            Err(failure) => Err(failure.error),
        };
        published.with_context(|| format!("cannot create {}", destination.display()))
    }
}

/// Windows cannot flush a folder, and logs a rename with the file.
fn sync_name(folder: &Path, file: &Path) -> io::Result<()> {
    if cfg!(windows) { File::options().write(true).open(file) } else { File::open(folder) }?.sync_all()
}

/// Holds interrupts back until the returned function is told which file they should remove.
#[cfg(unix)]
fn watch_for_interrupts() -> io::Result<impl FnOnce(PathBuf)> {
    use signal_hook::consts::{SIGINT, SIGTERM};

    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    Ok(move |abandoned: PathBuf| {
        std::thread::spawn(move || {
            for signal in &mut signals {
                let _ = std::fs::remove_file(&abandoned);
                let _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        });
    })
}

#[cfg(not(unix))]
fn watch_for_interrupts() -> io::Result<impl FnOnce(PathBuf)> {
    Ok(drop)
}
