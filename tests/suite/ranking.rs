//! Rankings worked out by hand, and at sizes that random histories do not reach.

use episodb::{Database, Episode, Filter, Situation, Step};
use episodb_testkit::{Dice, Model, Operation, Question, Scenery, World, random_vectors, seeded_bytes};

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
