//! Continuations by candidates, in logs whose facets go together as real ones do.

use episodb::{Continuation, Continuations, Database, Episode, Object, Situation, State, Step};
use episodb_testkit::WordEmbedder;

use super::shapes::{Shape, Source};
use crate::store;

const STEPS: usize = 8;

/// The vectors of an episode's task, and of each step's observation and action.
type Log = (Vec<f32>, Vec<[Vec<f32>; 2]>);

/// Each vector is a draw of its own, added to one that its episode shares.
fn log(source: &mut Source) -> Log {
    let shared = source.draw();
    let mut near = || source.draw().iter().zip(&shared).map(|(own, shared)| own + shared).collect();
    (near(), (0..STEPS).map(|_| [near(), near()]).collect())
}

fn state(number: usize) -> State {
    [Object::new("mug").attribute("place", format!("shelf{}", number % 7))].into_iter().collect()
}

fn step(number: usize, [seen, done]: [Vec<f32>; 2]) -> Step {
    Step::new().observation_vector(seen).action_vector(done).state(state(number)).time(number as f64)
}

fn filled(source: &mut Source, episodes: usize) -> Database {
    let database = Database::in_memory().unwrap().with_embedder(WordEmbedder(32)).unwrap();
    let episode = |number: usize| {
        let (task, steps) = log(source);
        let steps = steps.into_iter().enumerate().map(|(position, vectors)| step(number + position, vectors));
        Episode::new(number.to_string()).task_vector(task).steps(steps).unfinished()
    };
    store(&database, (0..episodes).map(episode));
    database.index().unwrap();
    database
}

/// The share of the exact hits that are matched, and whether the index served.
fn agreement(query: Continuations) -> (f64, bool) {
    let (hits, plan) = query.clone().recall(0.95).run_with_plan().unwrap();
    let exact = query.exact().run().unwrap();
    assert_eq!(hits.len(), exact.len());
    let floor = exact.iter().map(Continuation::score).fold(f32::INFINITY, f32::min);
    (hits.iter().filter(|hit| hit.score() >= floor).count() as f64 / exact.len() as f64, plan.used_index)
}

#[test]
fn candidates_find_the_hits_with_any_mix_of_facets() {
    let mut source = Source::new(Shape::Clustered, 32, 1);
    let snapshot = filled(&mut source, 4000).snapshot().unwrap();
    let (here, mut tallies) = (state(3), [(0.0, 0); 6]);
    for _ in 0..60 {
        let (task, steps) = log(&mut source);
        let actions = || steps[..3].iter().map(|[_, done]| done);
        let usual = Situation::new().task(&task).observing(&steps[3][0]).after(actions());
        let queries = [
            snapshot.continuations(&usual),
            snapshot.continuations(&Situation::new().after(actions())),
            snapshot.continuations(&Situation::new().task(&task).observing(&steps[3][0])),
            snapshot.continuations(&usual.clone().state(&here)),
            snapshot.continuations(&usual.clone().recency(4000.0, 1000.0)),
            snapshot.continuations(&usual).toward(&here).pool(3),
        ];
        for (tally, (share, by_index)) in tallies.iter_mut().zip(queries.map(agreement)) {
            *tally = (tally.0 + share / 60.0, tally.1 + usize::from(by_index));
        }
    }
    println!("{tallies:?}");
    assert!(tallies.iter().all(|&(share, by_index)| share >= 0.95 && by_index >= 30), "{tallies:?}");
}

#[test]
fn an_action_leads_to_the_next_step_of_a_later_commit() {
    let mut source = Source::new(Shape::Clustered, 32, 1);
    let database = filled(&mut source, 1000);
    let mut transaction = database.write().unwrap();
    transaction.append("500", Step::new().action("go on")).unwrap();
    transaction.commit().unwrap();
    let snapshot = database.snapshot().unwrap();
    let steps = snapshot.episode("500").unwrap().unwrap().steps().unwrap();
    let last = steps[STEPS - 1].action_vector().unwrap().unwrap();
    let query = snapshot.continuations(&Situation::new().after([&last])).recall(0.95);
    let (hits, plan) = query.run_with_plan().unwrap();
    assert!(plan.used_index);
    assert_eq!((hits[0].episode().id(), hits[0].step().position()), ("500", STEPS));
}

#[test]
fn a_win_is_found_behind_hundreds_of_worse_episodes_in_its_situation() {
    let mut source = Source::new(Shape::Clustered, 32, 1);
    let (database, (task, steps)) = (filled(&mut source, 2000), log(&mut source));
    let attempt = |number: usize| {
        let steps = steps.iter().map(|vectors| step(0, vectors.clone()));
        let episode = Episode::new(format!("try {number:03}")).task_vector(task.clone()).steps(steps);
        episode.outcome(if number == 399 { 1.0 } else { 0.5 })
    };
    store(&database, (0..400).map(attempt));
    database.index().unwrap();
    let snapshot = database.snapshot().unwrap();
    let seeing = Situation::new().observing(&steps[1][0]);
    for situation in [seeing.clone().task(&task).after([&steps[0][1]]), seeing, Situation::new().task(&task)]
    {
        for include_failed in [false, true] {
            let query =
                snapshot.continuations(&situation).include_failed(include_failed).limit(1).recall(0.95);
            assert_eq!(query.run().unwrap()[0].episode().id(), "try 399");
        }
    }
}
