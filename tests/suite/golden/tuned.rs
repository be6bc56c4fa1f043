//! A file that is tuned.

use std::path::Path;

use episodb::{Database, Situation, Weights};
use episodb_testkit::WordEmbedder;

use crate::contents;
use crate::tuning::journeys;

pub const FILE: &[u8] = include_bytes!("../../golden/v1-tuned.epdb");

fn check(file: &[u8]) {
    let database = Database::options().embedder(WordEmbedder(16)).from_bytes(file.to_vec()).unwrap();
    let snapshot = database.snapshot().unwrap();
    assert!(
        snapshot.verify().unwrap().is_sound() && snapshot.info().is_tuned && contents(&database).len() == 30
    );
    let situation = Situation::new().task("drive through fog").observing("rain fog green");
    let best = snapshot.suggestions(&situation).run().unwrap().remove(0);
    assert!(best.action() == "roll" && best.confidence() > Some(0.5), "{best:?}");
    let score =
        |weights| snapshot.continuations(&situation).weights(weights).limit(30).run().unwrap()[29].score();
    assert_ne!(score(Weights::new()), score(Weights::new().task(0.30).observation(0.35)));
}

pub fn write_and_check(path: &Path) {
    let database = Database::options().embedder(WordEmbedder(16)).in_memory().unwrap();
    database.insert(journeys(30, 1.0, 0)).and_then(|()| database.tune(None)).unwrap();
    database.snapshot().unwrap().copy_to(path).unwrap();
    check(&std::fs::read(path).unwrap());
}

#[test]
fn the_golden_file_that_is_tuned_reads_whole() {
    check(FILE);
}
