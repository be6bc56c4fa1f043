//! Saying beforehand that an import will be slow.

use std::thread::sleep;
use std::time::Duration;

use episodb::import::Import;
use episodb::{BuiltinModel, Database, EmbedError, Embedder, EmbedderId};
use episodb_testkit::WordEmbedder;

/// Takes at least a third of a second for a batch, and no time for a lone text.
struct Slow;

impl Embedder for Slow {
    fn id(&self) -> EmbedderId {
        WordEmbedder(2).id()
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        sleep(Duration::from_millis(if texts.len() > 1 { 333 } else { 0 }));
        WordEmbedder(2).embed(texts)
    }
}

/// Two files of 20,000 steps each, with so many distinct texts between them.
fn logs(distinct: usize) -> Import {
    let mut import = Import::new();
    for half in [0..20_000, 20_000..40_000] {
        let steps = Vec::from_iter(half.map(|number| format!(r#"{{"action":"go {}"}}"#, number % distinct)));
        import.add_reader("log", format!(r#"{{"steps":[{}]}}"#, steps.join(",")).as_bytes()).unwrap();
    }
    import
}

#[test]
fn only_distinct_texts_that_are_new_to_a_slow_model_make_an_import_slow() {
    let (plain, varied) = (Database::in_memory().unwrap(), logs(40_000));
    let slow = plain.clone().with_embedder(Slow).unwrap();
    assert!(varied.slowness(&slow).unwrap().unwrap().contains("`builtin`"));
    assert_eq!(logs(1000).embedding_time(&slow).unwrap(), Duration::ZERO);
    for fast in [plain.clone(), plain.clone().with_embedder(BuiltinModel).unwrap()] {
        assert_eq!(varied.embedding_time(&fast).unwrap(), Duration::ZERO);
    }
    varied.run(&plain.with_embedder(WordEmbedder(2)).unwrap().with_indexing(false), |_| {}).unwrap();
    assert_eq!(varied.slowness(&slow).unwrap(), None);
}
