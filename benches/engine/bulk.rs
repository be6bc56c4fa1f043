//! Loading distinct vectors in bulk.

use std::path::Path;

use episodb::{Database, Episode, Step};
use serde_json::json;

use crate::Outcome;
use crate::measure::{micros, vectors};

/// The last rows of the matrix are the queries, and are not stored.
pub const QUERIES: usize = 500;
const STEPS_PER_EPISODE: usize = 20;

pub fn load(folder: &Path, indexing: bool) -> Outcome {
    let (vectors, path) = (vectors(folder)?, folder.join("bulk.epdb"));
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
