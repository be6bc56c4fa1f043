//! Bad input gets an error that names the cause and the place, and changes nothing.

use episodb::{Database, Episode, Filter, Situation, Step, Weights, limits};

use crate::{contents, message, store};

fn seeing(vector: &[f32]) -> Step {
    Step::new().observation_vector(vector)
}

fn good() -> Episode {
    Episode::new("good").step(seeing(&[1.0, 0.0]).action("act"))
}

#[test]
fn a_bad_episode_is_refused_and_the_transaction_carries_on() {
    let bad = || Episode::new("bad").task("unique words").step(seeing(&[0.0, 1.0]));
    let long = "x".repeat(limits::TEXT_BYTES + 1);
    let crowded =
        (0..=limits::METADATA_KEYS).fold(bad(), |episode, key| episode.metadata(key.to_string(), true));
    let cases = [
        (good(), r#"duplicate id: episode "good" already exists"#),
        (
            bad().step(seeing(&[1.0, 2.0, 3.0])),
            r#"episode "bad", step 1, observation: wrong dimension: the vector has 3 numbers, the database's have 2"#,
        ),
        (
            bad().step(seeing(&[0.0, -0.0])),
            r#"episode "bad", step 1, observation: the vector is empty or all zero"#,
        ),
        (
            bad().step(Step::new().action_vector([1.0, f32::NAN])),
            r#"episode "bad", step 1, action, vector element 1: not a finite"#,
        ),
        (bad().task_vector([f32::INFINITY, 1.0]), r#"episode "bad", task, vector element 0: not a finite"#),
        (bad().outcome(f64::NAN), r#"episode "bad", outcome: not a finite"#),
        (bad().start_time(f64::INFINITY), r#"episode "bad", start time: not a finite"#),
        (bad().metadata("k", f64::NAN), r#"episode "bad", metadata "k": not a finite"#),
        (bad().step(Step::new().reward(f64::NAN)), r#"episode "bad", step 1, reward: not a finite"#),
        (
            bad().step(Step::new().thought(&long)),
            r#"episode "bad", step 1, thought: 16777217 bytes is over the limit"#,
        ),
        (bad().task(&long), r#"episode "bad", task: 16777217 bytes is over the limit"#),
        (crowded, r#"episode "bad": 1025 metadata keys is over the limit of 1024"#),
        (Episode::new(""), "episode id: it is empty"),
        (Episode::new("x".repeat(limits::ID_BYTES + 1)), "episode id: 1025 bytes is over the limit of 1024"),
    ];
    let database = Database::in_memory().unwrap();
    let mut transaction = database.write().unwrap();
    transaction.insert(good()).unwrap();
    for (episode, expected) in cases {
        let found = message(transaction.insert(episode));
        assert!(found.starts_with(expected), "{found}");
    }
    transaction.commit().unwrap();
    assert_eq!(contents(&database), [good()]);
    let info = database.snapshot().unwrap().info();
    assert_eq!((info.texts, info.vectors), (1, 1));
}

#[test]
fn a_refused_vector_does_not_fix_the_dimension() {
    let database = Database::in_memory().unwrap();
    let mut transaction = database.write().unwrap();
    let huge = Episode::new("huge").task_vector(vec![1.0; limits::DIMENSION + 1]);
    assert!(message(transaction.insert(huge)).contains("16385 dimensions is over the limit"));
    assert!(message(transaction.insert(Episode::new("empty").task_vector([]))).contains("empty or all zero"));
    let mixed = Episode::new("mixed").steps([seeing(&[1.0]), seeing(&[1.0, 1.0, 1.0])]);
    assert!(message(transaction.insert(mixed)).contains("wrong dimension"));
    transaction.insert(good()).unwrap();
    transaction.commit().unwrap();
    assert_eq!(database.snapshot().unwrap().info().dimension, Some(2));
}

#[test]
fn input_at_the_limits_is_stored_whole() {
    let mut vector = vec![0.0; limits::DIMENSION];
    vector[limits::DIMENSION - 1] = 1.0;
    let episode = Episode::new("é".repeat(limits::ID_BYTES / 2)).task("\0".repeat(limits::TEXT_BYTES));
    let episode = episode.steps([seeing(&vector), seeing(&vector)]);
    let database = Database::in_memory().unwrap();
    store(&database, [episode.clone()]);
    assert!(contents(&database) == [episode]);
    let snapshot = database.snapshot().unwrap();
    assert_eq!(snapshot.info().vectors, 1);
    assert_eq!(snapshot.search(&vector).limit(limits::HITS).run().unwrap().len(), 2);
}

#[test]
fn vectors_of_any_finite_length_are_normalised() {
    let database = Database::in_memory().unwrap();
    let scales = [f32::from_bits(1), 1e-30, 1.0, f32::MAX / 4.0];
    store(&database, [Episode::new("e").steps(scales.map(|scale| seeing(&[3.0 * scale, 4.0 * scale])))]);
    let snapshot = database.snapshot().unwrap();
    for step in snapshot.episode("e").unwrap().unwrap().steps().unwrap() {
        let vector = step.observation_vector().unwrap().unwrap();
        assert!((vector[0] - 0.6).abs() < 1e-6 && (vector[1] - 0.8).abs() < 1e-6, "{vector:?}");
    }
}

#[test]
fn a_bad_query_is_refused() {
    let database = Database::in_memory().unwrap();
    store(&database, [good()]);
    let snapshot = database.snapshot().unwrap();
    let seen = Situation::new().observing(&[1.0, 0.0]);
    let next = |situation: Situation| message(snapshot.continuations(&situation).run());
    let weighted = |weights| message(snapshot.continuations(&seen).weights(weights).run());
    let cases = [
        (message(snapshot.search(&[1.0]).run()), "the query's observation: wrong dimension"),
        (message(snapshot.similar(&[0.0, 0.0]).run()), "the query's task: the vector is empty or all zero"),
        (message(snapshot.search("").run()), "the query's observation: the text is empty"),
        (message(snapshot.search("words").run()), "text cannot be embedded without a model"),
        (
            message(snapshot.search(&[1.0, 0.0]).limit(limits::HITS + 1).run()),
            "the query: 1000001 hits is over",
        ),
        (
            message(snapshot.search(&"x".repeat(limits::TEXT_BYTES + 1)).run()),
            "the query: 16777217 bytes is over",
        ),
        (
            message(snapshot.episodes_where(&Filter::new().outcome(f64::NAN..)).next().unwrap()),
            "the filter: a range ends at NaN",
        ),
        (
            next(seen.clone().after([&[f32::NAN, 0.0]])),
            "the query's recent action, vector element 0: not a finite",
        ),
        (next(Situation::new().task("").recency(0.0, 1.0)), "the situation: give a task"),
        (next(seen.clone().recency(0.0, 0.0)), "recency: "),
        (next(seen.clone().recency(f64::NAN, 1.0)), "recency: "),
        (weighted(Weights::new().task(-1.0)), "the weights: "),
        (weighted(Weights::new().observation(f32::NAN)), "the weights: "),
        (weighted(Weights::new().observation(0.0)), "the situation: give a task"),
    ];
    for (found, expected) in cases {
        assert!(found.starts_with(expected), "{found}");
    }
}
