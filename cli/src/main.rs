//! The `episodb` command.

mod commands;
mod filter;
mod input;
mod llm;
mod mcp;
mod metadata;
mod model;
mod names;
mod numbers;
mod query;
mod scope;
mod secrets;
mod signals;
mod states;
mod tasks;
mod terminal;
mod watching;
mod writer;

use std::process::ExitCode;
use std::{env, io};

use anyhow::{Error, Result};
use episodb::ErrorKind;

use commands::Cli;
use terminal::{Output, escape, note};

const USAGE: u8 = 2;

fn main() -> ExitCode {
    match run() {
        Ok(status) => status,
        Err(error) if error.chain().filter_map(<dyn std::error::Error>::downcast_ref).any(is_closed_pipe) => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            // If standard error fails too, the status is all that is left to say it with.
            let _ = report(&error);
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<ExitCode> {
    let Cli { json, command } = match Cli::from_words(env::args_os()) {
        Ok(cli) => cli,
        Err(mistake) if mistake.use_stderr() => {
            let _ = mistake.print();
            return Ok(USAGE.into());
        }
        Err(help) => return Ok(help.print().map(|()| ExitCode::SUCCESS)?),
    };
    signals::tidy_up_on_exit()?;
    let mut out = Output::new(json);
    let outcome = command.run(&mut out);
    outcome.and(out.finish()).map(|()| ExitCode::SUCCESS)
}

/// The reader, such as `head`, has seen all that it wants.
fn is_closed_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}

fn report(error: &Error) -> io::Result<()> {
    note(format_args!("error: {}", escape(&format!("{error:#}"))))?;
    ErrorKind::of(&**error).and_then(hint).map_or(Ok(()), |hint| note(format_args!("hint: {hint}")))
}

fn hint(kind: ErrorKind) -> Option<&'static str> {
    Some(match kind {
        ErrorKind::UnknownLayout => {
            "--field FIELD=NAME says what the fields hold, and --format names a layout"
        }
        ErrorKind::Conflict => "--on-conflict rename keeps both; keep or replace, one",
        ErrorKind::Corrupt => {
            "`episodb verify DB` says what is hurt, and `episodb salvage DB DEST` saves what is intact"
        }
        ErrorKind::Busy => "--busy-timeout SECONDS waits longer",
        ErrorKind::CannotErase => "--no-erase makes the change, and leaves the old bytes in the file",
        ErrorKind::NotErased => "`episodb compact DB` erases it",
        ErrorKind::EmbedderRequired => {
            "a database without a model is queried by vectors alone, and one with a model needs it for new texts"
        }
        ErrorKind::UnknownModel => "give its folder with --model DIR",
        ErrorKind::Key => "check EPISODB_LLM_KEY",
        _ => return None,
    })
}
