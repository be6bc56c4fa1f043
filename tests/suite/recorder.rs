//! Playing episodes through a recorder.

use std::sync::atomic::Ordering;
use std::time::{Duration, UNIX_EPOCH};

use episodb::{Database, Episode, Error, Filter, Situation, Step};

use crate::spy::spied;
use crate::{contents, message, store};

fn untimed(mut episode: Episode) -> Episode {
    episode.start_time = None;
    episode.steps.iter_mut().for_each(|step| step.time = None);
    episode
}

#[test]
fn the_start_and_each_step_get_the_time_unless_they_have_one() {
    let now = || UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
    let (database, before) = (Database::in_memory().unwrap(), now());
    let mut episode = database.record(Episode::new("today")).unwrap();
    episode.observe("a gate").unwrap().act("open it").unwrap().act("walk").unwrap().finish(1.0).unwrap();
    let mut episode = database.record(Episode::new("replayed").start_time(1e9)).unwrap();
    episode.step(Step::new().time(1.1e9)).unwrap().act("wait").unwrap().finish(1.0).unwrap();

    let times = |episode: &Episode| -> Vec<f64> {
        episode.start_time.into_iter().chain(episode.steps.iter().map(|step| step.time.unwrap())).collect()
    };
    let stored = contents(&database);
    assert!(
        [vec![before], times(&stored[0]), vec![now()]].concat().is_sorted() && stored[0].start_time.is_some()
    );
    assert_eq!(times(&stored[1]), [1e9, 1.1e9]);
    assert_eq!(database.delete_where(&Filter::new().time(..now() + 3600.0)).unwrap(), 2);
}

#[test]
fn each_action_is_stored_with_what_was_seen_before_it() {
    let (database, _) = spied();
    let mut episode = database.record(Episode::new("e").task("make tea")).unwrap();
    episode
        .observe("empty")
        .unwrap()
        .think("water first")
        .unwrap()
        .act("fill")
        .unwrap()
        .act("boil")
        .unwrap()
        .observe("hiss")
        .unwrap()
        .set_metadata("cups", 2)
        .unwrap();
    episode.step(Step::new().observation("tea").reward(1.0)).unwrap();
    assert!(contents(&database).is_empty());
    episode.finish(0.5).unwrap();
    let steps = [
        Step::new().observation("empty").thought("water first").action("fill"),
        Step::new().action("boil"),
        Step::new().observation("hiss"),
        Step::new().observation("tea").reward(1.0),
    ];
    assert_eq!(
        contents(&database).into_iter().map(untimed).collect::<Vec<_>>(),
        [Episode::new("e").task("make tea").metadata("cups", 2).outcome(0.5).steps(steps)]
    );
    assert!(message(episode.finish(1.0)).contains("already exists"));
    assert!(message(database.record(Episode::new("e"))).contains("already exists"));
}

#[test]
fn it_asks_about_the_present_and_embeds_each_text_once() {
    let (database, spy) = spied();
    let step = |number| Step::new().observation(format!("room {number}")).action(format!("go {number}"));
    store(&database, [Episode::new("old").task("walk").steps((0..6).map(step))]);
    let (snapshot, mut asked) = (database.snapshot().unwrap(), Vec::new());
    spy.take_calls();

    let mut episode = database.clone().with_cache_bytes(0).record(Episode::new("new").task("run")).unwrap();
    let history = ["go 0", "hop", "go 2", "hop", "skip"];
    for action in history {
        asked.push(episode.observe("a hall").unwrap().continuations().run().unwrap()[0].facets());
        episode.suggestions().run().unwrap();
        episode.act(action).unwrap();
    }
    assert_eq!(episode.continuations().run().unwrap()[0].facets().observation, None);
    episode.finish(None).unwrap();
    let mut embedded = spy.take_calls().concat();
    embedded.sort();
    assert_eq!(embedded, ["a hall", "hop", "run", "skip"]);

    for (done, facets) in asked.into_iter().enumerate() {
        let situation =
            Situation::new().task("run").after(history[..done].iter().copied()).observing("a hall");
        assert_eq!(snapshot.continuations(&situation).run().unwrap()[0].facets(), facets);
    }
}

#[test]
fn a_failed_finish_loses_nothing() {
    let (database, spy) = spied();
    let mut episode = database.clone().with_busy_timeout(Duration::ZERO).record(Episode::new("e")).unwrap();
    episode.observe("a gate").unwrap().act("open it").unwrap();
    spy.broken.store(true, Ordering::SeqCst);
    let Err(Error::Embedding { source, .. }) = episode.finish(1.0) else {
        panic!("the embedder was not asked")
    };
    assert_eq!(source.to_string(), "the server is down");
    spy.broken.store(false, Ordering::SeqCst);
    let other = database.write().unwrap();
    assert!(matches!(episode.finish(1.0), Err(Error::Busy { .. })));
    drop(other);
    episode.finish(1.0).unwrap();
    assert_eq!(spy.take_calls().len(), 1);
    assert_eq!(database.snapshot().unwrap().info().steps, 1);
}

#[test]
fn memory_grows_with_supplied_vectors_too() {
    let database = Database::in_memory().unwrap();
    let play = |id: &str| {
        let mut episode = database.record(Episode::new(id).task("only stored")).unwrap();
        let first = episode
            .step(Step::new().observation_vector([1.0, 0.0]))
            .unwrap()
            .best_action(["duck", "jump"])
            .unwrap();
        episode
            .act("jump")
            .unwrap()
            .step(Step::new().observation("only stored").observation_vector([0.0, 1.0]))
            .unwrap();
        let second = episode.best_action(["duck", "jump"]).unwrap();
        episode.act_with_vector("duck", [0.6, 0.8]).unwrap().finish(1.0).unwrap();
        [first, second].map(Option::unwrap_or_default)
    };
    assert_eq!(play("first"), ["", ""]);
    assert_eq!(play("second"), ["jump", "duck"]);
}

#[test]
fn what_could_not_be_stored_is_refused_at_once() {
    let database = Database::in_memory().unwrap();
    assert!(message(database.record(Episode::new("e".repeat(2000)))).contains("1024"));
    let mut episode = database.record(Episode::new("e").task_vector([1.0, 0.0])).unwrap();
    let before = episode.observe("a gate").unwrap().episode().clone();
    assert!(message(episode.step(Step::new().reward(f64::NAN))).contains("step 1, reward: not a finite"));
    assert!(message(episode.act_with_vector("push", [1.0; 3])).contains("step 0, action: wrong dimension"));
    assert!(message(episode.set_metadata("cost", f64::INFINITY)).contains("not a finite"));
    episode.finish(None).unwrap();
    assert_eq!(contents(&database), [before]);
}

#[test]
fn recorders_that_run_at_once_make_ids_of_their_own() {
    let database = Database::in_memory().unwrap();
    let begin = || Vec::from_iter((0..50).map(|_| database.record(Episode::default()).unwrap()));
    let all = std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(begin)).map(|it| it.join().unwrap()));
    all.into_iter().flatten().for_each(|mut recorder| recorder.finish(1.0).unwrap());
    assert_eq!(database.snapshot().unwrap().info().episodes, 200);
}
