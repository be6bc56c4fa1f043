//! Rewards against those of StateFactory's reference implementation.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::states::{assert_numbers, column};

/// The edge cases in which the reference drops or mangles its input, and how.
const DEPARTURES: [(&str, &str); 4] = [
    ("chinese", "it reads most of the characters as one unknown token"),
    ("goal_substring_inside_key", "it cuts `goal_` out of the middle of the key `subgoal_status`"),
    ("attributes_as_plain_dict_are_ignored", "it drops attributes that are given as a map"),
    ("second_name_in_item_is_ignored", "it drops every object of an item but the first"),
];

fn read(name: &str) -> Vec<u8> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data/reward").join(name);
    fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

fn golden(name: &str) -> Value {
    serde_json::from_slice(&read(&format!("golden/{name}.json"))).unwrap()
}

fn imported(domain: &str) -> Sandbox {
    Sandbox::with(&String::from_utf8(read(&format!("{domain}.jsonl"))).unwrap())
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

/// `most` bounds the distance with progress, by the default rule, the paper's and the strict one.
fn check_domain(domain: &str, most: [f64; 3]) {
    let (sandbox, golden) = (imported(domain), golden(domain));
    let lines = sandbox.json_lines("episodb reward db --paper");
    assert_eq!(lines.len(), 60);
    for line in lines {
        let expected = &golden["predictions"]["reference_untruncated"][line["episode"].as_str().unwrap()];
        assert_numbers(&line["rewards"], &serde_json::from_value::<Vec<f64>>(expected.clone()).unwrap());
    }

    let eval = |options| sandbox.json(&format!("episodb eval reward db {options}"));
    let (plain, expected) = (eval("--paper"), &golden["epic"]["reference_untruncated"]);
    assert_numbers(
        &json!([plain["epic"], plain["epic_raw"], plain["tasks"], plain["skipped_tasks"]]),
        &[number(&expected["shaped"]), number(&expected["raw"]), 30.0, 0.0],
    );
    let found = ["--progress", "--progress --paper", "--progress --strict"]
        .map(|options| number(&eval(options)["epic"]));
    println!("{domain}: {plain}, with progress {found:?}");
    assert!(found.iter().zip(most).all(|(&found, most)| found <= most), "{found:?}");
    check_flat(&eval("--representation observations"), &golden);

    let logs = String::from_utf8(read(&format!("{domain}.jsonl"))).unwrap();
    for (log, curve) in logs.lines().zip(sandbox.json_lines("episodb reward db")) {
        let log: Value = serde_json::from_str(log).unwrap();
        let is_met = |step: &Value| step["reward"]["raw"] == 1.0 && log["meta"]["paraphrased"] == false;
        assert_eq!(
            curve["met"],
            Value::from_iter(log["trajectory"].as_array().unwrap().iter().map(is_met)),
            "{}",
            log["id"]
        );
    }
}

/// The reference cuts off an observation that is longer than the model's window, and episodb does not.
fn check_flat(measured: &Value, golden: &Value) {
    let (found, expected) = (number(&measured["epic"]), number(&golden["epic"]["flat"]["shaped"]));
    assert!((found - expected).abs() < 0.001, "{found} is not {expected}");
}

#[test]
#[ignore = "needs ../shared"]
fn blocksworld_scores_as_the_reference_does() {
    check_domain("blocksworld", [0.16, 0.28, 0.25]);
}

#[test]
#[ignore = "needs ../shared"]
fn textworld_scores_as_the_reference_does() {
    check_domain("textworld", [0.165, 0.205, 0.19]);
}

#[test]
#[ignore = "needs ../shared"]
fn scienceworld_is_scored_by_its_observations() {
    check_flat(&imported("scienceworld").json("episodb eval reward db"), &golden("scienceworld"));
}

#[test]
#[ignore = "needs ../shared"]
fn the_edge_cases_agree_unless_the_reference_loses_input() {
    let (sandbox, cases) = (Sandbox::new(), golden("edge_cases"));
    let cases = cases.as_array().unwrap();
    let query = |case: &Value| json!({"state": case["state"], "goal": case["goal"]}).to_string() + "\n";
    sandbox.write("cases", cases.iter().map(query).collect::<String>());
    let answers = sandbox.json_lines("episodb reward --queries cases --explain --paper");
    assert_eq!((cases.len(), answers.len()), (35, 35));
    for (case, answer) in cases.iter().zip(answers) {
        let agrees = (number(&answer["reward"]) - number(&case["score"])).abs() < 1e-4;
        let departure = DEPARTURES.iter().find(|(name, _)| case["name"] == *name);
        assert_eq!(agrees, departure.is_none(), "{case}\n{answer}\n{departure:?}");
        if agrees {
            let expected: Vec<f64> = serde_json::from_value(case["per_goal_object"].clone()).unwrap();
            assert_numbers(&column(answer["explanation"]["objects"].as_array().unwrap(), "score"), &expected);
        }
    }
}

#[test]
#[ignore = "needs the model"]
fn all_rules_but_the_papers_tell_red_on_blue_from_blue_on_red() {
    let sandbox = Sandbox::new();
    sandbox.write("goal", r#"{"tower": {"order": "The red block is on top of the blue block."}}"#);
    sandbox.write("swapped", r#"{"tower": {"order": "The blue block is on top of the red block."}}"#);
    sandbox.write("reworded", r#"{"tower": {"order": "The red block rests on the blue block."}}"#);
    let reward = |options| number(&sandbox.json(&format!("episodb reward --goal goal {options}"))["reward"]);
    assert!(reward("--state swapped") < reward("--state reworded"));
    assert!(reward("--state swapped --paper") > reward("--state reworded --paper"));
    assert!(reward("--state swapped --strict") < reward("--state reworded --strict"));
}

#[test]
#[ignore = "needs ../shared"]
fn states_from_the_results_of_tools_find_a_reservation_and_show_its_changes() {
    let sandbox = Sandbox::new();
    let logs: Value =
        serde_json::from_slice(&read("../public/tau-bench/gpt-4o-airline.tasks0-14.json")).unwrap();
    let chosen = |log: &&Value| log["trial"] == 0 && (log["task_id"] == 2 || log["task_id"] == 10);
    sandbox
        .write("in", Value::from_iter(logs.as_array().unwrap().iter().filter(chosen).cloned()).to_string());
    sandbox.write("q", r#"{"cabin": "basic_economy", "insurance": "no"}"#);
    sandbox.ok("episodb import db in --states-from-results");
    let hit = &sandbox.json("episodb match db --state q --explain")["hits"][0];
    assert_eq!(
        json!([hit["episode"], hit["met"], hit["explanation"]["objects"][0]["found"]]),
        json!(["10-trial-0", true, "reservation #HATHAT"])
    );
    let shown = sandbox.ok("episodb show db 2-trial-0");
    assert!(
        shown.contains("~ reservation JG7FMM, flights[0].price: 1859 → 140")
            && shown.contains("+ user omar_davis_3817"),
        "{shown}"
    );
}
