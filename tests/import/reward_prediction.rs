use std::fs;

use episodb::import::Import;
use episodb::{Database, Episode, Object, State, Step};

use crate::common::{episodes, imported, refusal};

fn said(sentence: &str) -> State {
    State::new().object(Object::sentence(sentence))
}

/// Filling and then heating a kettle, with each row's labels on the step that has its state.
fn steps() -> [Step; 3] {
    [
        Step::new().action("fill"),
        Step::new().observation("It fills.").state(said("full")).reward(0.0).progress(0.5).action("heat"),
        Step::new().observation("It boils.").state(said("hot")).reward(1.0).progress(1.0),
    ]
}

#[test]
fn a_row_holds_what_came_after_its_action() {
    let database = imported(
        r#"{"id": "tea_positive", "task_id": "tea", "goal_description": "boil", "goal": ["hot"], "meta": {"kind": "k"},
            "trajectory": [
              {"action": "fill", "observation": "It fills.", "state": ["full"], "reward": {"raw": 0, "shaped": 0.5, "is_expert": true}},
              {"action": "heat", "observation": ["It boils."], "state": ["hot"], "reward": {"raw": 1, "shaped": 1}}]}"#,
    );
    let expected = Episode::new("tea_positive").task("boil").goal(said("hot")).outcome(1.0);
    assert_eq!(
        episodes(&database),
        [expected.metadata("task_id", "tea").metadata("kind", "k").steps(steps())]
    );
}

#[test]
fn state_factory_labels_follow_their_rows() {
    let file = r#"{"meta_info": {"task_id": "tea_positive", "goal_description": "boil", "model": "m"}, "thinkings": [],
        "trajectory": [
          {"Step": 0, "Action": "fill", "Observation": "It fills.", "CurState": "full", "GoalState": "warm"},
          {"Step": 1, "Action": "heat", "Observation": "It boils.", "CurState": "hot", "GoalState": "hot"}],
        "evaluation": {"predicted_rewards": [0.1, 0.9], "sparse_gt": [0, 1], "shaped_gt": [0.5, 1]}}"#;
    let [first, second, third] = steps();
    let expected = Episode::new("tea_positive").task("boil").outcome(1.0).metadata("task_id", "tea_positive");
    let expected =
        expected.metadata("model", "m").steps([first, second.goal(said("warm")), third.goal(said("hot"))]);
    assert_eq!(episodes(&imported(file)), [expected]);
    assert!(
        refusal(file.replace("[0.5, 1]", "[1]"))
            .contains("evaluation.shaped_gt: 1 labels for a trajectory of 2")
    );
}

#[test]
fn a_folder_names_its_tasks_and_an_outcome_needs_the_name_and_the_rewards_to_agree() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("tea")).unwrap();
    let files = [("negative_0", 0.0, Some(0.0)), ("negative_1", 0.5, None), ("positive", 1.0, Some(1.0))];
    let expected = files.map(|(kind, raw, outcome)| {
        let file = format!(
            r#"{{"goal_description":"boil","trajectory":[{{"action":"a","reward":{{"raw":{raw}}}}}]}}"#
        );
        fs::write(folder.path().join(format!("tea/{kind}.json")), file).unwrap();
        let episode = Episode::new(format!("tea_{kind}")).task("boil").metadata("task_id", "tea");
        outcome
            .into_iter()
            .fold(episode, Episode::outcome)
            .steps([Step::new().action("a"), Step::new().reward(raw)])
    });
    let (database, mut import) = (Database::in_memory().unwrap(), Import::new());
    import.add_file(folder.path()).unwrap();
    let mut transaction = database.write().unwrap();
    import.store(&mut transaction).unwrap();
    transaction.commit().unwrap();
    assert_eq!(episodes(&database), expected);
}
