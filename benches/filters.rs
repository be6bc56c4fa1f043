//! A search's first run after a commit, with a filter on metadata and without, on one thread.
//!
//! The file has a million seeded episodes of one step, or as many as the argument says. It takes about 2 GB.

use std::array::from_fn;
use std::time::Instant;

use episodb::{Database, Episode, Filter, Step};
use fastrand::Rng;

const TOPICS: usize = 400;
const ROUNDS: usize = 41;
const EARLIER_USES: usize = 200;
/// Each is a key of every episode, with this many values that are unrelated to the vectors.
const KEYS: [(&str, u32); 5] = [("50%", 2), ("10%", 10), ("1%", 100), ("0.1%", 1000), ("0.01%", 10_000)];

type Vector = [f32; 384];
type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

struct Source {
    random: Rng,
    topics: Vec<Vector>,
    episodes: usize,
}

impl Source {
    fn new() -> Self {
        let mut random = Rng::with_seed(0);
        let topics = (0..TOPICS).map(|_| from_fn(|_| random.f32() - 0.5)).collect();
        Self { random, topics, episodes: 0 }
    }

    /// Mostly of one topic, and partly of two others.
    fn vector(&mut self) -> Vector {
        let weights = [1.0, self.random.f32(), self.random.f32() / 2.0];
        let parts = weights.map(|weight| (weight, &self.topics[self.random.usize(..TOPICS)]));
        from_fn(|i| parts.iter().map(|(weight, topic)| weight * topic[i]).sum())
    }

    fn episode(&mut self) -> Episode {
        self.episodes += 1;
        let episode =
            Episode::new(self.episodes.to_string()).step(Step::new().observation_vector(self.vector()));
        KEYS.iter().fold(episode, |episode, &(key, values)| episode.metadata(key, self.random.u32(..values)))
    }

    /// Adds an episode, and changes an old one.
    fn commit(&mut self, database: &Database) -> Outcome {
        let mut transaction = database.write()?;
        transaction.insert(self.episode())?;
        transaction.set_outcome(&self.random.usize(1..self.episodes).to_string(), 1.0)?;
        Ok(transaction.commit()?)
    }
}

#[derive(Clone, Copy)]
enum Narrowing {
    None,
    Filter(&'static str),
    Scope(&'static str),
}

/// The microseconds from asking for a snapshot to having the top ten, among the episodes that have `value`.
fn search(database: &Database, narrowing: Narrowing, value: u32, query: &Vector) -> Outcome<f64> {
    let start = Instant::now();
    let hits = match narrowing {
        Narrowing::None => database.snapshot()?.search(query).run()?,
        Narrowing::Filter(key) => {
            database.snapshot()?.search(query).filter(&Filter::new().metadata(key, value)).run()?
        }
        Narrowing::Scope(key) => database.scoped(key, value)?.snapshot()?.search(query).run()?,
    };
    std::hint::black_box(hits);
    Ok(start.elapsed().as_secs_f64() * 1e6)
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// Each time is followed by that of the same search with no filter, so that the machine's drift cancels out.
fn compare(mut time: impl FnMut(Narrowing, u32) -> Outcome<f64>, narrowing: Narrowing) -> Outcome<String> {
    let pair = |round| Ok((time(narrowing, round)?, time(Narrowing::None, round)?));
    let (own, plain) = (0..ROUNDS as u32).map(pair).collect::<Outcome<(Vec<_>, Vec<_>)>>()?;
    let (own, plain) = (median(own), median(plain));
    Ok(format!("{own:.0} / {plain:.0} µs, {:.1}×", own / plain))
}

fn measure(database: &Database, path: &std::path::Path, source: &mut Source) -> Outcome {
    // This maps and checks the blocks that later searches read.
    for _ in 0..5000 {
        search(database, Narrowing::None, 0, &source.vector())?;
    }
    println!(
        "| Episodes passing | After a commit | The same, for a new value | With no commit | After opening |"
    );
    println!("| --- | --- | --- | --- | --- |");
    for (key, values) in KEYS {
        for (name, narrowing) in [("filter", Narrowing::Filter(key)), ("scope", Narrowing::Scope(key))] {
            // The filter is one that has been in use.
            (0..EARLIER_USES).try_for_each(|_| search(database, narrowing, 0, &source.vector()).map(drop))?;
            let mut after_commit = |narrowing, value| {
                source.commit(database)?;
                search(database, narrowing, value, &source.vector())
            };
            let same = compare(|narrowing, _| after_commit(narrowing, 0), narrowing)?;
            let new = match values as usize > ROUNDS {
                true => compare(|narrowing, round| after_commit(narrowing, round + 1), narrowing)?,
                false => "too few values".into(),
            };
            let warm = compare(|narrowing, _| search(database, narrowing, 0, &source.vector()), narrowing)?;
            let open =
                |narrowing, _| search(&Database::open_read_only(path)?, narrowing, 0, &source.vector());
            println!("| {key}, {name} | {same} | {new} | {warm} | {} |", compare(open, narrowing)?);
        }
    }
    Ok(())
}

fn main() -> Outcome {
    let episodes = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(1_000_000);
    let (folder, mut source) = (tempfile::tempdir()?, Source::new());
    let path = folder.path().join("filters.epdb");
    let database = Database::create(&path)?;
    let mut transaction = database.write()?;
    (0..episodes).try_for_each(|_| transaction.insert(source.episode()))?;
    transaction.commit()?;
    println!("{episodes} episodes. Medians of {ROUNDS}: narrowed / not, and their ratio.");
    rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(|| measure(&database, &path, &mut source))
}
