//! Factorizing a database from Rust. The command's tests cover servers that fail, and other writers.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, mpsc};

use episodb::factorize::{Factorize, Summary};
use episodb::llm::{Factorization, Factorizer, LlmError, Scene};
use episodb::{Database, Episode, ErrorKind, Filter, Object, State, Step};
use episodb_testkit::WordEmbedder;

fn state(text: &str) -> State {
    State::new().object(Object::sentence(text))
}

/// Takes the observation for the state, and the task for the goal, after a call of its own.
struct Echo<F>(F);

impl<F: Fn()> Factorizer for Echo<F> {
    type Error = LlmError;

    fn factorize(&self, scene: &Scene) -> Result<Factorization, LlmError> {
        self.0();
        Ok(Factorization::new(state(scene.observation), state(scene.task)))
    }
}

fn run(job: &Factorize, database: &Database) -> Summary {
    job.run(database, Echo(|| {}), |_| {}).unwrap()
}

fn stored(database: &Database, id: &str) -> Episode {
    database.snapshot().unwrap().require(id).unwrap().to_episode().unwrap()
}

#[test]
fn only_the_episodes_that_lack_states_are_done() {
    let database = Database::options().embedder(WordEmbedder(8)).in_memory().unwrap();
    let wet = Step::new().observation("mug is wet");
    let done = Episode::new("done").step(wet.clone().state(state("cup")));
    database
        .insert([
            Episode::new("bare").task("dry it").step(wet),
            done.clone(),
            Episode::new("blank").step(Step::new()),
        ])
        .unwrap();
    let mut remaining = Vec::new();
    let summary =
        Factorize::default().run(&database, Echo(|| {}), |so_far| remaining.push(so_far.remaining)).unwrap();
    assert_eq!((summary.factorized, summary.skipped, remaining), (1, 2, vec![1, 0]));
    assert_eq!(
        (stored(&database, "bare").steps[0].state.clone(), stored(&database, "done")),
        (Some(state("mug is wet")), done)
    );
    assert_eq!(run(&Factorize::default(), &database).skipped, 3);
}

#[test]
fn a_redo_keeps_what_no_text_can_bring_back() {
    let database = Database::in_memory().unwrap();
    let wordless = Step::new().observation_vector([1.0]).state(state("mug is wet"));
    let described = Step::new().observation("mug is dry").state(state("old"));
    let taskless = |id| Episode::new(id).goal(state("a goal")).step(wordless.clone());
    database.insert([taskless("wordless").task("dry it"), taskless("described").step(described)]).unwrap();
    let redo = Factorize { redo: Some("again".into()), ..Factorize::default() };
    assert_eq!([run(&redo, &database).factorized, run(&redo, &database).factorized], [1, 0]);
    assert_eq!(stored(&database, "wordless"), taskless("wordless").task("dry it"));
    let Episode { goal, steps, .. } = stored(&database, "described");
    assert_eq!(
        [goal, steps[0].state.clone(), steps[1].state.clone()],
        ["a goal", "mug is wet", "mug is dry"].map(|it| Some(state(it)))
    );
}

#[test]
fn nothing_is_asked_for_a_mistyped_id_or_a_file_that_cannot_be_written() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("memory.epdb");
    Database::create(&path).unwrap().insert([Episode::new("e").step(Step::new().observation("o"))]).unwrap();
    let (database, unasked) = (Database::open_read_only(&path).unwrap(), || Echo(|| panic!("it was asked")));
    let mistyped = Factorize { filter: Filter::new().excluding(["f"]), ..Factorize::default() };
    assert_eq!(mistyped.run(&database, unasked(), |_| {}).unwrap_err().kind(), ErrorKind::NoSuchEpisode);
    let summary = Factorize::default().run(&database, unasked(), |_| {}).unwrap();
    assert_eq!((summary.stopped_by.unwrap().kind(), summary.remaining), (ErrorKind::ReadOnly, 1));
}

#[test]
fn an_interrupted_run_does_not_wait_for_its_request_and_makes_no_other() {
    let (asked, is_armed) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicBool::new(false)));
    let watched = is_armed.clone();
    let database =
        Database::options().interrupt(move || watched.load(Ordering::Relaxed)).in_memory().unwrap();
    database.insert([Episode::new("e").steps(["a", "b"].map(|seen| Step::new().observation(seen)))]).unwrap();
    let ((reply, replied), (alive, ended)) = (mpsc::channel::<()>(), mpsc::channel::<()>());
    let (replied, counted) = (Mutex::new(replied), asked.clone());
    let slow = Echo(move || {
        let _dropped_with_the_last_thread = &alive;
        counted.fetch_add(1, Ordering::Relaxed);
        is_armed.store(true, Ordering::Relaxed);
        let _ = replied.lock().unwrap().recv();
    });
    let summary = Factorize::default().run(&database, slow, |_| {}).unwrap();
    assert_eq!((summary.stopped_by.unwrap().kind(), summary.remaining), (ErrorKind::Interrupted, 1));
    drop(reply);
    assert!(ended.recv().is_err() && asked.load(Ordering::Relaxed) == 1);
}
