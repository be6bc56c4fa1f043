//! States and goals: cases worked out by hand, and sizes that random histories do not reach.

use episodb::{Database, Episode, Object, Rule, Situation, State, Step};
use episodb_testkit::{
    Dice, Disk, Judge, Layout, Model, Question, Scenery, StateQuestion, WordEmbedder, World, check_contents,
    seeded_bytes,
};

use crate::{contents, store};

const EMBEDDER: WordEmbedder = WordEmbedder(64);

fn database() -> Database {
    Database::in_memory().unwrap().with_embedder(EMBEDDER).unwrap()
}

fn at(name: &str, place: &str) -> State {
    State::new().object(Object::new(name).attribute("place", place))
}

fn things(numbers: impl IntoIterator<Item = usize>) -> impl Iterator<Item = Object> {
    numbers.into_iter().map(|n| Object::new(format!("thing{n}")).attribute("place", format!("room{}", n % 7)))
}

#[test]
fn a_goal_holds_until_it_is_replaced_over_any_number_of_commits() {
    let (database, goals) = (database(), [at("mug", "sink"), at("mug", "shelf"), State::new()]);
    store(&database, [Episode::new("e").goal(goals[0].clone()).unfinished()]);
    for position in 0..60 {
        let mut transaction = database.write().unwrap();
        let step = Step::new().state(goals[position / 20].clone());
        let step = if position % 10 == 0 { step.goal(goals[position / 20].clone()) } else { step };
        transaction.append("e", step).unwrap();
        transaction.commit().unwrap();
        // A version of the episode that has no steps of its own.
        let mut transaction = database.write().unwrap();
        transaction.set_outcome("e", Some(position as f64)).unwrap();
        transaction.commit().unwrap();
    }
    let steps = (0..60).map(|position| match (Step::new().state(goals[position / 20].clone()), position) {
        (step, 20 | 40) => step.goal(goals[position / 20].clone()),
        (step, _) => step,
    });
    let expected = [Episode::new("e").goal(goals[0].clone()).outcome(59.0).unfinished().steps(steps)];
    for _ in 0..2 {
        assert_eq!(contents(&database), expected);
        let snapshot = database.snapshot().unwrap();
        assert_eq!(snapshot.rewards().run().unwrap()[0].rewards(), [&[1.0; 40][..], &[0.0; 20]].concat());
        assert_eq!(snapshot.info().objects, 2);
        database.compact().unwrap();
    }
}

#[test]
fn a_key_is_compared_without_its_prefixes_in_any_order() {
    let snapshot = database().snapshot().unwrap();
    let state = State::new().object(Object::new("mug").attribute("colour", "red").attribute("place", "sink"));
    for prefix in ["", "goal_", "intermediate_", "goal_intermediate_", "intermediate_goal_"] {
        let goal = State::new().object(Object::new("mug").attribute(format!("{prefix}place"), "sink"));
        let explanation = snapshot.scorer(&goal).explain(&state).unwrap();
        assert_eq!((explanation.reward, explanation.objects[0].attributes[0].key_similarity), (1.0, 1.0));
    }
}

#[test]
fn one_apple_leaves_half_of_a_goal_of_two_unmet() {
    let (snapshot, one) = (database().snapshot().unwrap(), at("apple", "bowl"));
    let two = one.clone().object(one.objects()[0].clone());
    let loose = snapshot.scorer(&two).rule(Rule::new().paper(true)).explain(&one).unwrap();
    assert_eq!((loose.reward, loose.unmet(1.0).len()), (1.0, 0));
    let strict = snapshot.scorer(&two).rule(Rule::new().paper(true).one_to_one(true)).explain(&one).unwrap();
    assert_eq!((strict.reward, strict.unmet(1.0)), (0.5, vec![&strict.objects[1]]));
}

#[test]
fn a_continuation_toward_my_goal_may_come_from_another_task() {
    let episode = |id: &str, places: [&str; 3]| {
        let step = |place| Step::new().observation("a mug").action("carry on").state(at("mug", place));
        Episode::new(id).task(id).steps(places.map(step))
    };
    let database = database();
    store(
        &database,
        [episode("tidy", ["table", "hand", "shelf"]), episode("wash", ["table", "hand", "sink"])],
    );
    let (snapshot, here, goal) = (database.snapshot().unwrap(), at("mug", "table"), at("mug", "sink"));
    let query = snapshot.continuations(&Situation::new().task("tidy").state(&here)).limit(1);
    assert_eq!(query.run().unwrap()[0].episode().id(), "tidy");
    let hit = &query.toward(&goal).run().unwrap()[0];
    let gain = hit.gain().unwrap();
    assert_eq!((hit.episode().id(), hit.step().position(), gain.reward, gain.actions), ("wash", 0, 1.0, 2));
}

#[test]
fn thousands_of_steps_with_many_names_answer_as_in_the_model() {
    for (seed, dimension, names) in [(0, 3, 300), (1, 64, 3000), (2, 16, 8)] {
        let bytes = seeded_bytes(seed, 400_000);
        let dice = &mut Dice::new(&bytes);
        let world = World::furnished(dimension, Scenery { gaps: 30, names, crowd: 7 });
        let mut model = Model((0..100).map(|_| world.episode_of(dice, 60)).collect());
        model.0.iter_mut().zip(0..).for_each(|(episode, number)| episode.id += &format!("-{number}"));
        let database = world.attach(Database::in_memory().unwrap()).unwrap();
        model.episodes().chunks(70).for_each(|chunk| store(&database, chunk.to_vec()));
        let snapshot = database.snapshot().unwrap();
        check_contents(&snapshot, &model).unwrap();
        for _ in 0..12 {
            StateQuestion::draw(&world, dice).check(&world, &model, &snapshot).unwrap();
            Question::draw(&world, dice).check(&world, &model, &snapshot).unwrap();
        }
        assert!(!dice.is_spent());
    }
}

/// Damage is reported when it is read, which shows what a query reads.
#[test]
fn a_match_leaves_most_states_unread() {
    let episode = |n: usize| {
        let step = |t: usize| Step::new().state(things([n, n + 1, n + 2, 1000 + t / 5]).collect());
        Episode::new(format!("{n:03}")).steps((0..50).map(step))
    };
    let disk = Disk::empty();
    store(&disk.database().unwrap().with_embedder(EMBEDDER).unwrap(), (0..400).map(episode));
    let (mut bytes, wanted) = (disk.contents(), things([200, 202, 1004]).collect());
    let states = Layout::of(&bytes).live("segm.1")[0].column("sta.objs").unwrap().data.clone();
    let (middle, spared) = (states.start + states.len() / 2, states.len() / 20);
    bytes[states.start..middle - spared].fill(0);
    bytes[middle + spared..states.end].fill(0);

    let snapshot = Database::from_bytes(bytes).unwrap().snapshot().unwrap();
    assert!(snapshot.rewards().run().is_err());
    let hits = snapshot.matches(&wanted).limit(5).run().unwrap();
    let found: Vec<_> =
        hits.iter().map(|hit| (hit.episode().id(), hit.step().position(), hit.score())).collect();
    assert_eq!(found, [20, 21, 22, 23, 24].map(|position| ("200", position, 1.0)));
}

#[test]
fn states_and_goals_of_over_a_hundred_objects_score_as_the_judge_says() {
    let state = |t: usize| things((0..130 + t % 3).map(|n| if n % 20 == t { 500 + n } else { n })).collect();
    let states: Vec<State> = (0..20).map(state).collect();
    let (database, goal): (_, State) = (database(), things((0..66).chain([505, 565, 625, 131])).collect());
    let episode = |(n, state): (usize, &State)| {
        Episode::new(n.to_string()).steps(vec![Step::new().state(state.clone()); 16])
    };
    store(&database, states.iter().enumerate().map(episode));
    let (snapshot, judge) = (database.snapshot().unwrap(), Judge::new(EMBEDDER, false));
    let expected: Vec<f64> = states.iter().map(|state| judge.judge(&goal, state).reward).collect();
    for (curve, expected) in
        snapshot.rewards().rule(judge.rule()).goal(&goal).run().unwrap().iter().zip(&expected)
    {
        assert!((f64::from(curve.rewards()[15]) - expected).abs() < 1e-5);
    }
    let best = snapshot.matches(&goal).rule(judge.rule()).limit(1).run().unwrap().remove(0);
    assert!((f64::from(best.score()) - expected.into_iter().fold(0.0, f64::max)).abs() < 1e-5);
}

#[test]
fn rewards_split_over_threads_come_in_the_order_of_the_episodes() {
    let episode = |n: usize| {
        let steps = [n % 50, n % 31].map(|thing| Step::new().state(things([thing]).collect()));
        Episode::new(n.to_string()).goal(things([n % 9]).collect()).steps(steps)
    };
    let database = database();
    store(&database, (0..2500).map(episode));
    let snapshot = database.snapshot().unwrap();
    let [alone, split] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let curves = pool.install(|| snapshot.rewards().progress(true).run()).unwrap();
        curves
            .iter()
            .map(|curve| (curve.episode().id().to_owned(), curve.rewards().to_vec()))
            .collect::<Vec<_>>()
    });
    assert_eq!((alone.len(), &alone), (2500, &split));
}

#[test]
fn a_scorer_that_outgrows_its_memory_scores_the_same() {
    let (snapshot, goal) = (database().snapshot().unwrap(), things([1, 2]).collect());
    let judge = Judge::new(EMBEDDER, false);
    let mut scorer = snapshot.scorer(&goal).rule(judge.rule());
    for first in (0..20_000).step_by(100) {
        let state = things(first..first + 100).collect();
        assert!((f64::from(scorer.reward(&state).unwrap()) - judge.judge(&goal, &state).reward).abs() < 1e-5);
    }
}

/// Such a scan compares its phrases in one table, and a scan of one episode does not.
#[test]
fn a_long_scan_of_states_that_share_nothing_gives_each_episode_its_own_rewards() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut state = |most_objects: usize| -> State {
        let object = |_| {
            let mut phrase = |kind: &str, count: usize| match random.usize(..count) {
                0 => String::new(),
                number => format!("{kind}{number} w{}", number % 13),
            };
            let (name, attributes) = (phrase("name", 40), phrase("", 5).len().min(3));
            let attribute = |object: Object, key| {
                object.attribute(format!("{} {key}", phrase("key", 3)), phrase("value", 900))
            };
            (0..attributes).fold(Object::new(name), attribute)
        };
        (0..most_objects).map(object).collect()
    };
    let database = database();
    let episode = |number: usize| {
        let steps = (0..40).map(|position| match position % 19 {
            17 => Step::new(),
            18 => Step::new().state(state(4)).goal(state(number % 4)),
            _ => Step::new().state(state(position % 9)),
        });
        let episode = Episode::new(number.to_string()).steps(Vec::from_iter(steps));
        if number % 50 == 49 { episode } else { episode.goal(state(3)) }
    };
    store(&database, (0..500).map(episode));
    let (snapshot, given) =
        (database.snapshot().unwrap(), state(12).object(Object::new("new").attribute("a", "w1")));
    let stored = snapshot.rewards().rule(Rule::new().paper(true));
    for query in [stored.clone(), stored.goal(&given)] {
        for curve in query.run().unwrap().iter().step_by(7) {
            let alone =
                query.clone().filter(&episodb::Filter::new().episodes([curve.episode().id()])).run().unwrap();
            assert_eq!(curve.rewards(), alone[0].rewards(), "episode {}", curve.episode().id());
        }
    }
}
