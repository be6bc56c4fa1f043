//! The file is deleted, renamed or replaced while it is being changed.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use episodb::{Database, Error};

use crate::common::{episode, file_names, ids, scratch, store};

fn replace_with_another(path: &Path) {
    let other = path.with_file_name("other");
    store(&Database::create(&other).unwrap(), episode("restored")).unwrap();
    fs::rename(other, path).unwrap();
}

#[test]
fn a_commit_to_a_file_that_has_lost_its_name_fails() {
    type Mishap = fn(&Path);
    let mishaps: [(Mishap, &[&str]); 4] = [
        (|path| fs::remove_file(path).unwrap(), &[]),
        (|path| fs::rename(path, path.with_file_name("moved")).unwrap(), &["old"]),
        (replace_with_another, &["restored"]),
        (
            |path| {
                let twin = path.with_file_name("twin");
                fs::copy(path, &twin).and_then(|_| fs::rename(&twin, path)).unwrap();
            },
            &["old"],
        ),
    ];
    for (mishap, left) in mishaps {
        let (folder, path) = scratch();
        let database = Database::create(&path).unwrap();
        store(&database, episode("old")).unwrap();
        let mut transaction = database.write().unwrap();
        transaction.insert(episode("new")).unwrap();
        mishap(&path);
        assert!(matches!(transaction.commit(), Err(Error::Moved)));
        let files = file_names(folder.path());
        let found: Vec<_> =
            files.iter().flat_map(|name| ids(&Database::open(folder.path().join(name)).unwrap())).collect();
        assert_eq!(found, left);
    }
}

#[test]
fn a_compaction_does_not_overwrite_a_file_that_has_taken_the_name() {
    let (_folder, path) = scratch();
    let database = Database::create(&path).unwrap();
    store(&database, episode("old")).unwrap();
    let (target, is_done) = (path.clone(), AtomicBool::new(false));
    let meanwhile = move || {
        if !is_done.swap(true, Ordering::Relaxed) {
            replace_with_another(&target);
        }
        false
    };
    let watched = Database::options().interrupt(meanwhile).open(&path).unwrap();
    assert!(matches!(watched.compact(), Err(Error::Moved)));
    assert_eq!(ids(&Database::open(&path).unwrap()), ["restored"]);
}
