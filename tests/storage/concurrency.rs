//! One writer and many readers, across threads and processes.

use std::fs;
use std::sync::{Barrier, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use episodb::{Database, Error};
use episodb_testkit::layout::SLOTS;

use crate::child::{Child, assigned_path, await_parent, report};
use crate::common::{assert_sound, delete, episode, episodes, file_names, flipped, ids, scratch, store};

const PATIENT: Duration = Duration::from_secs(600);
const ROUNDS: usize = 40;

#[track_caller]
fn assert_busy(database: &Database) {
    let (timeout, start) = (Duration::from_millis(20), Instant::now());
    let database = database.clone().with_busy_timeout(timeout);
    for error in [database.write().unwrap_err(), database.compact().unwrap_err()] {
        assert!(matches!(error, Error::Busy { timeout: waited, .. } if waited == timeout), "{error:?}");
    }
    assert!(start.elapsed() >= 2 * timeout);
}

#[test]
fn a_second_writer_is_refused_after_its_timeout() {
    let (_folder, path) = scratch();
    let (file, memory) = (Database::create(&path).unwrap(), Database::in_memory().unwrap());
    for (first, second) in [(&file, &file), (&file, &Database::open(&path).unwrap()), (&memory, &memory)] {
        let transaction = first.write().unwrap();
        assert_busy(second);
        drop(transaction);
        store(&second.clone().with_busy_timeout(Duration::ZERO), episode("a")).unwrap();
    }
}

#[test]
#[ignore = "a child process of another test"]
fn lock_holder() {
    let Some(path) = assigned_path() else { return };
    let mut transaction = Database::open(path).unwrap().write().unwrap();
    transaction.insert(episode("child")).unwrap();
    report("locked");
    await_parent();
    transaction.commit().unwrap();
}

#[test]
fn a_writer_waits_for_another_process_and_builds_on_its_commit() {
    let (_folder, path) = scratch();
    let database = Database::create(&path).unwrap().with_busy_timeout(PATIENT);
    let mut child = Child::spawn("concurrency::lock_holder", &path);
    assert_eq!(child.next_report().unwrap(), "locked");
    thread::scope(|scope| {
        scope.spawn(|| store(&database, episode("parent")).unwrap());
        assert_busy(&database);
        assert_eq!(database.snapshot().unwrap().info().episodes, 0);
        child.finish();
    });
    assert_eq!(ids(&database), ["child", "parent"]);
}

#[test]
fn the_lock_dies_with_its_process() {
    let (_folder, path) = scratch();
    let database = Database::create(&path).unwrap().with_busy_timeout(Duration::ZERO);
    let mut child = Child::spawn("concurrency::lock_holder", &path);
    assert_eq!(child.next_report().unwrap(), "locked");
    child.kill();
    store(&database, episode("parent")).unwrap();
    assert_eq!(ids(&database), ["parent"]);
}

/// Each round reads a counter and writes it back larger, so a lost or interleaved commit shows.
fn count_up(database: &Database) {
    for round in 0..ROUNDS {
        let mut transaction = database.write().unwrap();
        let count = database.snapshot().unwrap().info().episodes;
        transaction.insert(episode(&count.to_string())).unwrap();
        transaction.commit().unwrap();
        if round % 4 == 0 {
            database.compact().unwrap();
        }
    }
}

fn assert_counted(database: &Database, writers: usize) {
    assert_eq!(ids(database), (0..writers * ROUNDS).map(|count| count.to_string()).collect::<Vec<_>>());
    assert_sound(database);
}

#[test]
#[ignore = "a child process of another test"]
fn counter() {
    let Some(path) = assigned_path() else { return };
    count_up(&Database::open_or_create(path).unwrap().with_busy_timeout(PATIENT));
}

#[test]
fn no_write_is_lost_to_a_compaction_in_another_process() {
    let (folder, path) = scratch();
    [(); 4].map(|()| Child::spawn("concurrency::counter", &path)).into_iter().for_each(Child::finish);
    assert_counted(&Database::open(&path).unwrap(), 4);
    assert_eq!(file_names(folder.path()), ["memory.epdb"]);
}

#[test]
fn no_write_is_lost_between_threads_that_share_a_handle() {
    let (_folder, path) = scratch();
    for database in [Database::create(&path).unwrap(), Database::in_memory().unwrap()] {
        let database = database.with_busy_timeout(PATIENT);
        thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| count_up(&database)))));
        assert_counted(&database, 4);
    }
}

#[test]
fn racing_creators_share_one_database() {
    for _ in 0..20 {
        let ((folder, path), start) = (scratch(), Barrier::new(4));
        let create = |id| {
            start.wait();
            store(&Database::open_or_create(&path).unwrap().with_busy_timeout(PATIENT), episode(id)).unwrap();
        };
        thread::scope(|scope| ["a", "b", "c", "d"].map(|id| drop(scope.spawn(move || create(id)))));
        let mut found = ids(&Database::open(&path).unwrap());
        found.sort();
        assert_eq!(found, ["a", "b", "c", "d"]);
        assert_eq!(file_names(folder.path()), ["memory.epdb"]);
        assert!(matches!(Database::create(&path), Err(Error::AlreadyExists { .. })));
    }
}

#[test]
#[cfg_attr(windows, ignore = "its lock on a whole file would keep readers out")]
fn the_loser_of_a_race_to_create_does_not_wait_for_the_winners_transaction() {
    let (folder, path) = scratch();
    let (claim, created) = (fs::File::create(&path).unwrap(), folder.path().join("created"));
    claim.lock().unwrap();
    let _transaction = Database::create(&created).unwrap().write().unwrap();
    thread::scope(|scope| {
        scope.spawn(|| assert_busy(&Database::open_or_create(&path).unwrap()));
        thread::sleep(Duration::from_millis(50));
        fs::rename(&created, &path).unwrap();
    });
}

#[test]
fn a_snapshot_outlives_commits_and_compaction_and_the_next_sees_them() {
    let (_folder, path) = scratch();
    let writer = Database::create(&path).unwrap();
    // Large enough to be mapped, and so to be read only after the file is replaced.
    let mapped = episode("old").task("long ago ".repeat(20_000));
    store(&writer, mapped.clone()).unwrap();
    let reader = Database::open_read_only(&path).unwrap();
    let snapshot = reader.snapshot().unwrap();

    delete(&writer, "old").unwrap();
    store(&writer, episode("new")).unwrap();
    assert_eq!(ids(&reader), ["new"]);
    writer.compact().unwrap();
    store(&writer, episode("newer")).unwrap();
    assert_eq!(ids(&reader), ["new", "newer"]);

    assert_eq!(episodes(&snapshot).unwrap(), [mapped]);
    assert!(snapshot.verify().unwrap().is_sound());
}

/// Windows will not shrink a file that is mapped.
#[test]
fn a_large_rollback_beside_a_mapped_snapshot_leaves_no_trace() {
    let (_folder, path) = scratch();
    let (database, mapped) =
        (Database::create(&path).unwrap(), episode("old").task("long ago ".repeat(20_000)));
    store(&database, mapped.clone()).unwrap();
    let mut transaction = database.write().unwrap();
    transaction.insert(episode("never").task("secret ".repeat(500_000))).unwrap();
    let has_secret = || fs::read(&path).unwrap().windows(6).any(|bytes| bytes == b"secret");
    let snapshot = Database::open_read_only(&path).unwrap().snapshot().unwrap();
    assert!(episodes(&snapshot).unwrap() == [mapped] && has_secret());

    drop(transaction);
    assert!(!has_secret());
    for (writer, id) in [(&database, "new"), (&Database::open(&path).unwrap(), "newer")] {
        store(writer, episode(id)).unwrap();
    }
    assert_eq!(ids(&database), ["old", "new", "newer"]);
    assert_sound(&database);
}

#[test]
fn a_copy_of_a_live_database_is_its_snapshot() {
    let (folder, path) = scratch();
    let database = Database::create(&path).unwrap();
    let (commits, committed) = mpsc::sync_channel(0);
    thread::scope(|scope| {
        scope.spawn(|| {
            for number in 0..ROUNDS {
                store(&database, episode(&number.to_string())).unwrap();
                commits.send(()).unwrap();
                database.compact().unwrap();
            }
            drop(commits);
        });
        for (number, ()) in committed.into_iter().enumerate() {
            let (snapshot, copy) = (database.snapshot().unwrap(), folder.path().join(number.to_string()));
            snapshot.copy_to(&copy).unwrap();
            assert!(matches!(snapshot.copy_to(&copy), Err(Error::AlreadyExists { .. })));
            let copy = Database::open(&copy).unwrap();
            assert!(ids(&copy).len() > number);
            assert_eq!(episodes(&copy.snapshot().unwrap()).unwrap(), episodes(&snapshot).unwrap());
            assert_sound(&copy);
        }
    });
}

#[test]
#[cfg_attr(windows, ignore = "its lock on a whole file would keep readers out")]
fn a_read_only_handle_writes_and_locks_nothing() {
    let (folder, path) = scratch();
    store(&Database::create(&path).unwrap(), episode("a")).unwrap();
    // A writer would mend the slot, cut off the tail and remove the temporary file.
    let untidy = [flipped(&fs::read(&path).unwrap(), SLOTS[1]), vec![7; 100]].concat();
    fs::write(&path, &untidy).unwrap();
    fs::write(folder.path().join(".memory.epdb-rewrite"), "abandoned").unwrap();
    let (other, modified) = (fs::File::open(&path).unwrap(), path.metadata().unwrap().modified().unwrap());

    other.try_lock().unwrap();
    let reader = Database::open_read_only(&path).unwrap();
    let snapshot = reader.snapshot().unwrap();
    assert_eq!(episodes(&snapshot).unwrap(), [episode("a")]);
    other.unlock().unwrap();
    assert_eq!(snapshot.verify().unwrap().damage.len(), 1);
    assert!(matches!(reader.write(), Err(Error::ReadOnly)));
    assert!(matches!(reader.compact(), Err(Error::ReadOnly)));
    other.try_lock().unwrap();

    assert_eq!((fs::read(&path).unwrap(), path.metadata().unwrap().modified().unwrap()), (untidy, modified));
    assert_eq!(file_names(folder.path()), [".memory.epdb-rewrite", "memory.epdb"]);
}
