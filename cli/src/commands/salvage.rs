use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use clap::Args;
use episodb::embed::{DEFAULT_MODEL, Hub};
use episodb::{Database, Embedder, LostEpisode};
use serde_json::json;

use crate::model::{self, Model, ModelArgs};
use crate::terminal::{Output, count, escape, note, progress};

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
        let embedder = self.embedder()?;
        let salvage = progress::during("Salvaging", || Database::salvage(&self.db, &self.dest, embedder))?;
        // The verdict outranks a closed pipe.
        let reported = report(out, &salvage);
        ensure!(
            salvage.has_every_episode(),
            "{} lacks some of what {} held",
            self.dest.display(),
            self.db.display()
        );
        reported
    }

    /// A model to recompute damaged embeddings with. Salvage goes on without one.
    fn embedder(&self) -> Result<Option<Arc<dyn Embedder>>> {
        let Ok(database) = Database::open_read_only(&self.db) else { return self.guess_embedder() };
        let Some(model) = self.model.for_database(&database.snapshot()?)?.map(Arc::new) else {
            return Ok(None);
        };
        // This refuses a --model that is not the file's.
        database.with_embedder(model.clone())?;
        if let Err(cause) = model.get() {
            note(format_args!("note: damaged embeddings cannot be computed again: {}", escape(cause)))?;
            return Ok(None);
        }
        Ok(Some(model))
    }

    /// A file that does not open cannot name its model. The library ignores a wrong guess, which is
    /// therefore not worth a download.
    fn guess_embedder(&self) -> Result<Option<Arc<dyn Embedder>>> {
        let preferred = self.model.preferred().map(|preferred| model::load(&preferred)).transpose()?;
        let model =
            preferred.or_else(|| Hub::from_env().offline(true).load(DEFAULT_MODEL).ok().map(Into::into));
        Ok(model.map(|model| Arc::new(Model::loaded(model)) as _))
    }
}

fn report(out: &mut Output, salvage: &episodb::Salvage) -> Result<()> {
    if out.json {
        let describe = |lost: &LostEpisode| json!({"episode": lost.id, "cause": lost.cause.to_string()});
        return out.json_line(&json!({
            "recovered": salvage.recovered,
            "complete": salvage.is_complete(),
            "lost": salvage.lost.iter().map(describe).collect::<Vec<_>>(),
            "incomplete": salvage.incomplete.iter().map(describe).collect::<Vec<_>>(),
            "doubtful": salvage.doubtful,
            "repaired": salvage.repaired,
            "other_losses": salvage.other_losses,
        }));
    }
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
