//! The commands, one to a file.

mod advise;
mod compact;
mod completions;
mod configure;
mod copy;
mod delete;
mod demo;
mod diagnose;
mod eval;
mod export;
mod factorize;
mod import;
mod index;
mod info;
mod judge;
mod list;
mod matches;
mod mcp;
mod merge;
mod model;
mod next;
mod report;
mod revert;
mod reward;
mod salvage;
mod search;
mod show;
mod similar;
mod stats;
mod suggest;
mod tune;
mod verify;

use std::ffi::OsString;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::terminal::Output;

/// A database of agent episodes, which answers "what happened next in situations like mine?"
#[derive(Parser)]
#[command(name = "episodb", version, after_help = "Try `episodb demo` first.")]
pub struct Cli {
    /// Print one JSON value a line
    #[arg(long, global = true, help_heading = "Output")]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

/// Declares the commands, in the order of the help, and runs whichever was given.
macro_rules! commands {
    ($($(#[$attribute:meta])* $name:ident($arguments:ty),)*) => {
        #[derive(Subcommand)]
        pub enum Command {
            $($(#[$attribute])* $name($arguments),)*
        }

        impl Command {
            pub fn run(self, out: &mut Output) -> Result<()> {
                match self {
                    $(Self::$name(command) => command.run(out),)*
                }
            }
        }
    };
}

commands! {
    Demo(demo::Demo),
    Import(import::Import),
    Export(export::Export),
    Info(info::Info),
    List(list::List),
    Show(show::Show),
    Stats(stats::Stats),
    Diagnose(diagnose::Diagnose),
    Report(report::Report),
    Advise(Box<advise::Advise>),
    Next(Box<next::Next>),
    Suggest(Box<suggest::Suggest>),
    Similar(similar::Similar),
    Search(search::Search),
    Match(matches::Match),
    Reward(Box<reward::Reward>),
    #[command(subcommand)]
    Eval(eval::Eval),
    Tune(tune::Tune),
    Mcp(mcp::Mcp),
    Factorize(factorize::Factorize),
    Judge(judge::Judge),
    Delete(delete::Delete),
    Revert(revert::Revert),
    Configure(configure::Configure),
    Merge(merge::Merge),
    Copy(copy::Copy),
    Compact(compact::Compact),
    Index(index::Index),
    Verify(verify::Verify),
    Salvage(salvage::Salvage),
    #[command(subcommand)]
    Model(model::Model),
    Completions(completions::Completions),
}

impl Cli {
    pub fn from_words(words: impl IntoIterator<Item = OsString>) -> Result<Self, clap::Error> {
        Self::from_arg_matches(&allow_leading_hyphens(Self::command()).try_get_matches_from(words)?)
    }
}

/// The word after an option that needs a value is that value, even `-0.5` or `-= Welcome =-`.
fn allow_leading_hyphens(command: clap::Command) -> clap::Command {
    command.mut_subcommands(allow_leading_hyphens).mut_args(|arg| {
        let may_stand_alone = arg.get_num_args().is_some_and(|values| values.min_values() == 0);
        match arg.get_action().takes_values() && !may_stand_alone {
            true if arg.is_positional() => arg.allow_negative_numbers(true),
            true => arg.allow_hyphen_values(true),
            false => arg,
        }
    })
}
