//! Text that the default model cannot read, or that is too long for it, in new files and in those of version 0.1.0.

use episodb::{Database, EmbedError, EmbedderId, Episode, Error};

use super::minilm::MODEL;
use super::texts::{OTHER_SCRIPTS, test_log};
use super::*;

const THAI: [&str; 2] = [OTHER_SCRIPTS[8].0, OTHER_SCRIPTS[9].0];

fn cosine(a: &str, b: &str) -> f32 {
    embed(&MODEL, a).iter().zip(embed(&MODEL, b)).map(|(a, b)| a * b).sum()
}

fn holding(model: impl Embedder + 'static, texts: &[&str]) -> Database {
    let database = Database::in_memory().unwrap().with_embedder(model).unwrap();
    database
        .insert(
            texts.iter().map(|&text| Episode::new(crc32fast::hash(text.as_bytes()).to_string()).task(text)),
        )
        .map(|()| database)
        .unwrap()
}

/// The best hit's task, and the second's score.
fn ask(database: &Database, query: &str) -> (String, f32) {
    let hits = database.snapshot().unwrap().similar(query).run().unwrap();
    (hits[0].episode().task().unwrap().to_owned(), hits[1].score())
}

#[test]
fn texts_in_other_scripts_rank_by_what_they_say() {
    let memory = holding(MODEL.clone(), &OTHER_SCRIPTS.map(|(text, _)| text));
    for (text, query) in OTHER_SCRIPTS {
        assert_eq!(ask(&memory, query).0, text);
        assert!(ask(&memory, text).1 < 0.35, "{text}: {:?}", ask(&memory, text));
    }
}

#[test]
fn both_parts_of_a_mixed_text_count() {
    let hashes = ["0a1b", "9f8e"].map(|digits| format!("the checksum is {}", digits.repeat(32)));
    for (a, b) in [("Tests ✅", "Tests ❌"), ("Error: ไม่พบไฟล์", "Error: รหัสผิด"), (&hashes[0], &hashes[1])]
    {
        assert!((0.05..0.8).contains(&cosine(a, b)), "{a}: {}", cosine(a, b));
    }
    assert!(cosine("chill the tomato 🍅", "put the tomato in the fridge") > 0.5);
    assert!(cosine(&hashes[0], "verify the checksum") > cosine(&hashes[0], "book a flight") + 0.2);
}

#[test]
fn readable_text_keeps_the_vector_that_version_0_1_gave_it() {
    let cases: [(&str, [f32; 3]); 4] = [
        ("Crème brûlée costs €5 — “cheap”", [0.039912, -0.028236, 0.019911]),
        ("the area is π r², in 5 μs → done", [0.028901, 0.048721, 0.014371]),
        (r#"{"path": "C:\\users\\caf\u00e9"}"#, [0.010102, -0.016636, -0.063874]),
        (&test_log(0)[..900], [0.033887, -0.039471, -0.039755]),
    ];
    for (text, start) in cases {
        assert!(distance(&embed(&MODEL, text)[..3], &start) < 1e-4, "{text}");
    }
}

#[test]
fn what_lies_between_the_windows_of_a_long_text_counts() {
    let (passing, failing) = (test_log(0), test_log(10));
    assert_eq!(MODEL.tokenize(&passing).unwrap(), MODEL.tokenize(&failing).unwrap());
    let memory = holding(MODEL.clone(), &[&passing, &failing]);
    for log in [&passing, &failing] {
        assert!(matches!(ask(&memory, log), (best, ..0.999) if best == *log));
        assert!(ask(&memory, &log.replace("0.0", "0.1")).0 == *log);
    }

    let (model, huge) = (Tiny::new().load(), letters(26).repeat(2000));
    assert!(distance(&embed(&model, &huge), &embed(&model, &huge.replacen("a b", "b a", 1))) > 0.0);
    let changed = [&huge[..5200], "failed ", &huge[5200..]].concat();
    assert!(distance(&embed(&model, &huge), &embed(&model, &changed)) > 1e-3);
}

/// The default model as version 0.1.0 ran it, to which all Thai was one unknown token.
struct Released;

impl Embedder for Released {
    fn id(&self) -> EmbedderId {
        EmbedderId::new(DEFAULT_MODEL, MODEL.id().fingerprint(), 384)
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        MODEL.embed(&Vec::from_iter(texts.iter().map(|&text| if text.is_ascii() { text } else { "unknown" })))
    }
}

fn is_outdated(database: &Database) -> bool {
    database.snapshot().unwrap().info().embedder.unwrap().is_outdated()
}

#[test]
fn an_outdated_file_works_on_and_warns_until_it_is_copied() {
    let (folder, warnings) = (tempdir().unwrap(), Arc::new(Mutex::new(Vec::new())));
    let [old, new] = ["old", "new"].map(|name| folder.path().join(name));
    holding(Released, &[THAI[0], THAI[1], "make tea"]).snapshot().unwrap().copy_to(&old).unwrap();
    let options = || {
        let heard = warnings.clone();
        Database::options()
            .embedder(MODEL.clone())
            .on_warning(move |it| heard.lock().unwrap().push(it.to_owned()))
    };
    let memory = options().open(&old).unwrap();
    assert_eq!(ask(&memory, "brew a “hot” drink").0, "make tea");
    assert!(warnings.lock().unwrap().is_empty());

    // What is new to the file is read rightly, and matches nothing that was misread.
    let (text, query) = OTHER_SCRIPTS[10];
    memory.insert([Episode::new(text).task(text)]).unwrap();
    memory.compact().unwrap();
    assert!(matches!(ask(&memory, query), (best, ..0.2) if best == text));
    assert!(is_outdated(&memory) && ask(&memory, THAI[0]).1 > 0.99);
    assert!(matches!(&warnings.lock().unwrap()[..], [warning] if warning.contains("--model")));

    options().copy(&memory.snapshot().unwrap(), &new, |_| {}).unwrap();
    let copy = options().open(&new).unwrap();
    copy.compact().unwrap();
    assert!(!is_outdated(&copy) && ask(&copy, THAI[0]).1 < 0.35 && warnings.lock().unwrap().len() == 1);
}

#[test]
fn a_merge_leaves_misread_vectors_behind() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("new");
    holding(MODEL.clone(), &["fix the build"]).snapshot().unwrap().copy_to(&path).unwrap();
    let merge = |target: &Database, source: &Database| {
        let mut transaction = target.write()?;
        transaction.merge(&source.snapshot()?).and_then(|()| transaction.commit())
    };
    let (bare, old) = (Database::open(&path).unwrap(), holding(Released, &THAI));
    merge(&bare, &holding(Released, &["make tea"])).unwrap();
    assert!(matches!(merge(&bare, &old), Err(Error::EmbedderRequired { .. })));

    let memory = bare.with_embedder(MODEL.clone()).unwrap();
    merge(&memory, &old).unwrap();
    assert!(!is_outdated(&memory) && ask(&memory, THAI[0]).1 < 0.35);
    merge(&old, &holding(MODEL.clone(), &["make tea"])).unwrap();
    assert!(is_outdated(&old));
}
