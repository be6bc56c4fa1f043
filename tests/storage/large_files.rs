//! A file whose offsets need more than 32 bits.

use episodb::{Database, Episode};

use crate::common::{assert_sound, delete, episode, scratch};

const EPISODES: usize = 280;

fn bulky(number: usize) -> Episode {
    episode(&number.to_string()).task(format!("{number:016}").repeat(1_000_000))
}

#[test]
#[ignore = "writes 14 GB"]
fn a_file_of_over_four_gibibytes_is_written_erased_from_and_salvaged() {
    let (folder, path) = scratch();
    let database = Database::create(&path).unwrap();
    let mut transaction = database.write().unwrap();
    (0..EPISODES).for_each(|number| transaction.insert(bulky(number)).unwrap());
    transaction.commit().unwrap();
    delete(&database, "0").unwrap();
    database.close().unwrap();
    let saved = folder.path().join("saved");
    assert!(Database::salvage(&path, &saved, None).unwrap().is_complete());

    for database in [path, saved].map(|path| Database::open_read_only(path).unwrap()) {
        let snapshot = database.snapshot().unwrap();
        assert!(snapshot.info().file_bytes > 1 << 32 && snapshot.info().dead_bytes == 0);
        let stored = snapshot.episodes().map(Result::unwrap).map(|episode| episode.to_episode().unwrap());
        assert!(stored.eq((1..EPISODES).map(bulky)));
        assert_sound(&database);
    }
}
