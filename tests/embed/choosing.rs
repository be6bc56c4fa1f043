//! The model that a database gets from `Models`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use episodb::{Database, Embedder, Episode, ErrorKind, Models, Situation};

use crate::tiny::Tiny;

#[test]
fn a_named_model_is_recorded_and_any_other_is_refused() {
    let (folder, other) = (Tiny::new().files().on_disk(), Tiny::new().with_weight(0.3).files().on_disk());
    let (path, embedded) = (other.path().join("memory.epdb"), Arc::new(AtomicUsize::new(0)));
    let counted = embedded.clone();
    let models = Models::default().named(folder.path()).on_embedded(move |texts| {
        counted.fetch_add(texts, Ordering::Relaxed);
    });
    let memory = Database::options().models(models).create(&path).unwrap();
    memory.insert([Episode::new("e").task("a s")]).unwrap();
    assert!(memory.snapshot().unwrap().info().embedder.unwrap().is_same_model(&Tiny::new().load().id()));
    assert_eq!(embedded.load(Ordering::Relaxed), 1);
    let refusal = Database::options().models(Models::default().named(other.path())).open(&path).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Embedder);
}

#[test]
fn a_files_model_is_not_looked_for_until_a_text_needs_it_and_never_by_a_path() {
    let folder = Tiny::new().files().on_disk();
    let (path, name) = (folder.path().join("memory.epdb"), folder.path().display().to_string());
    let named_by_a_path =
        Database::options().embedding_function(name, |texts| Ok(vec![vec![1.0, 0.5]; texts.len()]));
    named_by_a_path.create(&path).unwrap().insert([Episode::new("e").task("a s")]).unwrap();

    let snapshot = Database::options().models(Models::default()).open(&path).unwrap().snapshot().unwrap();
    assert_eq!(snapshot.similar("a s").run().unwrap().len(), 1);
    assert_eq!(snapshot.similar("new").run().unwrap_err().kind(), ErrorKind::UnknownModel);
}

#[test]
fn a_new_file_is_asked_without_a_model_and_gets_none_if_a_vector_comes() {
    let memory = Database::options()
        .models(Models::default().on_embedded(|_| panic!("it embedded")))
        .in_memory()
        .unwrap();
    assert!(
        memory.snapshot().unwrap().continuations(&Situation::new().task("tea")).run().unwrap().is_empty()
    );
    let mut transaction = memory.write().unwrap();
    transaction.insert(Episode::new("text").task("tea")).unwrap();
    transaction.insert(Episode::new("vector").task_vector([1.0, 0.0])).unwrap();
    transaction.commit().unwrap();
    let info = memory.snapshot().unwrap().info();
    assert_eq!((info.episodes, info.embedder, info.dimension), (2, None, Some(2)));
}

#[test]
fn a_merge_that_is_refused_chooses_no_model() {
    let named =
        Database::options().embedding_function("other", |texts| Ok(vec![vec![1.0, 0.5]; texts.len()]));
    let source = named.in_memory().unwrap();
    source.insert([Episode::new("e").task("tea")]).unwrap();

    let memory = Database::options().models(Models::default()).in_memory().unwrap();
    let mut transaction = memory.write().unwrap();
    transaction.insert(Episode::new("e")).unwrap();
    assert_eq!(transaction.merge(&source.snapshot().unwrap()).unwrap_err().kind(), ErrorKind::DuplicateId);
    transaction.insert(Episode::new("vector").task_vector([1.0, 0.0, 0.0])).unwrap();
    transaction.commit().unwrap();
    assert_eq!(memory.snapshot().unwrap().info().embedder, None);
}
