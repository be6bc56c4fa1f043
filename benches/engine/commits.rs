//! Durable commits of one step, beside the least that a two-sync commit can cost on the same disk.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use episodb::{Database, Episode, Step};
use serde_json::json;

use crate::Outcome;
use crate::measure::{Vector, micros, vectors};

const ROUNDS: usize = 50;
const STEPS_PER_EPISODE: usize = 20;
/// The two loops take turns, so that a change in the disk's speed hits both.
const COMMITS_PER_ROUND: usize = 100;
const INSERTS: usize = 4000;

/// The `number`-th step of an agent's life, whose observation is vector `row`.
pub fn step(vectors: &[Vector], row: usize, number: usize) -> Step {
    let action = number * 7 % 200;
    let seen =
        Step::new().observation(format!("On the shelf you see item {row}.")).observation_vector(vectors[row]);
    seen.action(format!("go to place {action}")).action_vector(vectors[action])
}

/// Adds the `number`-th step of an agent's life, beginning and ending its episodes.
pub fn record(
    transaction: &mut episodb::Transaction,
    vectors: &[Vector],
    row: usize,
    number: usize,
) -> Outcome<()> {
    let (episode, position) = (number / STEPS_PER_EPISODE, number % STEPS_PER_EPISODE);
    let id = format!("episode-{episode}");
    if position == 0 {
        let task = 200 + episode % 100;
        transaction
            .insert(Episode::new(&id).task(format!("task {task}")).task_vector(vectors[task]).unfinished())?;
    }
    transaction.append(&id, step(vectors, row, number))?;
    if position + 1 == STEPS_PER_EPISODE {
        transaction.set_outcome(&id, 1.0)?;
        transaction.finish(&id)?;
    }
    Ok(())
}

pub fn commit_one(database: &Database, vectors: &[Vector], row: usize, number: usize) -> Outcome<()> {
    let mut transaction = database.write()?;
    record(&mut transaction, vectors, row, number)?;
    Ok(transaction.commit()?)
}

pub fn run(folder: &Path) -> Outcome {
    let (vectors, scratch) = (vectors(folder)?, tempfile::tempdir_in(folder)?);
    let database = Database::create(scratch.path().join("commits.epdb"))?;
    let bare = File::create(scratch.path().join("bare"))?;
    let commit_bare = |number: usize| -> Outcome<()> {
        let payload: &[u8] = bytemuck::cast_slice(&vectors[number]);
        bare.write_all_at(payload, (3 * 4096 + number * payload.len()) as u64)?;
        bare.sync_data()?;
        bare.write_all_at(&payload[..64], 4096 << (number % 2))?;
        Ok(bare.sync_data()?)
    };
    let (mut ours, mut floor) = (0.0, 0.0);
    for round in 0..ROUNDS {
        let numbers = round * COMMITS_PER_ROUND..(round + 1) * COMMITS_PER_ROUND;
        floor += micros(|| numbers.clone().try_for_each(commit_bare))?;
        ours += micros(|| {
            numbers.clone().try_for_each(|number| commit_one(&database, &vectors, number, number))
        })?;
    }
    let rate = |micros: f64| (ROUNDS * COMMITS_PER_ROUND) as f64 / micros * 1e6;
    Ok(
        json!({"commits": ROUNDS * COMMITS_PER_ROUND, "per_second": rate(ours), "bare_per_second": rate(floor)}),
    )
}

/// Episodes of one step a second, each from its own call, when `threads` share a handle.
pub fn inserts(folder: &Path, threads: usize) -> Outcome {
    let (vectors, scratch) = (vectors(folder)?, tempfile::tempdir_in(folder)?);
    let database = Database::create(scratch.path().join("inserts.epdb"))?;
    let insert = |number: usize| {
        database.insert([Episode::new(number.to_string()).step(step(&vectors, number, number))])
    };
    let time = micros(|| {
        std::thread::scope(|scope| {
            let start = |first| scope.spawn(move || (first..INSERTS).step_by(threads).try_for_each(insert));
            let writers = Vec::from_iter((0..threads).map(start));
            writers
                .into_iter()
                .try_for_each(|writer| Ok(writer.join().map_err(|_| "a writer panicked")??))
        })
    })?;
    Ok(json!(INSERTS as f64 / time * 1e6))
}
