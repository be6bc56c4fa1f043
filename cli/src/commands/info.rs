use std::time::Duration;

use anyhow::Result;
use clap::Args;
use episodb::{BaseInfo, EmbedderId, Value};
use indicatif::{HumanBytes, HumanCount};

use crate::scope::ReaderArgs;
use crate::terminal::{Output, count, escape};

/// Print a database's counts, model, size and metadata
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
            ("Tuned", info.is_tuned.then(|| "yes".into())),
            ("Reduced", info.is_reduced.then(|| "yes: read-only, with approximate vectors".into())),
            ("Erasure", info.is_erasure_due.then(|| erasure.into())),
            ("Upkeep", info.upkeep_failure.as_ref().map(|cause| escape(cause).into())),
            ("File size", Some(HumanBytes(info.file_bytes).to_string())),
            ("Dead space", Some(HumanBytes(info.dead_bytes).to_string())),
            ("Greatest age", info.retention.max_age.map(days)),
            ("Greatest size", info.retention.max_size.map(|bytes| HumanBytes(bytes).to_string())),
            ("Overrides", (info.overrides > 0).then(|| count(info.overrides, "episode") + " of its bases")),
        ];
        let base = |BaseInfo { path, episodes, metadata, .. }: &BaseInfo| {
            let parts = [
                escape(&path.clone().unwrap_or_default().to_string_lossy()).into(),
                count(*episodes, "episode"),
            ];
            ("Base", Some(Vec::from_iter(parts.into_iter().chain(metadata.iter().map(pair))).join(", ")))
        };
        let metadata = info.metadata.iter().map(|entry| ("Metadata", Some(pair(entry))));
        let rows = rows.into_iter().chain(metadata).chain(info.bases.iter().map(base));
        let lines = rows.filter_map(|(name, value)| Some(format!("{name}\t{}\n", value?)));
        out.table(|table| Ok(table.write_all(String::from_iter(lines).as_bytes())?))
    }
}

fn pair((key, value): (&String, &Value)) -> String {
    escape(&format!("{key} = {value}")).into()
}

/// Months and years, whose lengths vary, would hide what was typed.
fn days(age: Duration) -> String {
    match age.as_secs() {
        seconds if seconds % 86_400 == 0 => count(seconds / 86_400, "day"),
        _ => humantime::format_duration(age).to_string(),
    }
}
