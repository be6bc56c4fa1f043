//! Files whose checksums are right and whose contents are not.

use episodb::{Database, Error};
use episodb_testkit::layout::{SLOTS, get_u64, put_u32, put_u64};
use episodb_testkit::{Blueprint, Disk, Layout, Specimen, Verdict, put_through_ordeal};

use crate::common::{episode, store};

#[test]
fn forging_without_a_change_gives_a_sound_file() {
    for specimen in Specimen::every_kind() {
        let mut repaired = specimen.bytes.clone();
        Layout::of(&specimen.bytes).repair(&mut repaired);
        assert!(repaired == specimen.bytes);
        assert_eq!(put_through_ordeal(&Blueprint::of(&specimen.bytes).to_bytes()), Verdict::Sound);
    }
}

#[test]
fn a_slot_whose_number_is_not_its_commits_is_refused() {
    let mut file = Specimen::new(false).bytes;
    let layout = Layout::of(&file);
    for slot in SLOTS {
        let sequence = get_u64(&file, slot);
        put_u64(&mut file, slot, sequence + 100);
    }
    layout.repair(&mut file);
    assert!(matches!(Database::from_bytes(file), Err(Error::Corrupt { .. })));
}

#[test]
fn commit_numbers_do_not_wrap_round() {
    let blueprint = Blueprint { sequence: u64::MAX - 1, ..Blueprint::of(&Specimen::new(false).bytes) };
    let database = Disk::holding(blueprint.to_bytes()).database().unwrap();
    store(&database, episode("last")).unwrap();
    assert!(matches!(store(&database, episode("one too many")), Err(Error::OverLimit { .. })));
}

/// The compacted specimen with one column edited.
fn edited(kind: &str, tag: &str, edit: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut blueprint = Blueprint::of(&Specimen::new(true).compacted().bytes);
    edit(blueprint.oldest(kind).column(tag));
    blueprint.to_bytes()
}

#[test]
fn salvage_does_not_hand_on_an_impossible_dimension() {
    for dimension in [0, u32::MAX] {
        let file = edited("model.1", "dim", |column| put_u32(column, 0, dimension));
        assert_eq!(put_through_ordeal(&file), Verdict::Refused);
        assert_eq!(Disk::holding(file).salvage(None).unwrap().0.recovered, 4);
    }
}
