//! Upkeep outside the lock: who does it and when, what follows a failure, and the queue for the lock.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use episodb::{Database, Episode, Error, OpenOptions, Progress, Stage, Step, Upkeep, unstable};
use episodb_testkit::{Call, Disk, random_vectors, shrunk};

use crate::common::{assert_sound, delete, episode, episodes, holds, ids, scratch, store};

/// Leaves enough dead space for a compaction to be due.
fn churn(database: &Database) {
    for round in 0..3 {
        store(database, episode("churn").task(format!("{round} ").repeat(400_000))).unwrap();
    }
    store(database, episode("churn")).unwrap();
}

fn dead_bytes(database: &Database) -> u64 {
    database.snapshot().unwrap().info().dead_bytes
}

fn scattered(episodes: usize, steps: usize) -> impl Iterator<Item = Episode> {
    let mut vectors = random_vectors(1, episodes * steps, 16).into_iter();
    (0..episodes).map(move |number| {
        let steps = vectors.by_ref().take(steps).map(|vector| Step::new().observation_vector(vector));
        Episode::new(format!("e{number}")).task(format!("task {}", number % 700)).steps(steps)
    })
}

#[test]
fn each_mode_leaves_a_tidy_file_when_it_says() {
    for upkeep in [Upkeep::AfterCommit, Upkeep::Background, Upkeep::Manual] {
        let (_folder, path) = scratch();
        let database = Database::options().upkeep(upkeep).erasing(false).create(&path).unwrap();
        churn(&database);
        let reader = Database::open_read_only(&path).unwrap();
        match upkeep {
            Upkeep::Background => drop(database),
            Upkeep::Manual => {
                assert!(dead_bytes(&reader) > 2_000_000);
                database.maintain().unwrap();
            }
            _ => {}
        }
        assert!(dead_bytes(&reader) <= 1 << 20, "{upkeep:?}");
        assert!(matches!(reader.maintain(), Err(Error::ReadOnly)));
    }
}

#[test]
fn a_large_commit_is_indexed_in_the_background() {
    let (_folder, path) = scratch();
    let database = Database::options().upkeep(Upkeep::Background).create(&path).unwrap();
    database.insert(scattered(200, 100)).unwrap();
    database.clone().close().unwrap();
    assert_eq!(database.snapshot().unwrap().info().indexed_vectors, 20_000);
    assert_sound(&database);
}

#[test]
fn a_pause_holds_up_the_background_until_it_is_dropped() {
    let database = Database::options().upkeep(Upkeep::Background).in_memory().unwrap();
    let pause = episodb::UpkeepPause::begin();
    churn(&database);
    thread::sleep(Duration::from_millis(100));
    assert!(dead_bytes(&database) > 2_000_000);
    drop(pause);
    database.clone().close().unwrap();
    assert!(dead_bytes(&database) <= 1 << 20);
}

/// Options whose long work runs `meanwhile` at the end of its first stage.
fn pausing(meanwhile: impl Fn() + Send + Sync + 'static) -> OpenOptions {
    let has_run = AtomicBool::new(false);
    Database::options().on_progress(move |progress| {
        if progress.done == progress.total && !has_run.swap(true, SeqCst) {
            meanwhile();
        }
    })
}

#[test]
fn what_is_deleted_during_a_compaction_is_still_erased() {
    let (_folder, path) = scratch();
    let other = Database::options().busy_timeout(Duration::ZERO).create(&path).unwrap();
    ["kept", "early secret", "late secret"].iter().for_each(|id| store(&other, episode(id)).unwrap());
    delete(&other, "early secret").unwrap();
    let meanwhile = other.clone();
    let database =
        pausing(move || delete(&meanwhile, "late secret").unwrap()).erasing(false).open(&path).unwrap();
    database.compact().unwrap();
    assert!(!holds(&path, "early secret") && holds(&path, "late secret"));
    assert!(database.snapshot().unwrap().info().is_erasure_due);
    other.close().unwrap();
    assert!(!holds(&path, "secret") && !database.snapshot().unwrap().info().is_erasure_due);
    assert_eq!(ids(&database), ["kept"]);
}

#[test]
#[cfg(any(target_os = "linux", windows))]
fn one_handle_does_upkeep_at_a_time_and_sees_to_what_others_make_due() {
    let (_folder, path) = scratch();
    let other = Database::options().erasing(false).create(&path).unwrap();
    store(&other, episode("first")).unwrap();
    let meanwhile = other.clone();
    let database = pausing(move || {
        churn(&meanwhile);
        assert!(dead_bytes(&meanwhile) > 2_000_000);
    });
    database.open(&path).unwrap().compact().unwrap();
    assert!(dead_bytes(&other) < 10_000);
    assert_eq!(ids(&other), ["first", "churn"]);
}

#[test]
#[cfg(unix)]
fn a_failure_shows_in_info_until_upkeep_succeeds() {
    let (folder, path) = scratch();
    let database = Database::options().erasing(false).create(&path).unwrap();
    std::fs::hard_link(&path, folder.path().join("link")).unwrap();
    churn(&database);
    let failure = || Database::open_read_only(&path).unwrap().snapshot().unwrap().info().upkeep_failure;
    let cause = failure().unwrap();
    assert!(cause.starts_with("compaction failed: cannot rewrite the file: it has 2 hard links"), "{cause}");
    assert!(matches!(database.maintain(), Err(Error::Io { .. })));
    assert_sound(&database);
    std::fs::remove_file(folder.path().join("link")).unwrap();
    database.maintain().unwrap();
    assert_eq!((failure(), dead_bytes(&database)), (None, 0));
}

#[test]
fn a_failed_compaction_is_tried_ever_more_seldom_even_by_new_handles() {
    let disk = Disk::empty();
    let database = disk.database_with(&Database::options().erasing(false).upkeep(Upkeep::Manual)).unwrap();
    store(&database, episode("ballast").task("ballast ".repeat(50_000))).unwrap();
    churn(&database);
    let mut tried = Vec::new();
    for commit in 0..120 {
        let before = disk.calls().len();
        disk.set_capacity(disk.contents().len() + 300_000);
        store(
            &disk.database_with(&Database::options().erasing(false).indexing(false)).unwrap(),
            episode("small"),
        )
        .unwrap();
        tried.extend(disk.calls()[before..].contains(&Call::WriteReplacement).then_some(commit));
    }
    assert_eq!(tried, [0, 15, 46, 109]);
    assert!(database.snapshot().unwrap().info().upkeep_failure.unwrap().contains("no storage space"));
}

#[test]
#[cfg(any(target_os = "linux", windows))]
fn a_waiting_writer_is_not_overtaken_by_one_that_loops() {
    let (_folder, path) = scratch();
    let database = Database::options().busy_timeout(Duration::from_secs(60)).create(&path).unwrap();
    let (turns, is_done) = (AtomicUsize::new(0), AtomicBool::new(false));
    let overtaken = thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(SeqCst) {
                let _transaction = database.write().unwrap();
                turns.fetch_add(1, SeqCst);
                thread::sleep(Duration::from_millis(50));
            }
        });
        let wait = |_| {
            let last = turns.load(SeqCst);
            while turns.load(SeqCst) == last {
                thread::sleep(Duration::from_millis(1));
            }
            let before = turns.load(SeqCst);
            database.write().map(|_transaction| turns.load(SeqCst) - before)
        };
        let overtaken: episodb::Result<Vec<_>> = (0..20).map(wait).collect();
        is_done.store(true, SeqCst);
        overtaken.unwrap()
    });
    assert!(overtaken.iter().all(|&turns| turns <= 3), "{overtaken:?}");
}

#[test]
fn work_that_outgrows_its_memory_writes_many_segments_and_each_text_once() {
    let (disk, whole) = (Disk::empty(), Database::in_memory().unwrap());
    let database = disk.database_with(&unstable::with_bounds(shrunk(), [1, 1, u64::MAX, 100_000])).unwrap();
    whole.insert(scattered(2000, 3)).unwrap();
    let expected = whole.snapshot().unwrap();
    let merge = || database.transact(|transaction| transaction.merge(&expected));
    let operations: [&dyn Fn() -> episodb::Result<()>; 3] =
        [&merge, &|| database.compact(), &|| database.index()];
    for operation in operations {
        operation().unwrap();
        let snapshot = database.snapshot().unwrap();
        let info = snapshot.info();
        assert!(info.segments >= 10, "{info:?}");
        assert_eq!((info.texts, info.vectors), (700, 6000));
        assert_eq!(episodes(&snapshot).unwrap(), episodes(&expected).unwrap());
        assert_sound(&database);
    }
}

#[test]
fn every_long_operation_reports_its_progress_and_can_be_stopped_there() {
    let (folder, path) = scratch();
    Database::create(&path).unwrap().insert(scattered(1000, 1)).unwrap();
    Database::open(&path).unwrap().index().unwrap();
    let (copy, other) = (folder.path().join("copy"), Database::in_memory().unwrap());
    other.insert((0..500).map(|number| Episode::new(format!("other {number}")))).unwrap();
    type Operation<'a> = &'a dyn Fn(OpenOptions) -> episodb::Result<()>;
    let merge = |transaction: &mut episodb::Transaction| transaction.merge(&other.snapshot()?);
    let operations: [(Operation, &[Stage]); 6] = [
        (&|options| options.open(&path)?.compact(), &[Stage::Copying, Stage::Indexing]),
        (&|options| options.open(&path)?.index(), &[Stage::Indexing]),
        (&|options| options.open(&path)?.snapshot()?.copy_to(&copy), &[Stage::Copying, Stage::Indexing]),
        (&|options| options.salvage(&path, &copy).map(drop), &[Stage::Copying]),
        (&|options| options.verify(&path).map(drop), &[Stage::Verifying]),
        (&|options| options.open(&path)?.transact(merge), &[Stage::Copying]),
    ];
    for (operation, stages) in operations {
        for stop_in in stages.iter().copied().map(Some).chain([None]) {
            let (before, seen) = (std::fs::read(&path).unwrap(), Arc::<Mutex<Vec<Progress>>>::default());
            let (noted, watched) = (seen.clone(), seen.clone());
            let options = Database::options()
                .on_progress(move |progress| noted.lock().unwrap().push(progress))
                .interrupt(move || {
                    watched.lock().unwrap().last().is_some_and(|last| Some(last.stage) == stop_in)
                });
            let result = operation(options);
            if stop_in.is_some() {
                assert!(matches!(result, Err(Error::Interrupted)), "{stop_in:?} {result:?}");
                assert!(std::fs::read(&path).unwrap() == before && !copy.exists());
                continue;
            }
            result.unwrap();
            for stage in stages {
                let own =
                    Vec::from_iter(seen.lock().unwrap().iter().copied().filter(|seen| seen.stage == *stage));
                assert!((2..=201).contains(&own.len()) && own.is_sorted_by_key(|progress| progress.done));
                assert!(own.last().is_some_and(|last| last.done == last.total && last.total >= 500));
            }
            let _ = std::fs::remove_file(&copy);
        }
    }
}
