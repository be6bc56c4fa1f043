//! One file of an import, and the first pass over it, which checks and surveys.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufWriter, Read};
use std::path::{Path, PathBuf};

use serde_json::value::RawValue;

use super::container;
use super::entry::{Context, Entry, IdKind};
use super::error::{ImportError, Place};
use super::family::Family;
use super::growth::extent;
use super::options::{Format, Options};
use super::reader::Sink;
use super::receipts::receipt;
use super::records::read_value;
use super::source::{Source, no_copy};
use super::text::decoded;
use super::trace::Span;
use super::workload::Workload;
use crate::Episode;
use crate::format::commit::Receipt;

/// What a step, a span or an error takes besides its texts.
const RECORD_BYTES: u64 = 512;

#[derive(Debug)]
pub(super) struct Input {
    pub name: String,
    pub content: Content,
    pub survey: Survey,
}

#[derive(Debug)]
pub(super) enum Content {
    /// Not held open, since there may be thousands.
    Path(PathBuf),
    /// Files that are read one after another, as one.
    Parts(Vec<PathBuf>),
    /// A temporary copy of what can be read only once.
    Copy(File),
}

#[derive(Debug, Default)]
pub(super) struct Survey {
    /// Those of traces aside.
    pub episodes: u64,
    pub traces: HashSet<String>,
    /// The layout of the last record that had one.
    pub format: Option<Format>,
    pub family: Family,
    /// What the file was like before it was read, and its size.
    pub receipt: Option<(Receipt, u64)>,
    pub has_vectors: bool,
    pub workload: Workload,
    /// Each model named, and where it first was.
    pub embedders: BTreeMap<String, Place>,
    /// The file in which the first episode goes on.
    pub sequel: Option<String>,
    /// How many records are wrong, and the first of them.
    pub invalid: u64,
    pub first_error: Option<ImportError>,
    /// Whether any record is in a known layout, right or wrong.
    pub is_recognised: bool,
    reads_on: bool,
    is_in_folder: bool,
    bytes: u64,
}

impl Input {
    /// Reads the input through. In a folder, it takes the whole file to show that no record is an episode.
    pub fn surveyed(
        name: String,
        content: Content,
        rest: Option<&mut dyn Read>,
        in_folder: bool,
        options: &Options,
    ) -> Result<Self, ImportError> {
        let mut survey =
            Survey { reads_on: options.skip_invalid, is_in_folder: in_folder, ..Survey::default() };
        let mut input = Self { name, content, survey: Survey::default() };
        survey.receipt =
            input.path().and_then(|path| Some((receipt(path, options)?, path.metadata().ok()?.len())));
        input.survey.is_in_folder = in_folder;
        match input.read(rest, &input.context(options, &[]), &mut survey) {
            // It may be half compressed, or gone. It is passed over until it changes.
            Err(ImportError::Read { .. }) if options.is_watching => return Ok(input),
            read => survey.format = read?,
        }
        survey.is_recognised |= survey.format.is_some();
        input.survey = survey;
        Ok(input)
    }

    pub fn context<'a>(&'a self, options: &'a Options, sequels: &'a [Box<RawValue>]) -> Context<'a> {
        Context { is_in_folder: self.survey.is_in_folder, ..Context::new(options, self.path(), sequels) }
    }

    /// About how much memory all that it holds would take.
    pub fn bytes(&self) -> u64 {
        self.survey.bytes.saturating_add(self.survey.invalid.saturating_mul(RECORD_BYTES))
    }

    /// Sends the episodes to `sink`, and returns the layout of the last record that had one.
    pub fn read(
        &self,
        rest: Option<&mut dyn Read>,
        context: &Context,
        sink: &mut dyn Sink,
    ) -> Result<Option<Format>, ImportError> {
        let file = self.open()?;
        let mut source = Source::new(&file, rest.map(|rest| rest as _));
        container::read(&self.name, &mut source, context, sink)
            .or_else(|error| sink.reject(error).map(|()| None))
    }

    /// What shows, once it has been stored, that it need not be read again. Only a coding agent's log gets one: the
    /// ids in other files depend on what else is imported.
    pub fn receipt(&self) -> Option<(Receipt, u64)> {
        let Survey { receipt, format, episodes, invalid, .. } = self.survey;
        let (receipt, bytes) =
            receipt.filter(|_| invalid == 0 && format.is_some_and(Format::is_of_coding_agent))?;
        Some((Receipt { episodes, ..receipt }, bytes))
    }

    /// The one value that the file holds.
    pub fn document(&self) -> Result<Box<RawValue>, ImportError> {
        let file = self.open()?;
        let mut source = Source::new(&file, None);
        let mut content = source.open().map_err(|cause| ImportError::read(&self.name, cause))?;
        read_value(&self.name, &mut content, |document| Ok(document.0.to_owned()))
    }

    fn path(&self) -> Option<&Path> {
        if let Content::Path(path) = &self.content { Some(path) } else { None }
    }

    fn open(&self) -> Result<File, ImportError> {
        match &self.content {
            Content::Path(path) => File::open(path),
            Content::Parts(paths) => joined(paths),
            Content::Copy(copy) => copy.try_clone(),
        }
        .map_err(|cause| ImportError::read(&self.name, cause))
    }
}

/// States and vectors are not measured, so a file that has any is never held whole.
fn bytes_of(episode: &Episode) -> u64 {
    let (_, steps, texts) = extent(episode);
    if episode.has_vectors() || episode.steps.iter().any(|step| step.state.is_some()) {
        return u64::MAX;
    }
    RECORD_BYTES * (1 + steps + episode.metadata.len()) as u64 + (texts + episode.task.as_text().len()) as u64
}

fn joined(paths: &[PathBuf]) -> io::Result<File> {
    let mut whole = BufWriter::new(tempfile::tempfile().map_err(no_copy)?);
    for path in paths {
        io::copy(&mut decoded(File::open(path)?).chain(&b"\n"[..]), &mut whole)?;
    }
    Ok(whole.into_inner()?)
}

impl Sink for Survey {
    fn accept(&mut self, place: &Place, _: Format, entry: Entry) -> Result<(), ImportError> {
        if self.episodes == 0 {
            self.sequel = entry.sequel;
        }
        self.episodes += 1;
        self.bytes = self.bytes.saturating_add(bytes_of(&entry.episode));
        self.is_recognised = true;
        self.has_vectors |= entry.episode.has_vectors();
        self.workload.add(&entry.episode);
        entry
            .id
            .iter()
            .filter(|id| id.kind == IdKind::Revisable)
            .for_each(|id| self.family.add(&id.name, &entry.episode));
        if let Some(embedder) = entry.embedder {
            self.embedders.entry(embedder).or_insert_with(|| place.clone());
        }
        Ok(())
    }

    fn accept_span(&mut self, _: &Place, _: Format, span: Span) -> Result<(), ImportError> {
        self.bytes = self.bytes.saturating_add(RECORD_BYTES + span.bytes() as u64);
        self.traces.insert(span.trace);
        Ok(())
    }

    fn reject(&mut self, error: ImportError) -> Result<(), ImportError> {
        let is_unknown = matches!(error, ImportError::UnknownLayout { .. });
        if !error.is_of_record() || !(self.reads_on || is_unknown && self.is_in_folder) {
            return Err(error);
        }
        self.invalid += 1;
        self.is_recognised |= !is_unknown;
        self.first_error.get_or_insert(error);
        Ok(())
    }
}

/// For each input, those that continue it, in order; or nothing if it continues another itself.
pub(super) fn chains(inputs: &[Input]) -> Vec<Option<Vec<usize>>> {
    let mut chains = vec![Some(Vec::new()); inputs.len()];
    if inputs.iter().all(|input| input.survey.sequel.is_none()) {
        return chains;
    }
    // Links are not followed, since in a cache of downloads a file's siblings are those of its link.
    let located = |input: &Input| {
        let path = std::path::absolute(input.path()?).ok()?;
        let name = path.file_name()?.to_str()?;
        Some((path.parent()?.canonicalize().ok()?, name.strip_suffix(".gz").unwrap_or(name).to_owned()))
    };
    let sound =
        inputs.iter().enumerate().filter(|(_, input)| input.survey.episodes > 0 && input.survey.invalid == 0);
    let by_path: HashMap<_, _> = sound.filter_map(|(index, input)| Some((located(input)?, index))).collect();
    let next = |input: &Input| {
        let (folder, own) = located(input)?;
        let sequel = Path::new(input.survey.sequel.as_ref()?).file_name()?.to_str()?;
        // Renamed files may share a prefix that the reference lacks, so try each prefix of this file's name.
        let prefixes = own.char_indices().map(|(end, _)| &own[..end]).rev();
        prefixes
            .into_iter()
            .find_map(|prefix| by_path.get(&(folder.clone(), format!("{prefix}{sequel}"))).copied())
    };
    let nexts: Vec<_> = inputs.iter().map(next).collect();
    let continued: BTreeSet<_> = nexts.iter().flatten().collect();
    for first in (0..inputs.len()).filter(|index| !continued.contains(index)) {
        let (mut chain, mut last) = (Vec::new(), first);
        while let Some(next) = nexts[last].filter(|next| !chain.contains(next)) {
            chains[next] = None;
            chain.push(next);
            last = next;
        }
        chains[first] = Some(chain);
    }
    chains
}
