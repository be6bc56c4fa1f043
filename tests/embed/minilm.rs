//! The default model against golden vectors.

use super::*;

const UNKNOWN_TOKEN: u32 = 100;

pub static MODEL: LazyLock<Arc<SentenceModel>> = LazyLock::new(|| SentenceModel::minilm().unwrap().into());

#[test]
#[ignore = "needs ../shared"]
fn matches_the_golden_tokens_and_vectors() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data/reward/golden/embeddings.json");
    let cases: Vec<Value> = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    assert_eq!(cases.len(), 12);
    for case in cases {
        let mut text = case["text"].as_str().unwrap();
        let tokens: Vec<u32> = serde_json::from_value(case["token_ids"].clone()).unwrap();
        let vector: Vec<f32> = serde_json::from_value(case["vector"].clone()).unwrap();
        assert_eq!(MODEL.tokenize(text).unwrap()[0], tokens, "{text}");
        // The golden vector of a long text is that of its first window.
        while MODEL.tokenize(text).unwrap().len() > 1 {
            text = &text[..text.len() - 1];
        }
        // The built-in model stands in for unknown tokens, which the golden vectors take to be all alike.
        let expected = if tokens.contains(&UNKNOWN_TOKEN) { 0.1..2.0 } else { 0.0..1e-5 };
        assert!(expected.contains(&distance(&embed(&MODEL, text), &vector)), "{text}");
    }
}

#[test]
fn has_one_id_however_it_is_loaded() {
    let id = MODEL.id();
    assert_eq!((id.name(), id.dimension()), (DEFAULT_MODEL, 384));
    assert_eq!(id.fingerprint(), "61cba0b6cc834919dbf77d8a4935d473");

    let folder = tempdir().unwrap();
    assert_eq!(Hub::from_env().fetch(DEFAULT_MODEL, &folder).unwrap(), id);
    assert_eq!(SentenceModel::from_dir(&folder).unwrap().id(), id);
    let mut files = Tiny::new().files();
    for (file, bytes) in &mut files.0 {
        *bytes = fs::read(folder.path().join(file)).unwrap();
    }
    assert_eq!(SentenceModel::from_bytes(files.in_memory()).unwrap().id(), id);
}

#[test]
fn puts_paraphrases_together() {
    let [query, near, far] =
        ["chill the tomato", "put the tomato in the fridge", "book a flight"].map(|text| embed(&MODEL, text));
    assert!(distance(&query, &near) + 0.3 < distance(&query, &far));
}

#[test]
fn a_vector_does_not_depend_on_its_batch_or_the_threads() {
    let texts: Vec<String> = (0..24).map(|index| letters(index * 7 % 41)).chain([letters(300)]).collect();
    let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
    let alone: Vec<_> = texts.iter().map(|text| embed(&MODEL, text)).collect();
    for threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        assert!(pool.install(|| MODEL.embed(&texts[threads..])).unwrap() == alone[threads..]);
    }
}

#[test]
fn its_window_is_256_tokens() {
    let lengths = |count| MODEL.tokenize(&letters(count)).unwrap().iter().map(Vec::len).collect::<Vec<_>>();
    assert_eq!([lengths(1), lengths(254), lengths(255)], [vec![3], vec![256], vec![256, 256]]);
}
