use std::io::Write;
use std::path::PathBuf;

use anyhow::{Error, Result, ensure};
use clap::Args;
use episodb::{Database, LostEpisode};

use crate::model::ModelArgs;
use crate::terminal::{Output, count, escape, progress};

/// Copy all that is left of a damaged database into a new one, and list what is lost. The status is 1 if an episode is
#[derive(Args)]
pub struct Salvage {
    /// The damaged file, which is only read
    db: PathBuf,
    /// The new file, which must not exist
    dest: PathBuf,
    #[command(flatten)]
    model: ModelArgs,
}

impl Salvage {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let options = progress::stages(Database::options()).models(self.model.models());
        let mut salvage = progress::during("Salvaging", || options.salvage(&self.db, &self.dest))?;
        if let Some(cause) = salvage.missing_model.take().map(|cause| format!("{:#}", Error::new(cause))) {
            out.note(format_args!("damaged embeddings cannot be computed again: {}", escape(&cause)))?;
        }
        // The verdict outranks a closed pipe.
        let reported = out.show(&salvage, report);
        ensure!(
            salvage.has_every_episode(),
            "{} lacks some of what {} held",
            self.dest.display(),
            self.db.display()
        );
        reported
    }
}

fn report(out: &mut Output, salvage: &episodb::Salvage) -> Result<()> {
    salvage
        .repaired
        .iter()
        .try_for_each(|offset| writeln!(out, "repaired a flipped bit at byte {offset}"))?;
    for (episodes, what) in [(&salvage.lost, "lost episode"), (&salvage.incomplete, "lost part of episode")] {
        for LostEpisode { id, cause, .. } in episodes {
            writeln!(out, "{what} {}: {}", escape(id), escape(&cause.to_string()))?;
        }
    }
    salvage.other_losses.iter().try_for_each(|loss| writeln!(out, "lost: {}", escape(loss)))?;
    for id in &salvage.doubtful {
        writeln!(out, "saved episode {}, but a lost record may have changed or deleted it", escape(id))?;
    }
    let verdict = match salvage.incomplete.len() {
        _ if salvage.is_complete() => ". Nothing is known to be lost".into(),
        0 => String::new(),
        gapped => format!(", {gapped} with gaps, which `list --meta incomplete=true` shows"),
    };
    Ok(writeln!(out, "Saved {}{verdict}.", count(salvage.recovered, "episode"))?)
}
