//! Folders as sentence-transformers saves them, and the settings that its `encode` applies.

use super::*;

fn with_prompt(prompt: &str) -> Tiny {
    Tiny::new()
        .with(ENCODING, json!({"prompts": {"query": prompt, "other": "z "}, "default_prompt_name": "query"}))
}

/// The layout of version 6, with the tensors' names of the first BERT checkpoints.
fn saved_by_version_6(model_max_length: Value) -> Tiny {
    let rename = |name: String| name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta");
    let tensors = Tiny::new().tensors.into_iter().map(|(name, tensor)| (rename(name), tensor)).collect();
    let modules = json!([
        {"path": "", "type": "sentence_transformers.base.modules.transformer.Transformer"},
        {"path": "1_Pooling", "type": "sentence_transformers.sentence_transformer.modules.pooling.Pooling"},
        {"path": "2_Normalize", "type": "sentence_transformers.base.modules.normalize.Normalize"},
    ]);
    let transformer = json!({
        "transformer_task": "feature-extraction",
        "modality_config": {"text": {"method": "forward", "method_output_name": "last_hidden_state"}},
        "module_output_name": "token_embeddings",
    });
    Tiny { tensors, ..Tiny::new() }
        .with("modules.json", modules)
        .with(SENTENCE, transformer)
        .with(POOLING, json!({"embedding_dimension": 21, "pooling_mode": "mean", "include_prompt": true}))
        .with(TOKENIZER_CONFIG, json!({"max_length": 5, "model_max_length": model_max_length}))
        .with(ENCODING, json!({"prompts": {"document": "", "query": ""}, "default_prompt_name": null}))
}

#[test]
fn a_folder_of_version_6_is_the_same_model_as_an_older_one() {
    for (stated, window) in [(json!(12), 12), (json!(1e30), 16), (Value::Null, 16)] {
        let older = Tiny::new().set(SENTENCE, "max_seq_length", json!(window)).load();
        let saved = saved_by_version_6(stated);
        for model in [saved.load(), SentenceModel::from_dir(saved.files().on_disk()).unwrap()] {
            assert_eq!((model.id(), embed(&model, &letters(26))), (older.id(), embed(&older, &letters(26))));
        }
    }
}

#[test]
fn what_a_saved_folder_lacks_or_asks_in_vain_is_named() {
    let saved = || saved_by_version_6(json!(12));
    let mut windowless = saved();
    windowless.json.remove(TOKENIZER_CONFIG);
    let pooler = json!({"text": {"method": "forward", "method_output_name": "pooler_output"}});
    for (tiny, cause) in [
        (windowless, "has no tokenizer_config.json"),
        (saved().set(SENTENCE, "transformer_task", json!("fill-mask")), "transformer_task"),
        (saved().set(SENTENCE, "modality_config", pooler), "method_output_name"),
        (saved().set(SENTENCE, "processing_kwargs", json!({"text": {"max_length": 4}})), "processing_kwargs"),
        (saved().set(ENCODING, "default_prompt_name", json!("absent")), "no prompt named"),
        (saved().set(ENCODING, "truncate_dim", json!(0)), ENCODING),
        (with_prompt(&letters(10)), "leaves no room"),
    ] {
        let error = tiny.refusal();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn the_default_prompt_opens_every_window() {
    let (plain, prompted) = (Tiny::new().load(), with_prompt("x y ").load());
    assert_eq!(embed(&prompted, "a b"), embed(&plain, "x y a b"));
    assert_eq!(with_prompt("x y").load().tokenize("a b").unwrap(), plain.tokenize("x ya b").unwrap());
    let windows = plain.embed(&["x y a b c d e f g h", "x y c d e f g h i j"]).unwrap();
    assert!(distance(&embed(&prompted, &letters(10)), &unit(&sum(&windows))) < 1e-6);

    let unused = with_prompt("x y ").set(ENCODING, "default_prompt_name", Value::Null).load();
    assert_eq!((unused.id(), embed(&unused, "a b")), (plain.id(), embed(&plain, "a b")));
}

#[test]
fn pooling_may_leave_out_the_prompt_and_vectors_may_be_truncated() {
    let hidden = Tiny::new().reference(&[1, 26, 27, 3, 4, 2]);
    let excluding = with_prompt("x y ").set(POOLING, "include_prompt", json!(false));
    let models = [
        (with_prompt("x y "), sum(&hidden)),
        (excluding.clone(), sum(&hidden[3..])),
        (excluding.set(POOLING, "pooling_mode", json!("cls")), hidden[3].clone()),
        (with_prompt("x y ").set(ENCODING, "truncate_dim", json!(8)), sum(&hidden)[..8].to_vec()),
    ];
    let mut fingerprints = vec![Tiny::new().load().id().fingerprint().to_owned()];
    for (tiny, expected) in models {
        let (model, id) = (tiny.load(), tiny.load().id());
        assert!(distance(&embed(&model, "a b"), &unit(&expected)) < 1e-4);
        assert!(
            id.dimension() == expected.len() && !fingerprints.iter().any(|other| other == id.fingerprint())
        );
        fingerprints.push(id.fingerprint().to_owned());
    }
}

#[test]
fn a_model_has_the_variant_that_a_file_without_its_prompt_records() {
    let plain = Tiny::new().load();
    let model = with_prompt("x y ").set(ENCODING, "truncate_dim", json!(8)).load();
    let variant = model.variant(&plain.id()).unwrap();
    let texts = ["a b", &letters(26)];
    assert_eq!((variant.id(), variant.embed(&texts).unwrap()), (plain.id(), plain.embed(&texts).unwrap()));
    assert!(plain.variant(&model.id()).is_none());
    assert!(model.variant(&Tiny::new().with_weight(2.0).load().id()).is_none());
}

#[test]
fn a_file_made_without_the_prompt_goes_on_without_it() {
    use episodb::{Database, Episode};

    let (plain, prompted) = (Tiny::new(), with_prompt("x y "));
    for maker in [&plain, &prompted] {
        let mut memory = Database::in_memory().unwrap();
        for (id, model) in [("first", maker), ("second", &prompted)] {
            memory = memory.with_embedder(model.load()).unwrap();
            let mut transaction = memory.write().unwrap();
            transaction.insert(Episode::new(id).task(format!("a {}", &id[..1]))).unwrap();
            transaction.commit().unwrap();
        }
        let snapshot = memory.snapshot().unwrap();
        let stored =
            snapshot.episode("second").unwrap().unwrap().task_vector().unwrap().unwrap().into_owned();
        assert!(distance(&stored, &embed(&maker.load(), "a s")) < 1e-6);
        assert_eq!(snapshot.info().embedder, Some(maker.load().id()));
    }
}
