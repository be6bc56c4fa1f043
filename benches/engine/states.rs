//! Storing, scoring and matching world states.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use episodb::embed::SentenceModel;
use episodb::{Database, EmbedError, Embedder, EmbedderId, Episode, Object, Rule, Snapshot, State, Step};
use serde_json::json;

use crate::Outcome;
use crate::measure::{DIMENSION, Vector, median, median_micros, micros, vectors};

const DATABASE: &str = "states.epdb";
const HITS: usize = 10;

/// The driver's phrases, with the vectors that it has embedded.
struct Table(HashMap<String, Vector>);

impl Embedder for Table {
    fn id(&self) -> EmbedderId {
        EmbedderId::new("MiniLM, ahead of time", "table", DIMENSION)
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        texts.iter().map(|&text| Ok(self.0.get(text).ok_or("an unknown phrase")?.to_vec())).collect()
    }
}

/// The phrases, and the objects, which the other files refer to by their places.
struct Stock {
    phrases: Vec<String>,
    objects: Vec<Object>,
}

/// A goal, and the states that are scored against it.
type Trajectory = (Vec<usize>, Vec<Vec<usize>>);

fn read<T: serde::de::DeserializeOwned>(folder: &Path, name: &str) -> Outcome<T> {
    Ok(serde_json::from_slice(&std::fs::read(folder.join(name))?)?)
}

impl Stock {
    fn read(folder: &Path) -> Outcome<Self> {
        let (phrases, objects): (Vec<String>, Vec<Vec<usize>>) = read(folder, "stock.json")?;
        let object = |rows: &Vec<usize>| {
            let attribute =
                |object: Object, &[key, value]: &[usize; 2]| object.attribute(&phrases[key], &phrases[value]);
            rows[1..].as_chunks().0.iter().fold(Object::new(&phrases[rows[0]]), attribute)
        };
        Ok(Self { objects: objects.iter().map(object).collect(), phrases })
    }

    fn state(&self, objects: &[usize]) -> State {
        objects.iter().map(|&object| self.objects[object].clone()).collect()
    }

    fn embedder(&self, folder: &Path) -> Outcome<Table> {
        Ok(Table(self.phrases.iter().cloned().zip(vectors(folder)?).collect()))
    }

    fn episode(&self, number: usize, (goal, states): &Trajectory) -> Episode {
        let steps = states.iter().map(|state| Step::new().state(self.state(state)));
        Episode::new(format!("{number:06}")).goal(self.state(goal)).steps(steps)
    }
}

/// Stores the episodes, and tells what their states and goals add to the file, phrase vectors apart.
pub fn load(folder: &Path) -> Outcome {
    let (stock, trajectories) = (Stock::read(folder)?, read::<Vec<Trajectory>>(folder, "episodes.json")?);
    let fill = |name: &str, episode: &dyn Fn(usize, &Trajectory) -> Episode| -> Outcome<_> {
        let _ = std::fs::remove_file(folder.join(name));
        let database = Database::create(folder.join(name))?.with_embedder(stock.embedder(folder)?)?;
        let mut transaction = database.write()?;
        trajectories
            .iter()
            .enumerate()
            .try_for_each(|(number, one)| transaction.insert(episode(number, one)))?;
        transaction.commit()?;
        Ok(database.snapshot()?.info())
    };
    let with = fill(DATABASE, &|number, trajectory| stock.episode(number, trajectory))?;
    let without = fill("bare.epdb", &|number, (_, states)| {
        Episode::new(format!("{number:06}")).steps(vec![Step::new(); states.len()])
    })?;
    let vector_bytes = with.vectors * size_of::<Vector>() as u64;
    Ok(json!({"bytes": with.file_bytes - without.file_bytes - vector_bytes, "vector_bytes": vector_bytes}))
}

/// A new handle has mapped nothing, checked no block and compared no phrases.
fn cold(folder: &Path) -> Outcome<Snapshot> {
    Ok(Database::open_read_only(folder.join(DATABASE))?.snapshot()?)
}

/// Scores every state against its goal, and leaves the rewards in `rewards.f32`.
pub fn rewards(folder: &Path, rule: Rule) -> Outcome {
    let snapshots: Vec<Snapshot> = (0..3).map(|_| cold(folder)).collect::<Outcome<_>>()?;
    let median_us = median_micros(&snapshots, |snapshot| Ok(snapshot.rewards().rule(rule).run()?))?;
    let curves = snapshots[0].rewards().rule(rule).run()?;
    let bytes = curves.iter().flat_map(|curve| curve.rewards()).flat_map(|reward| reward.to_le_bytes());
    std::fs::write(folder.join("rewards.f32"), bytes.collect::<Vec<u8>>())?;
    Ok(json!({"median_us": median_us}))
}

/// The best steps for each query, by matching and by scoring every state. The two must be the same.
pub fn matches(folder: &Path, rule: Rule) -> Outcome {
    let (stock, mut times) = (Stock::read(folder)?, Vec::new());
    let options = Database::options().embedder(Arc::new(stock.embedder(folder)?));
    let cold = || options.open_read_only(folder.join(DATABASE))?.snapshot();
    for query in read::<Vec<Vec<usize>>>(folder, "queries.json")? {
        let (wanted, [pruned, scanned]) = (stock.state(&query), [cold()?, cold()?]);
        let (mut hits, mut curves) = (Vec::new(), Vec::new());
        let matching =
            micros(|| Ok(pruned.matches(&wanted).rule(rule).limit(HITS).run().map(|found| hits = found)?))?;
        let scoring =
            micros(|| Ok(scanned.rewards().rule(rule).goal(&wanted).run().map(|found| curves = found)?))?;
        times.push([matching, scoring]);

        let mut all = Vec::new();
        for curve in &curves {
            let steps = curve.rewards().iter().zip(curve.positions());
            all.extend(steps.map(|(&reward, position)| (reward, curve.episode().id(), position)));
        }
        all.sort_by(|a, b| b.0.total_cmp(&a.0));
        let found = hits.iter().map(|hit| (hit.score(), hit.episode().id(), hit.step().position()));
        if !found.eq(all.into_iter().take(HITS)) {
            return Err("the matches are not the best of all the states".into());
        }
    }
    Ok(json!(times))
}

/// Scores states that are not stored, one a call, in a database of the real model that has all their phrases.
pub fn candidates(folder: &Path) -> Outcome {
    let (stock, trajectories) = (Stock::read(folder)?, read::<Vec<Trajectory>>(folder, "episodes.json")?);
    let database = Database::in_memory()?.with_embedder(SentenceModel::minilm()?)?;
    let mut transaction = database.write()?;
    transaction.insert(Episode::new("phrases").goal(stock.objects.iter().cloned().collect()))?;
    transaction.commit()?;

    let (snapshot, mut times) = (database.snapshot()?, [const { Vec::new() }; 4]);
    for (number, (goal, states)) in trajectories.iter().enumerate() {
        let states: Vec<State> = states.iter().map(|state| stock.state(state)).collect();
        let (name, key) = states[0].objects().iter().find_map(first_key).ok_or("a state has no attribute")?;
        let novel = states[0]
            .clone()
            .object(Object::new(name).attribute(key, format!("The {name} is in box {number}.")));
        let (goal, [first, later, new, cached]) = (stock.state(goal), &mut times);
        let mut scorer = snapshot.scorer(&goal);
        first.push(micros(|| Ok(scorer.reward(&states[0])?))?);
        for state in &states[1..] {
            later.push(micros(|| Ok(scorer.reward(state)?))?);
        }
        new.push(micros(|| Ok(scorer.reward(&novel)?))?);
        cached.push(micros(|| Ok(snapshot.scorer(&goal).reward(&novel)?))?);
    }
    Ok(json!(times.map(|times| median(&times))))
}

fn first_key(object: &Object) -> Option<(&str, &str)> {
    object.attributes().next().map(|(key, _)| (object.name(), key))
}
