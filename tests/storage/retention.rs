//! A file keeps within its greatest age and size, and loses nothing without them.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use episodb::{BuiltinModel, Database, Episode, Filter, Retention, Step, Upkeep};
use episodb_testkit::{Disk, Fault};

use crate::common::{assert_sound, holds, ids, scratch};

const DAY: f64 = 86_400.0;

/// With letters for the digits, which eviction passes over.
fn spelt(text: &str) -> String {
    text.bytes()
        .map(|byte| char::from(if byte.is_ascii_digit() { byte - b'0' + b'a' } else { byte }))
        .collect()
}

/// Episodes of one `topic` differ only in their last observation, and others share no pair of words.
fn run(id: impl ToString, topic: usize) -> Episode {
    let words =
        |part: usize| String::from_iter((0..8).map(|word| spelt(&format!("w{topic}x{part}y{word} "))));
    let steps = (1..4).map(|step| Step::new().observation(words(step)).action(words(step + 4)));
    let last = Step::new().observation(format!("done {}", id.to_string()));
    Episode::new(id.to_string()).task(words(0)).steps(steps).step(last).outcome(1.0)
}

fn options() -> episodb::OpenOptions {
    Database::options().embedder(BuiltinModel)
}

fn bytes(database: &Database) -> u64 {
    database.snapshot().unwrap().info().file_bytes
}

fn days_ago(days: f64) -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64() - days * DAY
}

fn month() -> Retention {
    Retention::new().max_age(Duration::from_secs_f64(30.0 * DAY))
}

#[test]
fn the_file_is_within_its_size_after_every_commit_of_any_handle() {
    let ((_folder, path), most) = (scratch(), 600_000);
    options().create(&path).unwrap().set_retention(Retention::new().max_size(most)).unwrap();
    let (database, mut least) = (Database::open(&path).unwrap(), u64::MAX);
    for number in 0..150 {
        database.insert([run(number, number)]).unwrap();
        let size = fs::metadata(&path).unwrap().len();
        assert!(size <= most, "{size} after {number}");
        least = if number > 60 { least.min(size) } else { least };
    }
    let kept = ids(&database);
    assert_eq!(kept, Vec::from_iter((150 - kept.len()..150).map(|number| number.to_string())));
    assert!(least > most * 7 / 10 && !holds(&path, &spelt("w0x0y0")), "{least}");
    assert_sound(&database);
}

#[test]
fn near_duplicates_go_before_the_old() {
    let database = options().in_memory().unwrap();
    database.insert((0..20).map(|topic| run(format!("rare {topic}"), topic))).unwrap();
    database.insert([run("best", 99), run("running", 99).unfinished()]).unwrap();
    database.insert((0..400).map(|number| run(format!("again {number}"), 99).outcome(0.5))).unwrap();
    database.set_retention(Retention::new().max_size(bytes(&database) / 2)).unwrap();
    let kept = ids(&database);
    assert!(kept.len() < 200 && kept[19..22] == ["rare 19", "best", "running"], "{kept:?}");
}

#[test]
fn episodes_of_bare_vectors_have_duplicates_too() {
    let (database, random) = (Database::in_memory().unwrap(), fastrand::Rng::with_seed);
    let episode = |id: usize, seed: usize, noise: f32| {
        let mut random = random(seed as u64);
        let steps = [(); 3].map(|()| Vec::from_iter((0..256).map(|_| random.f32() - 0.5 + noise)));
        Episode::new(id.to_string()).steps(steps.map(|vector| Step::new().observation_vector(vector)))
    };
    database.insert((0..20).map(|id| episode(id, id, 0.0))).unwrap();
    database.insert((20..100).map(|id| episode(id, 20, id as f32 * 1e-5))).unwrap();
    database.set_retention(Retention::new().max_size(bytes(&database) / 2)).unwrap();
    let kept = ids(&database);
    assert!(kept.len() < 50 && kept[19] == "19", "{kept:?}");
}

#[test]
fn age_goes_by_time_and_else_by_arrival_and_one_huge_episode_displaces_nothing() {
    let database = options().in_memory().unwrap();
    let timed = |number: usize| run(number, number).start_time(1e9 - number as f64);
    database.insert((0..40).map(timed)).unwrap();
    database.set_retention(Retention::new().max_size(bytes(&database) * 9 / 10)).unwrap();
    let kept = ids(&database);
    assert!(kept.len() > 20 && kept[kept.len() - 1] == (kept.len() - 1).to_string(), "{kept:?}");
    let steps = (0..400).map(|number| Step::new().observation(format!("line {number}")));
    database.insert([Episode::new("huge").start_time(2e9).steps(steps)]).unwrap();
    assert!(ids(&database).len() + 2 >= kept.len() && kept.starts_with(&ids(&database)));
}

#[test]
fn what_has_ended_too_long_ago_is_deleted_and_erased() {
    let (_folder, path) = scratch();
    let database = options().create(&path).unwrap();
    let began = |id, topic, days| run(id, topic).start_time(days_ago(days));
    let resumed = began("resumed", 3, 90.0).step(Step::new().time(days_ago(1.0)));
    database.insert([began("old", 0, 31.0), began("fresh", 1, 29.0), run("timeless", 2), resumed]).unwrap();
    database.maintain().and_then(|()| database.compact()).unwrap();
    assert_eq!(ids(&database).len(), 4);
    database.set_retention(month()).unwrap();
    database.insert([began("stale", 4, 400.0), run("ticks", 5).start_time(5.0)]).unwrap();
    assert_eq!(ids(&database), ["fresh", "timeless", "resumed", "ticks"]);
    assert_eq!(database.evicted(), 2);
    database.close().unwrap();
    assert!(!holds(&path, &spelt("w0x0y0")) && !holds(&path, &spelt("w4x0y0")));

    let database = Database::open(&path).unwrap();
    database.set_retention(Retention::new()).and_then(|()| database.insert([began("old", 0, 31.0)])).unwrap();
    assert_eq!(ids(&database).len(), 5);
}

#[test]
fn a_base_is_never_evicted_and_its_corrections_go_last() {
    let base = options().in_memory().unwrap();
    base.insert((0..60).map(|topic| run(format!("shipped {topic}"), topic).start_time(1e9))).unwrap();
    let database = options().base(base).in_memory().unwrap();
    database.transact(|transaction| transaction.replace(run("shipped 0", 500))).unwrap();
    database.set_retention(month().max_size(200_000)).unwrap();
    database.insert((100..160).map(|topic| run(topic, topic))).unwrap();
    let (snapshot, kept) = (database.snapshot().unwrap(), ids(&database));
    assert!(bytes(&database) <= 200_000 && (61..80).contains(&kept.len()) && kept[59] == "shipped 59");
    assert_eq!(snapshot.require("shipped 0").unwrap().base(), None);
}

#[test]
fn overrides_that_fill_the_bound_evict_nothing_and_info_says_so() {
    let base = options().in_memory().unwrap();
    base.insert([run("shipped", 0)]).unwrap();
    let database = options().base(base).in_memory().unwrap();
    database.set_retention(Retention::new().max_size(100_000)).unwrap();
    database
        .transact(|transaction| transaction.set_metadata("shipped", "note", "x".repeat(100_000)))
        .unwrap();
    database.insert([run("new", 1)]).unwrap();
    assert!(database.maintain().unwrap_err().to_string().contains("never evicted"));
    let failure = database.snapshot().unwrap().info().upkeep_failure;
    assert!(ids(&database) == ["shipped", "new"] && failure.is_some_and(|it| it.contains("never evicted")));
}

#[test]
fn what_another_writer_changes_or_lifts_meanwhile_is_not_evicted() {
    for lifts in [false, true] {
        let disk = Disk::empty();
        let other = disk.database_with(&options().upkeep(Upkeep::Manual)).unwrap();
        other.insert((0..40).map(|number| run(number, number))).and_then(|()| other.compact()).unwrap();
        other.set_retention(Retention::new().max_size(bytes(&other) * 9 / 10)).unwrap();
        let (writer, locks, is_done) = (other.clone(), disk.clone(), AtomicBool::new(false));
        let interfere = move || {
            // The compaction that comes first has ended by the time that nothing is dead.
            let is_choosing = !locks.is_locked() && writer.snapshot().unwrap().info().dead_bytes == 0;
            if is_choosing && !is_done.swap(true, Ordering::SeqCst) {
                let mut transaction = writer.write().unwrap();
                if lifts {
                    transaction.set_retention(Retention::new())
                } else {
                    transaction.set_outcome("0", 0.5)
                }
                .unwrap();
                transaction.commit().unwrap();
            }
            false
        };
        disk.database_with(&options().interrupt(interfere)).unwrap().maintain().unwrap();
        let kept = ids(&other);
        assert_eq!((&*kept[0], kept.len() == 40), ("0", lifts), "{kept:?}");
    }
}

#[test]
fn a_kill_at_any_call_evicts_no_more_than_was_due() {
    let disk = Disk::empty();
    let database = disk.database_with(&options().upkeep(Upkeep::Manual)).unwrap();
    database.insert((0..12).map(|number| run(number, number))).unwrap();
    database.set_retention(Retention::new().max_size(150_000)).unwrap();
    let (due, calls) = (disk.contents(), disk.calls().len());
    database.maintain().unwrap();
    let kept = ids(&database);
    assert!((4..12).contains(&kept.len()));
    for call in 0..disk.calls().len() - calls {
        let disk = Disk::holding(due.clone());
        let database = disk.database().unwrap();
        disk.fail_after(call, Fault::Kill);
        let _ = database.maintain();
        drop(database);
        disk.heal();
        let database = disk.database().unwrap();
        database.maintain().unwrap();
        assert_eq!(ids(&database), kept, "killed at call {call}");
    }
}

#[test]
fn a_bound_that_would_leave_nothing_is_refused() {
    let database = Database::in_memory().unwrap();
    database.insert([Episode::new("a").start_time(1e9)]).unwrap();
    for absurd in [Retention::new().max_size(500), Retention::new().max_age(Duration::from_millis(30))] {
        assert!(database.set_retention(absurd).unwrap_err().to_string().contains("at least"));
    }
    assert_eq!(database.snapshot().unwrap().episodes_where(&Filter::new()).count(), 1);
}
