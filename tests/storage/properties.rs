//! A file's metadata, bounds and overrides come through its rewrites, and their damage is noticed.

use episodb::{Database, Info, Retention};
use episodb_testkit::{Disk, Layout, Specimen};

use crate::common::{episode, garbled, holds, ids, scratch, succeeds};

fn properties(database: &Database) -> impl PartialEq + std::fmt::Debug + use<> {
    let Info { metadata, retention, overrides, is_tuned, .. } = database.snapshot().unwrap().info();
    (metadata, retention, overrides, is_tuned)
}

#[test]
fn they_are_kept_by_commits_compactions_copies_and_salvage() {
    let (disk, (_folder, path)) = (Disk::holding(Specimen::with_properties()), scratch());
    let database = disk.shrunk_database().unwrap();
    let before = properties(&database);
    // So many go in by way of a compaction.
    database.transact(|it| (0..300).try_for_each(|number| it.insert(episode(&number.to_string())))).unwrap();
    database.index().and_then(|()| database.compact()).unwrap();
    database.snapshot().unwrap().copy_reduced_to(&path).unwrap();
    let cut = Disk::holding(disk.contents()[..disk.contents().len() / 2].to_vec());
    let [saved, half] =
        [&disk, &cut].map(|disk| Database::from_bytes(disk.salvage(None).unwrap().1).unwrap());
    for database in [database, Database::open_read_only(&path).unwrap(), saved, half] {
        assert_eq!(properties(&database), before);
    }
}

#[test]
fn damage_to_them_is_refused_and_salvage_says_so_without_reviving_a_lifted_bound() {
    let disk = Disk::holding(Specimen::with_properties());
    disk.database().unwrap().set_retention(Retention::new()).unwrap();
    let (file, own) = (disk.contents(), ids(&disk.database().unwrap()));
    let layout = Layout::of(&file);
    let section = layout.live("props.1")[0];
    let data = section.columns.iter().flat_map(|column| column.data.clone().step_by(5));
    for offset in data.chain(section.range.clone().take(64)) {
        let damaged = Disk::holding(garbled(&file, offset));
        assert!(!succeeds(damaged.database()), "{offset}");
        let (report, saved) = damaged.salvage(None).unwrap();
        let saved = Database::from_bytes(saved).unwrap();
        assert!(report.other_losses.iter().any(|loss| loss.contains("its bounds")), "{offset}: {report:?}");
        assert_eq!(
            (ids(&saved), saved.snapshot().unwrap().info().retention),
            (own.clone(), Retention::new())
        );
    }
}

#[test]
fn a_damaged_order_is_made_again() {
    let file = Specimen::with_properties();
    for column in &Layout::of(&file).live("ord.lst1")[0].columns {
        let database = Database::from_bytes(garbled(&file, column.data.start)).unwrap();
        assert_eq!(ids(&database), ["replaced", "late", "early"]);
        assert!(!database.snapshot().unwrap().verify().unwrap().is_sound());
    }
}

#[test]
fn the_metadata_that_a_file_drops_is_erased() {
    for new in [None, Some("another")] {
        let (_folder, path) = scratch();
        let database = Database::create(&path).unwrap();
        database.transact(|it| it.set_file_metadata("note", "a private remark")).unwrap();
        assert!(holds(&path, "a private remark"));
        let change = |it: &mut episodb::Transaction| match new {
            Some(new) => it.set_file_metadata("note", new),
            None => it.remove_file_metadata("note"),
        };
        database.transact(change).and_then(|()| database.close()).unwrap();
        assert!(!holds(&path, "a private remark"));
    }
}
