use episodb::llm::ServerEmbedder;
use episodb::{Database, Embedder, EmbedderId, Episode, Step};
use serde_json::json;

use crate::client;
use crate::mock::{Mock, Reply, embeddings, letter_counts, sensible, with_context};

fn connect(mock: &Mock) -> ServerEmbedder {
    let embedder = ServerEmbedder::connect(client(&mock.url)).unwrap();
    mock.take_requests();
    embedder
}

#[test]
fn texts_go_in_batches_and_vectors_come_back_in_order() {
    let mock = Mock::new(sensible);
    let texts: Vec<String> = (1..=70).map(|count| "a".repeat(count) + "b").collect();
    let vectors = connect(&mock).embed(&texts.iter().map(String::as_str).collect::<Vec<_>>()).unwrap();
    assert!(vectors.iter().map(|vector| (vector[0] / vector[1]).round() as usize).eq(1..=70));
    assert!(mock.take_requests().iter().map(|request| request.inputs().len()).eq([32, 32, 6]));
}

#[test]
fn a_long_text_is_a_pool_of_at_most_eight_windows() {
    let mock = Mock::new(sensible);
    let long = format!("a{}z", "€m".repeat(100_000));
    let [vector, short] = &connect(&mock).embed(&[&long, "b"]).unwrap()[..] else { panic!() };
    assert!(vector[12] > 0.7, "{vector:?}");
    assert_eq!(*short, letter_counts("b"));
    let [request] = &mock.take_requests()[..] else { panic!() };
    assert!(request.inputs().len() == 9 && request.inputs().iter().all(|input| input.len() <= 1024));
    assert!(request.inputs()[0].starts_with('a') && request.inputs()[7].ends_with('z'));
}

#[test]
fn what_lies_between_the_windows_counts() {
    let mock = Mock::new(sensible);
    let log = |verdict| format!("{}{verdict} {}", "passed ".repeat(300), "passed ".repeat(5000));
    let vectors = connect(&mock).embed(&[&log("passed"), &log("failed")]).unwrap();
    let [request] = &mock.take_requests()[..] else { panic!() };
    assert!(request.inputs()[..8] == request.inputs()[8..] && vectors[0] != vectors[1]);
}

#[test]
fn the_id_holds_neither_address_nor_key() {
    let id = connect(&Mock::new(sensible)).id();
    assert_eq!((id.name(), id.dimension()), ("server:tiny", 26));
    let elsewhere = client(&Mock::new(sensible).url).key("another").unwrap();
    assert_eq!(ServerEmbedder::connect(elsewhere).unwrap().id(), id);
}

#[test]
fn vectors_that_do_not_fit_the_request_are_refused() {
    let entry = |index: usize, embedding: &[f64]| json!({"index": index, "embedding": embedding});
    let flaws = [
        (vec![], "one vector for each"),
        (vec![entry(0, &[1.0, 0.0]), entry(0, &[1.0, 0.0])], "one vector for each"),
        (vec![entry(1, &[1.0, 0.0]), entry(2, &[1.0, 0.0])], "one vector for each"),
        (vec![entry(0, &[1.0, 0.0]), entry(1, &[1.0])], "wrong dimension"),
        (vec![entry(0, &[1.0, 0.0]), entry(1, &[0.0, 0.0])], "all zero"),
        (vec![entry(0, &[1.0, 0.0]), entry(1, &[1e300, 0.0])], "is malformed"),
    ];
    for (data, cause) in flaws {
        let mock = Mock::new(move |request| match request.inputs()[..] {
            ["a", "b"] => Reply::status(200, json!({"data": data})),
            _ => embeddings(request, |_| vec![0.0, 1.0]),
        });
        let error = connect(&mock).embed(&["a", "b"]).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn another_model_under_the_same_name_is_found_out() {
    let memory = Database::in_memory().unwrap().with_embedder(connect(&Mock::new(sensible))).unwrap();
    let serving =
        |embed: fn(&str) -> Vec<f32>| connect(&Mock::new(move |request| embeddings(request, embed)));
    let noisy = serving(|text| letter_counts(text).iter().map(|count| count + 0.01).collect());
    let other = serving(|text| letter_counts(text).into_iter().rev().collect());
    other.check_against(&memory.snapshot().unwrap()).unwrap();

    // A supplied vector says nothing about the model.
    let episode =
        Episode::new("e").task("tea").task_vector(letter_counts("z")).step(Step::new().action("add"));
    let mut transaction = memory.write().unwrap();
    transaction.insert(episode).unwrap();
    transaction.commit().unwrap();
    noisy.check_against(&memory.snapshot().unwrap()).unwrap();
    let error = other.check_against(&memory.snapshot().unwrap()).unwrap_err();
    assert!(error.to_string().contains("has a cosine of 0.000 with the stored one"), "{error}");
}

#[test]
fn vectors_without_an_index_are_in_order() {
    for omitted in [0..1, 0..3] {
        let mock = Mock::new(move |request| {
            let entry = |(index, text)| match omitted.contains(&index) {
                true => json!({"embedding": letter_counts(text)}),
                false => json!({"embedding": letter_counts(text), "index": index}),
            };
            let data: Vec<_> = request.inputs().into_iter().enumerate().map(entry).collect();
            Reply::status(200, json!({"data": data}))
        });
        assert_eq!(connect(&mock).embed(&["a", "b", "c"]).unwrap(), ["a", "b", "c"].map(letter_counts));
    }
}

#[test]
fn no_part_of_a_text_is_lost_to_a_short_context() {
    for (context, windows) in [
        (2046, "8 windows of 1024"),
        (510, "16 windows of 500"),
        (254, "32 windows of 250"),
        (126, "64 windows of 120"),
    ] {
        for status in [None, Some(400), Some(413), Some(422), Some(500)] {
            let embedder = connect(&with_context(context, status));
            assert_eq!(embedder.id().fingerprint(), format!("server:tiny, {windows} bytes"), "{status:?}");
            let texts: Vec<_> =
                (0..20).map(|at| "1,".repeat(at * 50) + "z" + &"1,".repeat(950 - at * 50)).collect();
            let vectors = embedder.embed(&texts.iter().map(String::as_str).collect::<Vec<_>>()).unwrap();
            assert!(vectors.iter().all(|vector| vector[25] > 0.0), "{context} {status:?}");
        }
    }
}

#[test]
fn a_file_keeps_its_windows_and_one_that_is_refused_is_halved() {
    let recorded = EmbedderId::new("server:tiny", "server:tiny, 8 windows of 1024 bytes", 27);
    let text = "a".repeat(600) + &"z".repeat(400);
    let cutting = with_context(510, None);
    let variant = connect(&cutting).variant(&recorded).unwrap();
    assert_eq!((variant.id(), variant.embed(&[&text]).unwrap()[0][25]), (recorded.clone(), 0.0));
    assert_eq!(cutting.take_requests()[0].inputs(), [&text]);

    let refusing =
        ServerEmbedder::connect_for(client(&with_context(510, Some(400)).url), Some(&recorded)).unwrap();
    let [short, long] = &refusing.embed(&["b", &text]).unwrap()[..] else { panic!() };
    assert!(refusing.id() == recorded && short[1] > 0.0 && long[0] > long[25] && long[25] > 0.0);
    assert!(
        refusing
            .variant(&EmbedderId::new("server:other", "server:other, 8 windows of 1024 bytes", 27))
            .is_none()
    );
}

#[test]
fn a_batch_that_is_refused_is_halved() {
    let mock = Mock::new(|request| match request.inputs().len() {
        ..=10 => sensible(request),
        _ => Reply::error(400, "the batch size should not be larger than 10"),
    });
    let texts: Vec<String> = ('a'..='z').map(String::from).collect();
    let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
    assert!(connect(&mock).embed(&texts).unwrap().into_iter().eq(texts.into_iter().map(letter_counts)));
}
