use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use episodb::{Database, Verification};

use crate::terminal::{Output, escape, progress};

/// Check every byte of a database, and say what is hurt. The status is 1 if anything is
#[derive(Args)]
pub struct Verify {
    /// The database file
    db: PathBuf,
}

impl Verify {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let found = progress::during("Verifying", || progress::stages(Database::options()).verify(&self.db))?;
        // The verdict outranks a closed pipe.
        let reported = out.show(&found, report);
        ensure!(
            found.is_sound(),
            "{} is damaged; `episodb salvage DB DEST` saves what is intact",
            self.db.display()
        );
        reported
    }
}

fn report(out: &mut Output, found: &Verification) -> Result<()> {
    if found.is_sound() {
        writeln!(out, "No damage found.")?;
    }
    found.damage.iter().try_for_each(|damage| writeln!(out, "damage: {}", escape(&damage.to_string())))?;
    Ok(found.hurt_episodes.iter().try_for_each(|id| writeln!(out, "hurt episode: {}", escape(id)))?)
}
