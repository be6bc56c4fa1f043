//! Rankings worked out by hand, and at sizes that random histories do not reach.

use episodb::{Database, Episode, Filter, Object, Situation, Snapshot, State, Step};
use episodb_testkit::{
    Dice, Disk, Model, Operation, Question, Scenery, WordEmbedder, World, random_vectors, seeded_bytes,
};

use crate::store;

const X: [f32; 2] = [1.0, 0.0];
const Y: [f32; 2] = [0.0, 1.0];
const BETWEEN: [f32; 2] = [0.6, 0.8];

#[test]
fn a_continuation_scores_the_weighted_mean_of_its_facets() {
    let step = |seen: [f32; 2], done: [f32; 2]| Step::new().observation_vector(seen).action_vector(done);
    let steps = [step(Y, X), step(Y, BETWEEN), step(X, Y).time(90.0), Step::new().observation_vector(X)];
    let database = Database::in_memory().unwrap();
    store(&database, [Episode::new("e").task_vector(BETWEEN).steps(steps)]);
    let snapshot = database.snapshot().unwrap();
    let situation = Situation::new().task(&Y).observing(&X).after([&Y, &X, &X, &X]).recency(100.0, 5.0);
    let hit = &snapshot.continuations(&situation).run().unwrap()[0];

    let actions = (0.5 * 0.6 + 0.25 * 1.0 + 0.125 * 0.0) / 0.875;
    let score = (0.30 * 0.8 + 0.35 * 1.0 + 0.35 * actions + 0.10 * 0.25) / 1.10;
    let facets = hit.facets();
    assert_eq!(hit.step().position(), 2);
    assert_eq!((facets.task, facets.observation, facets.recency), (Some(0.8), Some(1.0), Some(0.25)));
    assert!((facets.history.unwrap() - actions).abs() < 1e-6 && (hit.score() - score).abs() < 1e-6);
}

#[test]
fn a_scan_split_over_threads_finds_the_exact_top_ten() {
    let vectors = random_vectors(5, 23_020, 384);
    let (stored, queries) = vectors.split_at(23_000);
    let database = Database::in_memory().unwrap();
    store(
        &database,
        [Episode::new("e").steps(stored.iter().map(|row| Step::new().observation_vector(row.clone())))],
    );
    let snapshot = database.snapshot().unwrap();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    for query in queries {
        let cosine =
            |row: &Vec<f32>| row.iter().zip(query).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum::<f64>();
        let mut best: Vec<f64> = stored.iter().map(cosine).collect();
        best.sort_by(|a, b| b.total_cmp(a));
        let hits = pool.install(|| snapshot.search(query).exact().run()).unwrap();
        assert_eq!(hits.len(), 10);
        for (hit, best) in hits.iter().zip(best) {
            assert!((cosine(&stored[hit.step().position()]) - best).abs() < 1e-5);
        }
    }
}

#[test]
fn hundreds_of_contending_episodes_rank_as_in_the_model() {
    for seed in 0..12 {
        let bytes = seeded_bytes(seed, 400_000);
        let dice = &mut Dice::new(&bytes);
        let world = World::draw(dice);
        let database = world.attach(Database::in_memory().unwrap()).unwrap();
        let mut model = Model((0..400).map(|_| world.episode(dice)).collect());
        for (number, episode) in model.0.iter_mut().enumerate() {
            episode.id += &format!("-{number}");
        }
        model.episodes().chunks(150).for_each(|chunk| store(&database, chunk.to_vec()));
        for _ in 0..40 {
            Question::draw(&world, dice).check(&world, &model, &database.snapshot().unwrap()).unwrap();
        }
    }
}

/// From 1,024 records on, the episodes with the nearest tasks are ranked in a round of their own.
#[test]
fn over_a_thousand_episodes_rank_as_in_the_model_though_some_are_split_or_gone() {
    for seed in 0..4 {
        let bytes = seeded_bytes(seed, 1_500_000);
        let dice = &mut Dice::new(&bytes);
        let world = if seed < 2 {
            World::furnished(16, Scenery { gaps: 4, names: 6, crowd: 3 })
        } else {
            World::draw(dice)
        };
        let database = world.attach(Database::in_memory().unwrap()).unwrap();
        let mut model = Model((0..1200).map(|_| world.episode(dice)).collect());
        for (number, episode) in model.0.iter_mut().enumerate().skip(1) {
            episode.id += &format!("-{number}");
        }
        store(&database, model.episodes());
        database.index().unwrap();
        for _ in 0..3 {
            let mut transaction = database.write().unwrap();
            for _ in 0..200 {
                let (id, mut other) = (model.0[dice.below(model.0.len())].id.clone(), world.episode(dice));
                other.id.clone_from(&id);
                let operation = match (dice.below(10), other.steps.pop()) {
                    (0, _) => Operation::Delete(id),
                    (1, _) => Operation::Replace(other),
                    (_, None) => Operation::SetOutcome(id, other.outcome),
                    (_, Some(step)) => Operation::Append(id, step),
                };
                operation.apply(&mut transaction, &mut model).unwrap();
            }
            transaction.commit().unwrap();
        }
        let snapshot = database.snapshot().unwrap();
        assert!(snapshot.info().episodes > 1024 && snapshot.info().segments == 4 && !dice.is_spent());
        for _ in 0..30 {
            Question::draw(&world, dice).check(&world, &model, &snapshot).unwrap();
        }
    }
}

#[test]
fn a_rare_filter_on_one_common_observation_still_fills_the_result() {
    let episode = |number: i64| {
        let steps =
            (0..50).map(|_| Step::new().observation("Nothing happens.").observation_vector(X).action("wait"));
        Episode::new(format!("{number:04}")).metadata("lot", number % 1000).steps(steps)
    };
    let database = Database::in_memory().unwrap();
    store(&database, (0..2000).rev().map(episode));
    let snapshot = database.snapshot().unwrap();
    assert_eq!((snapshot.info().steps, snapshot.info().vectors), (100_000, 1));
    let filter = Filter::new().metadata("lot", 999).position(48..);
    let hits = snapshot.search(&BETWEEN).filter(&filter).run().unwrap();
    let places: Vec<_> = hits.iter().map(|hit| (hit.episode().id(), hit.step().position())).collect();
    assert_eq!(places, [("0999", 48), ("0999", 49), ("1999", 48), ("1999", 49)]);
}

/// An episode of one step, whose task and observation have this `cosine` with `X`.
fn attempt(id: &str, cosine: f32) -> Episode {
    let vector = [cosine, (1.0 - cosine * cosine).sqrt()];
    Episode::new(id).task_vector(vector).step(Step::new().observation_vector(vector).action(id))
}

/// The episodes that `next` gives for `X`, in an order that is the same by either facet and by both.
fn advice(database: &Database, limit: usize, include_failed: bool) -> String {
    let (snapshot, task) = (database.snapshot().unwrap(), Situation::new().task(&X));
    let orders = [Situation::new().observing(&X), task.clone().observing(&X), task].map(|situation| {
        let hits =
            snapshot.continuations(&situation).limit(limit).include_failed(include_failed).run().unwrap();
        hits.iter().map(|hit| hit.episode().id()).collect::<Vec<_>>().join(" ")
    });
    assert!(orders.iter().all(|order| *order == orders[0]), "{orders:?}");
    orders[0].clone()
}

fn holding(episodes: impl IntoIterator<Item = Episode>) -> Database {
    let database = Database::in_memory().unwrap();
    store(&database, episodes);
    database
}

#[test]
fn an_unfinished_episode_comes_after_a_win_or_a_demonstration_like_it_and_is_still_found() {
    let database = holding([
        attempt("a", 1.0).unfinished(),
        attempt("b", 1.0).unfinished().outcome(1.0),
        attempt("far", 0.5).outcome(1.0),
        attempt("shown", 0.85),
        attempt("won", 0.9).outcome(1.0),
    ]);
    assert_eq!([1, 9].map(|limit| advice(&database, limit, false)), ["won", "won shown a b far"]);
    assert_eq!(advice(&database, 1, true), "won");
    assert_eq!(database.snapshot().unwrap().search(&X).run().unwrap()[0].episode().id(), "a");

    let mut transaction = database.write().unwrap();
    transaction.finish("b").unwrap();
    transaction.commit().unwrap();
    assert_eq!(advice(&database, 2, false), "b won");
}

#[test]
fn a_better_outcome_leads_on_any_scale_unless_it_is_much_less_alike() {
    for scale in [1.0, 100.0, 1e-3, 1e9] {
        let graded = |id, cosine, outcome: f64| attempt(id, cosine).outcome(outcome * scale);
        let mut episodes = vec![graded("a", 1.0, 0.1), graded("b", 1.0, 0.1), graded("won", 0.95, 1.0)];
        episodes.extend([graded("far", 0.8, 1.0), graded("half", 0.97, 0.5)]);
        let database = holding(episodes);
        assert_eq!(
            [1, 9].map(|limit| advice(&database, limit, false)),
            ["won", "won half a b far"],
            "{scale}"
        );
    }
    for [worse, better] in [[0.999_999_999, 1.0], [-30.0, -2.0], [0.0, 0.1], [7.0, f64::MAX]] {
        let tied = [("a", worse), ("b", worse), ("c", better)]
            .map(|(id, outcome)| attempt(id, 1.0).outcome(outcome));
        assert_eq!(advice(&holding(tied), 2, true), "c a");
    }
}

#[test]
fn an_outcome_that_is_gone_no_longer_sets_the_scale() {
    let database = holding([
        attempt("a", 1.0).outcome(0.1),
        attempt("b", 0.95).outcome(1.0),
        attempt("c", 0.0).outcome(1e6),
    ]);
    assert_eq!(database.snapshot().unwrap().full_outcome().unwrap(), 1e6);
    let mut transaction = database.write().unwrap();
    transaction.set_outcome("c", 0.5).unwrap();
    transaction.commit().unwrap();
    assert_eq!(advice(&database, 1, false), "b");
}

/// Long episodes, of which those from the tenth on are `others`. Each vector is a draw added to its episode's `offset`.
fn long_episodes(count: usize, offset: fn(usize) -> f32, others: fn(Episode) -> Episode) -> Snapshot {
    let episode = |number: usize| {
        let step = |mut vector: Vec<f32>| {
            vector[0] += offset(number);
            Step::new().observation_vector(vector).action("go on")
        };
        let episode = Episode::new(number.to_string())
            .steps(random_vectors(number as u64, 600, 32).into_iter().map(step));
        if number < 10 { episode } else { others(episode) }
    };
    holding((0..count).map(episode)).snapshot().unwrap()
}

#[test]
fn asking_for_more_episodes_than_are_eligible_costs_about_as_much_as_asking_for_those() {
    let without_actions = |mut episode: Episode| {
        episode.steps.iter_mut().for_each(|step| step.action.text = None);
        episode
    };
    let (all, ten) = (Filter::new(), Filter::new().episodes((0..10).map(|number| number.to_string())));
    let cases = [
        (long_episodes(11, |_| 0.0, |episode| episode.outcome(0.0)), &all),
        (long_episodes(11, |_| 0.0, without_actions), &all),
        (long_episodes(11, |_| 0.0, |episode| episode), &ten),
        (long_episodes(25, |number| if number < 10 { 1.0 } else { -1.0 }, |episode| episode), &ten),
    ];
    let mut query = [0.0; 32];
    query[0] = 1.0;
    for (snapshot, filter) in cases {
        let next = snapshot.continuations(&Situation::new().observing(&query)).filter(filter);
        let [few, more, most] = [10, 20, 1000].map(|limit| {
            let (hits, plan) = next.clone().limit(limit).run_with_plan().unwrap();
            assert_eq!(hits.len(), 10);
            plan.vectors_scored
        });
        assert!(more.max(most) <= (2 * few).min(2000), "{few}, {more}, {most}");
    }
}

#[test]
fn one_far_episode_does_not_make_a_query_score_every_step_of_the_near_ones() {
    let snapshot = long_episodes(10, |number| if number < 9 { 0.0 } else { -9.0 }, |episode| episode);
    let mut query = [0.0; 32];
    query[0] = 1.0;
    let next = snapshot.continuations(&Situation::new().observing(&query)).limit(10);
    let (hits, plan) = next.run_with_plan().unwrap();
    assert!(hits[9].episode().id() == "9" && plan.vectors_scored < 2000, "{plan:?}");
}

#[test]
fn a_match_for_more_steps_than_pass_its_filter_does_not_compare_the_others() {
    let state = |number: usize| State::new().object(Object::new(format!("box{number}")));
    let episode = |number: usize| Episode::new(number.to_string()).step(Step::new().state(state(number)));
    let database = Database::in_memory().unwrap().with_embedder(WordEmbedder(16)).unwrap();
    store(&database, (0..4000).map(episode));
    let (snapshot, wanted, two) =
        (database.snapshot().unwrap(), state(0), Filter::new().episodes(["1", "2"]));
    let (hits, plan) = snapshot.matches(&wanted).filter(&two).limit(20).run_with_plan().unwrap();
    assert!(hits.len() == 2 && plan.vectors_scored < 50, "{plan:?}");
}

#[test]
fn failed_episodes_are_counted_without_reading_their_texts() {
    let disk = Disk::empty();
    let lost = |number: i64| {
        let task = format!("{number} {}", "unread ".repeat(3000));
        attempt(&number.to_string(), 0.5).task(task).metadata("lot", number % 2).outcome(0.0)
    };
    store(&disk.database().unwrap(), (0..6).map(lost));
    let mut bytes = disk.contents();
    let place = bytes.windows(8).position(|window| window == b"2 unread").unwrap();
    bytes[place + 10_000] ^= 1;
    let snapshot = Database::from_bytes(bytes).unwrap().snapshot().unwrap();
    assert!(snapshot.episodes().any(|episode| episode.is_err()));

    let even = Filter::new().metadata("lot", 0);
    let cases = [
        (Filter::new(), 6),
        (even.clone(), 3),
        (even.excluding(["0", "1", "nobody"]), 2),
        (Filter::new().excluding(["2"]), 5),
    ];
    for (filter, expected) in cases {
        let query = snapshot.continuations(&Situation::new().task(&X)).filter(&filter);
        assert_eq!(query.failed_left_out().unwrap(), expected);
    }
}
