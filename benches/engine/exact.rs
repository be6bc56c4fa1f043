//! Loading distinct vectors in bulk, and finding the exact top ten among them.

use std::path::Path;

use episodb::{Database, Episode, Step};
use serde_json::json;

use crate::Outcome;
use crate::measure::{median_micros, micros, vectors};

/// The last rows of the matrix are the queries, and are not stored.
pub const QUERIES: usize = 500;
const STEPS_PER_EPISODE: usize = 20;

pub fn bulk_load(folder: &Path, indexing: bool) -> Outcome {
    let (vectors, path) = (vectors(folder)?, folder.join("exact.epdb"));
    let _ = std::fs::remove_file(&path);
    let time = micros(|| {
        let mut transaction = Database::create(&path)?.with_indexing(indexing).write()?;
        for (number, rows) in vectors[..vectors.len() - QUERIES].chunks(STEPS_PER_EPISODE).enumerate() {
            let steps = rows.iter().map(|row| Step::new().observation_vector(row));
            transaction.insert(Episode::new(number.to_string()).steps(steps))?;
        }
        Ok(transaction.commit()?)
    })?;
    Ok(json!({"seconds": time / 1e6}))
}

/// Searches what [`bulk_load`] stored, and reports the rows found so that the driver can check them.
pub fn search(folder: &Path) -> Outcome {
    let (vectors, database) = (vectors(folder)?, Database::open_read_only(folder.join("exact.epdb"))?);
    let queries = &vectors[vectors.len() - QUERIES..];
    let search = |query| -> Outcome<Vec<usize>> {
        let snapshot = database.snapshot()?;
        let hits = snapshot.search(query).limit(10).exact().run()?;
        hits.iter()
            .map(|hit| Ok(hit.episode().id().parse::<usize>()? * STEPS_PER_EPISODE + hit.step().position()))
            .collect()
    };
    let rows: Outcome<Vec<_>> = queries.iter().map(search).collect();
    Ok(json!({"median_us": median_micros(queries, search)?, "rows": rows?}))
}
