//! Queries that are far from the vectors, or from those that pass their filter.

use episodb::{Database, Episode, Filter, Snapshot, Step};
use fastrand::Rng;

use super::corpus::{KINDS, Kind, ask};
use super::shapes::noise;
use crate::store;

const DIMENSION: usize = 96;
const TOPICS: usize = 4;
const QUERIES: usize = 200;

/// A few broad topics, each of which is a tenant's.
struct Topics {
    centres: Vec<Vec<f32>>,
    /// How quickly the later dimensions come to matter less, as they do in real embeddings.
    decay: f32,
    random: Rng,
}

impl Topics {
    fn new(decay: f32) -> Self {
        let mut topics = Self { centres: Vec::new(), decay, random: Rng::with_seed(1) };
        topics.centres = (0..TOPICS).map(|_| topics.anywhere()).collect();
        topics
    }

    fn anywhere(&mut self) -> Vec<f32> {
        (1..=DIMENSION).map(|place| noise(&mut self.random) * (place as f32).powf(-self.decay)).collect()
    }

    fn within(&mut self, topic: usize) -> Vec<f32> {
        self.anywhere()
            .iter()
            .zip(&self.centres[topic % TOPICS])
            .map(|(own, centre)| centre + 0.6 * own)
            .collect()
    }

    fn stored(&mut self) -> Snapshot {
        let database = Database::in_memory().unwrap().with_indexing(false);
        let episode = |number: usize| {
            let [task, first, second, action] = std::array::from_fn(|_| self.within(number));
            let first = Step::new().observation_vector(first).action_vector(action);
            let steps = [first, Step::new().observation_vector(second).action("stop")];
            Episode::new(number.to_string())
                .task_vector(task)
                .metadata("tenant", (number % TOPICS) as i64)
                .steps(steps)
        };
        store(&database, (0..10_000).map(episode));
        database.index().unwrap();
        database.snapshot().unwrap()
    }
}

type Query = ([Vec<f32>; 3], Filter);

/// Checks the recall of each kind of query, and returns the codes that a search for ten scans, on average.
fn check(snapshot: &Snapshot, queries: &[Query], context: &str) -> usize {
    let mut codes = 0;
    for kind in KINDS {
        let mut found = [(1, 0), (10, 0)];
        for (query, filter) in queries {
            let (best, _) = ask(snapshot, kind, query, filter, (10, 1.0)).unwrap();
            for (limit, found) in &mut found {
                let (hits, plan) = ask(snapshot, kind, query, filter, (*limit, 0.95)).unwrap();
                assert!(plan.used_index || kind == Kind::Next, "{context}, {kind:?}: {plan:?}");
                *found += hits.iter().filter(|hit| hit.2 >= best[*limit - 1].2).count();
                codes += if (kind, *limit) == (Kind::Search, 10) { plan.codes_scanned } else { 0 };
            }
        }
        let recalls = found.map(|(limit, found)| found as f64 / (limit * queries.len()) as f64);
        println!("{context}, {kind:?}: {recalls:?}");
        assert!(recalls.iter().all(|&recall| recall >= 0.95), "{context}, {kind:?}: {recalls:?}");
    }
    codes / queries.len()
}

fn holds_with(decay: f32) {
    let mut topics = Topics::new(decay);
    let snapshot = topics.stored();
    let mut draw = |vector: fn(&mut Topics, usize) -> Vec<f32>, filter: fn(usize) -> Filter| -> Vec<Query> {
        (0..QUERIES)
            .map(|number| (std::array::from_fn(|_| vector(&mut topics, number)), filter(number)))
            .collect()
    };
    let another_tenant =
        |number| Filter::new().metadata("tenant", ((number + 1 + number % 3) % TOPICS) as i64);
    check(&snapshot, &draw(Topics::within, another_tenant), "from another topic");
    check(&snapshot, &draw(|topics, _| topics.anywhere(), |_| Filter::new()), "from no topic");
    let codes = check(&snapshot, &draw(Topics::within, |_| Filter::new()), "like the data");
    assert!(codes < 6000, "an ordinary query scans {codes} codes, though a topic has 5,000");
}

#[test]
fn the_recall_holds_where_every_dimension_matters_alike() {
    holds_with(0.0);
}

#[test]
fn the_recall_holds_where_a_few_dimensions_matter_most() {
    holds_with(0.7);
}
