use std::f64::consts::FRAC_1_SQRT_2 as CHANCE;

use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::states::{HOUSE, assert_numbers, column, with_states};

/// Each step has a state of the door, whose reward is 0 or 1, and a shaped label. The raw one is its opposite.
fn episode(id: &str, task_id: Option<&str>, steps: &[(&str, f64)]) -> String {
    let step = |&(door, label): &(&str, f64)| json!({"observation": door, "state": {"door": {"is": door}}, "progress": label, "reward": -label});
    let (steps, metadata) =
        (Value::from_iter(steps.iter().map(step)), task_id.map(|id| json!({"task_id": id})));
    json!({"id": id, "task": "open", "goal": {"door": {"is": "open"}}, "metadata": metadata, "steps": steps})
        .to_string()
        + "\n"
}

fn distances(episodes: &str, options: &str) -> Value {
    let measured = with_states(episodes).json(&format!("episodb eval reward db {options}"));
    ["epic", "epic_raw", "tasks", "skipped_tasks", "skipped_episodes"]
        .map(|field| measured[field].clone())
        .into()
}

#[test]
fn trajectories_are_joined_by_task_and_lopsided_tasks_are_skipped() {
    let episodes = [
        // Alone each is constant, and joined they correlate perfectly.
        episode("a_positive", None, &[("open", 0.9), ("open", 0.9)]),
        episode("a_negative_12", None, &[("shut", 0.2)]),
        // Pearson's coefficient is 0.5.
        episode("1", Some("b_positive"), &[("open", 1.0), ("shut", 1.0)]),
        episode("2", Some("b_negative_0"), &[("shut", 0.0)]),
        episode("c_positive", Some("c"), &[("shut", 1.0), ("open", 0.0)]),
    ];
    let expected = [0.25, (1.0 + 0.75f64.sqrt()) / 2.0, 2.0, 1.0, 3.0];
    assert_numbers(&distances(&(episodes.concat() + HOUSE), ""), &expected);
    with_states(&episodes[4]).fails("episodb eval reward db", "no task has both a positive and a negative");
}

#[test]
fn a_constant_series_is_chance_unless_it_equals_the_other() {
    assert_numbers(&distances(&episode("e", None, &[("open", 1.0); 2]), ""), &[0.0, CHANCE, 1.0, 0.0, 0.0]);
    let huge = episode("e", None, &[("open", 1e300), ("shut", -1e300)]);
    assert_numbers(&distances(&huge, ""), &[0.0, 1.0, 1.0, 0.0, 0.0]);
    for options in ["--progress", "--progress --representation observations"] {
        assert_numbers(&distances(&huge, options), &[CHANCE, CHANCE, 1.0, 0.0, 0.0]);
    }
}

#[test]
fn representations_are_compared_a_line_each() {
    // Without keys the second sentence counts, and the stored texts cover what the command must embed.
    let step = |values: [&str; 2], progress| {
        json!({"observation": "far", "action": values.join(" "), "progress": progress,
            "state": {"door": [{"is": values[0]}, {"is": values[1]}]}})
    };
    let steps = [step(["door shut", "door off"], 0), step(["door shut", "door open"], 1)];
    let episode = json!({"task": "description", "goal": {"door": {"is": "door open"}}, "steps": steps});
    let sandbox = with_states(&episode.to_string());
    let lines = sandbox.json_lines("episodb eval reward db --paper --representation");
    assert_eq!(
        column(&lines, "representation"),
        json!(["observations", "sentences", "objects", "attributes"])
    );
    assert_numbers(&column(&lines, "epic"), &[CHANCE, 0.0, 0.0, CHANCE]);
    assert_eq!(lines[0]["epic_raw"], Value::Null);
    assert_eq!(sandbox.ok("episodb eval reward db --representation objects,sentences").lines().count(), 5);
}

#[test]
fn without_states_the_observations_are_scored() {
    let sandbox = Sandbox::with(
        r#"{"task_vector":[1,0],"steps":[{"vector":[0,1],"progress":0},{"vector":[1,0],"progress":0.5}]}"#,
    );
    let (line, note) = sandbox.run(0, "episodb eval reward db --json");
    assert!(line.starts_with(r#"{"epic":0.0,"#) && note.contains("raw observations"), "{line}{note}");
    sandbox.fails("episodb eval reward db --representation attributes", "there are no states");
    Sandbox::with_walks().fails("episodb eval reward db", r#"has a "progress" or a "reward""#);
}
