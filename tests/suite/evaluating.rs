//! The evaluations from Rust. The command's tests check their figures in full.

use episodb::eval::{Actions, Query, Representation, Rewards};
use episodb::{Database, Episode, ErrorKind, Object, OpenOptions, State, Step};
use episodb_testkit::WordEmbedder;

use crate::{message, store};

fn kettle(level: &str) -> State {
    State::new().object(Object::new("kettle").attribute("level", level))
}

fn three_teas(options: OpenOptions) -> Database {
    let database = options.embedder(WordEmbedder(32)).in_memory().unwrap();
    let tea = |(id, cook, action): (&str, &str, &str)| {
        let first = Step::new().observation(format!("{cook} has an empty kettle")).action(action);
        let steps =
            [first.state(kettle("empty")).progress(0.0), Step::new().state(kettle("full")).progress(1.0)];
        Episode::new(id).task("make tea").metadata("cook", cook).goal(kettle("full")).steps(steps)
    };
    store(
        &database,
        [("a", "one", "fill kettle 1"), ("b", "one", "fill kettle 2"), ("c", "two", "fill pan")].map(tea),
    );
    database
}

#[test]
fn an_episode_is_judged_without_itself_or_its_group() {
    let snapshot = three_teas(Database::options()).snapshot().unwrap();
    let mut episodes = 0;
    let alone = Actions::default().run(&snapshot, || episodes += 1).unwrap();
    assert_eq!((alone.action_accuracy, alone.verb_accuracy, alone.steps, episodes), (2.0 / 3.0, 1.0, 3, 3));
    for query in [Query::Next, Query::Suggest] {
        let grouped = Actions { query, group_by: Some("cook".into()), ..Actions::default() };
        assert_eq!(grouped.run(&snapshot, || {}).unwrap().action_accuracy, 0.0);
    }
    let ungrouped = Actions { group_by: Some("room".into()), ..Actions::default() };
    assert_eq!(
        message(ungrouped.run(&snapshot, || {})),
        r#"episode "a": it has no metadata "room" to group by"#
    );
}

#[test]
fn rewards_that_follow_the_labels_are_at_no_distance() {
    let found = Rewards::default().run(&three_teas(Database::options()).snapshot().unwrap(), || {}).unwrap();
    assert_eq!(
        (found.representation, found.tasks, found.steps, found.epic_raw),
        (Representation::Attributes, 1, 6, None)
    );
    assert!(found.epic.unwrap() < 1e-6);
}

#[test]
fn an_evaluation_can_be_stopped() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("memory.epdb");
    three_teas(Database::options()).snapshot().unwrap().copy_to(&path).unwrap();
    let snapshot = Database::options().interrupt(|| true).open_read_only(path).unwrap().snapshot().unwrap();
    assert_eq!(Actions::default().run(&snapshot, || {}).unwrap_err().kind(), ErrorKind::Interrupted);
    assert_eq!(Rewards::default().run(&snapshot, || {}).unwrap_err().kind(), ErrorKind::Interrupted);
}
