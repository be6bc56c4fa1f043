//! Trajectory files that are flipped or cut at every byte, and imports that lose their power.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use episodb::Database;
use episodb::import::{Field, Format, Import};
use episodb_testkit::{Disk, WordEmbedder};
use fastrand::Rng;

use crate::common::{
    episodes, fixture, gzipped, import_into, imported, parquet, refusal, run, store, survey, utf16,
};

const CHECKSUM_MARK: &[u8] = b" (build checksum ";

fn fixtures() -> Vec<Vec<u8>> {
    let folder = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/import/fixtures")).unwrap();
    BTreeSet::from_iter(folder.map(|entry| entry.unwrap().file_name())).iter().map(fixture).collect()
}

fn spoiled(file: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    (0..file.len()).flat_map(|at| {
        let mut flipped = file.to_vec();
        flipped[at] ^= [0x01, 0xff, 0x80, 0x10, 0x04][at % 5];
        [flipped, file[..at].to_vec()]
    })
}

/// Imports each spoiled copy of `file`, which must be stored soundly or not at all. Returns the layouts found.
fn import_spoiled(file: &[u8], options: impl Fn() -> Import) -> Vec<Format> {
    let (mut formats, mut refused) = (Vec::new(), 0);
    for copy in spoiled(file) {
        let database = Database::in_memory().unwrap();
        let (result, snapshot) = (run(options(), &database, &copy), database.snapshot().unwrap());
        assert_eq!(snapshot.info().episodes, result.as_ref().map_or(0, |summary| summary.episodes));
        assert!(snapshot.verify().unwrap().is_sound());
        refused += usize::from(result.is_err());
        formats.extend(result.unwrap_or_default().formats);
    }
    assert!(refused > 0 && !formats.is_empty());
    formats
}

#[test]
fn a_spoiled_file_of_any_layout_is_stored_soundly_or_not_at_all() {
    let mut formats = BTreeSet::new();
    fixtures().iter().for_each(|file| formats.extend(import_spoiled(file, Import::new)));
    let table = String::from_utf8(fixture("steps.csv")).unwrap();
    import_spoiled(&utf16(&table, u16::to_le_bytes), || Import::new().skip_invalid(true));
    let nested = br#"{"id": "n", "steps": [{"saw": "A door.", "action": "open"}]}"#;
    formats.extend(import_spoiled(nested, || Import::new().field(Field::Observation, "saw")));
    assert!(formats.iter().eq(Format::ALL), "{formats:?}");
}

#[test]
fn an_exported_parquet_file_with_any_bit_flipped_is_refused_or_gives_its_episodes() {
    let original = imported(fixture("native.jsonl"));
    let (mut file, mut harmless) = (parquet(&original), 0);
    for bit in 0..8 * file.len() {
        file[bit / 8] ^= 1 << (bit % 8);
        if let Ok(import) = survey(&file) {
            let database = Database::in_memory().unwrap();
            store(&import, &database).unwrap();
            assert_eq!(episodes(&database), episodes(&original), "bit {bit}");
            harmless += 1;
        }
        file[bit / 8] ^= 1 << (bit % 8);
    }
    assert!(harmless <= 8 * CHECKSUM_MARK.len());
    file[0] ^= 1;
    assert_eq!(refusal(file), "f: the Parquet file is damaged: its checksum is wrong");
}

#[test]
fn a_spoiled_parquet_file_without_a_checksum_is_stored_soundly_or_not_at_all() {
    let mut file = parquet(&imported(fixture("native.jsonl")));
    let mark = file.windows(CHECKSUM_MARK.len()).rposition(|bytes| bytes == CHECKSUM_MARK).unwrap();
    file[mark] = b'_';
    import_spoiled(&file, Import::new);
}

#[test]
fn a_spoiled_gzip_file_gives_its_episodes_or_an_error() {
    for file in ["native.jsonl", "steps.csv", "react.log"].map(fixture) {
        let expected = episodes(&imported(&file));
        for copy in spoiled(&gzipped(file)).filter(|copy| !copy.is_empty()) {
            let database = Database::in_memory().unwrap();
            assert!(import_into(&database, &copy).is_err() || episodes(&database) == expected, "{copy:?}");
        }
    }
}

#[test]
fn a_power_loss_leaves_all_of_an_import_or_none_and_the_same_import_finishes_it() {
    let open = |disk: &Disk| disk.database().unwrap().with_embedder(WordEmbedder(2)).unwrap();
    let random = &mut Rng::with_seed(0);
    for file in fixtures() {
        let disk = Disk::empty();
        let database = open(&disk);
        disk.take_moments();
        import_into(&database, &file).unwrap();
        let (all, mut counts) = (episodes(&database), BTreeSet::new());
        for moment in disk.take_moments() {
            for _ in 0..8 {
                let survivor = open(&Disk::holding(moment.crash_image(random)));
                counts.insert(episodes(&survivor).len());
                import_into(&survivor, &file).unwrap();
                assert_eq!(episodes(&survivor), all);
            }
        }
        assert!(counts.into_iter().eq([0, all.len()]));
    }
}
