//! The golden file of value lists.

use std::path::Path;

use episodb::{Database, Episode, Filter, Value};

use crate::contents;

pub const FILE: &[u8] = include_bytes!("../../golden/v1-values.epdb");

/// Every kind of value, with numbers of both signs.
fn episodes() -> Vec<Episode> {
    let numbers = [3.into(), (-1).into(), (-2).into(), 0.5.into(), (-0.5).into(), (-1.5).into()];
    let others = [0.0.into(), (-0.0).into(), true.into(), false.into(), "2.50".into(), "large".into()];
    let episode = |(size, id): (Value, char)| {
        Episode::new(id).metadata("size", size).metadata("odd", id as u8 % 2 == 1)
    };
    numbers.into_iter().chain(others).zip('a'..).map(episode).collect()
}

fn check(database: Database) {
    assert_eq!(contents(&database), episodes());
    let snapshot = database.snapshot().unwrap();
    assert!(snapshot.verify().unwrap().is_sound());
    let ids =
        |filter| String::from_iter(snapshot.episodes_where(&filter).map(|it| it.unwrap().id().to_owned()));
    assert_eq!(ids(Filter::new().metadata_within("size", -1.0..3.0)), "bdeghk");
    assert_eq!(ids(Filter::new().metadata("size", 0)), "gh");
    assert_eq!(ids(Filter::new().metadata_in("size", ["large", "true"])), "il");
    assert_eq!(database.scoped("odd", true).unwrap().snapshot().unwrap().info().episodes, 6);
}

pub fn write_and_check(path: &Path) {
    check(super::write_indexed(path, episodes(), "val.lst1"));
}

#[test]
fn the_golden_file_of_value_lists_reads_whole() {
    check(Database::from_bytes(FILE).unwrap());
}
