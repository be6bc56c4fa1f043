//! Next-action accuracy in a file that is cut down by a bound on its size, by dropping the oldest, and at random.
//!
//! Each fifth of a data set is held out in turn. Age is the order of the file. The two others are cut to the bytes
//! that the bound has left.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use episodb::{Database, EmbedError, Embedder, EmbedderId, Episode, Retention, Situation, run_batch};

use crate::{Model, Outcome, TAU, TRAJECTORIES, episodes, in_memory, text};

const FOLDS: usize = 5;
const SEEDS: u64 = 3;
/// Eviction leaves this share of the bound.
const LEFT: f64 = 0.8;

/// The same texts go into hundreds of databases.
struct Cached(Model, Mutex<HashMap<String, Vec<f32>>>);

impl Embedder for Cached {
    fn id(&self) -> EmbedderId {
        self.0.id()
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let known = || self.1.lock().unwrap();
        let new = Vec::from_iter(texts.iter().copied().filter(|&text| !known().contains_key(text)));
        let vectors = self.0.embed(&new)?;
        known().extend(new.into_iter().map(String::from).zip(vectors));
        Ok(texts.iter().map(|&text| known()[text].clone()).collect())
    }
}

pub fn run(model: &Model) -> Outcome {
    let model: Model = Arc::new(Cached(model.clone(), Mutex::default()));
    println!(
        "{}: whole; then at a half and at a quarter, the bound, the oldest and random",
        model.id().name()
    );
    let mut means = [0.0; 7];
    for name in TRAJECTORIES {
        // With no times of their own, the episodes are as old as their places.
        let all = episodes(name)?;
        let mut totals = [0.0; 7];
        for fold in 0..FOLDS {
            let part = |is_held| {
                let numbered = all.iter().enumerate().filter(|(place, _)| (place % FOLDS == fold) == is_held);
                Vec::from_iter(numbered.map(|(_, episode)| episode))
            };
            let found = compare(&model, &part(false), |it| accuracy(it, &part(true), name == TAU))?;
            totals.iter_mut().zip(found).for_each(|(total, found)| *total += found / FOLDS as f64);
        }
        println!("  {totals:.3?} {name}");
        means.iter_mut().zip(totals).for_each(|(mean, total)| *mean += total / TRAJECTORIES.len() as f64);
    }
    println!("  {means:.3?} mean");
    Ok(())
}

fn compare(model: &Model, all: &[&Episode], judge: impl Fn(&Database) -> Outcome<f64>) -> Outcome<Vec<f64>> {
    let whole = holding(model, all)?;
    let mut found = vec![judge(&whole)?];
    for share in [0.5, 0.25] {
        let bounded = holding(model, all)?;
        bounded.set_retention(Retention::new().max_size((size(&whole)? as f64 * share / LEFT) as u64))?;
        let newest_first = Vec::from_iter(all.iter().rev().copied());
        let mut random = 0.0;
        for seed in 0..SEEDS {
            let mut shuffled = all.to_vec();
            fastrand::Rng::with_seed(seed).shuffle(&mut shuffled);
            random += judge(&cut(model, &shuffled, size(&bounded)?)?)? / SEEDS as f64;
        }
        found.extend([judge(&bounded)?, judge(&cut(model, &newest_first, size(&bounded)?)?)?, random]);
    }
    Ok(found)
}

fn holding(model: &Model, episodes: &[&Episode]) -> Outcome<Database> {
    let database = in_memory(model)?.with_indexing(false);
    database.insert(episodes.iter().copied().cloned())?;
    database.compact()?;
    Ok(database)
}

fn size(database: &Database) -> Outcome<u64> {
    Ok(database.snapshot()?.info().file_bytes)
}

/// The fewest of the first episodes that take at least `bytes`, so that any rounding favours them.
fn cut(model: &Model, episodes: &[&Episode], bytes: u64) -> Outcome<Database> {
    let (mut low, mut high) = (0, episodes.len());
    while low < high {
        let middle = (low + high) / 2;
        if size(&holding(model, &episodes[..middle])?)? < bytes { low = middle + 1 } else { high = middle }
    }
    holding(model, &episodes[..low])
}

/// As `eval next` judges: without digits, and of a tool call only its name, with failed episodes.
fn accuracy(database: &Database, held_out: &[&Episode], are_tools: bool) -> Outcome<f64> {
    let words = |action: &str| {
        let action = action.replace(|char: char| char.is_ascii_digit(), "");
        let words = action.split_whitespace().take(if are_tools { 1 } else { usize::MAX });
        Vec::from_iter(words.map(String::from))
    };
    let (snapshot, mut situations, mut expected) = (database.snapshot()?, Vec::new(), Vec::new());
    for episode in held_out {
        let mut so_far = Situation::new().task(text(&episode.task));
        for step in episode.steps.iter().filter(|step| !text(&step.action).is_empty()) {
            situations.push(so_far.clone().observing(text(&step.observation)));
            expected.push(words(text(&step.action)));
            so_far = so_far.after([text(&step.action)]);
        }
    }
    let query = |situation| snapshot.continuations(situation).include_failed(are_tools).horizon(1).limit(1);
    let mut right = 0;
    for (hits, expected) in
        run_batch(&Vec::from_iter(situations.iter().map(query))).into_iter().zip(&expected)
    {
        right += usize::from(
            hits?.first().and_then(|hit| hit.step().action()).map(words).as_ref() == Some(expected),
        );
    }
    Ok(right as f64 / expected.len() as f64)
}
