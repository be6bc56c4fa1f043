//! Work that the caller stops leaves nothing behind.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use episodb::{Database, Episode, Error, Result};
use episodb_testkit::WordEmbedder;

use crate::common::{episode, file_names, ids, scratch, store};

/// A handle whose check says to stop once, at its call number `stop`, as a signal does.
fn stopping_at(path: &Path, stop: usize) -> Database {
    let calls = AtomicUsize::new(0);
    let options = Database::options().embedder(WordEmbedder(3)).busy_timeout(Duration::MAX);
    options.interrupt(move || calls.fetch_add(1, Ordering::Relaxed) == stop).open(path).unwrap()
}

#[test]
fn work_that_is_stopped_at_any_check_changes_nothing() {
    let works: [fn(&Database, &Path) -> Result<()>; 5] = [
        |database, _| store(database, episode("new").task("long ".repeat(500_000))),
        |database, _| database.compact(),
        |database, _| database.index(),
        |database, copy| database.snapshot()?.copy_to(copy),
        |database, copy| database.snapshot()?.copy_reduced_to(copy),
    ];
    for work in works {
        let (folder, path) = scratch();
        let database = Database::create(&path).unwrap().with_embedder(WordEmbedder(3)).unwrap();
        // The next commit has a merge to do, whose failure would be no error.
        (0..7).for_each(|number| store(&database, episode(&number.to_string())).unwrap());
        let before = fs::read(&path).unwrap();
        let stopped = (0..).take_while(|&stop| {
            let outcome = work(&stopping_at(&path, stop), &folder.path().join("copy"));
            if outcome.is_err() {
                assert!(matches!(outcome, Err(Error::Interrupted)), "{outcome:?}");
                assert!(fs::read(&path).unwrap() == before && file_names(folder.path()) == ["memory.epdb"]);
            }
            outcome.is_err()
        });
        assert!(stopped.count() >= 2);
    }
}

#[test]
fn a_wait_for_the_lock_can_be_stopped() {
    let (_folder, path) = scratch();
    let _held = Database::create(&path).unwrap().write().unwrap();
    assert!(matches!(stopping_at(&path, 3).write(), Err(Error::Interrupted)));
}

struct Counting(Arc<AtomicUsize>);

impl episodb::Embedder for Counting {
    fn id(&self) -> episodb::EmbedderId {
        WordEmbedder(3).id()
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, episodb::EmbedError> {
        self.0.fetch_add(texts.len(), Ordering::Relaxed);
        WordEmbedder(3).embed(texts)
    }
}

#[test]
fn embedding_stops_soon_after_it_is_asked_to() {
    let embedded = Arc::new(AtomicUsize::new(0));
    let options = Database::options().embedder(Counting(embedded.clone()));
    let seen = embedded.clone();
    let steps = (0..8000).map(|number| episodb::Step::new().observation(format!("room {number}")));
    let watched = options.interrupt(move || seen.load(Ordering::Relaxed) >= 100).in_memory().unwrap();
    assert!(matches!(store(&watched, Episode::new("long").steps(steps)), Err(Error::Interrupted)));
    assert!(embedded.load(Ordering::Relaxed) < 200 && ids(&watched).is_empty());
}

#[test]
fn a_database_that_is_being_filled_has_no_name_yet() {
    let (folder, path) = scratch();
    let fill = |database: &Database, outcome: Result<()>| {
        store(database, episode("first").task("secret"))?;
        store(database, episode("first"))?;
        assert!(!path.exists());
        outcome
    };
    Database::options()
        .change_or_create(&path, |database| fill(database, Err(Error::Interrupted)))
        .unwrap_err();
    assert!(file_names(folder.path()).is_empty());
    let stale = Database::options()
        .change_or_create(&path, |database| fill(database, Ok(())).map(|()| database.clone()))
        .unwrap();
    assert!(matches!(stale.write(), Err(Error::Moved)));
    assert_eq!(ids(&Database::open(&path).unwrap()), ["first"]);
    assert!(file_names(folder.path()) == ["memory.epdb"] && !crate::common::holds(&path, "secret"));
}
