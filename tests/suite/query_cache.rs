//! The bounded memory of texts that are asked about, and are not in the file.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use episodb::{Database, Episode, Object, Situation, State, Step};
use episodb_testkit::WordEmbedder;

use crate::spy::{Spy, spied};
use crate::store;

fn mug(place: &str) -> State {
    State::new().object(Object::new("mug").attribute("place", place))
}

/// Whether a query for `text` calls the embedder.
fn embeds(database: &Database, spy: &Spy, text: &str) -> bool {
    database.snapshot().unwrap().search(text).run().unwrap();
    !spy.take_calls().is_empty()
}

#[test]
fn a_new_phrase_is_embedded_once_for_every_clone_and_snapshot_of_a_read_only_file() {
    let (folder, spy) = (tempfile::tempdir().unwrap(), Arc::new(Spy::default()));
    let path = folder.path().join("memory.epdb");
    let writable = Database::create(&path).unwrap().with_embedder(spy.clone()).unwrap();
    store(&writable, [Episode::new("e").step(Step::new().state(mug("table")))]);
    assert_eq!(spy.take_calls(), [["mug", "place", "table"]]);

    let before = std::fs::read(&path).unwrap();
    let database = Database::open_read_only(&path).unwrap().with_embedder(spy.clone()).unwrap();
    let [goal, here, there] = ["sink", "table", "hand"].map(mug);
    for handle in [database.clone(), database] {
        let snapshot = handle.snapshot().unwrap();
        snapshot.scorer(&goal).rank(&here, [("take", &there), ("grab", &there)]).unwrap();
        snapshot.matches(&there).run().unwrap();
        snapshot.rewards().goal(&goal).run().unwrap();
    }
    assert_eq!(spy.take_calls(), [["hand", "sink"]]);
    assert!(std::fs::read(&path).unwrap() == before);
}

#[test]
fn the_cache_keeps_what_is_in_use_and_no_more_than_its_bytes() {
    let (database, spy) = spied();
    store(&database, [Episode::new("e")]);
    let (database, text) = (database.with_cache_bytes(20_000), |number: usize| format!("{number:01000}"));
    for number in 0..100 {
        assert!(embeds(&database, &spy, &text(number)));
        assert_eq!(embeds(&database, &spy, "in use"), number == 0);
    }
    // While the embedder is down nothing is added, so asking pushes nothing out but by its own use.
    spy.broken.store(true, Ordering::SeqCst);
    let snapshot = database.snapshot().unwrap();
    let kept = (0..100).rev().filter(|&number| snapshot.search(&text(number)).run().is_ok()).count();
    assert!((5..20).contains(&kept), "{kept} texts of 1000 bytes");
}

#[test]
fn what_does_not_fit_is_embedded_each_time_and_pushes_nothing_out() {
    let (database, spy) = spied();
    store(&database, [Episode::new("e")]);
    let (none, small) = (database.clone().with_cache_bytes(0), database.with_cache_bytes(1000));
    assert!(embeds(&none, &spy, "mug") && embeds(&none, &spy, "mug") && embeds(&small, &spy, "mug"));
    assert!((0..3).all(|_| embeds(&small, &spy, &"x".repeat(1000))));
    assert!(!embeds(&small, &spy, "mug"));
}

#[test]
fn a_scorer_outlives_a_passing_failure_of_the_embedder() {
    let (database, spy) = spied();
    store(&database, [Episode::new("e")]);
    let snapshot = database.snapshot().unwrap();
    let mut scorer = snapshot.scorer(&mug("sink"));
    for state in [mug("sink"), mug("sink").object(Object::new("door"))] {
        spy.broken.store(true, Ordering::SeqCst);
        assert!(matches!(scorer.reward(&state), Err(episodb::Error::Embedding { .. })));
        spy.broken.store(false, Ordering::SeqCst);
        assert_eq!(scorer.reward(&state).unwrap(), 1.0);
    }
}

#[test]
fn a_turn_embeds_only_what_is_new_whichever_thread_asks_and_storing_it_embeds_nothing() {
    let (database, spy) = spied();
    store(&database, [Episode::new("e").step(Step::new().observation("a door").action("open"))]);
    spy.take_calls();
    let (seen, done) = (["hall", "stairs", "attic"], ["walk", "climb"]);
    for (turn, new) in [["hall", "task"], ["stairs", "walk"], ["attic", "climb"]].into_iter().enumerate() {
        let situation =
            Situation::new().task("task").observing(seen[turn]).after(done[..turn].iter().copied());
        let ask = || database.snapshot().unwrap().continuations(&situation).run().map(drop).unwrap();
        std::thread::scope(|scope| drop(scope.spawn(ask)));
        assert_eq!(spy.take_calls(), [new]);
    }
    let steps = seen.into_iter().zip(["walk", "climb", "rest"]);
    let steps = steps.map(|(seen, done)| Step::new().observation(seen).action(done));
    store(&database, [Episode::new("played").task("task").steps(steps)]);
    assert_eq!(spy.take_calls(), [["rest"]]);
    let snapshot = database.snapshot().unwrap();
    let hit = snapshot.search(&WordEmbedder(8).vector("stairs")).run().unwrap().remove(0);
    assert!(hit.step().position() == 1 && hit.score() > 0.9999);
}
