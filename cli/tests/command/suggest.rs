//! `suggest`, `eval suggest` and `tune`.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

fn actions(answer: &Value) -> Vec<&str> {
    answer["actions"].as_array().unwrap().iter().map(|one| one["action"].as_str().unwrap()).collect()
}

#[test]
fn votes_are_pooled_and_shown_with_their_evidence() {
    let sandbox = Sandbox::with_walks();
    let answer = sandbox.json("episodb suggest db --vector 1,0 --evidence 1 -k 1");
    let best = &answer["actions"][0];
    assert_eq!(
        (actions(&answer), &best["votes"], &answer["failed_left_out"]),
        (vec!["open gate 1"], &json!(2), &json!(1))
    );
    let [vote] = &best["evidence"].as_array().unwrap()[..] else { panic!("{best}") };
    assert_eq!(
        (&vote["episode"], &vote["step"], &vote["observation"]),
        (&json!("east"), &json!(0), &json!("a gate"))
    );
    assert!(vote["score"].as_f64() < best["score"].as_f64());

    let (shown, notes) =
        sandbox.run(0, "episodb suggest db --vector 1,0 --admissible 'open gate\u{1b} 9' --admissible dig");
    assert!(
        shown.starts_with("1. open gate\\u{1b} 9\n") && shown.contains("east, step 0: open gate 1"),
        "{shown}"
    );
    assert!(!shown.contains("dig") && notes.contains("1 failed episode left out"));
}

#[test]
fn each_line_of_a_file_has_its_own_admissible_actions() {
    let sandbox = Sandbox::with_walks();
    let lines = [
        json!({"vector": [0, 1], "admissible": ["follow road 7", "dig"]}),
        json!({"vector": [0, 1], "exclude": ["east"]}),
        json!({"vector": [0, 1], "admissible": []}),
    ];
    sandbox.write("in", lines.map(|line| line.to_string()).join("\n"));
    let answers = sandbox.json_lines("episodb suggest db --queries in -k 1 --horizon 2 --exact --threads 1");
    assert_eq!(
        answers.iter().map(actions).collect::<Vec<_>>(),
        [vec!["follow road 7"], vec!["follow wall"], vec![]]
    );
    sandbox.write("in", r#"{"vector": [0, 1], "admissible": "dig"}"#);
    sandbox.fails("episodb suggest db --queries in", "admissible");
}

#[test]
fn an_evaluation_leaves_out_a_whole_group() {
    let trial = |id, task, action| json!({"id": id, "metadata": {"task": task}, "steps": [{"vector": [1, task], "action": action}]});
    let trials = [trial("a", 0, "dig"), trial("b", 0, "dig"), trial("c", 9, "fly"), trial("d", 9, "fly")];
    let sandbox = Sandbox::with(&trials.map(|trial| trial.to_string()).join("\n"));
    for query in ["next", "suggest"] {
        assert_eq!(sandbox.json(&format!("episodb eval {query} db"))["action_accuracy"], 1.0);
        assert_eq!(sandbox.json(&format!("episodb eval {query} db --group-by task"))["action_accuracy"], 0.0);
        sandbox.fails(&format!("episodb eval {query} db --group-by tsak"), "no metadata \"tsak\"");
    }
}

#[test]
fn a_tuned_file_gives_whole_calls_with_their_confidence() {
    let chat = |number: usize| {
        let call = |tool: &str| json!({"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": tool, "arguments": json!({"parcel": format!("P{number}77")}).to_string()}}]});
        let result = |text: &str| json!({"role": "tool", "tool_call_id": "1", "content": text});
        vec![
            json!({"role": "user", "content": format!("Where is parcel P{number}77?")}),
            call("track"),
            result("lost"),
            call("resend"),
            result("sent"),
        ]
    };
    let sandbox = Sandbox::new();
    sandbox.write(
        "in",
        Vec::from_iter((10..40).map(|id| json!({"id": id, "messages": chat(id)}).to_string())).join("\n"),
    );
    sandbox.write("mine", json!(chat(99)[..3]).to_string());
    sandbox.ok("episodb import db in --model builtin");
    sandbox.fails("episodb suggest db --messages mine --min-confidence 0.8", "tuned");
    assert_eq!(sandbox.json("episodb eval suggest db")["calibration_error"], Value::Null);

    let tuning = sandbox.json("episodb tune db");
    assert_eq!(
        (&tuning["stored"], &tuning["suggest"]["after"], &tuning["steps"]),
        (&json!(true), &json!(1.0), &json!(60))
    );
    let answer = sandbox.json("episodb suggest db --messages mine --min-confidence 0.8");
    let best = &answer["actions"][0];
    assert_eq!(
        (actions(&answer), &best["arguments"], &best["missing"]),
        (vec!["resend"], &json!({"parcel": "P9977"}), &json!([]))
    );
    assert!(
        best["confidence"].as_f64() > Some(0.9) && best["sources"]["parcel"]["from"].is_string(),
        "{best}"
    );
    assert!(sandbox.ok("episodb suggest db --messages mine").contains("parcel: \"P9977\"  (the "));
    assert!(sandbox.ok("episodb suggest db --task 'Where is my parcel?'").contains("missing"));
    let scores = sandbox.json("episodb eval suggest db");
    assert_eq!([&scores["call_accuracy"], &scores["coverage_at_90"]], [1.0, 1.0]);
    assert!(scores["calibration_error"].as_f64().unwrap() < 0.1, "{scores}");

    assert!(sandbox.ok("episodb tune db --reset").contains("Removed"));
    assert_eq!(sandbox.json("episodb info db")["tuned"], false);
}

fn with_public(name: &str) -> Sandbox {
    let (sandbox, data) =
        (Sandbox::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data/public"));
    sandbox
        .ok(&format!("episodb import db {}", shlex::try_quote(data.join(name).to_str().unwrap()).unwrap()));
    sandbox
}

#[test]
#[ignore = "needs ../shared"]
fn it_names_the_next_action_as_often_as_the_top_hit_in_other_worlds() {
    for name in [
        "agenttraj/webshop_test.jsonl",
        "agenttraj/sciworld_val.jsonl",
        "scienceworld-gold/goldsequences-23-24.json",
    ] {
        let sandbox = with_public(name);
        let accuracy =
            |query| sandbox.json(&format!("episodb eval {query} db"))["action_accuracy"].as_f64().unwrap();
        let [next, suggest] = ["next", "suggest"].map(accuracy);
        println!("{name}: next {next:.3}, suggest {suggest:.3}");
        assert!(suggest >= next);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn it_names_the_next_tool_more_often_than_the_previous_tool_does() {
    let sandbox = with_public("tau-bench/gpt-4o-airline.tasks0-14.json");
    let scores = sandbox.json("episodb eval suggest db --include-failed --group-by task_id");
    let (episodes, mut pairs) = (sandbox.json_lines("episodb export db"), Vec::new());
    for episode in &episodes {
        let tools = episode["steps"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|step| step["action"].as_str()?.split(' ').next());
        pairs.extend(
            [""].into_iter()
                .chain(tools.clone())
                .zip(tools)
                .map(|pair| (&episode["metadata"]["task_id"], pair)),
        );
    }
    let is_guessed = |&&(task, (previous, tool)): &&(&Value, (&str, &str))| {
        let mut counts = BTreeMap::<_, usize>::new();
        for (_, (_, next)) in
            pairs.iter().filter(|&&(other, (before, _))| other != task && before == previous)
        {
            *counts.entry(*next).or_default() += 1;
        }
        counts.into_iter().max_by_key(|&(_, count)| count).is_some_and(|(guess, _)| guess == tool)
    };
    let guessed = pairs.iter().filter(is_guessed).count() as f64 / pairs.len() as f64;
    println!("{scores}; from the previous tool {guessed:.3}");
    assert_eq!(scores["steps"], pairs.len());
    assert!(scores["verb_accuracy"].as_f64().unwrap() > guessed + 0.1);
    assert!(scores["call_accuracy"].as_f64().unwrap() > 0.2);
    sandbox.ok("episodb tune db");
    let tuned = sandbox.json("episodb eval suggest db --include-failed --group-by task_id");
    println!("tuned {tuned}");
    assert!(tuned["calibration_error"].as_f64().unwrap() < 0.08);
}
