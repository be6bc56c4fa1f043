use anyhow::Result;
use clap::Args;
use episodb::EmbedderId;
use indicatif::{HumanBytes, HumanCount};

use crate::scope::ReaderArgs;
use crate::terminal::{Output, count, escape};

/// Print a database's counts, model and size
#[derive(Args)]
pub struct Info {
    #[command(flatten)]
    database: ReaderArgs,
}

impl Info {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let info = self.database.snapshot()?.info();
        if out.json {
            return out.json_line(&info);
        }
        let model = info.embedder.as_ref().map(EmbedderId::name);
        let [episodes, failed] = [info.episodes, info.failed_episodes].map(HumanCount);
        let erasure = "due: deleted text is still in the file, until its writer closes or `compact`";
        let index = Some(info.indexed_vectors).filter(|&vectors| vectors > 0);
        let rows = [
            ("Episodes", Some(format!("{episodes} ({failed} failed)"))),
            ("Steps", Some(HumanCount(info.steps).to_string())),
            ("Distinct texts", Some(HumanCount(info.texts).to_string())),
            ("Distinct vectors", Some(HumanCount(info.vectors).to_string())),
            ("Distinct objects", Some(HumanCount(info.objects).to_string())),
            ("Dimension", Some(info.dimension.map_or("none yet".into(), |size| size.to_string()))),
            ("Model", Some(escape(model.unwrap_or("none")).into())),
            ("Index", Some(index.map_or("none".into(), |vectors| count(vectors, "vector")))),
            ("Reduced", info.is_reduced.then(|| "yes: read-only, with approximate vectors".into())),
            ("Erasure", info.is_erasure_due.then(|| erasure.into())),
            ("Upkeep", info.upkeep_failure.as_ref().map(|cause| escape(cause).into())),
            ("File size", Some(HumanBytes(info.file_bytes).to_string())),
            ("Dead space", Some(HumanBytes(info.dead_bytes).to_string())),
        ];
        let lines = rows.into_iter().filter_map(|(name, value)| Some(format!("{name}\t{}\n", value?)));
        out.table(|table| Ok(table.write_all(String::from_iter(lines).as_bytes())?))
    }
}
