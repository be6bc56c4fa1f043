use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result, bail};
use clap::Args;
use episodb::embed::DEFAULT_MODEL;
use episodb::import::{Import as Files, Summary};
use episodb::{Database, EmbedError, Embedder, EmbedderId, Info, Snapshot};
use indicatif::ProgressBar;
use serde_json::{Value, json};

use super::show::write_episode;
use crate::model::{self, Model, ModelArgs};
use crate::reading::ReadingArgs;
use crate::terminal::{Output, count, escape, note, progress};
use crate::writer::WriterArgs;

/// About a second's embedding.
const TEXTS_BETWEEN_UPDATES: usize = 256;
/// The most that a dry run shows of its episode.
const STEPS_SHOWN: usize = 10_000;

/// Add the episodes of trajectory files, all or none, creating the database if need be
#[derive(Args)]
pub struct Import {
    #[command(flatten)]
    database: WriterArgs,
    /// JSON, JSON Lines, CSV, Parquet or ReAct text, gzipped or not; a folder; or - for standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Show how the first episode was understood, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    model: ModelArgs,
    /// Embed nothing: texts are only stored
    #[arg(long, conflicts_with = "model")]
    no_model: bool,
    #[command(flatten)]
    reading: ReadingArgs,
}

impl Import {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let mut files = self.reading.to_import();
        for path in &self.files {
            let before = files.episodes();
            if path == "-" {
                files.add_reader("standard input", io::stdin().lock())?;
            } else {
                progress::during("Reading", || files.add_file(path))?;
            }
            if files.episodes() == before {
                note(format_args!("note: {} holds no episodes", escape(&path.to_string_lossy())))?;
            }
        }
        if self.dry_run {
            return self.preview(&files, out);
        }
        let (summary, info) = self.database.create_or_change(|database| self.store(&files, database))?;
        write_notes(&summary)?;
        if info.embedder.is_none() && summary.episodes > 0 {
            note("note: the database has no model, so texts are only stored, and queries need vectors")?;
        }
        let sentence = format!(
            "Imported {} into {}, which now has {}.{}",
            size(&summary),
            escape(&self.database.path.to_string_lossy()),
            count(info.episodes, "episode"),
            exceptions(&summary),
        );
        let mut json = counts(&summary);
        json["model"] = json!(info.embedder.as_ref().map(EmbedderId::name));
        out.summary(sentence, &json)
    }

    fn preview(&self, files: &Files, out: &mut Output) -> Result<()> {
        let (path, scratch) = (&self.database.path, Database::in_memory()?);
        let database = if path.exists() { Database::open_read_only(path)? } else { scratch.clone() };
        let mut summary = files.preview(&database.snapshot()?)?;
        write_notes(&summary)?;
        // Stored in memory, the episode can be shown as `show` would.
        let mut transaction = scratch.write()?;
        let mut first = summary.first_episode.take();
        if let Some(first) = first.as_mut().filter(|first| first.steps.len() > STEPS_SHOWN) {
            first.steps.truncate(STEPS_SHOWN);
            note(format_args!("note: only the first {} are shown", count(STEPS_SHOWN as u64, "step")))?;
        }
        first
            .map_or(Ok(()), |first| transaction.insert(first))
            .context("the first episode cannot be stored")?;
        transaction.commit()?;
        let snapshot = scratch.snapshot()?;
        let first = snapshot.episodes()?.pop();
        if out.json {
            let mut json = counts(&summary);
            json["first_episode"] = json!(first.as_ref().map(crate::json::Episode::whole).transpose()?);
            return out.json_line(&json);
        }
        if let Some(first) = first {
            write_episode(out, &first)?;
            writeln!(out, "\nLayout: {}.", formats(&summary).join(", "))?;
        }
        Ok(writeln!(out, "Would import {}.{} Nothing was changed.", size(&summary), exceptions(&summary))?)
    }

    fn store(&self, files: &Files, database: Database) -> Result<(Summary, Info)> {
        let model = self.choose_model(files, &database.snapshot()?)?;
        let bar = progress::items("Importing", files.episodes());
        let watched = model.map(|model| Watched { model, bar: bar.clone(), texts: AtomicU64::new(0) });
        let database = model::attach(database, watched)?;
        let mut transaction = database.write()?;
        let summary = files.store_with_progress(&mut transaction, |_| bar.inc(1))?;
        transaction.commit()?;
        Ok((summary, database.snapshot()?.info()))
    }

    fn choose_model(&self, files: &Files, snapshot: &Snapshot) -> Result<Option<Model>> {
        let database = snapshot.info();
        if self.no_model {
            let Some(recorded) = database.embedder else { return Ok(None) };
            bail!("--no-model cannot be used here: the database embeds its texts with {recorded}");
        }
        if !database.is_new() {
            return self.model.for_database(snapshot);
        }
        let wanted = || files.embedder().map(|name| name.filter(|_| files.episodes() > 0));
        // The environment stands in for the default model, and does not overrule what the files ask for.
        let model = match self.model.preferred() {
            Some(preferred) if self.model.model.is_some() || wanted()? == Some(DEFAULT_MODEL) => {
                Some(model::load(&preferred)?)
            }
            preferred => wanted()?.map(|name| model::load_named(name, preferred.as_deref())).transpose()?,
        };
        Ok(model.map(Model::loaded))
    }
}

fn write_notes(summary: &Summary) -> io::Result<()> {
    summary.notes.iter().try_for_each(|text| note(format_args!("note: {}", escape(text))))
}

fn size(summary: &Summary) -> String {
    format!("{} ({})", count(summary.episodes, "episode"), count(summary.steps, "step"))
}

/// A sentence for each thing that happened besides adding.
fn exceptions(summary: &Summary) -> String {
    let exceptions = [
        ("Skipped", summary.already_present, "episode", " already in the database"),
        ("Skipped", summary.conflicting, "episode", " whose id is another's"),
        ("Skipped", summary.invalid, "invalid record", ""),
        ("Renamed", summary.renamed, "episode", " whose id is another's"),
        ("Replaced", summary.replaced, "episode", ""),
    ];
    let happened = exceptions.into_iter().filter(|&(_, number, ..)| number > 0);
    happened.map(|(verb, number, noun, why)| format!(" {verb} {}{why}.", count(number, noun))).collect()
}

fn formats(summary: &Summary) -> Vec<&'static str> {
    summary.formats.iter().map(|format| format.name()).collect()
}

fn counts(summary: &Summary) -> Value {
    json!({
        "episodes": summary.episodes,
        "steps": summary.steps,
        "already_present": summary.already_present,
        "conflicting": summary.conflicting,
        "invalid": summary.invalid,
        "renamed": summary.renamed,
        "replaced": summary.replaced,
        "formats": formats(summary),
    })
}

/// Shows how many texts have been embedded, which is where an import spends its time.
struct Watched {
    model: Model,
    bar: ProgressBar,
    texts: AtomicU64,
}

impl Embedder for Watched {
    fn id(&self) -> EmbedderId {
        self.model.id()
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        if self.bar.is_hidden() {
            return self.model.embed(texts);
        }
        // Loading may draw a bar of its own.
        self.bar.suspend(|| self.model.get())?;
        let mut vectors = Vec::with_capacity(texts.len());
        for chunk in texts.chunks(TEXTS_BETWEEN_UPDATES) {
            vectors.extend(self.model.embed(chunk)?);
            let done = self.texts.fetch_add(chunk.len() as u64, Ordering::Relaxed) + chunk.len() as u64;
            self.bar.set_message(format!("{} embedded", count(done, "text")));
        }
        Ok(vectors)
    }
}
