//! Importing logs again whenever they change.

use std::path::PathBuf;

use super::error::ImportError;
use super::files::Import;
use super::folder::{self, Found};
use super::receipts::stamp;

/// Files and folders that agents are still writing to, from [`Import::watch`].
///
/// It holds no file open. Call [`changes`](Self::changes) every second or so, and store what it gives.
///
/// ```
/// # let folder = tempfile::tempdir().unwrap();
/// # let logs = folder.path();
/// let memory = episodb::Database::in_memory()?;
/// let mut watch = episodb::import::Import::new().watch([logs]);
/// std::fs::write(logs.join("chat.jsonl"), r#"{"role": "user", "content": "Make tea."}"#).unwrap();
/// if let Some(import) = watch.changes()? {
///     import.run(&memory, |_| {})?;
///     watch.stored(import);
/// }
/// assert!(watch.changes()?.is_none());
/// # Ok::<(), episodb::import::ImportError>(())
/// ```
#[derive(Debug)]
pub struct Watch {
    /// It has the options and the receipts, and no files.
    import: Import,
    paths: Vec<PathBuf>,
    /// How the files were at the last look, and at the last look whose changes were stored.
    seen: Vec<(PathBuf, String)>,
    stored: Option<Vec<(PathBuf, String)>>,
}

impl Watch {
    pub(super) fn new(import: Import, paths: Vec<PathBuf>) -> Self {
        Self { import, paths, seen: Vec::new(), stored: None }
    }

    /// An import of the files, unless none has changed since the last one that was [stored](Self::stored).
    ///
    /// It skips bad records, since one file that is being written must not hold up the others. A path must
    /// exist at the first call.
    pub fn changes(&mut self) -> Result<Option<Import>, ImportError> {
        match self.look() {
            Err(error) if self.stored.is_some() && error.is_passing() => Ok(None),
            looked => looked,
        }
    }

    /// Says that `import` has been committed.
    pub fn stored(&mut self, import: Import) {
        self.import = import.emptied();
        self.stored = Some(std::mem::take(&mut self.seen));
    }

    fn look(&mut self) -> Result<Option<Import>, ImportError> {
        let mut files = Vec::new();
        for path in &self.paths {
            match path.metadata().map_err(|cause| ImportError::read(&path.display().to_string(), cause)) {
                Ok(kind) if kind.is_dir() => {
                    let contents = folder::contents(path, true)?;
                    files.extend(
                        contents.candidates.into_iter().flat_map(Found::into_paths).chain(contents.verdicts),
                    );
                }
                Err(error) if self.stored.is_none() || !error.is_passing() => return Err(error),
                _ => files.push(path.clone()),
            }
        }
        self.seen = files
            .into_iter()
            .filter_map(|path| Some((path.clone(), stamp(&path.metadata().ok()?))))
            .collect();
        if self.stored.as_ref() == Some(&self.seen) {
            return Ok(None);
        }
        let mut import = self.import.like();
        self.paths.iter().filter(|path| path.exists()).try_for_each(|path| import.add_file(path))?;
        Ok(Some(import))
    }
}
