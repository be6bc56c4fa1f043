use std::f64::consts::FRAC_1_SQRT_2 as AJAR;

use serde_json::json;

use crate::sandbox::Sandbox;
use crate::states::{HOUSE, assert_numbers, column, with_states};

#[test]
fn each_stored_state_is_scored_against_the_goal_in_force() {
    let sandbox = with_states(HOUSE);
    let lines = sandbox.json_lines("episodb reward db --paper");
    assert_eq!(column(&lines, "episode"), json!(["enter", "stay", "plain"]));
    assert_eq!(column(&lines, "positions"), json!([[0, 2, 3, 4], [0, 1], []]));
    assert_numbers(&lines[0]["rewards"], &[0.0, AJAR, 1.0, 0.5]);

    let rewards = |options| {
        sandbox.json(&format!("episodb reward db --paper --episode enter {options}"))["rewards"].take()
    };
    assert_numbers(&rewards("--goal ajar"), &[0.0, 1.0, AJAR, AJAR]);
    assert_numbers(&rewards("--min-step 3"), &[1.0, 0.5]);
    assert_numbers(&rewards("--goal shut --progress"), &[0.0; 4]);
    assert_numbers(&rewards("--strict"), &[0.0, 1.0 - (1.0 - AJAR).powf(0.25), 1.0, 0.5]);
    assert_eq!(lines[0].get("met"), None);
    assert_eq!(sandbox.json("episodb reward db --episode enter")["met"], json!([false, false, true, false]));
    assert_eq!(sandbox.json("episodb reward db --meta lazy=true")["episode"], "stay");
    sandbox.fails("episodb reward db --episode nobody", r#"there is no episode "nobody""#);
}

#[test]
fn curves_are_drawn_for_people() {
    let sandbox = with_states(HOUSE);
    let (table, notes) = sandbox.run(0, "episodb reward db --paper");
    assert!(
        table.contains("0.000  1.000  0.500  ▁▆█▅\n") && notes.contains("1 episode without states"),
        "{table}"
    );
    let steps = sandbox.ok("episodb reward db --paper --episode enter");
    assert!(steps.contains("Step 3  reward 1.000 ████████████████████ +0.293  after shove\n"), "{steps}");

    let long = json!({"steps": vec![json!({"state": {"door": {}}}); 1000]}).to_string();
    let (table, notes) = with_states(&format!("{HOUSE}{long}")).run(0, "episodb reward db");
    assert!(table.lines().all(|line| line.chars().count() < 120), "{table}");
    assert!(notes.contains("1 episode without a goal scored 0"), "{notes}");
}

#[test]
fn explanations_name_the_routes_and_what_is_unmet() {
    let sandbox = with_states(HOUSE);
    let explained = sandbox.json("episodb reward db --episode enter --explain")["explanations"].take();
    assert_eq!(column(explained.as_array().unwrap(), "unmet"), json!([["door"], ["door"], [], ["lamp"]]));
    assert_eq!(explained[1]["objects"][0]["attributes"][0]["found_value"], "half open");

    let expected = "Reward 0.707 ██████████████░░░░░░
   ✗ 0.707  door
            wants is: open
            has   is: half open (values 0.71)
   unmet    door
";
    assert_eq!(sandbox.ok("episodb reward db --state ajar --goal open --explain --paper"), expected);
    let shown = sandbox.ok("episodb reward db --state ajar --goal open --explain");
    assert!(
        shown.contains("not met\n")
            && shown.ends_with("left     door.is: wants \"open\", has \"half open\"\n"),
        "{shown}"
    );
    let left = json!([{"path": "door.is", "wanted": "open", "found": "half open", "found_path": "door.is"}]);
    assert_eq!(json!([explained[1]["met"], explained[1]["left"]]), json!([false, left]));
    let lenient = sandbox.ok("episodb reward db --state ajar --goal open --explain --paper --met-at 0.7");
    assert!(lenient.contains('✓') && !lenient.contains("unmet"), "{lenient}");
}

#[test]
fn given_states_are_scored_in_order_or_ranked_by_gain() {
    let sandbox = with_states(HOUSE);
    let states = "episodb reward db --paper --goal open --state shut --state open --state ajar";
    assert_numbers(&column(&sandbox.json_lines(states), "reward"), &[0.0, 1.0, AJAR]);
    let ranked = sandbox.json_lines(&format!("{states} --from ajar --progress"));
    assert_eq!(column(&ranked, "id"), json!(["open", "ajar", "shut"]));
    assert_numbers(&column(&ranked, "gain"), &[1.0 - AJAR, 0.0, -AJAR]);
    assert_numbers(&column(&ranked, "progress"), &[1.0, 0.0, 0.0]);

    let line = |id, value| json!({"id": id, "state": {"door": {"is": value}}}).to_string() + "\n";
    sandbox.write("moves", line("slam", "shut") + &line("shove", "open"));
    assert_eq!(
        sandbox.json("episodb reward db --candidates moves --goal open --from ajar -k 1")["id"],
        "shove"
    );

    sandbox.write("two", r#"[{"door": [{"is": "open"}]}, {"door": [{"is": "open"}]}]"#);
    assert_eq!(sandbox.json("episodb reward db --state open --goal two --paper")["reward"], 1.0);
    assert_eq!(sandbox.json("episodb reward db --state open --goal two")["met"], false);
    assert_eq!(sandbox.json("episodb reward db --state open --goal two --paper --one-to-one")["reward"], 0.5);
}

#[test]
fn mistakes_are_named_before_a_model_is_loaded() {
    let sandbox = Sandbox::new();
    sandbox.write("good", r#"{"door": {"is": "open"}}"#);
    sandbox.write("bad", r#"["open""#);
    let reward = "EPISODB_MODEL=. episodb reward";
    sandbox.fails(&format!("{reward} --state bad --goal good"), "bad, line 1");
    sandbox.fails(&format!("{reward} --state good --goal absent"), "cannot read absent");
    sandbox.fails(&format!(r#"echo '{{"state":[]}}' | {reward} --queries -"#), r#"no "goal""#);
    sandbox.fails(&format!("{reward} db --state good --goal good --progress"), "give --from FILE");
    for options in
        ["", "--state good", "--goal good", "db --from good --goal good", "--state good --goal good --failed"]
    {
        sandbox.run(2, &format!("{reward} {options}"));
    }
}
