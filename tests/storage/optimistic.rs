//! Inserts and other transactions that embed without the lock.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use episodb::{Database, EmbedError, Embedder, EmbedderId, Episode, Error, Step, unstable};
use episodb_testkit::WordEmbedder;

use crate::common::{assert_sound, delete, holds, ids, scratch};

/// Runs a function on each batch, and notes the texts.
struct Hooked<F>(F, Arc<Mutex<Vec<String>>>);

impl<F: Fn(&[&str]) + Send + Sync> Embedder for Hooked<F> {
    fn id(&self) -> EmbedderId {
        WordEmbedder(64).id()
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        self.0(texts);
        self.1.lock().unwrap().extend(texts.iter().map(|&text| text.to_owned()));
        WordEmbedder(64).embed(texts)
    }
}

fn told(id: &str) -> Episode {
    Episode::new(id).task(format!("the task of {id}")).step(Step::new().observation(format!("{id} is seen")))
}

fn impatient(path: &std::path::Path) -> Database {
    let database = Database::options().busy_timeout(Duration::ZERO).embedder(WordEmbedder(64));
    let database = database.open_or_create(path).unwrap();
    database.insert([told("first")]).unwrap();
    database
}

#[test]
fn another_writer_commits_while_an_insert_or_a_recorder_embeds() {
    let (_folder, path) = scratch();
    let other = impatient(&path);
    let slip_in = move |_: &[&str]| other.insert([told(&format!("other {}", ids(&other).len()))]).unwrap();
    let database = Database::open(&path).unwrap().with_embedder(Hooked(slip_in, Arc::default())).unwrap();
    let before = ids(&database).len();
    database.insert([told("inserted")]).unwrap();
    database.record(told("recorded")).unwrap().finish(1.0).unwrap();
    let others = [before, before + 2].map(|number| format!("other {number}"));
    assert_eq!(ids(&database)[before..], [&others[0], "inserted", &others[1], "recorded"]);
    assert_sound(&database);
}

#[test]
fn nothing_is_embedded_twice_after_busy() {
    let (_folder, path) = scratch();
    let (other, embedded) = (impatient(&path), Arc::<Mutex<Vec<String>>>::default());
    let options = Database::options().busy_timeout(Duration::ZERO).cache_bytes(0);
    let database = options.embedder(Hooked(|_: &[&str]| {}, embedded.clone())).open(&path).unwrap();
    embedded.lock().unwrap().clear();
    let holder = other.write().unwrap();
    for _ in 0..2 {
        assert!(matches!(database.insert([told("late")]), Err(Error::Busy { .. })));
    }
    drop(holder);
    database.insert([told("late")]).unwrap();
    assert_eq!(*embedded.lock().unwrap(), ["the task of late", "late is seen"]);
    assert_eq!(
        database.snapshot().unwrap().similar("the task of late").run().unwrap()[0].episode().id(),
        "late"
    );
}

#[test]
fn an_id_that_is_taken_meanwhile_is_refused_and_the_rest_is_not_stored() {
    let (_folder, path) = scratch();
    let other = impatient(&path);
    let take_it = move |texts: &[&str]| {
        if texts.contains(&"contested is seen") {
            other.insert([Episode::new("contested").task("theirs")]).unwrap();
        }
    };
    let database = Database::open(&path).unwrap().with_embedder(Hooked(take_it, Arc::default())).unwrap();
    let refused = database.insert([told("mine"), told("contested")]);
    assert!(matches!(refused, Err(Error::DuplicateId { id, .. }) if id == "contested"));
    assert_eq!(ids(&database), ["first", "contested"]);
}

#[test]
fn a_transaction_that_always_conflicts_is_made_under_the_lock_in_the_end() {
    let (_folder, path) = scratch();
    let (other, mut tries) = (impatient(&path), 0.0);
    let database = Database::options().embedder(WordEmbedder(64)).open(&path).unwrap();
    let change = |transaction: &mut episodb::Transaction| {
        tries += 1.0;
        if let Ok(mut theirs) = other.write() {
            theirs.set_outcome("first", tries).and_then(|()| theirs.commit())?;
        }
        transaction.set_metadata("first", "seen", true)
    };
    database.transact(change).unwrap();
    let first = database.snapshot().unwrap().require("first").unwrap().to_episode().unwrap();
    assert_eq!((first.outcome, first.metadata.len(), tries), (Some(3.0), 1, 4.0));
}

#[test]
fn a_large_transaction_appears_whole_by_way_of_a_rewrite_and_erases_what_it_replaces() {
    let (_folder, path) = scratch();
    let other = impatient(&path);
    let (seen, opened) = (other.clone(), Arc::<Mutex<Vec<usize>>>::default());
    let counts = opened.clone();
    let slip_in = move |progress: episodb::Progress| {
        let present = ids(&seen);
        counts.lock().unwrap().push(present.iter().filter(|id| id.starts_with("bulk")).count());
        seen.insert([told(&format!("other {} {}", present.len(), progress.done))]).unwrap();
    };
    let options = unstable::with_bounds(Database::options(), [1 << 18, 1 << 25, 10_000, 20_000]);
    let database = options.embedder(WordEmbedder(64)).on_progress(slip_in).open(&path).unwrap();
    let change = |transaction: &mut episodb::Transaction| {
        transaction.replace(Episode::new("first").task("rewritten"))?;
        (0..100).try_for_each(|number| transaction.insert(told(&format!("bulk {number}"))))
    };
    database.transact(change).unwrap();
    let counts = opened.lock().unwrap().clone();
    assert!(counts.len() > 100 && counts[..100].iter().all(|&count| count == 0));
    assert!(counts.iter().all(|count| [0, 100].contains(count)));
    let stored = ids(&other);
    assert_eq!(stored.len(), 101 + counts.len());
    assert_eq!(
        stored.iter().position(|id| id == "bulk 0"),
        Some(1 + counts.iter().filter(|&&count| count == 0).count())
    );
    assert_sound(&other);
    database.close().unwrap();
    assert!(!holds(&path, "first is seen"));
}

#[test]
fn a_rewrite_keeps_its_own_changes_to_episodes_that_others_have_only_touched() {
    let (_folder, path) = scratch();
    let other = impatient(&path);
    other.insert([told("again"), told("touched").metadata("a", 1).metadata("b", 2)]).unwrap();
    delete(&other, "again").unwrap();
    let has_run = AtomicBool::new(false);
    // These commits merge the tombstone away, and put the same metadata in another order.
    let touch = move |_| {
        for _ in 0..if has_run.swap(true, SeqCst) { 0 } else { 20 } {
            other.transact(|transaction| transaction.set_metadata("touched", "a", 1)).unwrap();
        }
    };
    let options = unstable::with_bounds(Database::options(), [1 << 18, 1 << 25, 0, 1 << 25]);
    let database = options.embedder(WordEmbedder(64)).on_progress(touch).open(&path).unwrap();
    let change = |transaction: &mut episodb::Transaction| {
        transaction.insert(told("again"))?;
        transaction.delete("touched")
    };
    database.transact(change).unwrap();
    assert_eq!(ids(&database), ["first", "again"]);
}
