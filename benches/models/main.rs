//! The built-in model beside MiniLM, in one run: the figures of "Models" in `docs/performance.md`.
//!
//! Usage: `cargo bench --bench models -- [speed] [threads] [accuracy] [advice] [eviction] [defaults]`. It reads the public
//! trajectories.

mod accuracy;
mod advice;
mod defaults;
mod eviction;
mod speed;
mod threads;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use episodb::embed::SentenceModel;
use episodb::import::Import;
use episodb::{BuiltinModel, Database, Embedder, Episode};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;
type Model = Arc<dyn Embedder>;

const ALFWORLD: &str = "public/alfworld-agentinstruct/agentinstruct_trajectories.json";
const TAU: &str = "public/tau-bench/gpt-4o-airline.tasks0-14.json";
const TRAJECTORIES: [&str; 7] = [
    ALFWORLD,
    "public/alfworld-knowagent/KnowAgentALFWorld_llama-2-13b_D0.jsonl",
    "public/webshop-react/webshop_react.log",
    "public/agenttraj/sciworld_val.jsonl",
    "public/agenttraj/webshop_test.jsonl",
    "public/scienceworld-gold/goldsequences-23-24.json",
    TAU,
];

fn main() -> Outcome {
    let parts: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let is_wanted = |part: &str| parts.is_empty() || parts.iter().any(|wanted| wanted == part);
    let models: [Model; 2] = [Arc::new(SentenceModel::minilm()?), Arc::new(BuiltinModel)];
    if is_wanted("speed") {
        rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(|| speed::run(&models))?;
    }
    if is_wanted("threads") {
        threads::run(&models)?;
    }
    if is_wanted("advice") {
        advice::run()?;
    }
    if is_wanted("eviction") {
        models.iter().rev().try_for_each(eviction::run)?;
    }
    if is_wanted("defaults") {
        defaults::run(&models)?;
    }
    if is_wanted("accuracy") {
        accuracy::run(&models)?;
    }
    Ok(())
}

fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data").join(name)
}

fn import(name: &str, database: Database) -> Outcome<Database> {
    let mut import = Import::new();
    import.add_file(data(name))?;
    import.run(&database, |_| {})?;
    Ok(database)
}

fn episodes(name: &str) -> Outcome<Vec<Episode>> {
    let snapshot = import(name, Database::in_memory()?)?.snapshot()?;
    snapshot.episodes().map(|episode| Ok(episode?.to_episode()?)).collect()
}

fn in_memory(model: &Model) -> Outcome<Database> {
    Ok(Database::in_memory()?.with_embedder(model.clone())?)
}

fn text(input: &episodb::Input) -> &str {
    input.text.as_deref().unwrap_or_default()
}

/// The value that `share` of `values` are below.
fn quantile(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[((values.len() - 1) as f64 * share) as usize]
}

fn seconds<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<f64> {
    let start = std::time::Instant::now();
    drop(std::hint::black_box(work()?));
    Ok(start.elapsed().as_secs_f64())
}
