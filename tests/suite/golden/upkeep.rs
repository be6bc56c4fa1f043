//! The golden file of spares and of failed upkeep.

use std::path::Path;

use episodb::Database;
use episodb_testkit::{Disk, Layout, Specimen};

use crate::contents;

pub const FILE: &[u8] = include_bytes!("../../golden/v1-upkeep.epdb");

fn check(file: &[u8]) {
    let database = Database::from_bytes(file.to_vec()).unwrap();
    let (snapshot, episodes) = (database.snapshot().unwrap(), contents(&database));
    assert!(snapshot.verify().unwrap().is_sound());
    assert_eq!(episodes.len(), 9);
    let failure = snapshot.info().upkeep_failure;
    assert_eq!(failure.unwrap(), "merging or indexing failed: cannot use the file: other error");
    let cut = Layout::of(file).live("segm.1")[0].range.start;
    let (_, saved) = Disk::holding(file[..cut].to_vec()).salvage(None).unwrap();
    assert_eq!(contents(&Database::from_bytes(saved).unwrap()), episodes[..6]);
}

pub fn write_and_check(path: &Path) {
    let file = Specimen::with_spares_and_failure();
    std::fs::write(path, &file).unwrap();
    check(&file);
}

#[test]
fn the_golden_file_of_spares_and_failures_reads_whole() {
    check(FILE);
}
