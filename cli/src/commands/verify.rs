use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use episodb::{Database, Error, Verification};
use serde_json::json;

use crate::terminal::{Output, escape, progress};

/// Check every byte of a database, and say what is hurt. The status is 1 if anything is
#[derive(Args)]
pub struct Verify {
    /// The database file
    db: PathBuf,
}

impl Verify {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let verify = || Database::open_read_only(&self.db)?.snapshot()?.verify();
        let verification = match progress::during("Verifying", verify) {
            Err(cause @ (Error::Corrupt { .. } | Error::NotADatabase { .. })) => {
                let mut unopened = Verification::default();
                unopened.damage.push(cause);
                unopened
            }
            verification => verification?,
        };
        // The verdict outranks a closed pipe.
        let reported = report(out, &verification);
        ensure!(
            verification.is_sound(),
            "{} is damaged; `episodb salvage DB DEST` saves what is intact",
            self.db.display()
        );
        reported
    }
}

fn report(out: &mut Output, verification: &Verification) -> Result<()> {
    let (sound, hurt) = (verification.is_sound(), &verification.hurt_episodes);
    let damage: Vec<_> = verification.damage.iter().map(Error::to_string).collect();
    if out.json || sound {
        return out
            .summary("No damage found.", &json!({"sound": sound, "damage": damage, "hurt_episodes": hurt}));
    }
    damage.iter().try_for_each(|damage| writeln!(out, "damage: {}", escape(damage)))?;
    Ok(hurt.iter().try_for_each(|id| writeln!(out, "hurt episode: {}", escape(id)))?)
}
