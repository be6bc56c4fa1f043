//! Processes that share a file as it grows, and what small commits write. It needs Linux.
//!
//! Usage: `sharing writers FOLDER UPKEEP STEPS`, or `sharing bytes FOLDER DISTINCT`.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use episodb::{Database, Episode, Error, Step, Upkeep};
use fastrand::Rng;
use serde_json::{Value, json};

type Outcome<T = Value> = Result<T, Box<dyn std::error::Error>>;

const DIMENSION: usize = 384;
const CLUSTERS: u64 = 2000;
const WRITERS: usize = 4;
const READERS: usize = 2;
const EPISODE_STEPS: usize = 10;
const READER_PAUSE: Duration = Duration::from_millis(20);
const COMMITS: u64 = 100_000;

fn main() -> Outcome<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let figures = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["writers", folder, upkeep, steps] => share(Path::new(folder), upkeep, steps.parse()?)?,
        ["bytes", folder, distinct] => bytes(Path::new(folder), distinct.parse()?)?,
        ["writer", file, upkeep, number, episodes] => {
            write(file, upkeep.parse()?, number.parse()?, episodes.parse()?)?
        }
        ["reader", file, steps] => read(file, steps.parse()?)?,
        _ => json!("usage: sharing writers FOLDER UPKEEP STEPS, or sharing bytes FOLDER DISTINCT"),
    };
    println!("{figures}");
    Ok(())
}

fn vector(seed: u64) -> Vec<f32> {
    let (mut centre, mut noise) = (Rng::with_seed(!(seed % CLUSTERS)), Rng::with_seed(seed));
    (0..DIMENSION).map(|_| centre.f32() - 0.5 + 0.5 * (noise.f32() - 0.5)).collect()
}

fn episode(number: u64, seeds: impl Iterator<Item = u64>) -> Episode {
    let step = |seed| Step::new().observation_vector(vector(seed)).action(format!("action {}", seed % 200));
    Episode::new(format!("episode {number}")).steps(seeds.map(step))
}

fn milliseconds(mut times: Vec<Duration>) -> Value {
    times.sort();
    let at = |share: f64| times[((times.len() - 1) as f64 * share) as usize].as_secs_f64() * 1e3;
    json!({"count": times.len(), "median": at(0.5), "p99": at(0.99), "p99.9": at(0.999), "slowest": at(1.0)})
}

fn write(file: &str, upkeep: Upkeep, writer: u64, episodes: u64) -> Outcome {
    let (database, mut times, mut busy) = (Database::options().upkeep(upkeep).open(file)?, Vec::new(), 0);
    for number in writer * episodes..(writer + 1) * episodes {
        let episode = episode(number, (number * EPISODE_STEPS as u64..).take(EPISODE_STEPS));
        let start = Instant::now();
        while let Err(error) = database.insert([episode.clone()]) {
            let Error::Busy { .. } = error else { return Err(error.into()) };
            busy += 1;
        }
        times.push(start.elapsed());
        if upkeep == Upkeep::Manual && writer == 0 && number % 1000 == 999 {
            database.maintain()?;
        }
    }
    database.close()?;
    Ok(json!({"busy": busy, "commit_ms": milliseconds(times)}))
}

fn read(file: &str, steps: u64) -> Outcome {
    let (database, mut times) = (Database::open_read_only(file)?, Vec::new());
    loop {
        let (query, start) = (vector(u64::MAX - times.len() as u64), Instant::now());
        let snapshot = database.snapshot()?;
        snapshot.search(&query).run()?;
        times.push(start.elapsed());
        if snapshot.info().steps == steps {
            return Ok(json!({"search_ms": milliseconds(times)}));
        }
        std::thread::sleep(READER_PAUSE);
    }
}

fn share(folder: &Path, upkeep: &str, steps: usize) -> Outcome {
    let scratch = tempfile::tempdir_in(folder)?;
    let path = scratch.path().join("shared.epdb");
    let (file, episodes) = (path.to_str().ok_or("the path is not UTF-8")?, steps / EPISODE_STEPS / WRITERS);
    drop(Database::create(file)?);
    let spawn = |arguments: &[&str]| {
        Command::new(std::env::current_exe()?).args(arguments).stdout(Stdio::piped()).spawn()
    };
    let (start, total) = (Instant::now(), episodes * WRITERS * EPISODE_STEPS);
    let writers = (0..WRITERS)
        .map(|number| spawn(&["writer", file, upkeep, &number.to_string(), &episodes.to_string()]));
    let readers = (0..READERS).map(|_| spawn(&["reader", file, &total.to_string()]));
    let children: Vec<Child> = writers.chain(readers).collect::<Result<_, _>>()?;
    let report = |child: Child| Ok(serde_json::from_slice(&child.wait_with_output()?.stdout)?);
    let processes: Vec<Value> = children.into_iter().map(report).collect::<Outcome<_>>()?;
    let (seconds, database) =
        (start.elapsed().as_secs_f64(), Database::options().upkeep(Upkeep::Manual).open(file)?);
    let info = database.snapshot()?.info();
    database.compact()?;
    let start = Instant::now();
    database.index()?;
    Ok(json!({
        "index_seconds": start.elapsed().as_secs_f64(), "seconds": seconds, "processes": processes,
        "segments": info.segments, "file_bytes": info.file_bytes, "dead_bytes": info.dead_bytes,
        "indexed_vectors": info.indexed_vectors, "is_sound": database.snapshot()?.verify()?.is_sound(),
    }))
}

/// The bytes that this process has handed to `write`. Its `write_bytes` would count whole folios, of which only the
/// changed blocks go to the disk.
fn written() -> Outcome<u64> {
    let counters = std::fs::read_to_string("/proc/self/io")?;
    Ok(counters.lines().find_map(|line| line.strip_prefix("wchar: ")).ok_or("no wchar counter")?.parse()?)
}

/// Commits of one step, whose observations are drawn from `distinct` vectors.
fn bytes(folder: &Path, distinct: u64) -> Outcome {
    let scratch = tempfile::tempdir_in(folder)?;
    let episodes = || (0..COMMITS).map(|number| episode(number, [number * 7919 % distinct].into_iter()));
    let bulk = Database::create(scratch.path().join("bulk.epdb"))?;
    bulk.insert(episodes())?;
    let (grown, before) = (Database::create(scratch.path().join("grown.epdb"))?, written()?);
    episodes().try_for_each(|episode| grown.insert([episode]))?;
    let after = written()?;
    Ok(json!({
        "bulk_bytes": bulk.snapshot()?.info().file_bytes,
        "handed_to_write": after - before,
    }))
}
