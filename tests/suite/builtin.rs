//! The embedder with no weights.

use episodb::{BuiltinModel, Database, Embedder, Episode, Error, Models, Situation, Step};

use proptest::prelude::*;

use crate::texts::{OTHER_SCRIPTS, test_log};

fn embed(text: &str) -> Vec<f32> {
    BuiltinModel.embed(&[text]).unwrap().remove(0)
}

fn cosine(a: &str, b: &str) -> f32 {
    embed(a).iter().zip(embed(b)).map(|(a, b)| a * b).sum()
}

/// Files hold these vectors. If this fails, the code is wrong, and not the numbers.
#[test]
fn its_vectors_never_change() {
    let id = BuiltinModel.id();
    assert_eq!((id.name(), id.fingerprint(), id.dimension()), ("builtin", "hashed words 1", 384));
    let (log, long_word) = (test_log(10), "ab0".repeat(40_000));
    let golden = [
        ("a", 0x04f379e0),
        ("On the countertop 2, you see a tomato 1.", 0x6462af72),
        (r#"{"id": "HAT136", "parseHTTPDate": -3.5, "ok": "a<=b\n\u00e9", "cost": "€5 → £4"}"#, 0x6a3dc542),
        ("Crème BRÛLÉE, Straße; Не удалось подключиться", 0xb3d07f6a),
        ("连接数据库失败。ファイルがありません 파일 없음 ไม่พบไฟล์ फ़ाइल नहीं मिली", 0xddee3e93),
        ("\x1b[32m✅ 👍🏽\x1b[0m", 0x38823a14),
        ("[{}] ?!", 0xfd0b006f),
        (" \n", 0x82b5a538),
        (&log, 0xd0412b15),
        (&long_word, 0x5a418121),
    ];
    let checksum =
        |text| crc32fast::hash(&Vec::from_iter(embed(text).into_iter().flat_map(f32::to_le_bytes)));
    assert_eq!(golden.map(|(text, _)| checksum(text)), golden.map(|(_, checksum)| checksum));
}

#[test]
fn a_query_finds_its_text_in_any_script() {
    let memory = Database::in_memory().unwrap().with_embedder(BuiltinModel).unwrap();
    memory.insert(OTHER_SCRIPTS.map(|(text, _)| Episode::new(text).task(text))).unwrap();
    for (text, query) in OTHER_SCRIPTS {
        assert_eq!(memory.snapshot().unwrap().similar(query).run().unwrap()[0].episode().id(), text);
    }
}

#[test]
fn spelling_makes_no_difference_and_meaning_does() {
    for (a, b) in [("Café “open”", "cafe \"OPEN\""), ("ไม่ a\nb", r"\u0e44\u0e21\u0e48 a\nb"), ("[ ]", "[]")]
    {
        assert_eq!(embed(a), embed(b));
    }
    let related = [
        ("open the drawers", "opening a drawer"),
        ("parseDate", "parse_date"),
        ("recieve mail", "receive mail"),
    ];
    for (a, b) in related {
        assert!(cosine(a, b) > 0.15, "{a}: {}", cosine(a, b));
    }
    let distinct =
        [("put a on b", "put b on a"), ("x < y", "x > y"), ("-5", "5"), ("C++", "C#"), ("room 1", "room 2")];
    for (a, b) in distinct {
        assert!((0.3..0.97).contains(&cosine(a, b)), "{a}: {}", cosine(a, b));
    }
    for (a, b) in [("✅", "❌"), ("[]", "{}"), ("?", "!"), ("yes", "no"), (" ", "."), ("kettle", "printer")]
    {
        assert!(cosine(a, b).abs() < 0.3, "{a}: {}", cosine(a, b));
    }
}

#[test]
fn a_few_lines_count_in_a_long_log() {
    let (passing, failing) = (test_log(0), test_log(10));
    assert!(cosine(&passing, &failing) < 0.995, "{}", cosine(&passing, &failing));
    let rerun = failing.replace("0.0", "0.1");
    assert!(cosine(&rerun, &failing) > cosine(&rerun, &passing) + 0.003);
}

#[test]
fn its_file_needs_no_embedder_to_be_given() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("memory.epdb");
    let early = Database::create(&path).unwrap();
    let tea =
        Episode::new("tea").task("make tea").step(Step::new().observation("a kettle").action("fill it"));
    Database::options()
        .models(Models::default().named("builtin"))
        .open(&path)
        .unwrap()
        .insert([tea])
        .unwrap();

    early.insert([Episode::new("bug").task("fix the build")]).unwrap();
    let found = Database::options().models(Models::default()).open(&path).unwrap();
    for memory in [early, found, Database::from_bytes(std::fs::read(&path).unwrap()).unwrap()] {
        let snapshot = memory.snapshot().unwrap();
        assert_eq!(snapshot.info().embedder, Some(BuiltinModel.id()));
        assert_eq!(snapshot.similar("a broken build").run().unwrap()[0].episode().id(), "bug");
        let hits = snapshot.continuations(&Situation::new().observing("two kettles")).run().unwrap();
        assert_eq!(hits[0].step().action(), Some("fill it"));
    }
}

#[test]
fn no_other_file_gets_it_unasked() {
    let plain = Database::in_memory().unwrap();
    plain.insert([Episode::new("tea").task("make tea")]).unwrap();
    let snapshot = plain.snapshot().unwrap();
    assert!(matches!(snapshot.similar("tea").run(), Err(Error::EmbedderRequired { .. })));
}

proptest! {
    #![proptest_config(episodb_testkit::seeded_cases(512))]

    #[test]
    fn any_text_gets_a_unit_vector(text in r"(?s).{0,60}|[-\\un0-9a-fA-F\x1b\[m é中]{0,40}") {
        prop_assert!((cosine(&text, &text) - 1.0).abs() < 1e-5);
    }
}
