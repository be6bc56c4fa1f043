//! Bytes that once passed a checksum, and are not the committed ones.

use std::fs;

use episodb::{Database, Episode, Error};
use episodb_testkit::{Disk, Layout};

use crate::common::{episodes, overwrite, scratch, store};

#[test]
fn a_block_and_its_checksum_from_another_write_are_refused() {
    let [mut bytes, other] = ["hello", "HELLO"].map(|task| {
        let disk = Disk::empty();
        store(&disk.database().unwrap(), Episode::new("a").task(task)).unwrap();
        disk.contents()
    });
    let layout = Layout::of(&bytes);
    let heap = layout.live("dict.1")[0].column("heap").unwrap();
    let sector = heap.data.start..heap.trailer.end;
    bytes[sector.clone()].copy_from_slice(&other[sector]);

    let disk = Disk::holding(bytes);
    let database = disk.database().unwrap();
    assert!(matches!(episodes(&database.snapshot().unwrap()), Err(Error::Corrupt { .. })));
    assert!(matches!(database.compact(), Err(Error::Corrupt { .. })));
    assert_eq!(disk.salvage(None).unwrap().0.incomplete[0].id, "a");
}

#[test]
fn what_rots_after_it_was_read_gets_no_fresh_checksum() {
    let (_folder, path) = scratch();
    let long_task =
        |number: usize| Episode::new(number.to_string()).task(format!("{number} {}", "a".repeat(70_000)));
    store(&Database::create(&path).unwrap(), long_task(0)).unwrap();
    let database = Database::open(&path).unwrap();
    episodes(&database.snapshot().unwrap()).unwrap();
    let heap = Layout::of(&fs::read(&path).unwrap()).live("dict.1")[0].column("heap").unwrap().data.start;
    let set_byte = |byte| overwrite(&path, heap + 100, byte);
    set_byte(b'b');
    let is_still_noticed = || {
        let snapshot = Database::open_read_only(&path).unwrap().snapshot().unwrap();
        matches!(snapshot.episode("0"), Err(Error::Corrupt { .. }))
    };

    let merging = Database::open(&path).unwrap();
    assert!(matches!(database.compact(), Err(Error::Corrupt { .. })));
    assert!(is_still_noticed());

    // The same for a merge, by a handle that read the block while it was sound.
    set_byte(b'a');
    episodes(&merging.snapshot().unwrap()).unwrap();
    set_byte(b'b');
    (1..12).for_each(|number| store(&merging, long_task(number)).unwrap());
    assert!(is_still_noticed());
}
