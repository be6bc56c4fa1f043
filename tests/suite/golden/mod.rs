//! The files that every later release must still read.

mod answers;
mod properties;
mod story;
mod tuned;
mod typed;
mod upkeep;
mod values;
mod words;

use std::collections::BTreeSet;
use std::path::Path;

use episodb::{Database, Episode, Object, Plan, Situation, State, Value};
use episodb_testkit::Layout;

use self::story::{EMBEDDER, SHELVES, axis, build, episodes, shelf_word};
use crate::{contents, store};

const WHOLE: &[u8] = include_bytes!("../../golden/v1.epdb");
const REDUCED: &[u8] = include_bytes!("../../golden/v1-reduced.epdb");

fn check(database: Database, is_reduced: bool) {
    assert_eq!(contents(&database), episodes());

    let snapshot = database.with_embedder(EMBEDDER).unwrap().snapshot().unwrap();
    assert!(snapshot.verify().unwrap().is_sound());
    assert_eq!(snapshot.episode("tea").unwrap().unwrap().metadata().unwrap()["cups"], Value::Integer(-2));
    assert_eq!(snapshot.similar("make green tea").run().unwrap()[0].episode().id(), "tea");
    let hit = snapshot.search(&axis(69)).run().unwrap().remove(0);
    assert_eq!((hit.episode().id(), hit.score()), ("crème 机器人", 1.0));
    assert_eq!(snapshot.info().is_reduced, is_reduced);
    check_indexes(&snapshot);
    answers::check(
        &snapshot,
        include_str!("../../golden/v1-answers.json"),
        if is_reduced { 1e-2 } else { 1e-5 },
    );
    let situation = Situation::new().observing("room 9").after(["open door 7", "open door 8"]);
    let hits = snapshot.continuations(&situation).run().unwrap();
    assert_eq!(hits[0].actions().collect::<Vec<_>>(), ["open door 9", "open door 10", "open door 11"]);
    let tea = snapshot.rewards().run().unwrap().remove(0);
    assert!(matches!(tea.rewards(), [0.0, ..0.5, 1.0]), "{tea:?}");
    let hit = snapshot.matches(&State::new().object(Object::new("door 5"))).run().unwrap().remove(0);
    assert_eq!((hit.episode().id(), hit.step().position(), hit.score()), ("walk", 5, 1.0));
}

/// Finds each shelf through each of the four indexes.
fn check_indexes(snapshot: &episodb::Snapshot) {
    for number in 0..SHELVES {
        let [task, observation, action, name] = [0, 1, 2, 3].map(|shift| shelf_word(number + shift));
        let assert_found = |id: &str, score: f32, plan: Plan| {
            assert!(
                id == task && score > 0.999 && plan.lists_probed > 0,
                "{id} for {task}: {score}, {plan:?}"
            );
        };
        let (hits, plan) = snapshot.similar(&task).limit(1).recall(0.99).run_with_plan().unwrap();
        assert_found(hits[0].episode().id(), hits[0].score(), plan);
        let (hits, plan) = snapshot.search(&observation).limit(1).recall(0.99).run_with_plan().unwrap();
        assert!(plan.vectors_scored < 64, "{plan:?}");
        assert_found(hits[0].episode().id(), hits[0].score(), plan);
        let after = snapshot.continuations(&Situation::new().after([&action]));
        let (hits, plan) = after.limit(1).recall(0.99).run_with_plan().unwrap();
        assert_found(hits[0].episode().id(), hits[0].score(), plan);
        let wanted = State::new().object(Object::new(name));
        let (hits, plan) = snapshot
            .matches(&wanted)
            .rule(episodb::Rule::new().paper(true))
            .limit(1)
            .recall(0.99)
            .run_with_plan()
            .unwrap();
        assert_found(hits[0].episode().id(), hits[0].score(), plan);
    }
}

#[test]
fn the_golden_files_of_version_1_hold_every_kind_of_section_and_column() {
    let mut expected = BTreeSet::new();
    let mut expect =
        |kind: &str, tags: &str| expected.extend(tags.split(' ').map(|tag| format!("{kind} {tag}")));
    expect("commit.1", "sections totals");
    expect("model.1", "name print dim");
    expect(
        "dict.1",
        "heap first int8 txt.rows txt.find vec.rows vec.find obj.rows obj.find gol.rows gol.find",
    );
    expect("segm.1", "records ids metadata steps time reward progress revises");
    expect("segm.1", "ep.goal goal sta.ends sta.objs obj.ids obj.from obj.blks obj.json");
    expect("txt.lst1", "groups keys postings lengths covers");
    expect("fail.1", "tasks causes");
    expect("row.lst1", "groups keys postings");
    expect("val.lst1", "values from records");
    expect("ord.lst1", "added time outcome");
    expect("props.1", "file episodes pairs strings tuned");
    for facet in ["tsk", "obs", "act", "nam"] {
        expect("segm.1", &".keys .vecs .from .rows .q4 .q4s .q4a".replace('.', &format!("{facet}.")));
        expect(&format!("{facet}.ivf1"), "blocks keys lists centres scales radii efforts");
    }
    let mut found = BTreeSet::new();
    for section in
        [WHOLE, REDUCED, typed::FILE, words::FILE, upkeep::FILE, values::FILE, properties::FILE, tuned::FILE]
            .into_iter()
            .flat_map(|file| Layout::of(file).0)
            .filter(|section| section.is_live)
    {
        let kind = section.kind.replace("spare.1", "segm.1");
        found.extend(section.columns.iter().map(|column| format!("{kind} {}", column.tag)));
    }
    assert_eq!(found, expected);
}

#[test]
fn the_golden_file_of_version_1_reads_whole() {
    check(episodb::include_database!("../../golden/v1.epdb").unwrap(), false);
}

#[test]
fn the_golden_reduced_file_of_version_1_reads_whole() {
    check(episodb::include_database!("../../golden/v1-reduced.epdb").unwrap(), true);
}

#[test]
fn the_golden_file_of_version_1_takes_writes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("v1.epdb");
    std::fs::write(&path, WHOLE).unwrap();
    let database = Database::open(&path).unwrap().with_embedder(EMBEDDER).unwrap();
    store(&database, [Episode::new("extra").task("a new text")]);
    assert_eq!(database.delete_where(&episodb::Filter::new().episodes(["extra"])).unwrap(), 1);
    database.compact().unwrap();
    check(Database::open_read_only(&path).unwrap(), false);
}

/// The reserve of zeros is no part of the database.
fn close_without_reserve(database: Database, path: &Path) {
    let length = database.snapshot().unwrap().info().file_bytes;
    drop(database);
    std::fs::File::options().write(true).open(path).unwrap().set_len(length).unwrap();
}

/// Writes and opens an indexed file of `episodes`, which must have one section of `kind`.
fn write_indexed(path: &Path, episodes: Vec<Episode>, kind: &str) -> Database {
    let database = Database::create(path).unwrap();
    store(&database, episodes);
    database.index().unwrap();
    close_without_reserve(database, path);
    assert_eq!(Layout::of(&std::fs::read(path).unwrap()).live(kind).len(), 1);
    Database::open_read_only(path).unwrap()
}

/// With `EPISODB_WRITE_GOLDEN` set to a folder, the files are kept there: the golden files of a new format version.
#[test]
fn a_file_written_today_reads_the_same() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = std::env::var_os("EPISODB_WRITE_GOLDEN").map_or(scratch.path().to_owned(), Into::into);
    let (whole, reduced) = (folder.join("new.epdb"), folder.join("new-reduced.epdb"));
    let database = Database::create(&whole).unwrap().with_embedder(EMBEDDER).unwrap();
    build(&database);
    database.snapshot().unwrap().copy_reduced_to(&reduced).unwrap();
    std::fs::write(folder.join("new-answers.json"), answers::record(&database.snapshot().unwrap())).unwrap();
    close_without_reserve(database, &whole);
    typed::write_and_check(&folder.join("new-typed.epdb"));
    upkeep::write_and_check(&folder.join("new-upkeep.epdb"));
    words::write_and_check(&folder.join("new-words.epdb"));
    properties::write_and_check(&folder.join("new-properties.epdb"));
    tuned::write_and_check(&folder.join("new-tuned.epdb"));
    values::write_and_check(&folder.join("new-values.epdb"));
    check(Database::open_read_only(&whole).unwrap(), false);
    check(Database::open_read_only(&reduced).unwrap(), true);
}
