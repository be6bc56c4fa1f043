use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, hit_ids};

/// One test, because embedding the episodes is slow.
#[test]
#[ignore = "needs ../shared"]
fn the_alfworld_episodes_answer_well() {
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data/public/alfworld-agentinstruct");
    let read = |name| fs::read(data.join(name)).unwrap_or_else(|error| panic!("{}: {error}", data.display()));
    let sandbox = Sandbox::new();
    sandbox.write("in", read("agentinstruct_trajectories.json"));
    sandbox.ok("episodb import db in");
    let info = sandbox.json("episodb info db");
    assert_eq!((&info["episodes"], &info["steps"]), (&json!(336), &json!(4542)));

    let question =
        "--task 'put a cool tomato in microwave' --observation 'On the countertop 2, you see a tomato 1.'";
    let answer = sandbox.json(&format!("episodb next db {question}"));
    let [best, second, third] = &answer["hits"].as_array().unwrap()[..] else { panic!("{answer}") };
    assert!(
        best["episode"] != second["episode"]
            && ![&best["episode"], &second["episode"]].contains(&&third["episode"])
    );
    assert!(best["task"].as_str().unwrap().contains("tomato"), "{best}");
    assert_eq!(best["actions"].as_array().unwrap().len(), 5);

    let scores = sandbox.json("episodb eval next db");
    assert_eq!(scores["steps"], 4542);
    assert!(scores["action_accuracy"].as_f64().unwrap() >= 0.66, "{scores}");
    let suggested = sandbox.json("episodb eval suggest db");
    assert!(suggested["action_accuracy"].as_f64().unwrap() >= 0.78, "{suggested}");

    let precision = precision_at_5(&sandbox, &serde_json::from_slice(&read("query_bank.json")).unwrap());
    println!("next {scores}, suggest {suggested}, precision@5 {precision}");
    assert!(precision >= 0.70);

    sandbox.ok("episodb export db | episodb import copy -");
    assert!(sandbox.ok("episodb export copy") == sandbox.ok("episodb export db"));
    assert_eq!(sandbox.json(&format!("episodb next copy {question}")), answer);

    let tuned = &sandbox.json("episodb tune db")["suggest"];
    println!("tuned {tuned}");
    assert!(tuned["after"].as_f64() >= Some(0.8) && tuned["calibration_error"].as_f64().unwrap() < 0.05);
}

fn precision_at_5(sandbox: &Sandbox, bank: &Value) -> f64 {
    let queries = bank["queries"].as_array().unwrap();
    sandbox.write(
        "queries",
        Value::from_iter(queries.iter().map(|query| json!({"task": query["query_text"]}))).to_string(),
    );
    let answers = sandbox.json_lines("episodb similar db --queries queries -k 5");
    let relevant_hits = |(query, answer): (&Value, &Value)| {
        let relevant = query["relevant_trajectories"].as_array().unwrap();
        hit_ids(answer)
            .split(' ')
            .filter(|&id| relevant.iter().any(|judged| judged["trajectory_id"] == id))
            .count()
    };
    queries.iter().zip(&answers).map(relevant_hits).sum::<usize>() as f64 / (5 * queries.len()) as f64
}
