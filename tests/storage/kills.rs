//! A real process that writes, indexes and compacts is killed again and again, beside readers and a writer.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use episodb::{Database, Episode, Object, Snapshot, State, Step, Upkeep};
use episodb_testkit::rounds;
use fastrand::Rng;

use crate::child::{Child, assigned_path, report};
use crate::common::{assert_sound, delete, episode, file_names, scratch, store};

const KILLS: usize = 250;

/// Commit `number` adds this step to the episode "ledger".
fn entry(number: usize) -> Step {
    let angle = number as f32;
    Step::new()
        .observation_vector([angle.cos(), angle.sin(), 0.0])
        .action(number.to_string())
        .state(tally(number))
}

fn tally(number: usize) -> State {
    State::new().object(Object::new("tally").attribute("count", number.to_string()))
}

/// It also replaces this episode, which is at times large enough to be mapped, or to spill.
fn latest(number: usize) -> Episode {
    let repeats = match number % 32 {
        0 => 150_000,
        8 | 16 | 24 => 10_000,
        _ => 1,
    };
    episode("latest").task(format!("{number:08}").repeat(repeats))
}

/// The number of the commit that `snapshot` holds, and holds whole.
fn commit_number(snapshot: &Snapshot) -> usize {
    let steps = snapshot.episode("ledger").unwrap().unwrap().steps().unwrap();
    assert!(steps.iter().map(|step| step.action().unwrap().parse::<usize>().unwrap()).eq(1..=steps.len()));
    assert!(snapshot.episode("latest").unwrap().unwrap().to_episode().unwrap() == latest(steps.len()));
    if let Some(last) = steps.last() {
        assert_eq!(last.state().unwrap(), Some(tally(steps.len())));
        let vector = last.observation_vector().unwrap().unwrap();
        let hits = snapshot.search(&vector).limit(20).recall(0.99).run().unwrap();
        assert!(hits.iter().any(|hit| hit.step().action() == last.action()));
    }
    steps.len()
}

#[test]
#[ignore = "a child process of another test"]
fn endless_writer() {
    let Some(path) = assigned_path() else { return };
    let last = commit_number(&Database::open(&path).unwrap().snapshot().unwrap());
    let upkeep = if last.is_multiple_of(2) { Upkeep::AfterCommit } else { Upkeep::Background };
    let database = Database::options().upkeep(upkeep).open(path).unwrap();
    report(last);
    for number in last + 1.. {
        let mut transaction = database.write().unwrap();
        transaction.append("ledger", entry(number)).unwrap();
        transaction.replace(latest(number)).unwrap();
        transaction.commit().unwrap();
        report(number);
        match number % 11 {
            0 => database.compact().unwrap(),
            5 => database.index().unwrap(),
            _ => {}
        }
    }
}

/// Reads for as long as anyone else holds `acknowledged`, and returns how often.
fn read_on(path: &Path, acknowledged: Arc<AtomicUsize>, reopens: bool) -> usize {
    let (mut database, mut newest, mut reads) = (Database::open_read_only(path).unwrap(), 0, 0);
    while Arc::strong_count(&acknowledged) > 2 {
        let least = acknowledged.load(Ordering::SeqCst).max(newest);
        if reopens {
            database = Database::open_read_only(path).unwrap();
        }
        let snapshot = database.snapshot().unwrap();
        thread::sleep(Duration::from_millis(1));
        newest = commit_number(&snapshot);
        assert!(newest >= least, "a reader went back from commit {least} to {newest}");
        reads += 1;
    }
    reads
}

#[test]
fn killing_the_writer_loses_no_acknowledged_commit_and_disturbs_no_reader() {
    let (folder, path) = scratch();
    let database = Database::create(&path).unwrap();
    store(&database, Episode::new("ledger").unfinished()).unwrap();
    store(&database, latest(0)).unwrap();

    let acknowledged = Arc::new(AtomicUsize::new(0));
    let readers = [false, true].map(|reopens| {
        let (path, acknowledged) = (path.clone(), acknowledged.clone());
        thread::spawn(move || read_on(&path, acknowledged, reopens))
    });
    let other_writer = {
        let (database, acknowledged) = (database.clone(), Arc::downgrade(&acknowledged));
        thread::spawn(move || {
            let mut steps = 0;
            store(&database, Episode::new("other").unfinished()).unwrap();
            while acknowledged.strong_count() > 2 {
                // On a slow machine, the episode would otherwise grow faster than it can be compacted.
                if acknowledged.upgrade().is_some_and(|it| steps <= 10 * it.load(Ordering::SeqCst)) {
                    let mut transaction = database.write().unwrap();
                    transaction.append("other", Step::new().action(steps.to_string())).unwrap();
                    transaction.commit().unwrap();
                    steps += 1;
                }
                thread::sleep(Duration::from_millis(5));
            }
            steps
        })
    };
    let (mut random, mut in_compaction) = (Rng::with_seed(0), 0);
    let kills = rounds(KILLS);
    for _ in 0..kills {
        let mut child = Child::spawn("kills::endless_writer", &path);
        let acknowledge = |report: String| acknowledged.store(report.parse().unwrap(), Ordering::SeqCst);
        (0..=random.usize(..6)).for_each(|_| acknowledge(child.next_report().unwrap()));
        thread::sleep(Duration::from_micros(random.u64(..2000)));
        assert!(child.is_running());
        child.kill();
        std::iter::from_fn(|| child.next_report()).for_each(acknowledge);

        let (reopened, last) = (Database::open(&path).unwrap(), acknowledged.load(Ordering::SeqCst));
        let snapshot = reopened.snapshot().unwrap();
        assert!((last..=last + 1).contains(&commit_number(&snapshot)));
        assert_sound(&reopened);
        in_compaction += usize::from(file_names(folder.path()).len() > 1);
    }
    drop(acknowledged);
    let reads = readers.map(|reader| reader.join().unwrap());
    println!("{kills} kills, {in_compaction} left a temporary file; {reads:?} reads");
    let steps = other_writer.join().unwrap();
    assert!(steps > 0 && database.snapshot().unwrap().require("other").unwrap().step_count() == steps);

    assert!(database.snapshot().unwrap().info().indexed_vectors > 0);
    delete(&database, "latest").unwrap();
    assert_eq!(file_names(folder.path()), ["memory.epdb"]);
}
