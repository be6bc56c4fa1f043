//! One model's folder in the cache, laid out as Hugging Face's own libraries do so that they share it.

use std::fs;
use std::path::{Path, PathBuf};

use super::Progress;
use super::client::Client;
use super::disk::{lock, write_whole};
use super::name::{ModelName, is_commit};
use crate::Embedder;
use crate::embed::files::{ALL_FILES, SETTINGS_FILES};
use crate::embed::identity::{DEFAULT_FINGERPRINT, Origin};
use crate::embed::settings::Settings;
use crate::embed::{ModelError, ModelFiles, SentenceModel};

pub(super) struct CacheEntry<'a> {
    name: ModelName<'a>,
    folder: PathBuf,
}

impl<'a> CacheEntry<'a> {
    pub fn new(cache: &Path, name: ModelName<'a>) -> Self {
        Self { name, folder: cache.join(name.cache_folder()) }
    }

    pub fn snapshot(&self, commit: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit)
    }

    /// Returns the model's commit, if all its files are here.
    pub fn complete_commit(&self) -> Option<String> {
        self.known_commit().filter(|commit| ALL_FILES.iter().all(|file| self.has(commit, file)))
    }

    /// Downloads the files that are missing, and returns their commit.
    pub fn complete(&self, client: &Client, report: &dyn Fn(Progress)) -> Result<String, ModelError> {
        let known = self.known_commit();
        let commit = known.clone().map_or_else(|| client.commit_of(self.name), Ok)?;
        let _lock = lock(&self.folder)?;
        let download = |files: &[&'static str]| {
            files.iter().filter(|file| !self.has(&commit, file)).try_for_each(|file| {
                let bytes = client.download(ModelName { revision: &commit, ..self.name }, file, report)?;
                write_whole(&self.folder, &format!("snapshots/{commit}/{file}"), &bytes)
            })
        };
        // A model that would be refused is refused before its weights are downloaded.
        download(&SETTINGS_FILES)?;
        Settings::take_from(&mut ModelFiles::read(&self.snapshot(&commit), &SETTINGS_FILES)?)
            .map_err(|error| self.blame(error))?;
        download(&ALL_FILES)?;
        if known.is_none() {
            write_whole(&self.folder, &self.reference(), commit.as_bytes())?;
        }
        Ok(commit)
    }

    pub fn load(&self, commit: &str) -> Result<SentenceModel, ModelError> {
        let model = SentenceModel::from_dir(self.snapshot(commit)).map_err(|error| self.blame(error))?;
        let fingerprint = model.id().fingerprint().to_owned();
        let name = ModelName { revision: commit, ..self.name };
        if name.is_default() && fingerprint != DEFAULT_FINGERPRINT {
            return Err(self.damaged("its files are not those of the pinned revision".into()));
        }
        Ok(model.named_after(Origin { name: name.to_string(), fingerprint }))
    }

    fn known_commit(&self) -> Option<String> {
        if is_commit(self.name.revision) {
            return Some(self.name.revision.to_owned());
        }
        let commit = fs::read_to_string(self.folder.join(self.reference())).ok()?;
        is_commit(commit.trim()).then(|| commit.trim().to_owned())
    }

    fn reference(&self) -> String {
        format!("refs/{}", self.name.revision)
    }

    fn has(&self, commit: &str, file: &str) -> bool {
        self.snapshot(commit).join(file).is_file()
    }

    /// The user did not put these files here, so an invalid one is reported with its whereabouts.
    fn blame(&self, error: ModelError) -> ModelError {
        match error {
            ModelError::InvalidFile { file, reason } => self.damaged(format!("{file}: {reason}")),
            other => other,
        }
    }

    fn damaged(&self, reason: String) -> ModelError {
        ModelError::DamagedCache { folder: self.folder.clone(), reason }
    }
}
