//! The heap and the time of work on a file that is larger than memory. `benches/large.sh` runs it under a cap.
//!
//! Usage: `large generate FOLDER STEPS`, and then `large OPERATION FOLDER` for `import`, `query`, `copy`, `merge`,
//! `compact` and `index`.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::time::Instant;

use episodb::import::Import;
use episodb::{BuiltinModel, Database, Embedder, Episode};
use fastrand::Rng;
use peak_alloc::PeakAlloc;
use serde_json::{Value, json};

type Outcome<T = Value> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const TOPICS: u64 = 2000;
const TOPIC_WORDS: u64 = 24;
const TEXT_WORDS: usize = 12;
const EPISODE_STEPS: u64 = 20;
const QUERIES: u64 = 100;

fn main() -> Outcome<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let start = Instant::now();
    let figures = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["generate", folder, steps] => generate(Path::new(folder), steps.parse()?)?,
        ["query", folder] => query(&Path::new(folder).join("large.epdb"))?,
        [operation, folder] => operate(operation, Path::new(folder))?,
        _ => json!("run benches/large.sh"),
    };
    let seconds = start.elapsed().as_secs_f64();
    println!(
        "{}",
        json!({"run": arguments, "seconds": seconds, "peak_mb": HEAP.peak_usage() / 1_000_000, "figures": figures})
    );
    Ok(())
}

/// Words of one of the topics. Nearly every text is new, which is the hardest case for the dictionary.
fn text(seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let topic = random.u64(..TOPICS);
    let word = |_| {
        let mut letters = Rng::with_seed(!(topic * TOPIC_WORDS + random.u64(..TOPIC_WORDS)));
        String::from_iter((0..6).map(|_| letters.lowercase()))
    };
    Vec::from_iter((0..TEXT_WORDS).map(word)).join(" ")
}

fn generate(folder: &Path, steps: u64) -> Outcome {
    let mut out = BufWriter::new(File::create(folder.join("episodes.jsonl"))?);
    for number in 0..steps / EPISODE_STEPS {
        let step = |seed| json!({"observation": text(seed), "action": format!("action {}", seed % 500)});
        let steps = Vec::from_iter((number * EPISODE_STEPS..).take(EPISODE_STEPS as usize).map(step));
        writeln!(out, "{}", json!({"id": format!("e{number}"), "task": text(!number), "steps": steps}))?;
    }
    out.flush()?;
    Ok(Value::Null)
}

fn operate(operation: &str, folder: &Path) -> Outcome {
    let (path, other) = (folder.join("large.epdb"), folder.join("other.epdb"));
    let options = Database::options().embedder(BuiltinModel);
    match operation {
        "import" => {
            let mut import = Import::new();
            import.add_file(folder.join("episodes.jsonl"))?;
            options.change_or_create(&path, |database| import.run(database, |_| {}))?;
        }
        "copy" => options.open(&path)?.snapshot()?.copy_to(&other)?,
        "merge" => {
            // The file exists, so this is the way that keeps no other writer waiting.
            let (source, target) = (options.open(&path)?.snapshot()?, options.create(&other)?);
            target.insert([Episode::new("own").task("be merged into")])?;
            target.transact(|transaction| transaction.merge(&source))?;
        }
        "compact" => options.open(&path)?.compact()?,
        "index" => options.open(&path)?.index()?,
        _ => return Err("there is no such operation".into()),
    }
    let info = Database::open_read_only(if other.exists() { &other } else { &path })?.snapshot()?.info();
    let _ = fs::remove_file(other);
    Ok(
        json!({"steps": info.steps, "segments": info.segments, "file_bytes": info.file_bytes, "indexed": info.indexed_vectors}),
    )
}

/// The first pass is cold if the page cache has been emptied, and the second repeats it.
fn query(path: &Path) -> Outcome {
    let texts = Vec::from_iter((0..QUERIES).map(|number| text(1 << 40 | number)));
    let vectors = BuiltinModel.embed(&Vec::from_iter(texts.iter().map(String::as_str)))?;
    let snapshot = Database::open_read_only(path)?.snapshot()?;
    let pass = || -> Outcome {
        let mut times = Vec::new();
        for vector in &vectors {
            let start = Instant::now();
            snapshot.search(vector).run()?;
            times.push(start.elapsed().as_secs_f64() * 1e3);
        }
        let first = times[0];
        times.sort_by(f64::total_cmp);
        Ok(
            json!({"first_ms": first, "median_ms": times[times.len() / 2], "p95_ms": times[times.len() * 95 / 100]}),
        )
    };
    Ok(json!({"cold": pass()?, "warm": pass()?}))
}
