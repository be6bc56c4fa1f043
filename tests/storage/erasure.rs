//! What is deleted leaves the file's bytes.

use std::fs;
use std::time::Duration;

use episodb::{Database, Episode, Error, Filter, Object, Result, State, Step, Transaction};
use episodb_testkit::{Disk, Fault, WordEmbedder};

use crate::common::{assert_sound, delete, episode, holds, ids, scratch, store};

fn commit(database: &Database, change: impl FnOnce(&mut Transaction) -> Result<()>) {
    let mut transaction = database.write().unwrap();
    change(&mut transaction).unwrap();
    transaction.commit().unwrap();
}

/// Episodes `e` that have the secret in one place each.
fn secretive() -> Vec<Episode> {
    let state = State::new().object(Object::new("safe").attribute("code", "secret"));
    let steps = [
        Step::new().observation("secret"),
        Step::new().action("secret"),
        Step::new().thought("secret"),
        Step::new().state(state.clone()),
        Step::new().goal(state.clone()),
    ];
    let plain = || episode("e");
    let others = [
        plain().task("secret"),
        plain().metadata("key", "secret"),
        plain().metadata("secret", 1),
        plain().goal(state),
    ];
    steps.map(|step| plain().step(step)).into_iter().chain(others).collect()
}

#[test]
fn whatever_is_deleted_or_replaced_is_gone_once_the_handle_is() {
    let removals: [fn(&mut Transaction) -> Result<()>; 2] =
        [|transaction| transaction.delete("e").map(drop), |transaction| transaction.replace(episode("e"))];
    for (secretive, remove) in
        secretive().iter().flat_map(|secretive| removals.map(|remove| (secretive, remove)))
    {
        for in_one_commit in [false, true] {
            let (_folder, path) = scratch();
            let database = Database::create(&path).unwrap().with_embedder(WordEmbedder(3)).unwrap();
            store(&database, episode("kept")).unwrap();
            if in_one_commit {
                commit(&database, |transaction| {
                    transaction.insert(secretive.clone()).and_then(|()| remove(transaction))
                });
            } else {
                store(&database, secretive.clone()).unwrap();
                commit(&database, remove);
            }
            assert!(holds(&path, "secret") && database.snapshot().unwrap().info().is_erasure_due);
            drop(database);
            assert!(!holds(&path, "secret"), "{secretive:?}");
            let reopened = Database::open(&path).unwrap();
            assert!(ids(&reopened)[0] == "kept" && !reopened.snapshot().unwrap().info().is_erasure_due);
            assert_sound(&reopened);
        }
    }
}

#[test]
fn so_are_ids_and_metadata_values() {
    let changes: [fn(&Database); 4] = [
        |database| commit(database, |transaction| transaction.set_metadata("e", "key", "public")),
        |database| commit(database, |transaction| transaction.remove_metadata("e", "key")),
        |database| assert_eq!(database.delete_where(&Filter::new().metadata("key", "secret")).unwrap(), 1),
        |database| assert_eq!(database.delete_all().unwrap(), 1),
    ];
    for change in changes {
        let (_folder, path) = scratch();
        let database = Database::create(&path).unwrap();
        store(&database, Episode::new("e").metadata("key", "secret")).unwrap();
        change(&database);
        database.clone().close().unwrap();
        assert!(!holds(&path, "secret"));

        store(&database, Episode::new("a secret id")).unwrap();
        delete(&database, "a secret id").unwrap();
        database.close().unwrap();
        assert!(!holds(&path, "secret"));
    }
}

#[test]
fn a_change_that_only_adds_costs_no_rewrite() {
    let (_folder, path) = scratch();
    let database = Database::create(&path).unwrap();
    store(&database, episode("e").metadata("turns", "many")).unwrap();
    store(&database, episode("e").metadata("turns", "many").task("new").step(Step::new().action("more")))
        .unwrap();
    commit(&database, |transaction| {
        transaction.set_outcome("e", 1.0)?;
        transaction.set_metadata("e", "turns", "many")?;
        transaction.set_metadata("e", "new", 1)?;
        transaction.remove_metadata("e", "absent")
    });
    let before = fs::read(&path).unwrap();
    drop(database);
    assert!(fs::read(&path).unwrap() == before);
}

#[test]
fn a_handle_that_opts_out_leaves_the_bytes_and_so_does_the_next() {
    let (_folder, path) = scratch();
    let database = Database::options().erasing(false).create(&path).unwrap();
    store(&database, episode("secret")).unwrap();
    delete(&database, "secret").unwrap();
    database.close().unwrap();
    store(&Database::open(&path).unwrap(), episode("later")).unwrap();
    assert!(holds(&path, "secret"));
}

#[test]
fn a_failed_erasure_is_reported_and_the_next_writer_does_it() {
    let (_folder, path) = scratch();
    let database = Database::create(&path).unwrap().with_busy_timeout(Duration::ZERO);
    store(&database, episode("secret")).unwrap();
    delete(&database, "secret").unwrap();
    let rolled_back = Database::open(&path).unwrap().write().unwrap();
    assert!(
        matches!(database.close(), Err(Error::NotErased { source, .. }) if matches!(*source, Error::Busy { .. }))
    );
    drop(Database::open_read_only(&path).unwrap());
    assert!(holds(&path, "secret"));
    drop(rolled_back);
    assert!(!holds(&path, "secret"));
}

#[test]
fn closing_again_tries_again() {
    let (_folder, path) = scratch();
    let database = Database::create(&path).unwrap().with_busy_timeout(Duration::ZERO);
    store(&database, episode("secret")).unwrap();
    delete(&database, "secret").unwrap();
    let other = Database::options().erasing(false).open(&path).unwrap().write().unwrap();
    assert!((0..2).all(|_| database.clone().close().is_err()));
    drop(other);
    database.clone().close().unwrap();
    assert!(!holds(&path, "secret"));
}

#[test]
fn a_kill_at_any_call_leaves_the_episode_or_an_erasure_that_is_due() {
    let has_secret = |disk: &Disk| disk.contents().windows(6).any(|found| found == b"secret");
    for calls in 0.. {
        let disk = Disk::empty();
        let database = disk.database_with(&Database::options()).unwrap();
        store(&database, episode("secret")).unwrap();
        disk.fail_after(calls, Fault::Kill);
        let _ = database.delete_all().and_then(|_| database.close());
        let was_killed = disk.is_killed();
        disk.heal();

        let next = disk.database_with(&Database::options()).unwrap();
        store(&next, episode("later")).unwrap();
        let is_live = ids(&next).len() == 2;
        drop(next);
        assert_eq!(has_secret(&disk), is_live, "{calls}");
        if !was_killed {
            return assert!(calls > 10 && !is_live);
        }
    }
}

#[test]
fn the_word_lists_keep_no_trace_of_a_deleted_text() {
    let erased = |text: &str| {
        let (_folder, path) = scratch();
        let database = Database::create(&path).unwrap();
        database
            .insert([Episode::new("kept").task("many words ".repeat(4000)), Episode::new("e").task(text)])
            .unwrap();
        assert_eq!(database.snapshot().unwrap().search_text(text).run().unwrap().len(), 1);
        commit(&database, |transaction| transaction.delete("e").map(drop));
        drop(database);
        let bytes = fs::read(&path).unwrap();
        let lists = bytes.windows(8).position(|kind| kind == b"txt.lst1").unwrap();
        (bytes.len(), Database::open(&path).unwrap().snapshot().unwrap().info().dead_bytes, lists)
    };
    // The lists hold hashes, and not words. Each that stayed would take room.
    let many = Vec::from_iter((0..500).map(|number| format!("secret{number}"))).join(" ");
    assert_eq!(erased("secret"), erased(&many));
}
