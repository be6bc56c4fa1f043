//! The strict rule. The embedder sums words, so it cannot see their order.

use episodb::{Database, Episode, Object, Rule, Snapshot, State, Step};
use episodb_testkit::WordEmbedder;
use fastrand::Rng;

use crate::store;

fn strict() -> Rule {
    Rule::new().strict(true)
}

fn state(objects: &[(&str, &str)]) -> State {
    objects.iter().map(|&(name, value)| Object::new(name).attribute("place", value)).collect()
}

fn database() -> Database {
    Database::in_memory().unwrap().with_embedder(WordEmbedder(256)).unwrap()
}

fn empty() -> Snapshot {
    database().snapshot().unwrap()
}

#[track_caller]
fn assert_near(found: f32, expected: f32) {
    assert!((found - expected).abs() < 1e-5, "{found} is not {expected}");
}

#[test]
fn the_order_of_words_counts() {
    let snapshot = empty();
    let reward = |rule, wanted, found| {
        snapshot.scorer(&state(&[("tower", wanted)])).rule(rule).reward(&state(&[("tower", found)])).unwrap()
    };
    assert_eq!(reward(Rule::new().paper(true), "red on blue", "blue on red"), 1.0);
    assert_eq!(reward(strict(), "red on blue", "blue on red"), 0.0);
    assert_eq!(reward(strict(), "red on blue", "red on blue"), 1.0);
    assert_near(reward(strict(), "α β γ δ", "β α γ δ"), 5.0 / 6.0);
    // A repeated word has no one place.
    assert_eq!(reward(strict(), "a b a c", "b a c a"), 1.0);
    assert_eq!(reward(strict(), "red on blue", ""), 0.0);
}

#[test]
fn a_near_miss_earns_little_and_is_explained() {
    let snapshot = empty();
    let (goal, near) = (state(&[("mug", "it is on the table")]), state(&[("mug", "it is on the shelf")]));
    let cosine = snapshot.scorer(&goal).rule(Rule::new().paper(true)).reward(&near).unwrap();
    let explanation = snapshot.scorer(&goal).rule(strict()).explain(&near).unwrap();
    assert!(cosine > 0.7);
    assert_near(explanation.reward, 1.0 - (1.0 - cosine).powf(0.25));
    assert_eq!(explanation.objects[0].attributes[0].score, explanation.reward);
}

#[test]
fn progress_is_averaged_over_the_objects_that_were_unmet() {
    let snapshot = empty();
    let world = |a, b, c| state(&[("ant", a), ("bee", b), ("cat", c)]);
    let mut scorer = snapshot.scorer(&world("hill", "in hive", "mat")).rule(strict());
    let first = world("hill", "in field", "roof");
    assert_eq!(scorer.progress(&first, &first).unwrap(), 0.0);
    assert_eq!(scorer.progress(&first, &world("hill", "in hive", "roof")).unwrap(), 0.5);
    assert_eq!(scorer.progress(&first, &world("hill", "", "mat")).unwrap(), 0.5);
    assert_eq!(scorer.progress(&first, &world("hill", "in hive", "mat")).unwrap(), 1.0);
    assert_eq!(scorer.progress(&world("hill", "in hive", "mat"), &first).unwrap(), 0.0);
}

#[test]
fn trading_partners_is_no_progress() {
    let snapshot = empty();
    let goal = state(&[("apple", "in box"), ("apple", "in bag")]);
    let mut scorer = snapshot.scorer(&goal).rule(strict().one_to_one(true));
    let progress = scorer.progress(&state(&[("apple", "in box")]), &state(&[("apple", "in bag")]));
    assert_eq!(progress.unwrap(), 0.0);
}

fn random_state(rng: &mut Rng, words: &[&str]) -> State {
    let mut phrase = |most| {
        let length = rng.usize(1..=most);
        (0..length).map(|_| words[rng.usize(..words.len())]).collect::<Vec<_>>().join(" ")
    };
    (0..3)
        .map(|_| Object::new(phrase(1)).attribute(phrase(1), phrase(4)).attribute("is", phrase(3)))
        .collect()
}

/// The expected scores come from an empty database, where no phrase is stored and nothing is pruned by block.
#[test]
fn stored_states_score_and_match_as_given_ones_do() {
    const WORDS: [&str; 6] = ["red", "blue", "on", "box", "lid", "unstored"];
    let (mut rng, database, nothing) = (Rng::with_seed(1), database(), empty());
    let states: Vec<_> = (0..600).map(|_| random_state(&mut rng, &WORDS[..5])).collect();
    store(&database, [Episode::new("e").steps(states.iter().map(|state| Step::new().state(state.clone())))]);
    let snapshot = database.snapshot().unwrap();
    for round in 0..20 {
        let (goal, rule) = (random_state(&mut rng, &WORDS), strict().one_to_one(round % 2 == 0));
        let mut scorer = nothing.scorer(&goal).rule(rule);
        let mut rewards = scorer.rewards(&states).unwrap();
        let progress: Vec<_> =
            states.iter().map(|state| scorer.progress(&states[0], state).unwrap()).collect();
        let stored = snapshot.rewards().goal(&goal).rule(rule);
        assert_eq!(stored.run().unwrap()[0].rewards(), rewards);
        assert_eq!(stored.progress(true).run().unwrap()[0].rewards(), progress);

        let hits = snapshot.matches(&goal).rule(rule).limit(5).run().unwrap();
        assert!(hits.iter().all(|hit| hit.score() == rewards[hit.step().position()]));
        rewards.sort_by(|a, b| b.total_cmp(a));
        assert_eq!(hits.iter().map(|hit| hit.score()).collect::<Vec<_>>(), rewards[..5]);
    }
}
