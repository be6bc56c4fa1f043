//! Copying a file under another model, and the vectors that may not go along.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use episodb::import::{Import, export};
use episodb::{
    BuiltinModel, Database, Embedder, Episode, Error, Filter, Models, Reembedding, Snapshot, Step,
};
use episodb_testkit::WordEmbedder;

use crate::spy::Spy;
use crate::{contents, message};

/// Another model of the same dimension as the built-in one.
const OLD: WordEmbedder = WordEmbedder(384);

fn holding(model: impl Embedder + 'static, episodes: impl IntoIterator<Item = Episode>) -> Database {
    let database = Database::in_memory().unwrap().with_embedder(model).unwrap();
    database.insert(episodes).map(|()| database).unwrap()
}

fn copied(source: &Snapshot, model: impl Embedder + 'static) -> (Database, Reembedding) {
    let (folder, mut counts) = (tempfile::tempdir().unwrap(), Vec::new());
    let (path, options) = (folder.path().join("new.epdb"), Database::options().embedder(model));
    let done = options.copy(source, &path, |so_far| counts.push(so_far.episodes)).unwrap();
    assert!(counts.into_iter().eq(1..=source.info().episodes));
    let copy = options.from_bytes(std::fs::read(path).unwrap()).unwrap();
    assert!(copy.snapshot().unwrap().verify().unwrap().is_sound());
    (copy, done)
}

fn with_own_vectors() -> Episode {
    let step = Step::new().observation("a kettle").observation_vector(OLD.vector("a kettle"));
    Episode::new("own").task("make tea").step(step.action_vector(OLD.vector("fill it"))).unfinished()
}

fn without_vectors(mut episode: Episode) -> Episode {
    episode.task.vector = None;
    episode.steps.iter_mut().for_each(|step| (step.observation.vector, step.action.vector) = (None, None));
    episode
}

#[test]
fn a_copy_of_a_released_file_is_what_the_new_model_makes_of_its_episodes() {
    for file in [&include_bytes!("../golden/v1.epdb")[..], include_bytes!("../golden/v1-typed.epdb")] {
        let old = Database::from_bytes(file).unwrap();
        let episodes = Vec::from_iter(contents(&old).into_iter().map(without_vectors));
        let (copy, _) = copied(&old.snapshot().unwrap(), BuiltinModel);
        assert_eq!(contents(&copy), episodes);

        let [copy, fresh] = [copy, holding(BuiltinModel, episodes)].map(|it| it.snapshot().unwrap());
        let answers = |snapshot: &Snapshot| {
            let scores = snapshot.search("the door of room 9").exact().run().unwrap();
            let rewards = snapshot.rewards().rule(episodb::Rule::new().paper(true)).run().unwrap();
            let rewards = Vec::from_iter(rewards.iter().map(|curve| curve.rewards().to_vec()));
            (snapshot.info().vectors, Vec::from_iter(scores.iter().map(|hit| hit.score())), rewards)
        };
        assert_eq!(answers(&copy), answers(&fresh));
    }
}

#[test]
fn supplied_vectors_stay_only_with_their_model() {
    let source = holding(OLD, [with_own_vectors()]);
    let (other, done) = copied(&source.snapshot().unwrap(), BuiltinModel);
    assert_eq!((done.replaced_vectors, done.dropped_vectors, done.notes().len()), (1, 1, 2));
    assert!(other.snapshot().unwrap().search("A kettle").run().unwrap()[0].score() > 0.9999);

    let (same, done) = copied(&source.snapshot().unwrap(), OLD);
    assert_eq!((contents(&same), done.notes().len()), (contents(&source), 0));
}

#[test]
fn a_copy_that_fails_leaves_no_file() {
    let (folder, spy) = (tempfile::tempdir().unwrap(), Arc::new(Spy::default()));
    let (path, source) =
        (folder.path().join("new.epdb"), holding(OLD, [with_own_vectors()]).snapshot().unwrap());
    spy.broken.store(true, Ordering::SeqCst);
    let copy = |options: episodb::OpenOptions| message(options.copy(&source, &path, |_| {}));
    assert_eq!(copy(Database::options().embedder(spy)), "the embedder failed");
    assert_eq!(copy(Database::options().embedder(BuiltinModel).interrupt(|| true)), "interrupted");
    assert!(copy(Database::options()).contains("needs a model"));
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn copied_vectors_are_refused_by_another_models_file_however_they_come() {
    let plain = Database::in_memory().unwrap();
    plain.insert([with_own_vectors()]).unwrap();
    for source in [holding(OLD, [with_own_vectors()]), plain] {
        let (episode, target) =
            (contents(&source).remove(0), holding(BuiltinModel, [Episode::new("open").unfinished()]));
        let (step, mut transaction) = (episode.steps[0].clone(), target.write().unwrap());
        for refusal in [
            transaction.insert(episode.clone()),
            transaction.insert(Episode::new("rebuilt").steps(episode.steps.clone())),
            transaction.append("open", step.clone()),
            transaction.merge(&source.snapshot().unwrap()),
            target.record(episode.clone()).map(drop),
            target.record(Episode::new("recorded")).unwrap().step(step.clone()).map(drop),
        ] {
            assert!(matches!(refusal, Err(Error::EmbedderMismatch { .. })), "{refusal:?}");
        }

        // A vector that the caller has put in its place is the caller's own.
        let mut replaced = step.observation_vector(OLD.vector("a kettle"));
        replaced.action.vector = Some(OLD.vector("another"));
        transaction.append("open", replaced).unwrap();
        transaction.insert(without_vectors(episode.clone())).unwrap();
        source.insert([Episode::new("again").steps(episode.steps)]).unwrap();
    }
}

#[test]
fn a_new_file_takes_the_model_of_the_first_copied_vectors_and_no_second() {
    let [first, second] = [holding(OLD, [with_own_vectors()]), holding(BuiltinModel, [with_own_vectors()])]
        .map(|source| contents(&source).remove(0).steps);
    let target = Database::options().models(Models::default()).in_memory().unwrap();
    let mut transaction = target.write().unwrap();
    assert!(transaction.insert(Episode::new("both").steps(first.clone()).steps(second.clone())).is_err());
    transaction.insert(Episode::new("second").steps(second)).unwrap();
    assert!(message(transaction.insert(Episode::new("first").steps(first))).contains("episode \"first\""));
    transaction.commit().unwrap();
    assert_eq!(target.snapshot().unwrap().info().embedder, Some(BuiltinModel.id()));
}

#[test]
fn exported_vectors_tell_models_of_one_name_apart() {
    let function = |shift: usize| {
        let embed = move |texts: &[&str]| {
            let mut vectors = OLD.embed(texts)?;
            vectors.iter_mut().for_each(|vector| vector.rotate_left(shift));
            Ok(vectors)
        };
        Database::options().embedding_function("a function", embed).in_memory().unwrap()
    };
    let import = |source: &Database, target: &Database| {
        let (mut lines, mut import) = (Vec::new(), Import::new());
        export(&source.snapshot().unwrap(), &Filter::new(), &mut lines).unwrap();
        import.add_reader("lines", &lines[..]).unwrap();
        import.run(target, |_| {}).map(|summary| summary.notes).map_err(|error| error.to_string())
    };
    let (source, plain) = (function(0), Database::in_memory().unwrap());
    [&source, &plain].into_iter().for_each(|database| database.insert([with_own_vectors()]).unwrap());
    assert_eq!(import(&source, &function(0)), Ok(Vec::new()));
    assert!(import(&source, &function(1)).unwrap_err().contains("wrong embedder"));
    assert!(import(&plain, &function(1)).unwrap()[0].contains("name no embedder"));
}
