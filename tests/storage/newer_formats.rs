//! Files from a later release: read as far as is safe, and refused by name beyond that.

use episodb::{Database, Error, Result};
use episodb_testkit::layout::put_u32;
use episodb_testkit::{Blueprint, ColumnPlan, Disk, SectionPlan, Specimen, check_contents};

use crate::common::{assert_sound, episode, file_names, scratch, store};

const OPTIONAL: u32 = 0;
const NEEDED_TO_WRITE: u32 = 1;
const NEEDED_TO_READ: u32 = 2;

/// The specimen with an unknown section, and with an unknown column in each kind of section.
fn with_novelties(specimen: &Specimen, need: u32) -> Vec<Vec<u8>> {
    let column = |tag: &str| ColumnPlan { tag: tag.into(), need, data: vec![42; 5000] };
    let mut files = vec![Blueprint::of(&specimen.bytes); 5];
    let section = SectionPlan { kind: "novel.1".into(), need, span: 0, columns: vec![column("data")] };
    files[4].sections.insert(1, section);
    for (file, kind) in files.iter_mut().zip(["model.1", "dict.1", "segm.1", "commit.1"]) {
        file.oldest(kind).columns.push(column("novel.1"));
    }
    files.iter().map(Blueprint::to_bytes).collect()
}

fn with_versions(specimen: &Specimen, read: u32, write: u32) -> Vec<u8> {
    let mut blueprint = Blueprint::of(&specimen.bytes);
    put_u32(&mut blueprint.header, 8, read);
    put_u32(&mut blueprint.header, 12, write);
    blueprint.to_bytes()
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, name: &str) {
    match result {
        Err(Error::NewerFormat { feature, .. }) => assert!(feature.contains(name), "{feature}"),
        other => panic!("{:?}", other.err()),
    }
}

fn assert_unreadable(bytes: Vec<u8>, name: &str) {
    assert_refused(Disk::holding(bytes.clone()).salvage(None), name);
    assert_refused(Database::from_bytes(bytes), name);
}

/// Whatever would copy the episodes and leave the unknown part behind is refused too.
fn assert_read_only(specimen: &Specimen, bytes: Vec<u8>, name: &str) {
    let ((folder, copy), disk) = (scratch(), Disk::holding(bytes.clone()));
    let database = disk.database().unwrap();
    let snapshot = database.snapshot().unwrap();
    check_contents(&snapshot, specimen.model()).unwrap();
    assert_sound(&database);
    assert_refused(database.write(), name);
    assert_refused(database.compact(), name);
    assert_refused(snapshot.copy_to(copy), name);
    assert_refused(Database::in_memory().unwrap().write().unwrap().merge(&snapshot), name);
    assert_refused(disk.salvage(None), name);
    assert!(disk.contents() == bytes && file_names(folder.path()).is_empty());
}

#[test]
fn a_newer_read_version_is_refused() {
    assert_unreadable(with_versions(&Specimen::new(true), 7, 7), "version 7");
}

#[test]
fn a_newer_write_version_is_read_only() {
    let specimen = Specimen::new(true);
    assert_read_only(&specimen, with_versions(&specimen, 1, 7), "version 7");
}

#[test]
fn what_is_needed_to_read_is_refused_by_name() {
    for need in [NEEDED_TO_READ, 9] {
        with_novelties(&Specimen::new(true), need)
            .into_iter()
            .for_each(|file| assert_unreadable(file, "novel.1"));
    }
}

#[test]
fn what_is_needed_to_write_makes_the_file_read_only() {
    let specimen = Specimen::new(true);
    for file in with_novelties(&specimen, NEEDED_TO_WRITE) {
        assert_read_only(&specimen, file, "novel.1");
    }
}

#[test]
fn what_is_optional_is_skipped() {
    let specimen = Specimen::new(true);
    for file in with_novelties(&specimen, OPTIONAL) {
        let disk = Disk::holding(file);
        assert!(disk.salvage(None).unwrap().0.is_complete());
        let database = specimen.world.attach(disk.database().unwrap()).unwrap();
        check_contents(&database.snapshot().unwrap(), specimen.model()).unwrap();
        store(&database, episode("new")).unwrap();
        assert_sound(&database);
        database.compact().unwrap();
        assert_eq!(database.snapshot().unwrap().info().episodes as usize, specimen.model().0.len() + 1);
    }
}
