//! Compaction, automatic upkeep, and merging databases.

use std::fs;

use episodb::{Database, Episode, Error, Object, State, Step};
use episodb_testkit::{Disk, Layout, Specimen, WordEmbedder, check_contents};

use crate::common::{assert_sound, delete, episode, episodes, file_names, flipped, ids, scratch, store};

#[test]
fn an_abandoned_temporary_file_is_removed_by_a_new_writer_and_by_compaction() {
    let (folder, path) = scratch();
    let database = Database::create(&path).unwrap();
    let abandon = || fs::write(folder.path().join(".memory.epdb-rewrite"), "half a database").unwrap();
    abandon();
    store(&Database::open(&path).unwrap(), episode("a")).unwrap();
    assert_eq!(file_names(folder.path()), ["memory.epdb"]);
    abandon();
    database.compact().unwrap();
    assert_eq!(file_names(folder.path()), ["memory.epdb"]);
    assert_eq!(ids(&database), ["a"]);
}

#[test]
fn deleted_texts_and_vectors_are_gone_from_the_bytes() {
    let (_folder, path) = scratch();
    let database = Database::create(&path).unwrap().with_embedder(WordEmbedder(3)).unwrap();
    let step = Step::new().observation("secret sight").action("secret deed").thought("secret plan");
    let supplied = Step::new().observation_vector([0.28, 0.0, 0.96]).action("wait");
    let deleted = Episode::new("secret id").task("secret task").metadata("secret key", "secret value");
    let state = |name| State::new().object(Object::new(name).attribute("goal_secret key", "secret place"));
    let supplied = supplied.state(state("secret thing")).goal(state("secret second aim"));
    store(&database, deleted.goal(state("secret aim")).steps([step, supplied])).unwrap();
    store(&database, episode("replaced").task("secret draft")).unwrap();
    store(&database, episode("edited").metadata("note", "secret note")).unwrap();

    let snapshot = database.snapshot().unwrap();
    let mut traces = vec![b"secret".to_vec()];
    for step in snapshot.episode("secret id").unwrap().unwrap().steps().unwrap() {
        traces
            .push(step.observation_vector().unwrap().unwrap().iter().flat_map(|x| x.to_le_bytes()).collect());
    }
    let phrase = WordEmbedder(3).vector("secret place");
    let length = phrase.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>().sqrt();
    traces.push(phrase.iter().flat_map(|&x| ((f64::from(x) / length) as f32).to_le_bytes()).collect());
    let found = || {
        let file = fs::read(&path).unwrap();
        traces.iter().filter(|trace| file.windows(trace.len()).any(|window| window == *trace)).count()
    };
    let mut transaction = database.write().unwrap();
    transaction.delete("secret id").unwrap();
    transaction.replace(episode("replaced")).unwrap();
    transaction.remove_metadata("edited", "note").unwrap();
    transaction.commit().unwrap();
    assert_eq!(found(), 4);
    assert!(database.snapshot().unwrap().info().dead_bytes > 0);

    database.compact().unwrap();
    assert_eq!(found(), 0);
    let snapshot = database.snapshot().unwrap();
    assert_eq!(episodes(&snapshot).unwrap(), [episode("replaced"), episode("edited")]);
    assert_eq!(snapshot.info().objects, 0);
    assert_eq!((snapshot.info().dead_bytes, snapshot.info().file_bytes), (0, path.metadata().unwrap().len()));
}

/// Makes `count` commits with `commit`, and requires the file to stay near its compacted size.
fn assert_bounded(count: usize, commit: impl Fn(&Database, usize)) {
    let database = Database::in_memory().unwrap();
    store(&database, episode("log").unfinished()).unwrap();
    let (mut most_segments, mut most_bytes) = (0, 0);
    for number in 0..count {
        commit(&database, number);
        let info = database.snapshot().unwrap().info();
        (most_segments, most_bytes) = (info.segments.max(most_segments), info.file_bytes.max(most_bytes));
    }
    assert_sound(&database);
    database.compact().unwrap();
    let needed = database.snapshot().unwrap().info().file_bytes;
    assert!(most_segments <= 24, "{most_segments} segments");
    assert!(most_bytes <= 3 * needed + (2 << 20), "{most_bytes} bytes for {needed}");
}

#[test]
fn one_step_commits_keep_the_file_small_and_its_segments_few() {
    assert_bounded(4000, |database, number| {
        let mut transaction = database.write().unwrap();
        let step =
            Step::new().observation(format!("room {number}")).observation_vector([1.0, number as f32, 2.0]);
        transaction.append("log", step).unwrap();
        transaction.commit().unwrap();
    });
}

#[test]
fn a_window_of_recent_episodes_keeps_the_file_small() {
    assert_bounded(1000, |database, number| {
        store(database, episode(&number.to_string()).task(format!("{number:08}").repeat(1000))).unwrap();
        if let Some(old) = number.checked_sub(20) {
            delete(database, &old.to_string()).unwrap();
        }
    });
}

#[test]
fn a_window_of_recent_states_keeps_the_file_small() {
    assert_bounded(300, |database, number| {
        let thing = |slot| Object::new("thing").attribute(slot, format!("{number:08} {slot}").repeat(500));
        let step = Step::new().state(["a", "b", "c", "d"].map(thing).into_iter().collect());
        store(database, Episode::new((number % 10).to_string()).step(step)).unwrap();
    });
}

#[test]
fn rewriting_one_metadata_value_keeps_the_file_small() {
    assert_bounded(1000, |database, number| {
        let mut transaction = database.write().unwrap();
        transaction.set_metadata("log", "summary", format!("{number:08}").repeat(2000)).unwrap();
        transaction.commit().unwrap();
    });
}

#[test]
fn merging_adds_every_episode_with_its_embeddings() {
    let specimen = Specimen::new(true);
    let source = specimen.open(&specimen.bytes).unwrap().snapshot().unwrap();
    // It has no embedder, so it cannot have computed the vectors.
    let disk = Disk::empty();
    let mut transaction = disk.database().unwrap().write().unwrap();
    transaction.merge(&source).unwrap();
    transaction.commit().unwrap();

    let merged = specimen.open(&disk.contents()).unwrap();
    check_contents(&merged.snapshot().unwrap(), specimen.model()).unwrap();
    let scores = |snapshot: &episodb::Snapshot| -> Vec<f32> {
        snapshot.search("red mug").limit(99).run().unwrap().iter().map(|hit| hit.score()).collect()
    };
    assert_eq!(scores(&merged.snapshot().unwrap()), scores(&source));
    assert_sound(&merged);
}

#[test]
fn a_refused_merge_adds_nothing() {
    let holding = |database: Database, episodes: &[Episode]| {
        episodes.iter().for_each(|episode| store(&database, episode.clone()).unwrap());
        database.snapshot().unwrap()
    };
    let new = || Database::in_memory().unwrap();
    let target = new();
    store(&target, episode("a")).unwrap();

    let mut transaction = target.write().unwrap();
    let overlapping = holding(new(), &[episode("b"), episode("a")]);
    assert!(matches!(transaction.merge(&overlapping), Err(Error::DuplicateId { id, .. }) if id == "a"));
    let flat = holding(new(), &[Episode::new("c").task_vector([1.0, 0.0])]);
    assert!(matches!(transaction.merge(&flat), Err(Error::Dimension { expected: 3, found: 2, .. })));
    let embedded = holding(new().with_embedder(WordEmbedder(3)).unwrap(), &[episode("d")]);
    assert!(matches!(transaction.merge(&embedded), Err(Error::EmbedderMismatch { .. })));
    transaction.merge(&holding(new(), &[episode("e")])).unwrap();
    transaction.commit().unwrap();
    assert_eq!(episodes(&target.snapshot().unwrap()).unwrap(), [episode("a"), episode("e")]);
    assert_sound(&target);
}

#[test]
fn a_damaged_section_does_not_stop_later_ones_from_being_merged() {
    let disk = Disk::empty();
    store(&disk.database().unwrap(), episode("hurt")).unwrap();
    let bytes = disk.contents();
    let steps = Layout::of(&bytes).live("segm.1")[0].column("steps").unwrap().data.start;
    let database = Disk::holding(flipped(&bytes, steps)).database().unwrap();
    (0..200).for_each(|number| store(&database, episode(&number.to_string())).unwrap());
    let snapshot = database.snapshot().unwrap();
    assert!(snapshot.info().segments <= 24, "{snapshot:?}");
    assert_eq!(snapshot.verify().unwrap().hurt_episodes, ["hurt"]);
}

#[test]
fn one_large_deleted_episode_counts_for_its_size() {
    // The word lists of so large a text are freed too, and are not counted.
    let database = Database::in_memory().unwrap().with_indexing(false);
    let mut transaction = database.write().unwrap();
    (0..200).for_each(|number| transaction.insert(episode(&number.to_string())).unwrap());
    transaction.insert(episode("large").task("a".repeat(500_000))).unwrap();
    transaction.commit().unwrap();
    delete(&database, "large").unwrap();
    let before = database.snapshot().unwrap().info();
    database.compact().unwrap();
    let freed = before.file_bytes - database.snapshot().unwrap().info().file_bytes;
    assert!(freed > 500_000 && before.dead_bytes.abs_diff(freed) < 5000, "{freed} of {before:?}");
}
