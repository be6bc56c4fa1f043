//! Files whose checksums are right and whose contents are not.

use std::collections::BTreeMap;
use std::sync::Arc;

use episodb::{Database, Error};
use episodb_testkit::layout::{SLOTS, get_u64, put_u32, put_u64};
use episodb_testkit::{
    Blueprint, Disk, Layout, Specimen, Verdict, WordEmbedder, forge, put_through_ordeal, rounds, seeded_bytes,
};

use crate::common::{episode, store};

#[test]
fn forging_without_a_change_gives_a_sound_file() {
    for file in Specimen::every_file() {
        let mut repaired = file.clone();
        Layout::of(&file).repair(&mut repaired);
        assert!(repaired == file);
        assert_eq!(put_through_ordeal(&Blueprint::of(&file).to_bytes()), Verdict::Sound);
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

/// Requires `verify` to say `problem`, and nothing that is made from the file to be unsound.
#[track_caller]
fn assert_caught(file: &[u8], problem: &str) {
    let verification = Database::from_bytes(file.to_vec()).unwrap().snapshot().unwrap().verify().unwrap();
    assert!(
        verification.damage.iter().any(|damage| damage.to_string().contains(problem)),
        "{verification:?}"
    );
    assert_eq!(put_through_ordeal(file), Verdict::Damaged);
}

/// A column, the offset of a word in it, a wrong value for that word, and what `verify` says of it.
type Lie = (&'static str, &'static str, usize, u32, &'static str);

fn tell((kind, tag, offset, value, _): Lie) -> Vec<u8> {
    edited(kind, tag, |column| put_u32(column, offset, value))
}

#[test]
fn stored_milliseconds_are_not_compared_with_seconds_for_a_deletion() {
    let file = edited("segm.1", "time", |column| put_u64(column, 0, 1.7e12f64.to_bits()));
    let refused = Disk::holding(file).database().unwrap().delete_where(&episodb::Filter::new().time(1.8e9..));
    assert!(refused.unwrap_err().to_string().contains("not in seconds"));
}

#[test]
fn content_that_no_transaction_takes_is_neither_passed_nor_copied() {
    let infinite =
        |tag, offset| edited("segm.1", tag, |column| put_u64(column, offset, f64::INFINITY.to_bits()));
    let mut stretched = Blueprint::of(&Specimen::new(true).compacted().bytes);
    let vector = get_u64(stretched.oldest("dict.1").column("vec.rows"), 0) as usize;
    put_u32(stretched.oldest("dict.1").column("heap"), vector, f32::NAN.to_bits());
    let lies = [
        ("dict.1", "vec.rows", 12, 1, "embedding of no text"),
        ("segm.1", "metadata", 4, 9, "no known kind"),
        ("segm.1", "records", 28, 0, "out of order"),
        ("segm.1", "records", 60, 1, "before an episode's first step"),
    ];
    let others = [
        (stretched.to_bytes(), "unit length"),
        (infinite("records", 8), "infinite"),
        (infinite("time", 0), "infinite"),
    ];
    for (file, problem) in lies.map(|lie| (tell(lie), lie.4)).into_iter().chain(others) {
        assert_caught(&file, problem);
        let disk = Disk::holding(file);
        assert!(matches!(disk.database().unwrap().compact(), Err(Error::Corrupt { .. })), "{problem}");
        let report = disk.salvage(None).unwrap().0;
        assert!(report.lost.len() + report.incomplete.len() > 0, "{problem}");
    }
}

#[test]
fn salvage_never_asks_the_embedder_for_the_empty_text() {
    let mut blueprint = Blueprint::of(&tell(("dict.1", "vec.rows", 12, 1, "")));
    blueprint.oldest("model.1").column("dim").clear();
    let (report, _) = Disk::holding(blueprint.to_bytes()).salvage(Some(Arc::new(WordEmbedder(3)))).unwrap();
    assert!(report.recovered > 0 && report.other_losses.is_empty(), "{report:?}");
}

#[test]
fn verify_catches_broken_rules() {
    let lies = [
        ("commit.1", "totals", 0, 99, "totals disagree"),
        ("commit.1", "totals", 8, 0, "totals disagree"),
        ("commit.1", "totals", 16, 99, "totals disagree"),
        ("commit.1", "totals", 32, 0, "serial number"),
        ("dict.1", "txt.find", 0, u32::MAX, "out of order"),
        ("dict.1", "txt.find", 0, 0, "cannot be found"),
        ("dict.1", "txt.rows", 8, 0, "an entry is empty"),
        ("dict.1", "vec.rows", 8, 8, "an impossible size"),
        ("segm.1", "ids", 0, u32::from_le_bytes(*b"bac\xc3"), "out of order"),
        ("segm.1", "records", 36, 2, "a tombstone has steps"),
        ("segm.1", "records", 36, 4, "disagrees with the records"),
        ("segm.1", "records", 48, 1, "does not follow on"),
        ("segm.1", "steps", 0, 1, "outside its episode"),
        ("segm.1", "steps", 4, 9999, "not in the dictionary"),
        ("segm.1", "obs.keys", 0, 9999, "are asked for"),
        ("segm.1", "obs.rows", 0, 9999, "disagrees with the keys"),
        ("segm.1", "obs.vecs", 0, 1, "key 0 has a vector"),
        ("segm.1", "obs.from", 0, 1, "leaves rows out"),
        ("segm.1", "obs.q4a", 0, 0, "further from its vector"),
        ("dict.1", "obj.rows", 8, 16, "is malformed"),
        ("dict.1", "gol.rows", 8, 3, "an impossible size"),
        ("segm.1", "ep.goal", 0, 9999, "goal 9999 is not in the dictionary"),
        ("segm.1", "goal", 0, 9999, "goal 9999 is not in the dictionary"),
        ("segm.1", "sta.ends", 0, 99_999, "impossible number of objects"),
        ("segm.1", "sta.objs", 0, 9999, "disagrees with the states"),
        ("segm.1", "obj.ids", 0, 9999, "disagrees with the states"),
        ("segm.1", "obj.blks", 0, 9999, "disagrees with the states"),
        ("segm.1", "nam.vecs", 4, 9999, "disagrees with the objects"),
    ];
    lies.into_iter().for_each(|lie| assert_caught(&tell(lie), lie.4));
}

#[test]
fn verify_catches_an_index_that_lies() {
    let (sound, nan) = (Blueprint::of(&Specimen::with_index().bytes), f32::NAN.to_bits());
    let lies = [
        ("blocks", 0, 0x1234_5678, "not that of its vector"),
        ("blocks", 8 * 32, nan, "not that of its vector"),
        ("keys", 0, 0, "unknown, repeated"),
        ("keys", 0, u32::MAX, "unknown, repeated"),
        ("lists", 4, u32::MAX, "out of place"),
        ("lists", 8, 0, "out of place"),
        ("centres", 0, u32::MAX, "seven bits"),
        ("scales", 0, nan, "scale is impossible"),
        ("radii", 0, f32::INFINITY.to_bits(), "radius is impossible"),
        ("efforts", 0, 0, "no table of efforts"),
        ("efforts", 5 * 16 + 4, nan, "no table of efforts"),
        ("efforts", 5 * 16 + 12, f32::INFINITY.to_bits(), "no table of efforts"),
    ];
    for kind in ["tsk.ivf1", "obs.ivf1", "act.ivf1", "nam.ivf1"] {
        for (tag, offset, value, problem) in lies {
            let mut blueprint = sound.clone();
            put_u32(blueprint.oldest(kind).column(tag), offset, value);
            assert_caught(&blueprint.to_bytes(), problem);
        }
    }
    let mut orphaned = sound;
    orphaned.oldest("obs.ivf1").span = u64::MAX;
    assert_eq!(put_through_ordeal(&orphaned.to_bytes()), Verdict::Refused);
}

#[test]
fn random_forgeries_do_no_harm() {
    let mut verdicts = BTreeMap::new();
    for seed in 0..rounds(3000) {
        *verdicts.entry(put_through_ordeal(&forge(&seeded_bytes(seed, 128)))).or_insert(0) += 1;
    }
    println!("{verdicts:?}");
    assert!(verdicts.len() == 3 && verdicts.values().all(|&count| count > 300), "{verdicts:?}");
}

/// A merge sorts the sections by their spans, which would put the records in another order.
#[test]
fn segments_whose_spans_are_out_of_order_are_refused() {
    let sound = Specimen::new(false).bytes;
    let layout = Layout::of(&sound);
    for (section, (offset, number)) in layout.live("segm.1").iter().zip([(44, 900), (40, 0)]) {
        let mut file = sound.clone();
        episodb_testkit::layout::put_u32(&mut file, section.range.start + offset, number);
        layout.repair(&mut file);
        assert!(
            Database::from_bytes(file)
                .unwrap_err()
                .to_string()
                .contains("does not follow the segment before")
        );
    }
}
