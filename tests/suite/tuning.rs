//! Fitting a file to itself, in a world where only one word of the observation matters.

use episodb::eval::{Accuracy, Actions, Query};
use episodb::{Database, Episode, ErrorKind, Situation, Step, Weights};
use episodb_testkit::WordEmbedder;

use crate::message;

const SIGNALS: [[&str; 2]; 4] = [["red", "halt"], ["green", "roll"], ["amber", "creep"], ["white", "shunt"]];
const CHATTER: [&str; 8] = ["rain", "fog", "crows", "sleet", "wind", "dusk", "cows", "smoke"];

/// A driver heeds the signal with this chance, and otherwise does anything.
pub fn journeys(count: usize, heed: f32, seed: u64) -> Vec<Episode> {
    let mut dice = fastrand::Rng::with_seed(seed);
    let journey = |id: usize| {
        let mut word = || CHATTER[dice.usize(..8)];
        let (task, weather) =
            (format!("drive through {}", word()), [(); 6].map(|()| [word(), word()].join(" ")));
        let step = |weather: String| {
            let ([signal, wanted], other) = (SIGNALS[dice.usize(..4)], SIGNALS[dice.usize(..4)][1]);
            Step::new().observation(format!("{weather} {signal}")).action(if dice.f32() < heed {
                wanted
            } else {
                other
            })
        };
        Episode::new(format!("{seed}-{id}")).task(task).steps(weather.map(step))
    };
    (0..count).map(journey).collect()
}

fn railway(episodes: Vec<Episode>) -> Database {
    let database = Database::options().embedder(WordEmbedder(64)).in_memory().unwrap();
    database.insert(episodes).unwrap();
    database
}

fn evaluate(database: &Database, query: Query) -> Accuracy {
    Actions { query, ..Actions::default() }.run(&database.snapshot().unwrap(), || {}).unwrap()
}

/// The best suggestion's confidence and whether it is right, and whether the top hit is, at each step of `episodes`.
fn answers(database: &Database, episodes: &[Episode]) -> Vec<(Option<f32>, bool, bool)> {
    let (snapshot, mut answers) = (database.snapshot().unwrap(), Vec::new());
    for (episode, position) in episodes.iter().flat_map(|episode| (0..6).map(move |at| (episode, at))) {
        let mut so_far = episode.clone();
        so_far.steps.truncate(position + 1);
        let wanted = std::mem::take(&mut so_far.steps[position].action).text;
        let situation = Situation::of(&so_far);
        let (best, top) = (
            snapshot.suggestions(&situation).run().unwrap(),
            snapshot.continuations(&situation).run().unwrap(),
        );
        assert!(best.is_sorted_by(|a, b| a.confidence() >= b.confidence()));
        assert!(best.iter().filter_map(|it| it.confidence()).sum::<f32>() <= 1.0001);
        answers.push((
            best[0].confidence(),
            Some(best[0].action()) == wanted.as_deref(),
            top[0].step().action() == wanted.as_deref(),
        ));
    }
    answers
}

fn share<T>(all: &[T], is: impl Fn(&T) -> bool) -> f64 {
    all.iter().filter(|one| is(one)).count() as f64 / all.len() as f64
}

#[test]
fn a_tuned_file_does_better_on_new_episodes_and_knows_how_well() {
    let (database, unseen) = (railway(journeys(80, 0.85, 1)), journeys(80, 0.85, 2));
    let before = answers(&database, &unseen);
    let tuning = database.tune(None).unwrap();
    assert!(
        tuning.stored && tuning.suggest.stored && tuning.next.stored && tuning.steps == 480,
        "{tuning:?}"
    );
    let after = answers(&database, &unseen);
    assert!(before.iter().all(|it| it.0.is_none()) && database.snapshot().unwrap().info().is_tuned);
    let accuracy = share(&after, |it| it.1);
    assert!(
        accuracy > share(&before, |it| it.1) + 0.05
            && share(&after, |it| it.2) > share(&before, |it| it.2) + 0.05
    );
    let confidence = after.iter().map(|it| f64::from(it.0.unwrap())).sum::<f64>() / after.len() as f64;
    assert!(
        (confidence - accuracy).abs() < 0.06 && (tuning.suggest.after - accuracy).abs() < 0.06,
        "{confidence} {accuracy}"
    );

    let (suggest, next) = (evaluate(&database, Query::Suggest), evaluate(&database, Query::Next));
    assert_eq!(
        (suggest.action_accuracy, suggest.calibration_error),
        (tuning.suggest.after, tuning.suggest.calibration_error)
    );
    assert_eq!(
        (next.action_accuracy, next.calibration_error, next.call_accuracy),
        (tuning.next.after, None, None)
    );

    assert_eq!([database.untune().unwrap(), database.untune().unwrap()], [true, false]);
    assert_eq!(answers(&database, &unseen), before);
}

#[test]
fn nothing_is_learnt_from_chance() {
    let database = railway(journeys(80, 0.0, 3));
    database.tune(None).unwrap();
    let found = evaluate(&database, Query::Suggest);
    assert!((found.action_accuracy - 0.25).abs() < 0.06 && found.coverage_at_90 < 0.02, "{found:?}");
    assert!(answers(&database, &journeys(20, 0.0, 4)).iter().all(|it| it.0.unwrap() < 0.45));
}

#[test]
fn runs_of_one_task_are_held_out_together() {
    let runs = |key: &str| {
        let twice = journeys(30, 0.0, 5).into_iter().flat_map(|run| {
            ["a", "b"].map(|trial| {
                let mut copy = run.clone().metadata(key, &*run.id);
                copy.id += trial;
                copy
            })
        });
        railway(twice.collect())
    };
    assert!(runs("ticket").tune(None).unwrap().suggest.before > 0.7);
    assert!(runs("ticket").tune(Some("ticket")).unwrap().suggest.after < 0.4);
    assert!(runs("task_id").tune(None).unwrap().suggest.after < 0.4);
    assert!(message(runs("ticket").tune(Some("tikcet"))).contains("no metadata \"tikcet\""));
}

#[test]
fn a_least_confidence_makes_it_abstain_and_needs_a_tuned_file() {
    let database = railway(journeys(60, 0.95, 6));
    let ask = |task, seen, least| {
        let snapshot = database.snapshot().unwrap();
        let found =
            snapshot.suggestions(&Situation::new().task(task).observing(seen)).min_confidence(least).run()?;
        Ok(Vec::from_iter(found.iter().map(|it| it.action().to_owned())))
    };
    assert!(message(ask("drive through fog", "fog rain red", 0.5)).contains("until the database is tuned"));
    database.tune(None).unwrap();
    assert_eq!(ask("drive through fog", "fog rain red", 0.5).unwrap(), ["halt"]);
    assert_eq!(ask("drive through fog", "fog rain red", 0.0).unwrap().len(), 3);
    assert_eq!(ask("drive through fog", "fog rain red", 1.0).unwrap().len(), 0);
    assert_eq!(ask("bake some bread", "flour and red", 0.5).unwrap().len(), 0);
    for least in [-0.1, 1.1, f32::NAN] {
        assert!(message(ask("drive", "red", least)).contains("from 0 to 1"));
    }
}

#[test]
fn too_little_changes_nothing_and_a_tenant_cannot_tune() {
    let database = railway(journeys(4, 1.0, 7));
    let size = database.snapshot().unwrap().info().file_bytes;
    assert!(!database.tune(None).unwrap().stored);
    assert_eq!(database.snapshot().unwrap().info().file_bytes, size);
    assert!([0, 1].iter().all(|&count| !railway(journeys(count, 1.0, 7)).tune(None).unwrap().stored));
    let shrunk = railway(journeys(20, 1.0, 7));
    assert!(shrunk.tune(None).unwrap().stored);
    shrunk.transact(|it| (3..20).try_for_each(|id| it.delete(&format!("7-{id}")).map(drop))).unwrap();
    assert!(!shrunk.tune(None).unwrap().stored && !shrunk.snapshot().unwrap().info().is_tuned);
    assert!(message(database.scoped("tenant", "a").unwrap().tune(None)).contains("scoped handle"));
}

#[test]
fn failed_episodes_teach_only_the_queries_that_include_them() {
    let reckless = |mut run: Episode| {
        run.steps.iter_mut().for_each(|step| *step = step.clone().action("roll"));
        run.outcome(0.0)
    };
    let database = railway(
        journeys(40, 1.0, 8).into_iter().chain(journeys(60, 1.0, 9).into_iter().map(reckless)).collect(),
    );
    assert!(database.tune(None).unwrap().suggest_with_failed.is_some());
    assert!(share(&answers(&database, &journeys(20, 1.0, 10)), |it| it.1) > 0.9);
}

#[test]
fn the_tuning_goes_with_the_file_and_serves_from_a_base_but_not_another_model() {
    let (folder, database, unseen) =
        (tempfile::tempdir().unwrap(), railway(journeys(40, 0.9, 11)), journeys(3, 0.9, 12));
    let path = |name: &str| folder.path().join(name);
    let options = || Database::options().embedder(WordEmbedder(64));
    database.tune(None).and_then(|_| database.compact()).unwrap();
    let over = options().base(database.clone()).in_memory().unwrap();
    over.snapshot().unwrap().copy_to(path("joined")).unwrap();
    let (expected, joined) = (answers(&database, &unseen), options().open(path("joined")).unwrap());
    assert!(
        expected[0].0.is_some()
            && answers(&over, &unseen) == expected
            && answers(&joined, &unseen) == expected
    );

    let other = Database::options().embedder(WordEmbedder(32));
    other.copy(&database.snapshot().unwrap(), path("other"), |_| {}).unwrap();
    assert!(!Database::open(path("other")).unwrap().snapshot().unwrap().info().is_tuned);
    let stopped = options().interrupt(|| true).open(path("joined")).unwrap().tune(None);
    assert_eq!(stopped.unwrap_err().kind(), ErrorKind::Interrupted);
}

#[test]
fn weights_that_a_query_gives_take_the_place_of_the_tuned_ones() {
    let database = railway(journeys(40, 1.0, 13));
    let situation = Situation::new().task("drive through fog").after(["halt"]).observing("rain red");
    let score = |weights| {
        database.snapshot().unwrap().continuations(&situation).weights(weights).run().unwrap()[0].score()
    };
    let (given, before) = (Weights::new().task(0.30).observation(0.35).history(0.35), score(Weights::new()));
    assert!(database.tune(None).unwrap().next.stored);
    assert!(score(Weights::new()) != before && score(given) == before);
}

#[test]
fn the_defaults_can_be_fitted_again_and_keep_their_signs() {
    let snapshots = [14, 15].map(|seed| railway(journeys(20, 1.0, seed)).snapshot().unwrap());
    let weights =
        std::collections::BTreeMap::from_iter(episodb::eval::fit_defaults(&snapshots, 200).unwrap());
    // Here the observation is everything, and the defaults give it less than the last actions.
    assert!(weights["Observation"] > weights["EarlierActions"].min(weights["LastAction"]), "{weights:?}");
    assert!(weights["Repeats"] <= 0.0 && weights["LastAction"] >= 0.0);
}
