//! One model's folder in the cache, laid out as Hugging Face's own libraries do so that they share it.

use std::fs;
use std::path::{Path, PathBuf};

use super::client::Client;
use super::disk::{lock, write_whole};
use super::name::{ModelName, is_commit};
use crate::Embedder;
use crate::embed::files::{OPTIONAL_FILES, REQUIRED_FILES, SETTINGS_FILES};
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

    /// Returns the model's commit, if the files that every model has are here.
    pub fn loadable_commit(&self) -> Option<String> {
        self.known_commit().filter(|commit| REQUIRED_FILES.iter().all(|file| self.has(commit, file)))
    }

    /// Whether the hub has been asked for the optional files too.
    pub fn is_complete(&self, commit: &str) -> bool {
        self.optional_files_to_ask_for(commit).next().is_none()
    }

    /// Downloads the files that are missing, and returns their commit.
    pub fn complete(&self, client: &Client) -> Result<String, ModelError> {
        let known = self.known_commit();
        let commit = known.clone().map_or_else(|| client.commit_of(self.name), Ok)?;
        let _lock = lock(&self.folder)?;
        let name = ModelName { revision: &commit, ..self.name };
        let keep = |file: &str, bytes: &[u8]| {
            write_whole(&self.folder, &format!("snapshots/{commit}/{file}"), bytes)
        };
        let download_missing = |files: &[&'static str]| {
            let mut missing = files.iter().filter(|file| !self.has(&commit, file));
            missing.try_for_each(|file| keep(file, &client.download(name, file)?))
        };
        // A model that would be refused is refused before its weights are downloaded.
        download_missing(&SETTINGS_FILES)?;
        for file in self.optional_files_to_ask_for(&commit) {
            match client.download_optional(name, file)? {
                Some(bytes) => keep(file, &bytes)?,
                None => write_whole(&self.folder, &absence(&commit, file), b"")?,
            }
        }
        Settings::take_from(&mut ModelFiles::read(&self.snapshot(&commit), &SETTINGS_FILES)?)
            .map_err(|error| self.blame(error))?;
        download_missing(&REQUIRED_FILES)?;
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

    /// The optional files not yet known to be present or absent. The default model needs none of them.
    fn optional_files_to_ask_for(&self, commit: &str) -> impl Iterator<Item = &'static str> {
        let is_known = move |file| self.has(commit, file) || self.folder.join(absence(commit, file)).exists();
        OPTIONAL_FILES.into_iter().filter(move |file| !self.name.is_default() && !is_known(file))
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

    /// Reports an invalid file as a damaged cache, with its folder, since the user did not put it there.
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

/// The empty file which records that a commit has no such file.
fn absence(commit: &str, file: &str) -> String {
    format!(".no_exist/{commit}/{file}")
}
