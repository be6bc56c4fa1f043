//! The options of an import, and its files, which are checked and surveyed as they are added.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::ahead::in_batches;
use super::error::{ImportError, Place};
use super::family::Family;
use super::folder::{self, Found};
use super::input::{Content, Input, Survey};
use super::options::{Field, Format, OnConflict, Options};
use super::receipts::{Receipts, receipt};
use super::source::no_copy;
use super::watch::Watch;
use super::workload::Workload;
use crate::pattern::compile;
use crate::{Secrets, Snapshot};

/// How many of the files that a folder's import passes over are named.
const FILES_NAMED: usize = 20;

/// Trajectory files on their way into a database.
///
/// Each is read through when it is added, so that a broken line is found before anything is
/// embedded, and again when it is stored. So set the options first. The container and the layout
/// are recognised from the content.
#[derive(Debug, Default)]
#[must_use]
pub struct Import {
    pub(super) options: Options,
    pub(super) inputs: Vec<Input>,
    /// The files of folders that hold no episodes.
    pub(super) passed_over: Vec<String>,
    pub(super) workload: Workload,
    pub(super) family: Family,
    /// The logs that have been imported, and the episodes of those among the files that have not changed since.
    receipts: Receipts,
    pub(super) unchanged: u64,
}

impl Import {
    /// An import with no files yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads every record in this layout, whatever it looks like.
    pub fn format(mut self, format: Format) -> Self {
        self.options.format = Some(format);
        self
    }

    /// Says what the files call a field. Dots lead into nested objects, as in `info.task`.
    pub fn field(mut self, field: Field, name: impl Into<String>) -> Self {
        self.options.fields.insert(field, name.into());
        self
    }

    /// Says what becomes of an episode whose id is taken by a different one. By default the import fails.
    pub fn on_conflict(mut self, on_conflict: OnConflict) -> Self {
        self.options.on_conflict = Some(on_conflict);
        self
    }

    /// Goes on past bad records, and counts them. A bad row takes its whole episode with it.
    pub fn skip_invalid(mut self, skip: bool) -> Self {
        self.options.skip_invalid = skip;
        self
    }

    /// Whether to [derive](super::ToolResults) a state for each step that has none, from the tools' results.
    pub fn states_from_results(mut self, derive: bool) -> Self {
        self.options.states_from_results = derive;
        self
    }

    /// Whether to keep a chat's system prompt and its tools' definitions, for an [export](super::export_chats) to
    /// train on. They become the metadata `system_prompt` and `tools`, so each is stored once and never searched.
    pub fn keep_prompts(mut self, keep: bool) -> Self {
        self.options.keeps_prompts = keep;
        self
    }

    /// Says which secrets are replaced before anything is stored or embedded. By default the well-known kinds are.
    /// Episodes in episodb's own layout are always stored exactly.
    pub fn secrets(mut self, secrets: Secrets) -> Self {
        self.options.secrets = secrets;
        self
    }

    /// Takes the task from the first message of a user or the system that this regular expression matches: its
    /// first group, or the whole match.
    pub fn task_pattern(mut self, pattern: &str) -> crate::Result<Self> {
        self.options.task_pattern = Some(compile(pattern)?);
        Ok(self)
    }

    /// Takes the action of a reply that has no tool call from what this regular expression matches, likewise.
    pub fn action_pattern(mut self, pattern: &str) -> crate::Result<Self> {
        self.options.action_pattern = Some(compile(pattern)?);
        Ok(self)
    }

    /// Leaves unread the coding agents' logs that have not changed since they were imported into `database`,
    /// which must be the one that this import is for.
    pub fn since(mut self, database: &Snapshot) -> Self {
        self.receipts = Receipts::of(database);
        self
    }

    /// Keeps looking at these files and folders, which are read with this import's options.
    pub fn watch(mut self, paths: impl IntoIterator<Item: Into<PathBuf>>) -> Watch {
        (self.options.skip_invalid, self.options.is_watching) = (true, true);
        Watch::new(self, paths.into_iter().map(Into::into).collect())
    }

    /// An import with the same options, and no files yet.
    pub(super) fn like(&self) -> Self {
        Self { options: self.options.clone(), receipts: self.receipts.clone(), ..Self::default() }
    }

    /// Likewise, once this one has been stored.
    pub(super) fn emptied(mut self) -> Self {
        self.receipts.extend(self.inputs.iter().filter_map(Input::receipt).map(|(receipt, _)| receipt));
        self.like()
    }

    /// Checks the file at `path`, and adds it.
    ///
    /// Of a folder it adds the files that hold episodes, at any depth, and there must be one.
    pub fn add_file(&mut self, path: impl AsRef<Path>) -> Result<(), ImportError> {
        let (path, name) = (path.as_ref(), path.as_ref().display().to_string());
        let failed = |source| ImportError::read(&name, source);
        let kind = path.metadata().map_err(failed)?;
        if kind.is_dir() {
            self.add_folder(path, &name)
        } else if self.skips(path) {
            Ok(())
        } else if kind.is_file() {
            self.add(Input::surveyed(name, Content::Path(path.to_owned()), None, false, &self.options)?)
        } else {
            self.add_reader(&name, File::open(path).map_err(failed)?)
        }
    }

    /// Checks all that `reader` gives, and adds it by way of a temporary file. Errors call it `name`.
    pub fn add_reader(&mut self, name: &str, mut reader: impl Read) -> Result<(), ImportError> {
        let copy = tempfile::tempfile().map_err(|source| ImportError::read(name, no_copy(source)))?;
        self.add(Input::surveyed(
            name.to_owned(),
            Content::Copy(copy),
            Some(&mut reader),
            false,
            &self.options,
        )?)
    }

    /// How many episodes the files hold. One that goes on in another file counts in both, and a trace counts as one.
    pub fn episodes(&self) -> u64 {
        self.unchanged
            + self.surveys().map(|survey| survey.episodes + survey.traces.len() as u64).sum::<u64>()
    }

    /// A file with no record in a known layout is refused, even if bad records are skipped.
    fn add(&mut self, mut input: Input) -> Result<(), ImportError> {
        if self.options.is_watching && !input.survey.is_recognised {
            self.passed_over.push(input.name);
            return Ok(());
        }
        let goes_on = self.options.skip_invalid && input.survey.is_recognised;
        input.survey.first_error.take().filter(|_| !goes_on).map_or(Ok(()), Err)?;
        self.workload.absorb(std::mem::take(&mut input.survey.workload));
        self.family.absorb(std::mem::take(&mut input.survey.family));
        self.inputs.push(input);
        Ok(())
    }

    fn add_folder(&mut self, path: &Path, name: &str) -> Result<(), ImportError> {
        let (mut contents, before) =
            (folder::contents(path, self.options.skip_invalid)?, (self.inputs.len(), self.unchanged));
        let (mut passed_over, mut first_unknown) = (Vec::new(), None);
        contents.candidates.retain(|found| !matches!(found, Found::File(path) if self.skips(path)));
        let options = self.options.clone();
        let survey = |found| {
            let (name, content) = match found {
                Found::File(path) => (path.display().to_string(), Content::Path(path)),
                Found::Events(folder, paths) => (folder.display().to_string(), Content::Parts(paths)),
            };
            Input::surveyed(name, content, None, true, &options)
        };
        in_batches(contents.candidates, Found::bytes, survey, |input| {
            let input = input?;
            if input.survey.is_recognised {
                self.add(input)?;
            } else {
                passed_over.push(input.name);
                first_unknown = first_unknown.take().or(input.survey.first_error);
            }
            Ok(())
        })?;
        passed_over.extend(contents.others.iter().map(|path| path.display().to_string()));
        if (self.inputs.len(), self.unchanged) == before && !self.options.is_watching {
            let others = if passed_over.is_empty() {
                String::new()
            } else {
                format!("; {}", passing_over(&passed_over))
            };
            let problem = format!("the folder holds no trajectory files{others}");
            return Err(first_unknown.unwrap_or_else(|| ImportError::invalid(&Place::new(name, 0), problem)));
        }
        self.passed_over.extend(passed_over);
        Ok(())
    }

    /// Counts the episodes of a log that has not changed, and returns whether this is one.
    fn skips(&mut self, path: &Path) -> bool {
        let episodes = receipt(path, &self.options).and_then(|now| self.receipts.episodes(now));
        let episodes = episodes.filter(|_| self.options.on_conflict != Some(OnConflict::Replace));
        episodes.inspect(|episodes| self.unchanged += episodes).is_some()
    }

    pub(super) fn surveys(&self) -> impl Iterator<Item = &Survey> {
        self.inputs.iter().map(|input| &input.survey)
    }
}

pub(super) fn passing_over(files: &[String]) -> String {
    let (named, rest) = files.split_at(files.len().min(FILES_NAMED));
    let rest = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    format!("passed over, as hidden, a README or in no known layout: {}{rest}", named.join(", "))
}
