use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use episodb::import::{Field, Format, Import as Files, OnConflict, Summary};
use episodb::request::Episode;
use episodb::{Database, OpenOptions};
use indicatif::ProgressBar;
use serde_json::json;

use super::show::write_episode;
use crate::model::ModelArgs;
use crate::names::one_of;
use crate::scope::ScopeArgs;
use crate::secrets::StoringArgs;
use crate::terminal::{Output, count, escape, progress};
use crate::watching::keep_importing;
use crate::writer::{WriterArgs, note_evictions};

/// The most that a dry run shows of its episode.
const STEPS_SHOWN: usize = 10_000;

/// Add the episodes of trajectory files, all or none, creating the database if need be
#[derive(Args)]
pub struct Import {
    #[command(flatten)]
    database: WriterArgs,
    /// JSON, JSON Lines, CSV, Parquet or ReAct text, gzipped or not; a folder, such as ~/.claude/projects; or - for standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Show how the first episode was understood, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Keep importing what is added to the files, until stopped. Bad records are skipped
    #[arg(long, conflicts_with = "dry_run")]
    watch: bool,
    #[command(flatten)]
    model: ModelArgs,
    /// Embed nothing: texts are only stored
    #[arg(long, conflicts_with = "model")]
    no_model: bool,
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    reading: ReadingArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Reading")]
struct ReadingArgs {
    /// The layout, if it is not to be recognised; chat is also called openai, anthropic or sharegpt
    #[arg(long, value_name = "LAYOUT", value_parser = one_of!(Format))]
    format: Option<Format>,
    #[arg(long = "field", value_name = "FIELD=NAME", value_parser = field, help = format!(
        "What the files call a field, such as action=command or task=info.goal. The fields are {}", Vec::from_iter(Field::ALL.iter().map(|field| field.name())).join(", ")
    ))]
    fields: Vec<(Field, String)>,
    /// A regular expression for the task in a prompt: its first group, or else all that it matches
    #[arg(long, value_name = "REGEX")]
    task_pattern: Option<String>,
    /// Likewise, for the action in a reply that has no tool call
    #[arg(long, value_name = "REGEX")]
    action_pattern: Option<String>,
    #[command(flatten)]
    secrets: StoringArgs,
    /// Keep each chat's system prompt and tools' definitions, for `export --format openai`
    #[arg(long)]
    keep_prompts: bool,
    /// Go on past bad records, and count them
    #[arg(long)]
    skip_invalid: bool,
    /// Derive each step's state from the JSON that tools returned
    #[arg(long)]
    states_from_results: bool,
    /// What to do with an episode whose id is taken by a different one
    #[arg(long, value_name = "WHAT", default_value = "fail", value_parser = one_of!(OnConflict))]
    on_conflict: OnConflict,
}

fn field(text: &str) -> Result<(Field, String)> {
    let (field, name) =
        text.split_once('=').filter(|(_, name)| !name.is_empty()).context("expected FIELD=NAME")?;
    Ok((field.parse()?, name.trim().to_owned()))
}

impl ReadingArgs {
    fn import(&self) -> episodb::Result<Files> {
        let files = Files::new()
            .skip_invalid(self.skip_invalid)
            .keep_prompts(self.keep_prompts)
            .on_conflict(self.on_conflict)
            .states_from_results(self.states_from_results)
            .secrets(self.secrets.secrets()?);
        let files = self.format.into_iter().fold(files, Files::format);
        let files = self.fields.iter().fold(files, |files, (field, name)| files.field(*field, name));
        let files = self.task_pattern.as_deref().into_iter().try_fold(files, Files::task_pattern)?;
        self.action_pattern.as_deref().into_iter().try_fold(files, Files::action_pattern)
    }
}

impl Import {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let files = self.reading.import()?;
        if self.dry_run {
            return self.preview(&self.read(files, out)?, out);
        }
        // If there is no database to look at, opening it to write will say why.
        let stored = Database::open_read_only(&self.database.path)
            .and_then(|database| self.scope.confine(&database)?.snapshot());
        let files = stored.into_iter().fold(files, |files, stored| files.since(&stored));
        if self.watch {
            return self.watch(files, out);
        }
        let (summary, episodes) = self.store(&self.read(files, out)?)?;
        self.report(&summary, episodes, out)
    }

    /// The database is open only while there is something to store.
    fn watch(&self, files: Files, out: &mut Output) -> Result<()> {
        ensure!(self.files.iter().all(|path| path != "-"), "standard input cannot be watched");
        let report =
            |summary: &Summary, episodes| self.report(summary, episodes, out).and_then(|()| Ok(out.flush()?));
        keep_importing(files.watch(&self.files), |files| self.store(files), report)
    }

    /// Returns how many episodes the database then has, too.
    fn store(&self, files: &Files) -> Result<(Summary, u64)> {
        let bar = progress::items("Importing", files.episodes());
        self.scope.over_bases(self.options(&bar))?.change_or_create(&self.database.path, |database| {
            let database = &self.scope.confine(database)?;
            if let Some(model) = database.snapshot()?.info().embedder.filter(|_| self.no_model) {
                bail!("--no-model cannot be used here: the database embeds its texts with {model}");
            }
            if let Some(slowness) = files.slowness(database)? {
                let is_new = database.snapshot()?.info().embedder.is_none();
                let how = if is_new {
                    "--model builtin chooses it"
                } else {
                    "`episodb copy DB NEW --model builtin` changes to it"
                };
                progress::remark(format_args!("note: {slowness}: {how}"));
            }
            let summary = files.run(database, |_| bar.inc(1))?;
            note_evictions(database);
            Ok((summary, database.snapshot()?.info().episodes))
        })
    }

    fn report(&self, summary: &Summary, episodes: u64, out: &mut Output) -> Result<()> {
        summary.notes.iter().try_for_each(|text| out.note(escape(text)))?;
        if summary.model.is_none() && summary.episodes > 0 {
            out.note("the database has no model, so texts are only stored, and queries need vectors")?;
        }
        let (path, episodes) = (self.database.path.to_string_lossy(), count(episodes, "episode"));
        let (size, exceptions) = (size(summary), exceptions(summary));
        out.summary(
            format_args!("Imported {size} into {}, which now has {episodes}.{exceptions}", escape(&path)),
            summary,
        )
    }

    fn read(&self, mut files: Files, out: &mut Output) -> Result<Files> {
        for path in &self.files {
            let before = files.episodes();
            if path == "-" {
                files.add_reader("standard input", io::stdin().lock())?;
            } else {
                progress::during("Reading", || files.add_file(path))?;
            }
            if files.episodes() == before {
                out.note(format_args!("{} holds no episodes", escape(&path.to_string_lossy())))?;
            }
        }
        Ok(files)
    }

    /// The bar shows how many texts have been embedded, which is where an import spends its time.
    fn options(&self, bar: &ProgressBar) -> OpenOptions {
        let (shown, total) = (bar.downgrade(), AtomicU64::new(0));
        let report = move |texts: usize| {
            let total = total.fetch_add(texts as u64, Ordering::Relaxed) + texts as u64;
            shown.upgrade().inspect(|bar| bar.set_message(format!("{} embedded", count(total, "text"))));
        };
        let models =
            if bar.is_hidden() { self.model.models() } else { self.model.models().on_embedded(report) };
        if self.no_model { self.database.options() } else { self.database.options().models(models) }
    }

    fn preview(&self, files: &Files, out: &mut Output) -> Result<()> {
        let (path, options) = (&self.database.path, self.scope.over_bases(Database::options())?);
        let database = if path.exists() { options.open_read_only(path) } else { options.in_memory() }?;
        let mut summary = files.dry_run(&self.scope.confine(&database)?)?;
        summary.notes.iter().try_for_each(|text| out.note(escape(text)))?;
        if let Some(first) = summary.first_episode.as_mut().filter(|first| first.steps.len() > STEPS_SHOWN) {
            first.steps.truncate(STEPS_SHOWN);
            out.note(format_args!("only the first {} are shown", count(STEPS_SHOWN as u64, "step")))?;
        }
        let first = summary.first_episode.take().map(Episode::from);
        if out.json {
            let mut json = json!(summary);
            json.as_object_mut().map(|fields| fields.remove("model"));
            json["actions"] =
                summary.actions.iter().map(|(name, count)| json!({"action": name, "count": count})).collect();
            json["outcomes"] = json!({"succeeded": summary.succeeded, "failed": summary.failed, "none": summary.without_outcome});
            json["first_episode"] = json!(first);
            return out.json_line(&json);
        }
        if let Some(first) = first {
            write_episode(out, &first)?;
            let layouts = Vec::from_iter(summary.formats.iter().map(|format| format.name()));
            writeln!(out, "\nLayout: {}.", layouts.join(", "))?;
            write_shares(&summary, out)?;
        }
        Ok(writeln!(out, "Would import {}.{} Nothing was changed.", size(&summary), exceptions(&summary))?)
    }
}

fn write_shares(summary: &Summary, out: &mut Output) -> io::Result<()> {
    let actions =
        Vec::from_iter(summary.actions.iter().map(|(name, count)| format!("{} ({count})", escape(name))));
    writeln!(
        out,
        "Commonest actions: {}.",
        if actions.is_empty() { "none".into() } else { actions.join(", ") }
    )?;
    let counts = [summary.succeeded, summary.failed, summary.without_outcome];
    let all = counts.iter().sum::<u64>().max(1) as f64;
    let [succeeded, failed, none] =
        counts.map(|count| format!("{count} ({:.0}%)", 100.0 * count as f64 / all));
    writeln!(out, "Outcomes: {succeeded} succeeded, {failed} failed, {none} with none.")
}

fn size(summary: &Summary) -> String {
    format!("{} ({})", count(summary.episodes, "episode"), count(summary.steps, "step"))
}

/// A sentence for each thing that happened besides adding.
fn exceptions(summary: &Summary) -> String {
    let exceptions = [
        ("Extended", summary.extended, "episode", " that had grown"),
        ("Redacted", summary.secrets, "secret", ""),
        ("Skipped", summary.already_present, "episode", " already in the database"),
        ("Skipped", summary.conflicting, "episode", " whose id is another's"),
        ("Skipped", summary.invalid, "invalid record", ""),
        ("Renamed", summary.renamed, "episode", " whose id is another's"),
        ("Replaced", summary.replaced, "episode", ""),
    ];
    let happened = exceptions.into_iter().filter(|&(_, number, ..)| number > 0);
    happened.map(|(verb, number, noun, why)| format!(" {verb} {}{why}.", count(number, noun))).collect()
}
