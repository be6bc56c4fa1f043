//! The ways to open a database, and the things that are not one.

use std::fs;

use episodb::{Database, Episode, Error, Step};

use crate::{contents, message, store};

fn sample() -> Episode {
    Episode::new("e").task("a task").step(Step::new().observation_vector([0.6, 0.8]).action("act"))
}

fn sample_bytes() -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::in_memory().unwrap();
    store(&database, [sample()]);
    database.snapshot().unwrap().copy_to(folder.path().join("saved")).unwrap();
    fs::read(folder.path().join("saved")).unwrap()
}

#[test]
fn the_handles_cross_threads() {
    fn shareable<T: Send + Sync>() {}
    shareable::<(Database, episodb::Snapshot, episodb::Transaction, Error, episodb::Filter)>();
    shareable::<(episodb::Continuation, episodb::StepHit, episodb::EpisodeHit, episodb::Continuations)>();
    let database = Database::in_memory().unwrap();
    let mut transaction = database.write().unwrap();
    transaction.insert(sample()).unwrap();
    std::thread::spawn(|| transaction.commit()).join().unwrap().unwrap();
    assert_eq!(contents(&database), [sample()]);
}

#[test]
fn bytes_open_at_every_alignment_and_are_read_in_place_when_aligned() {
    let bytes = sample_bytes();
    for shift in 0..16 {
        let buffer = Vec::leak([&vec![0; shift][..], &bytes].concat());
        let image: &'static [u8] = &buffer[shift..];
        let database = Database::from_bytes(image).unwrap();
        assert_eq!(contents(&database), [sample()]);
        let snapshot = database.snapshot().unwrap();
        let hit = snapshot.search(&[3.0, 4.0]).run().unwrap().remove(0);
        assert!((hit.score() - 1.0).abs() < 1e-6);
        let in_place = image.as_ptr_range().contains(&hit.episode().task().unwrap().as_ptr());
        assert_eq!(in_place, image.as_ptr().addr().is_multiple_of(8));
        assert!(matches!(database.write(), Err(Error::ReadOnly)));
    }
    assert_eq!(contents(&Database::from_bytes(bytes).unwrap()), [sample()]);
}

#[test]
fn only_the_creating_calls_create() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("typo.epdb");
    assert!(matches!(Database::open(&path), Err(Error::NotFound { .. })));
    assert!(message(Database::open_read_only(&path)).contains("typo.epdb"));
    assert!(matches!(Database::create(path.join("inside")), Err(Error::Io { .. })));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);

    store(&Database::create(&path).unwrap(), [sample()]);
    assert!(matches!(Database::create(&path), Err(Error::AlreadyExists { .. })));
    assert_eq!(contents(&Database::open_or_create(&path).unwrap()), [sample()]);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn other_files_are_refused_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("notes.txt");
    for text in ["x", &"my only copy\n".repeat(2000)] {
        fs::write(&path, text).unwrap();
        for opened in
            [Database::open(&path), Database::open_or_create(&path), Database::open_read_only(&path)]
        {
            assert!(message(opened).starts_with("not an episodb file"));
        }
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
    }
    assert!(matches!(Database::open_or_create(folder.path()), Err(Error::NotADatabase { .. })));

    fs::write(&path, "").unwrap();
    assert_eq!(message(Database::open(&path)), "not an episodb file: it is empty");
    assert_eq!(contents(&Database::open_or_create(&path).unwrap()), []);
}

#[test]
fn a_read_only_handle_refuses_every_write() {
    let folder = tempfile::tempdir().unwrap();
    let (path, bytes) = (folder.path().join("shipped.epdb"), sample_bytes());
    fs::write(&path, &bytes).unwrap();
    let database = Database::open_read_only(&path).unwrap();
    assert!(matches!(database.write(), Err(Error::ReadOnly)));
    assert!(matches!(database.compact(), Err(Error::ReadOnly)));
    assert!(matches!(database.delete_where(&episodb::Filter::new()), Err(Error::ReadOnly)));
    assert_eq!(fs::read(&path).unwrap(), bytes);
}
