//! Importing files in two passes: one to check and survey them, and one to store them.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::ahead::{BATCH_BYTES, Backlog, in_batches};
use super::error::{ImportError, Place};
use super::family::Family;
use super::folder::{self, Found};
use super::input::{Content, Input, Survey, chains};
use super::options::{Field, Format, OnConflict, Options};
use super::pass::Pass;
use super::reader::Sink;
use super::receipts::{Receipts, receipt};
use super::source::no_copy;
use super::summary::Summary;
use super::watch::Watch;
use super::workload::Workload;
use crate::export::names::{NO_MODEL, implied_embedder};
use crate::pattern::compile;
use crate::{BuiltinModel, Database, EmbedderId, Secrets, Snapshot, Transaction};

/// How many of the files that a folder's import passes over are named.
const FILES_NAMED: usize = 20;
/// An import that embeds for longer than this is worth a warning.
const SLOW: Duration = Duration::from_secs(60);

/// Trajectory files on their way into a database.
///
/// Each is read through when it is added, so that a broken line is found before anything is
/// embedded, and again when it is stored. So set the options first. The container and the layout
/// are recognised from the content.
#[derive(Debug, Default)]
#[must_use]
pub struct Import {
    options: Options,
    inputs: Vec<Input>,
    /// The files of folders that hold no episodes.
    passed_over: Vec<String>,
    workload: Workload,
    family: Family,
    /// The logs that have been imported, and the episodes of those among the files that have not changed since.
    receipts: Receipts,
    unchanged: u64,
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

    /// The name of the model that a new database of these episodes should have, if it should have one.
    ///
    /// That is the one in their `embedder` fields, which must agree. Without any, episodes with
    /// supplied vectors need no model, coding agents' logs get the [`BuiltinModel`], and others the default one.
    pub fn embedder(&self) -> Result<Option<&str>, ImportError> {
        let mut named = self.surveys().flat_map(|survey| &survey.embedders);
        let has_vectors = self.surveys().any(|survey| survey.has_vectors);
        let is_coding = self.surveys().any(|survey| survey.format.is_some_and(Format::is_of_coding_agent));
        let name = match named.next() {
            None if is_coding && !has_vectors => BuiltinModel::NAME,
            None => implied_embedder(has_vectors),
            Some((name, place)) => match named.find(|(other, _)| *other != name) {
                None => name,
                Some((other, other_place)) => {
                    let problem = format!("the embedder is {other:?}, but at {place} it is {name:?}");
                    return Err(ImportError::invalid(other_place, problem));
                }
            },
        };
        Ok(Some(name).filter(|&name| name != NO_MODEL))
    }

    /// About how long [`run`](Self::run) would spend embedding, if that is more than a few seconds.
    ///
    /// It loads the model, and times it on a sample of the texts that `database` lacks. The
    /// [`BuiltinModel`] takes no time to speak of.
    pub fn embedding_time(&self, database: &Database) -> Result<Duration, ImportError> {
        let model = database.model_for(|| self.wanted_model())?;
        let Some(model) = model.filter(|model| !BuiltinModel::is(&model.id())) else {
            return Ok(Duration::ZERO);
        };
        Ok(self.workload.time(&database.snapshot()?.catalog().dictionary, &*model, &self.options.secrets)?)
    }

    /// What to tell the user before a [`run`](Self::run) that would [embed](Self::embedding_time) for over a minute.
    pub fn slowness(&self, database: &Database) -> Result<Option<String>, ImportError> {
        let time = self.embedding_time(database)?;
        let about = match (time.as_secs_f64() / 60.0).round() as u64 {
            ..=1 => "a minute".into(),
            minutes @ ..120 => format!("{minutes} minutes"),
            minutes => format!("{} hours", minutes.saturating_add(30) / 60),
        };
        let (name, cost) = (BuiltinModel::NAME, "is hundreds of times as fast, but knows no synonyms");
        Ok((time > SLOW).then(|| format!("embedding will take about {about}; the model `{name}` {cost}")))
    }

    /// Stores the episodes in a transaction of their own, and gives `on_episode` the counts so far after each.
    pub fn run(&self, database: &Database, on_episode: impl FnMut(&Summary)) -> Result<Summary, ImportError> {
        database.preload(|| self.wanted_model())?;
        let mut transaction = database.write()?;
        let summary = self.store_with_progress(&mut transaction, on_episode)?;
        Ok(transaction.commit().map(|()| summary)?)
    }

    /// A [`preview`](Self::preview) of [`run`](Self::run), which names the model that it would use too.
    pub fn dry_run(&self, database: &Database) -> Result<Summary, ImportError> {
        self.wanted_model()?;
        Ok(Summary {
            model: database.model_name(|| self.wanted_model())?,
            ..self.preview(&database.snapshot()?)?
        })
    }

    /// Inserts the episodes that the database lacks, in order. After an error, drop the transaction: it
    /// holds those that came before.
    ///
    /// An episode without an id gets one that comes from its content, so that it is known again. A database that
    /// has had no episodes becomes as private as the files.
    pub fn store(&self, transaction: &mut Transaction) -> Result<Summary, ImportError> {
        self.store_with_progress(transaction, |_| {})
    }

    /// Like [`store`](Self::store), and gives `on_episode` the counts so far after each of the files' episodes.
    pub fn store_with_progress(
        &self,
        transaction: &mut Transaction,
        mut on_episode: impl FnMut(&Summary),
    ) -> Result<Summary, ImportError> {
        if self.episodes() > 0 {
            transaction.decide(|models| {
                Ok::<_, ImportError>(self.embedder()?.map(|name| models.load(name)).transpose()?)
            })?;
        }
        let model = transaction.embedder_id().map(EmbedderId::name).map(str::to_owned);
        let doubt = self.check_origin(transaction.embedder_id())?;
        for input in &self.inputs {
            match &input.content {
                Content::Path(path) => transaction.restrict_if_new(path)?,
                Content::Parts(paths) => {
                    paths.iter().try_for_each(|path| transaction.restrict_if_new(path))?
                }
                Content::Copy(_) => {}
            }
        }
        let before = transaction.before()?;
        let mut summary = self.pass(&before, Some(transaction), &mut on_episode)?;
        let (new, bytes): (Vec<_>, Vec<_>) = self.inputs.iter().filter_map(Input::receipt).unzip();
        let mut receipts = Receipts::of(&before);
        receipts.extend(new);
        if let Some(receipts) = receipts.worth_storing(bytes.iter().sum()).filter(|_| summary.invalid == 0) {
            transaction.set_receipts(receipts);
        }
        summary.notes.extend(doubt);
        Ok(Summary { model, ..summary })
    }

    /// What [`store`](Self::store) would do to `database`.
    pub fn preview(&self, database: &Snapshot) -> Result<Summary, ImportError> {
        self.pass(database, None, &mut |_| {})
    }

    fn wanted_model(&self) -> Result<Option<&str>, ImportError> {
        Ok(self.embedder()?.filter(|_| self.episodes() > 0))
    }

    fn pass<'a>(
        &'a self,
        before: &'a Snapshot,
        transaction: Option<&'a mut Transaction>,
        on_episode: &'a mut dyn FnMut(&Summary),
    ) -> Result<Summary, ImportError> {
        let mut pass = Pass::new(&self.options, before, transaction, self.family.clone(), on_episode);
        pass.summary.already_present = self.unchanged;
        let read = |input: &Input, chain: &[usize], sink: &mut dyn Sink| {
            let sequels =
                chain.iter().map(|&index| self.inputs[index].document()).collect::<Result<Vec<_>, _>>()?;
            let context = input.context(&self.options, &sequels);
            input.read(None, &context, sink).map(|_| context.remarks.take())
        };
        let chained =
            self.inputs.iter().zip(chains(&self.inputs)).filter_map(|(input, chain)| Some((input, chain?)));
        let read_ahead = |(input, chain): (_, Vec<_>)| {
            let mut backlog = Backlog::default();
            let is_small = Input::bytes(input) <= BATCH_BYTES;
            (
                input,
                is_small.then(|| read(input, &chain, &mut backlog).map(|remarks| (backlog, remarks))),
                chain,
            )
        };
        for (input, ahead, chain) in in_batches(chained, |(input, _)| input.bytes(), read_ahead) {
            let remarks = match ahead.transpose()? {
                Some((backlog, remarks)) => backlog.pass_on(&mut pass).map(|()| remarks),
                None => read(input, &chain, &mut pass),
            };
            pass.end_file(&input.name, remarks?);
        }
        let mut summary = pass.finish()?;
        summary.notes.extend((!self.passed_over.is_empty()).then(|| passing_over(&self.passed_over)));
        Ok(summary)
    }

    /// Texts can be embedded anew, but vectors that are said to belong with another model cannot be used.
    /// Returns a note if there are vectors that are not said to belong with any.
    fn check_origin(&self, model: Option<&EmbedderId>) -> Result<Option<String>, ImportError> {
        let with_vectors = || self.surveys().filter(|survey| survey.has_vectors);
        let is_ours = |name: &str| model.map_or(name == NO_MODEL, |id| id.is_called(name));
        let ours = model.map_or_else(|| NO_MODEL.to_owned(), EmbedderId::exact_name);
        let mut named = with_vectors().flat_map(|survey| &survey.embedders);
        if let Some((name, place)) = named.find(|(name, _)| !is_ours(name)) {
            let problem =
                format!("wrong embedder: these vectors go with {name:?}, and the database's with {ours:?}");
            return Err(ImportError::invalid(place, problem));
        }
        let is_in_doubt = model.is_some() && with_vectors().any(|survey| survey.embedders.is_empty());
        Ok(is_in_doubt
            .then(|| format!("the supplied vectors name no embedder, and are taken for those of {ours:?}")))
    }

    /// A file with no record in a known layout is refused, even if bad records are skipped.
    fn add(&mut self, mut input: Input) -> Result<(), ImportError> {
        let goes_on = self.options.skip_invalid && input.survey.is_recognised || self.options.is_watching;
        input.survey.first_error.take().filter(|_| !goes_on).map_or(Ok(()), Err)?;
        self.workload.absorb(std::mem::take(&mut input.survey.workload));
        self.family.absorb(std::mem::take(&mut input.survey.family));
        self.inputs.push(input);
        Ok(())
    }

    fn add_folder(&mut self, path: &Path, name: &str) -> Result<(), ImportError> {
        let (mut contents, before) = (folder::contents(path)?, (self.inputs.len(), self.unchanged));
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
        for input in in_batches(contents.candidates, Found::bytes, survey) {
            let input = input?;
            if input.survey.is_recognised {
                self.add(input)?;
            } else {
                passed_over.push(input.name);
                first_unknown = first_unknown.or(input.survey.first_error);
            }
        }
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

    fn surveys(&self) -> impl Iterator<Item = &Survey> {
        self.inputs.iter().map(|input| &input.survey)
    }
}

fn passing_over(files: &[String]) -> String {
    let (named, rest) = files.split_at(files.len().min(FILES_NAMED));
    let rest = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    format!("passed over, as hidden, a README or in no known layout: {}{rest}", named.join(", "))
}
