//! Listing texts by their words, and searching them.

use std::path::Path;

use episodb::{Database, Episode, Step};
use serde_json::json;

use crate::Outcome;
use crate::measure::{median_micros, micros};

/// Stores `episodes.json`, in which each has its task and the three texts of each step, and then lists their words.
pub fn build(folder: &Path) -> Outcome {
    let episodes: Vec<(String, Vec<[String; 3]>)> =
        serde_json::from_slice(&std::fs::read(folder.join("episodes.json"))?)?;
    let path = folder.join("words.epdb");
    let _ = std::fs::remove_file(&path);
    let database = Database::create(&path)?.with_indexing(false);
    let step =
        |[seen, done, thought]: [String; 3]| Step::new().observation(seen).action(done).thought(thought);
    database.insert(episodes.into_iter().enumerate().map(|(number, (task, steps))| {
        Episode::new(number.to_string()).task(task).steps(steps.into_iter().map(step))
    }))?;
    let (snapshot, before) = (database.snapshot()?, database.snapshot()?.info().file_bytes);
    let scan = micros(|| Ok(snapshot.search_text("first").run()?))?;
    let time = micros(|| Ok(database.index()?))?;
    let bytes = database.snapshot()?.info().file_bytes - before;
    Ok(json!({"seconds": time / 1e6, "scan_seconds": scan / 1e6, "bytes": bytes}))
}

/// The top ten steps for each of `queries.json`, in what [`build`] stored.
pub fn search(folder: &Path) -> Outcome {
    let queries: Vec<String> = serde_json::from_slice(&std::fs::read(folder.join("queries.json"))?)?;
    let snapshot = Database::open_read_only(folder.join("words.epdb"))?.snapshot()?;
    let search = |query: &String| Ok(snapshot.search_text(query).run()?);
    for query in &queries {
        search(query)?.first().ok_or_else(|| format!("nothing was found for {query}"))?;
    }
    let with_snippets = |query| Ok(Vec::from_iter(search(query)?.iter().map(|hit| hit.snippet())));
    let (plain, snippets) = (median_micros(&queries, search)?, median_micros(&queries, with_snippets)?);
    Ok(json!({"median_us": plain, "with_snippets_us": snippets}))
}
