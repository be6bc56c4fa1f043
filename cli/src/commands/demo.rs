use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use episodb::BuiltinModel;

use super::Cli;
use crate::model::ModelArgs;
use crate::terminal::{Output, escape, heading};

const SAMPLE: &str = include_str!("demo.jsonl");
/// The states that scenes name, as files.
const STATES: [(&str, &str); 3] = [
    ("wanted.json", r#"{"bulb": {"condition": {"$in": ["burnt out", "broken"]}}}"#),
    ("now.json", r#"{"kettle": {"contents": "nothing", "temperature": "cold"}}"#),
    ("goal.json", r#"{"kettle": {"temperature": "hot"}}"#),
];

/// Each is a title, and a command without its database.
const SCENES: [(&str, &str); 8] = [
    (
        "An agent is stuck. What did others do next, with such a task and such a sight?",
        "next --task 'print the slides for the meeting' \
         --observation 'The printer blinks: a sheet is stuck inside.' -k 2",
    ),
    (
        "Nobody has used this machine. What should the agent do, by analogy?",
        "suggest --task 'print the slides' --observation 'The printer shows: paper jam in drawer 5.' -k 1",
    ),
    (
        "Before it starts on a task: how were the most similar ones done?",
        "similar --task 'make two cups of green tea' -k 2",
    ),
    (
        "Has anyone met this error, and what did they do about it?",
        "search 'OSError: No space left on device' -k 1",
    ),
    (
        "The same memory for a language model's prompt, failures included, in 700 bytes.",
        "next --task 'get the tests passing' --history 'run the tests' \
         --observation 'FAILED test_total: expected 12.50, got 12.49' -k 2 --include-failed --prompt 700",
    ),
    (
        "Some episodes hold world states. How close did each step come to the goal?",
        "reward --episode tea --progress",
    ),
    (
        "When was the world like this, and why does that count as a match?",
        "match --state wanted.json -k 1 --explain",
    ),
    (
        "No episode set out just to boil water. Which actions lead there all the same?",
        "next --state now.json --goal goal.json -k 1 --horizon 3",
    ),
];

/// Build a small database from a bundled sample, with the built-in model unless one is named, and show the queries at work
#[derive(Args)]
pub struct Demo {
    /// Keep the database in this new file [default: a temporary one]
    db: Option<PathBuf>,
    #[command(flatten)]
    model: ModelArgs,
}

impl Demo {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let folder = tempfile::Builder::new().prefix("episodb-").tempdir()?;
        let (sample, temporary) = (folder.path().join("sample.jsonl"), folder.path().join("demo.epdb"));
        let db = self.db.as_ref().unwrap_or(&temporary);
        ensure!(!db.exists(), "{} already exists", db.display());
        fs::write(&sample, SAMPLE)?;

        write_title(out, "Store some household, office and coding episodes.")?;
        // The file then names its model, so only one that the user gave has to be repeated.
        let builtin = ["--model", BuiltinModel::NAME].into_iter().filter(|_| self.model.model.is_none());
        self.play(out, "import", db, [sample.into()].into_iter().chain(builtin.map(Into::into)).collect())?;
        for (title, typed) in SCENES {
            write_title(out, title)?;
            let (command, options) = typed.split_once(' ').unwrap_or_default();
            let words = shlex::Shlex::new(options).map(|word| prepare(out, folder.path(), &word));
            let words = words.collect::<Result<_>>()?;
            self.play(out, command, db, words)?;
        }
        if self.db.is_none() && !out.json {
            writeln!(
                out,
                "That file was temporary. `episodb demo demo.epdb` keeps one to ask your own questions of."
            )?;
        }
        Ok(())
    }

    /// Shows a command, and runs that very command.
    fn play(&self, out: &mut Output, command: &str, db: &Path, rest: Vec<OsString>) -> Result<()> {
        let mut words: Vec<OsString> = vec!["episodb".into(), command.into(), db.into()];
        words.extend(rest);
        words.extend(self.model.model.iter().flat_map(|model| ["--model".into(), model.into()]));
        if !out.json {
            let typed: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
            let typed = shlex::try_join(typed.iter().map(AsRef::as_ref))?;
            writeln!(out, "$ {}\n", escape(&typed))?;
            out.flush()?;
        }
        Cli::from_words(words)?.command.run(out)?;
        Ok(write!(out, "{}", if out.json { "" } else { "\n" })?)
    }
}

fn write_title(out: &mut Output, title: &str) -> Result<()> {
    if !out.json {
        writeln!(out, "{}", heading(format_args!("# {title}")))?;
    }
    Ok(())
}

/// The word to type for `option`. If that names a state, its file is made in `folder`, in plain sight.
fn prepare(out: &mut Output, folder: &Path, option: &str) -> Result<OsString> {
    let Some((name, state)) = STATES.iter().find(|(name, _)| *name == option) else {
        return Ok(option.into());
    };
    let path = folder.join(name);
    fs::write(&path, state)?;
    if !out.json {
        writeln!(out, "$ echo '{state}' > {}", escape(&shlex::try_quote(&path.to_string_lossy())?))?;
    }
    Ok(path.into())
}
