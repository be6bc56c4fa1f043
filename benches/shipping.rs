//! Queries over a base and without a map, opening, and pages, on one thread.
//!
//! The base has 200,000 seeded episodes of five steps, or as many as the argument says. It takes about 2 GB.

use std::array::from_fn;
use std::hint::black_box;
use std::time::Instant;

use episodb::{Database, Episode, Filter, Order, Situation, Snapshot, Step};
use fastrand::Rng;

const TOPICS: usize = 400;
const STEPS: usize = 5;
const LOCAL_EPISODES: usize = 100;
const ROUNDS: usize = 501;

type Vector = [f32; 384];
type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

struct Source {
    random: Rng,
    topics: Vec<Vector>,
}

impl Source {
    /// Mostly of one topic, and partly of two others.
    fn vector(&mut self) -> Vector {
        let weights = [1.0, self.random.f32(), self.random.f32() / 2.0];
        let parts = weights.map(|weight| (weight, &self.topics[self.random.usize(..TOPICS)]));
        from_fn(|i| parts.iter().map(|(weight, topic)| weight * topic[i]).sum())
    }

    fn episode(&mut self, id: String) -> Episode {
        let episode = Episode::new(id).task_vector(self.vector()).metadata("team", self.random.u32(..20));
        let episode = episode.start_time(1.7e9 + 1e7 * self.random.f64()).outcome(self.random.f64());
        (0..STEPS).fold(episode, |episode, _| {
            let action = self.random.usize(..TOPICS);
            let step = Step::new().action(format!("use tool {action}")).action_vector(self.topics[action]);
            episode.step(step.observation_vector(self.vector()))
        })
    }
}

type Query = fn(&Snapshot, &[Vector; 3]) -> episodb::Result<usize>;

const QUERIES: [(&str, Query); 5] = [
    ("search", |it, [seen, ..]| Ok(it.search(seen).run()?.len())),
    ("similar", |it, [task, ..]| Ok(it.similar(task).run()?.len())),
    ("next, by observation", |it, [seen, ..]| {
        Ok(it.continuations(&Situation::new().observing(seen)).run()?.len())
    }),
    ("next, by all three", |it, [task, seen, done]| {
        Ok(it.continuations(&Situation::new().task(task).observing(seen).after([done])).run()?.len())
    }),
    ("search, filtered", |it, [seen, ..]| {
        Ok(it.search(seen).filter(&Filter::new().metadata("team", 3)).run()?.len())
    }),
];

/// The median microseconds of each of `N` things, which take turns so that the machine's drift cancels out.
fn medians<T, const N: usize>(rounds: usize, mut work: impl FnMut(usize) -> Outcome<T>) -> Outcome<[f64; N]> {
    let mut times = [const { Vec::new() }; N];
    for turn in 0..rounds * N {
        let start = Instant::now();
        let kept = black_box(work(turn % N)?);
        times[turn % N].push(start.elapsed().as_secs_f64() * 1e6);
        drop(kept);
    }
    Ok(times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    }))
}

fn measure(open: impl Fn(usize) -> Outcome<Database>, source: &mut Source) -> Outcome {
    let row = |name: &str, [alone, over, unmapped]: [f64; 3]| {
        let ratio = |time| format!("{time:.0} µs, {:.2}×", time / alone);
        println!("| {name} | {alone:.0} µs | {} | {} |", ratio(over), ratio(unmapped));
    };
    let mut probes = |count| Vec::from_iter((0..count).map(|_| from_fn(|_| source.vector())));
    println!("| | The base alone | With a local file | Alone, with no map |\n| --- | --- | --- | --- |");
    row("opening", medians(ROUNDS, |way| Ok(open(way)?.snapshot()?))?);
    let mut first = probes(63).into_iter().cycle();
    row(
        "opening, and a search",
        medians(21, |way| Ok(QUERIES[0].1(&open(way)?.snapshot()?, &first.next().unwrap())?))?,
    );
    let snapshots = [0, 1, 2].map(|way| open(way).unwrap().snapshot().unwrap());
    for (name, query) in QUERIES {
        let mut probes = probes(12 * ROUNDS).into_iter();
        let mut ask = |way: usize| Ok(query(&snapshots[way], &probes.next().unwrap())?);
        // The first rounds read and check the blocks that later ones need.
        medians::<_, 3>(3 * ROUNDS, &mut ask)?;
        row(name, medians(ROUNDS, &mut ask)?);
    }
    for order in [Order::Added, Order::Time, Order::Outcome] {
        let page = |it: &Snapshot, limit, cursor| it.episodes().ordered_by(order).page(limit, cursor);
        let half = snapshots[0].info().episodes as usize / 2;
        let cursors = snapshots.each_ref().map(|snapshot| page(snapshot, half, None).unwrap().cursor);
        let middle = |it: &Snapshot, way: usize| Ok(page(it, 100, cursors[way].as_deref())?);
        row(&format!("100 by {order:?}"), medians(ROUNDS, |way| middle(&snapshots[way], way))?);
        row("the same, with opening", medians(21, |way| middle(&open(way)?.snapshot()?, way))?);
    }
    row("stats by a key", medians(5, |way| Ok(snapshots[way].stats(Some("team"), &Filter::new())?))?);
    Ok(())
}

fn main() -> Outcome {
    let episodes = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(200_000);
    let (folder, mut random) = (tempfile::tempdir()?, Rng::with_seed(0));
    let [base, local] = ["base.epdb", "local.epdb"].map(|name| folder.path().join(name));
    let topics = (0..TOPICS).map(|_| from_fn(|_| random.f32() - 0.5)).collect();
    let (mut source, shipped) = (Source { random, topics }, Database::create(&base)?);
    let mut transaction = shipped.write()?;
    (0..episodes).try_for_each(|number| transaction.insert(source.episode(number.to_string())))?;
    transaction.commit()?;

    let over = || Ok::<_, episodb::Error>(Database::options().base(Database::open_read_only(&base)?));
    let learner = over()?.create(&local)?;
    for number in 0..LOCAL_EPISODES {
        learner.insert([source.episode(format!("local {number}"))])?;
    }
    learner.transact(|it| {
        (0..10).try_for_each(|number| it.set_outcome(&number.to_string(), 0.0))?;
        (10..20).try_for_each(|number| it.delete(&number.to_string()).map(drop))
    })?;
    let open = |way| match way {
        0 => Ok(Database::open_read_only(&base)?),
        1 => Ok(over()?.open_read_only(&local)?),
        _ => Ok(Database::options().mapping(false).open_read_only(&base)?),
    };
    println!(
        "{episodes} episodes of {STEPS} steps; locally {LOCAL_EPISODES} more, 10 judged again and 10 hidden."
    );
    rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(|| measure(open, &mut source))
}
