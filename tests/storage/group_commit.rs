//! Transactions of one handle's threads that wait together, and so share a commit.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use episodb::{Database, Episode, Error, Result, Step};
use episodb_testkit::{Call, Disk, Fault};

use crate::common::{assert_sound, episode, episodes, ids, store};

const WRITERS: usize = 6;
/// Only a writer that is waiting for the lock is asked so often whether to stop.
const ASKED_WHEN_WAITING: usize = 40;

thread_local! {
 static ASKED: Cell<usize> = const { Cell::new(0) };
 /// How often this thread is asked before it says to stop, which it does once.
 static PATIENCE: Cell<usize> = const { Cell::new(0) };
}

fn disk() -> Disk {
    let disk = Disk::empty();
    store(&disk.database().unwrap(), episode("first").unfinished()).unwrap();
    disk
}

/// Runs `write` on each of several threads, which all wait for the lock until `meanwhile` has been done with it.
fn together(
    disk: &Disk,
    write: impl Fn(&Database, usize) -> Result<()> + Sync,
    meanwhile: impl FnOnce(episodb::Transaction),
) -> Vec<Result<()>> {
    let waiting = Arc::new(AtomicUsize::new(0));
    let counted = waiting.clone();
    let count = move || {
        counted.fetch_add(usize::from(ASKED.replace(ASKED.get() + 1) == ASKED_WHEN_WAITING), SeqCst);
        ASKED.get() == PATIENCE.get()
    };
    let options = Database::options().erasing(false).busy_timeout(Duration::MAX).interrupt(count);
    let (database, holder) =
        (disk.database_with(&options).unwrap(), disk.database().unwrap().write().unwrap());
    thread::scope(|scope| {
        let (database, write) = (&database, &write);
        let writers = Vec::from_iter((0..WRITERS).map(|number| scope.spawn(move || write(database, number))));
        while waiting.load(SeqCst) < WRITERS && !writers.iter().all(|writer| writer.is_finished()) {
            thread::sleep(Duration::from_millis(1));
        }
        meanwhile(holder);
        writers.into_iter().map(|writer| writer.join().unwrap()).collect()
    })
}

fn insert(database: &Database, number: usize) -> Result<()> {
    database.insert([episode(&number.to_string())])
}

/// What is left if the power fails now, and nothing unsynced is kept.
fn durable(disk: &Disk) -> Database {
    Database::from_bytes(disk.moment().synced_image()).unwrap()
}

#[test]
fn waiting_inserts_share_two_syncs_and_each_is_durable_when_it_returns() {
    let disk = disk();
    let before = disk.calls().len();
    let insert_and_fail = |database: &Database, number: usize| {
        insert(database, number)?;
        assert!(ids(&durable(&disk)).contains(&number.to_string()));
        Ok(())
    };
    assert!(together(&disk, insert_and_fail, drop).iter().all(Result::is_ok));
    let syncs = disk
        .calls()
        .split_off(before)
        .into_iter()
        .filter(|call| matches!(call, Call::SyncData | Call::SyncSlot));
    assert_eq!(Vec::from_iter(syncs), [Call::SyncData, Call::SyncSlot]);

    let database = disk.database().unwrap();
    let mut stored = episodes(&database.snapshot().unwrap()).unwrap().split_off(1);
    stored.sort_by(|a, b| a.id.cmp(&b.id));
    assert_eq!(stored, Vec::from_iter((0..WRITERS).map(|number| episode(&number.to_string()))));
    assert_sound(&database);
}

#[test]
fn an_id_goes_to_one_writer_whoever_else_wants_it() {
    let disk = disk();
    let take_0 = |mut holder: episodb::Transaction| {
        holder.insert(Episode::new("0").task("theirs")).and_then(|()| holder.commit()).unwrap();
    };
    let results = together(&disk, |database, number| insert(database, number / 2), take_0);
    for (id, pair) in results.chunks(2).enumerate() {
        assert!(
            pair.iter().all(|result| matches!(result, Ok(()) | Err(Error::DuplicateId { .. }))),
            "{pair:?}"
        );
        assert_eq!(pair.iter().flatten().count(), usize::from(id > 0), "{id}: {pair:?}");
    }
    let snapshot = disk.database().unwrap().snapshot().unwrap();
    assert_eq!((snapshot.info().episodes, snapshot.require("0").unwrap().task()), (4, Some("theirs")));
}

#[test]
fn no_step_is_lost_when_all_append_to_one_episode() {
    let disk = disk();
    let append = |database: &Database, number: usize| {
        database.transact(|transaction| transaction.append("first", Step::new().action(number.to_string())))
    };
    assert!(together(&disk, append, drop).iter().all(Result::is_ok));
    let steps = disk.database().unwrap().snapshot().unwrap().require("first").unwrap().steps().unwrap();
    let mut numbers = Vec::from_iter(steps.iter().filter_map(|step| step.action()?.parse::<usize>().ok()));
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter(0..WRITERS));
}

#[test]
fn a_setting_of_the_file_is_not_undone_by_those_that_waited_with_it() {
    let disk = disk();
    let write = |database: &Database, number: usize| match number % 2 {
        0 => insert(database, number),
        _ => database.transact(|transaction| transaction.set_file_metadata(&number.to_string(), true)),
    };
    assert!(together(&disk, write, drop).iter().all(Result::is_ok));
    let info = disk.database().unwrap().snapshot().unwrap().info();
    assert_eq!((info.episodes, info.metadata.len()), (4, 3));
}

#[test]
fn each_writer_is_told_the_truth_about_a_commit_that_fails() {
    for (call, stored, uncertain) in
        [(Call::WriteData, WRITERS - 1, 0), (Call::SyncData, 0, 0), (Call::SyncSlot, 0, WRITERS)]
    {
        let disk = disk();
        let results = together(&disk, insert, |_holder| disk.fail_at(call, Fault::Refusal));
        let is_uncertain = |result: &&Result<()>| matches!(result, Err(Error::CommitUncertain { .. }));
        let counts = (results.iter().flatten().count(), results.iter().filter(is_uncertain).count());
        assert_eq!(counts, (stored, uncertain), "{call:?}: {results:?}");
        let found = ids(&disk.database().unwrap());
        for (number, result) in results.iter().enumerate().filter(|(_, result)| !is_uncertain(result)) {
            assert_eq!(found.contains(&number.to_string()), result.is_ok(), "{call:?}: {result:?}");
        }
    }
}

#[test]
fn a_writer_that_is_told_to_stop_is_left_out() {
    let disk = disk();
    let write = |database: &Database, number: usize| {
        PATIENCE.set(number % 2 * (ASKED_WHEN_WAITING + 1));
        insert(database, number)
    };
    for (number, result) in together(&disk, write, drop).iter().enumerate() {
        let is_stored = ids(&disk.database().unwrap()).contains(&number.to_string());
        assert!(
            matches!(
                (number % 2, result, is_stored),
                (0, Ok(()), true) | (1, Err(Error::Interrupted), false)
            ),
            "{result:?}"
        );
    }
}
