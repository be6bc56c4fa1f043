//! The read-only databases that a handle reads its own file over.

use std::sync::{Arc, Mutex};

use super::Database;
use super::shared::Shared;
use crate::error::{Error, Result};
use crate::limits;
use crate::mutex::hold;
use crate::write::{Stack, StackedFile, Version};

/// The lowest first.
#[derive(Clone, Default)]
pub(super) struct Bases {
    files: Vec<Arc<Shared>>,
    last: Arc<Mutex<Option<Arc<Stack>>>>,
}

impl Bases {
    /// These, and over them `base` with its own.
    pub fn and(&self, base: &Database) -> Result<Self> {
        if !base.scope.is_empty() {
            return Err(Error::invalid("the base", "it is scoped: scope the database over it instead"));
        }
        let files = [&self.files[..], &base.bases.files, std::slice::from_ref(&base.shared)].concat();
        limits::check("the database", files.len(), "bases", limits::BASES)?;
        Ok(Self { files, last: Arc::default() })
    }

    /// What is meant only to hide a base's episode would otherwise delete it.
    pub fn check_not_among(&self, top: &Shared) -> Result<()> {
        let real = |file: &Shared| file.path.as_ref()?.canonicalize().ok();
        match self.files.iter().filter_map(|base| real(base)).any(|base| Some(base) == real(top)) {
            true => Err(Error::invalid("the base", "it is the database itself")),
            false => Ok(()),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// The newest commit of each, under `version` of the file `top`.
    pub fn under(&self, top: &Shared, version: Arc<Version>) -> Result<Arc<Version>> {
        if self.is_empty() {
            return Ok(version);
        }
        let file = |shared: &Shared, version| StackedFile { version, path: shared.path.clone() };
        let bases = self.files.iter().map(|base| Ok(file(base, base.latest()?)));
        let files = bases.chain([Ok(file(top, version))]).collect::<Result<Vec<_>>>()?;
        let last = hold(&self.last).clone();
        if let Some(last) = last.as_ref().filter(|last| last.is_of(&files)) {
            return Ok(last.version.clone());
        }
        let stack = Arc::new(Stack::new(&files, last.as_deref())?);
        *hold(&self.last) = Some(stack.clone());
        Ok(stack.version.clone())
    }
}
