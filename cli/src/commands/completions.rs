use std::io::Write;

use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::Cli;
use crate::terminal::Output;

/// Print the script that lets a shell complete this command's words
#[derive(Args)]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self, out: &mut Output) -> Result<()> {
        // The generator would panic if its writer failed.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "episodb", &mut script);
        Ok(out.write_all(&script)?)
    }
}
