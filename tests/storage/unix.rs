//! What only Unix has: permissions, symbolic links and limits on a file's size.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use episodb::{Database, Error};

use crate::child::{Child, assigned_path, report};
use crate::common::{assert_sound, delete, episode, file_names, holds, ids, scratch, store};

#[test]
fn compaction_keeps_permissions() {
    let (_folder, path) = scratch();
    let database = Database::create(&path).unwrap();
    for mode in [0o600, 0o640, 0o666] {
        fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
        let before = path.metadata().unwrap();
        database.compact().unwrap();
        let after = path.metadata().unwrap();
        assert_ne!(after.ino(), before.ino());
        assert_eq!((after.mode() & 0o777, after.uid(), after.gid()), (mode, before.uid(), before.gid()));
    }
}

#[test]
fn creation_and_compaction_follow_a_symbolic_link() {
    let ((real_folder, real), (link_folder, link)) = (scratch(), scratch());
    symlink(&real, &link).unwrap();
    let database = Database::open_or_create(&link).unwrap();
    store(&database, episode("a")).unwrap();
    database.compact().unwrap();
    store(&database, episode("b")).unwrap();
    assert_eq!(fs::read_link(&link).unwrap(), real);
    assert_eq!(ids(&Database::open(&real).unwrap()), ["a", "b"]);
    assert_eq!([real_folder, link_folder].map(|folder| file_names(folder.path())), [["memory.epdb"]; 2]);
}

#[test]
fn a_copy_is_as_private_as_its_original() {
    let (folder, path) = scratch();
    let database = Database::create(&path).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
    let (copy, saved) = (folder.path().join("copy"), folder.path().join("saved"));
    database.snapshot().unwrap().copy_to(&copy).unwrap();
    Database::salvage(&path, &saved, None).unwrap();
    assert_eq!([copy, saved].map(|path| path.metadata().unwrap().mode() & 0o777), [0o600; 2]);
}

#[test]
fn a_database_becomes_as_private_as_what_is_merged_into_it() {
    let [(_a, private), (_b, new), (_c, used)] = [(); 3].map(|()| scratch());
    let source = Database::create(&private).unwrap();
    store(&source, episode("secret")).unwrap();
    fs::set_permissions(&private, Permissions::from_mode(0o600)).unwrap();
    store(&Database::create(&used).unwrap(), episode("a")).unwrap();
    let modes = [new, used].map(|path| {
        let mut transaction = Database::open_or_create(&path).unwrap().write().unwrap();
        fs::set_permissions(&path, Permissions::from_mode(0o644)).unwrap();
        transaction.merge(&source.snapshot().unwrap()).unwrap();
        transaction.commit().unwrap();
        path.metadata().unwrap().mode() & 0o777
    });
    assert_eq!(modes, [0o600; 2]);
}

#[test]
fn hard_links_stay_one_database() {
    let (folder, path) = scratch();
    let (database, other_name) = (Database::create(&path).unwrap(), folder.path().join("link"));
    store(&database, episode("large").task("secret ".repeat(300_000))).unwrap();
    fs::hard_link(&path, &other_name).unwrap();

    let Err(Error::Io { source, .. }) = database.compact() else { panic!("it was compacted") };
    assert!(source.to_string().contains("2 hard links"));
    assert!(matches!(delete(&database, "large"), Err(Error::CannotErase { .. })));
    assert_eq!(ids(&database), ["large"]);
    // This leaves enough dead space for a compaction.
    delete(&Database::options().erasing(false).open(&path).unwrap(), "large").unwrap();
    store(&database, episode("later")).unwrap();
    database.clone().close().unwrap();
    assert_eq!(ids(&Database::open(&other_name).unwrap()), ["later"]);
    assert_eq!(file_names(folder.path()), ["link", "memory.epdb"]);

    fs::remove_file(&other_name).unwrap();
    database.compact().unwrap();
    assert!(!holds(&path, "secret"));
}

#[test]
fn a_file_with_the_longest_name_is_created_and_compacted() {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::create(folder.path().join("n".repeat(255))).unwrap();
    store(&database, episode("a")).unwrap();
    database.compact().unwrap();
    assert_eq!((ids(&database).len(), file_names(folder.path()).len()), (1, 1));
}

#[test]
#[ignore = "a child process of another test"]
fn filler() {
    let Some(path) = assigned_path() else { return };
    let database = Database::open_or_create(path).unwrap();
    for number in 0.. {
        match store(&database, episode(&number.to_string())) {
            Ok(()) => report(number),
            Err(error) => return assert!(matches!(error, Error::Io { .. }), "{error:?}"),
        }
    }
}

#[test]
fn a_real_file_that_cannot_grow_keeps_the_last_commit() {
    let (_folder, path) = scratch();
    let mut child = Child::spawn_limited("-f 400", "unix::filler", &path);
    let acknowledged: Vec<String> = std::iter::from_fn(|| child.next_report()).collect();
    child.finish();
    let database = Database::open(&path).unwrap();
    assert!(acknowledged.len() > 10);
    assert_eq!(ids(&database), acknowledged);
    store(&database, episode("more")).unwrap();
    assert_sound(&database);
}
