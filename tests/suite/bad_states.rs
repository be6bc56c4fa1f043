//! States at their limits and past them, and states that cannot be scored.

use episodb::{Database, Episode, Error, JsonValue, Object, Rule, Situation, State, Step, limits};
use episodb_testkit::WordEmbedder;

use crate::spy::spied;
use crate::{contents, message, store};

fn crowd(objects: usize) -> State {
    (0..objects).map(|number| Object::new(format!("thing {}", number % 300))).collect()
}

fn detailed(attributes: usize) -> State {
    let object = (0..attributes).fold(Object::new("mug"), |object, n| object.attribute(n.to_string(), "red"));
    State::new().object(object)
}

fn holding(state: &State) -> Episode {
    Episode::new("e").goal(state.clone()).steps(vec![Step::new().action("wait").state(state.clone()); 2])
}

#[test]
fn a_state_past_a_limit_is_refused_before_anything_is_embedded() {
    let wordy = State::new().object(Object::new("mug").attribute("x".repeat(limits::TEXT_BYTES + 1), "red"));
    let typed = |value: JsonValue| State::new().object(Object::with_value("mug", value));
    let cases = [
        (crowd(limits::OBJECTS + 1), ": 10001 objects is over the limit of 10000"),
        (detailed(limits::ATTRIBUTES + 1), ", object 0: 1001 attributes is over the limit of 1000"),
        (
            typed((0..=limits::DEPTH).fold(JsonValue::Null, |inner, _| vec![inner].into())),
            ", object 0: 65 levels of nesting is over the limit of 64",
        ),
        (
            typed(vec![JsonValue::Null; limits::VALUES].into()),
            ", object 0: 100001 values is over the limit of 100000",
        ),
        (typed(f64::NAN.into()), r#", object 0, "NaN": that is no number in JSON"#),
        (wordy, ", object 0: 16777217 bytes is over the limit of 16777216"),
    ];
    let ((database, spy), good) = (spied(), crowd(1));
    store(&database, [holding(&good).unfinished()]);
    spy.take_calls();
    let (snapshot, mut transaction) = (database.snapshot().unwrap(), database.write().unwrap());
    for (bad, problem) in cases {
        let next = |state| snapshot.continuations(&Situation::new().state(state));
        let refusals = [
            (message(transaction.insert(Episode::new("f").goal(bad.clone()))), r#"episode "f", goal"#),
            (
                message(transaction.append("e", Step::new().state(bad.clone()))),
                r#"episode "e", step 2, state"#,
            ),
            (message(transaction.append("e", Step::new().goal(bad.clone()))), r#"episode "e", step 2, goal"#),
            (message(snapshot.scorer(&good).reward(&bad)), "the state"),
            (message(snapshot.scorer(&bad).reward(&good)), "the goal"),
            (message(snapshot.rewards().goal(&bad).run()), "the goal"),
            (message(snapshot.matches(&bad).run()), "the query's state"),
            (message(next(&bad).run()), "the query's state"),
            (message(next(&good).toward(&bad).run()), "the goal"),
        ];
        refusals.into_iter().for_each(|(found, place)| assert_eq!(found, format!("{place}{problem}")));
    }
    transaction.commit().unwrap();
    assert!(spy.take_calls().is_empty());
    assert_eq!(contents(&database), [holding(&good).unfinished()]);
}

#[test]
fn a_state_at_the_limits_is_stored_whole_and_scored() {
    for (state, part) in [(crowd(limits::OBJECTS), crowd(3)), (detailed(limits::ATTRIBUTES), detailed(3))] {
        let database = spied().0;
        store(&database, [holding(&state)]);
        assert!(contents(&database) == [holding(&state)]);
        let snapshot = database.snapshot().unwrap();
        assert!(snapshot.verify().unwrap().is_sound());
        assert_eq!(snapshot.matches(&part).run().unwrap()[0].score(), 1.0);
        assert!(snapshot.scorer(&state).rule(Rule::new().paper(true)).reward(&part).unwrap() > 0.0);
    }
}

#[test]
fn one_to_one_has_a_limit_of_its_own() {
    let [most, too_many] = [0, 1].map(|more| crowd(limits::ASSIGNED_OBJECTS + more));
    let (database, rule) = (spied().0, Rule::new().paper(true).one_to_one(true));
    store(&database, [holding(&too_many)]);
    let snapshot = database.snapshot().unwrap();
    assert_eq!(snapshot.scorer(&most).rule(rule).reward(&crowd(500)).unwrap(), 0.5);
    let refusals = [
        message(snapshot.scorer(&too_many).rule(rule).reward(&most)),
        message(snapshot.rewards().rule(rule).run()),
        message(snapshot.matches(&too_many).rule(rule).run()),
        message(snapshot.matches(&too_many).run()),
    ];
    assert_eq!(refusals, ["the goal: 1001 objects is over the limit of 1000"; 4]);
    assert_eq!(snapshot.scorer(&most).met(&too_many).unwrap(), Some(true));
}

#[test]
fn a_file_of_supplied_vectors_stores_states_and_refuses_to_score_them() {
    let (database, state) = (Database::in_memory().unwrap(), crowd(2));
    store(&database, [holding(&state)]);
    assert_eq!(contents(&database), [holding(&state)]);
    let snapshot = database.snapshot().unwrap();
    let results = [
        snapshot.rewards().run().map(drop),
        snapshot.matches(&state).run().map(drop),
        snapshot.scorer(&state).reward(&state).map(drop),
        snapshot.continuations(&Situation::new().state(&state)).run().map(drop),
    ];
    assert!(
        results.iter().all(|result| matches!(result, Err(Error::EmbedderRequired { .. }))),
        "{results:?}"
    );
}

#[test]
fn without_its_embedder_a_file_scores_and_stores_the_phrases_that_it_knows() {
    let (plain, known, new) = (Database::in_memory().unwrap(), crowd(2), crowd(3));
    store(&plain.clone().with_embedder(WordEmbedder(8)).unwrap(), [holding(&known)]);
    let mut transaction = plain.write().unwrap();
    assert!(message(transaction.replace(holding(&new))).contains("random words"));
    transaction.replace(holding(&crowd(1))).unwrap();
    transaction.commit().unwrap();
    let snapshot = plain.snapshot().unwrap();
    assert_eq!(snapshot.rewards().run().unwrap()[0].rewards(), [1.0, 1.0]);
    assert_eq!(snapshot.matches(&known).run().unwrap().len(), 2);
    assert!(message(snapshot.matches(&new).run()).contains("random words"));
}
