//! A file grown by 100,000 commits of one step, with no manual upkeep, beside the same data loaded at once.

use std::path::Path;

use episodb::{Database, Situation};
use serde_json::json;

use crate::Outcome;
use crate::bulk::QUERIES;
use crate::commits::{commit_one, record};
use crate::measure::{Vector, median, median_micros, micros, vectors};

const COMMITS: usize = 100_000;
/// The file swells and is compacted in turn, so it is also compared at these distances before the end.
const CHECKPOINTS: [usize; 5] = [4000, 3000, 2000, 1000, 0];
const TURNS: usize = 9;

/// The steps' observations are drawn from `distinct` vectors.
pub fn run(folder: &Path, distinct: usize) -> Outcome {
    let (vectors, scratch) = (vectors(folder)?, tempfile::tempdir_in(folder)?);
    let row = |number: usize| number * 7919 % distinct;
    let (grown, bulk) = (scratch.path().join("grown.epdb"), scratch.path().join("bulk.epdb"));
    let database = Database::create(&grown)?;
    let (mut times, mut ratios) = (Vec::new(), Vec::new());
    for end in CHECKPOINTS.map(|distance| COMMITS - distance) {
        for number in times.len()..end {
            times.push(micros(|| commit_one(&database, &vectors, row(number), number))?);
        }

        let _ = std::fs::remove_file(&bulk);
        let mut transaction = Database::create(&bulk)?.write()?;
        (0..end).try_for_each(|number| record(&mut transaction, &vectors, row(number), number))?;
        transaction.commit()?;
        let queries = &vectors[vectors.len() - QUERIES..][..60];
        // The two take turns, so that a noisy machine hits them alike.
        let turn = |_| Ok([costs(&grown, queries, &vectors)?, costs(&bulk, queries, &vectors)?]);
        let turns: Vec<_> = (0..TURNS).map(turn).collect::<Outcome<_>>()?;
        let [aged, fresh] = [0, 1].map(|file| {
            [0, 1, 2, 3].map(|cost| median(&turns.iter().map(|turn| turn[file][cost]).collect::<Vec<_>>()))
        });
        ratios.push(json!({
            "commits": end, "size": aged[0] / fresh[0], "open": aged[1] / fresh[1],
            "search": aged[2] / fresh[2], "next": aged[3] / fresh[3], "grown": aged, "bulk": fresh,
            "segments": database.snapshot()?.info().segments,
        }));
    }
    Ok(json!({
        "ratios": ratios,
        "first_median_us": median(&times[..1000]),
        "last_median_us": median(&times[COMMITS - 1000..]),
        "worst_us": times.iter().copied().fold(0.0, f64::max),
    }))
}

/// The file's bytes, and the median microseconds to open it, to search it and to find continuations.
fn costs(path: &Path, queries: &[Vector], vectors: &[Vector]) -> Outcome<[f64; 4]> {
    let open = |_| Ok(Database::open_read_only(path)?.snapshot()?);
    let snapshot = open(0)?;
    let search = |query| Ok(snapshot.search(query).run()?);
    let next = |(number, query): (usize, _)| {
        let situation = Situation::new().task(&vectors[200 + number % 100]).observing(query);
        Ok(snapshot.continuations(&situation.after(&vectors[number % 190..][..3])).run()?)
    };
    // The first pass checks the blocks that it touches.
    median_micros(queries, search)?;
    median_micros(queries.iter().enumerate(), next)?;
    Ok([
        std::fs::metadata(path)?.len() as f64,
        median_micros(0..300, open)?,
        median_micros(queries, search)?,
        median_micros(queries.iter().enumerate(), next)?,
    ])
}
