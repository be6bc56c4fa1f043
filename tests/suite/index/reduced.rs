//! Copies with a byte a number.

use std::fs;
use std::path::PathBuf;

use episodb::{Database, Episode, Error, Filter, Object, Snapshot, State};
use episodb_testkit::{Dice, Layout, Model, Scenery, World, seeded_bytes};
use tempfile::TempDir;

use super::corpus::{Corpus, Narrowing, assert_promises_kept, everything};
use super::shapes::Shape;
use crate::{contents, store};

fn reduce(database: &Database) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("small.epdb");
    database.snapshot().unwrap().copy_reduced_to(&path).unwrap();
    assert!(Database::open(&path).unwrap().snapshot().unwrap().verify().unwrap().is_sound());
    (folder, path)
}

#[test]
fn the_vectors_take_35_percent_of_the_space_and_recall_is_over_97_percent() {
    let mut corpus = Corpus::indexed(Shape::Clustered, 384, 600);
    let (_folder, path) = reduce(&corpus.database);
    let bytes = fs::read(&path).unwrap();
    let layout = Layout::of(&bytes);
    let indexes = layout.0.iter().filter(|section| section.kind.ends_with(".ivf1"));
    let with_indexes = layout.live("dict.1")[0].column("heap").unwrap().data.len()
        + indexes.map(|index| index.range.len()).sum::<usize>();
    assert!(with_indexes * 100 <= 35 * 2400 * 384 * size_of::<f32>(), "{with_indexes}");
    assert!(bytes.len() as u64 * 100 <= 35 * corpus.database.snapshot().unwrap().info().file_bytes);

    (corpus.database, corpus.tolerance) = (Database::open(&path).unwrap(), 0.003);
    let mut tallies = corpus.measure_every_kind(50, &everything(), &[(10, 0.99), (10, 1.0)]);
    let few = Narrowing(Filter::new().metadata_within("lot", ..20.0), &|number, _, _| number < 20);
    tallies.extend(corpus.measure_every_kind(20, &few, &[(10, 0.99)]));
    tallies.iter_mut().for_each(|tally| tally.recall = 0.97);
    assert_promises_kept(&tallies, "reduced");
}

#[test]
fn every_write_and_every_copy_is_refused_whatever_the_file_holds() {
    let [empty, bare, worded] = [(); 3].map(|()| Database::in_memory().unwrap());
    store(&bare, [Episode::new("bare")]);
    store(&worded, [Episode::new("worded").task("only stored")]);
    for source in [empty, bare, worded, Corpus::indexed(Shape::Uniform, 5, 3).database] {
        let (folder, path) = reduce(&source);
        let (bytes, other) = (fs::read(&path).unwrap(), folder.path().join("other.epdb"));
        let database = Database::open_or_create(&path).unwrap();
        let snapshot = database.snapshot().unwrap();
        assert!(snapshot.info().is_reduced && !source.snapshot().unwrap().info().is_reduced);
        assert_eq!(contents(&database).len(), contents(&source).len());
        let attempts = [
            database.write().map(drop),
            database.delete_where(&Filter::new()).map(drop),
            database.compact(),
            database.index(),
            snapshot.copy_to(&other),
            snapshot.copy_reduced_to(&other),
            Database::salvage(&path, &other, None).map(drop),
            Database::in_memory().unwrap().write().unwrap().merge(&snapshot),
        ];
        assert!(attempts.iter().all(|attempt| matches!(attempt, Err(Error::Reduced))), "{attempts:?}");
        assert!(fs::read(&path).unwrap() == bytes && fs::read_dir(&folder).unwrap().count() == 1);
    }
}

#[test]
fn texts_and_states_are_whole_and_rewards_are_close() {
    let noise = seeded_bytes(1, 100_000);
    let dice = &mut Dice::new(&noise);
    let world = World::furnished(384, Scenery { gaps: 4, names: 6, crowd: 3 });
    let mut model = Model((0..40).map(|_| world.episode(dice)).collect());
    for (number, episode) in model.0.iter_mut().enumerate() {
        episode.id = number.to_string();
        let steps = episode.steps.iter_mut().flat_map(|step| [&mut step.observation, &mut step.action]);
        steps.chain([&mut episode.task]).for_each(|content| content.vector = None);
    }
    let whole = world.attach(Database::in_memory().unwrap()).unwrap();
    store(&whole, model.episodes());
    let (_folder, path) = reduce(&whole);
    let small = world.attach(Database::open_read_only(&path).unwrap()).unwrap();
    assert_eq!(contents(&small), model.episodes());

    let wanted = State::new().object(Object::new("red mug").attribute("place", "to door"));
    let rule = episodb::Rule::new().paper(true);
    let scores = |snapshot: Snapshot| {
        let curves = snapshot.rewards().rule(rule).goal(&wanted).run().unwrap();
        let mut scores: Vec<f32> = curves.iter().flat_map(|curve| curve.rewards()).copied().collect();
        scores.extend(snapshot.matches(&wanted).rule(rule).run().unwrap().iter().map(|hit| hit.score()));
        scores.extend(snapshot.search("a new text").run().unwrap().iter().map(|hit| hit.score()));
        scores
    };
    let [exact, rounded] = [whole, small].map(|database| scores(database.snapshot().unwrap()));
    assert!(exact.len() == rounded.len() && exact.iter().any(|&score| score > 0.2));
    assert!(exact.iter().zip(&rounded).all(|(a, b)| (a - b).abs() < 0.005), "{exact:?} {rounded:?}");
}
