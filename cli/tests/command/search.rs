//! The search by words.

use serde_json::json;

use crate::sandbox::Sandbox;

const LOGS: &str = r#"{"id":"lint","task":"fix the style","steps":[{"action":"flake8 src/a/b.py","thought":"Lint first."},{"observation":"b.py:3: \u001b[31mE999\u001b[0m bad indent\n\u001b]0;x","action":"edit b.py"}]}
{"id":"trip","task":"book a flight","outcome":0,"steps":[{"observation":"{\"flight\": \"HAT136\"}","action":"pay"}]}"#;

fn with_logs(options: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in", LOGS);
    sandbox.ok(&format!("episodb import db in {options}"));
    sandbox
}

#[test]
fn a_hit_says_where_the_words_are_and_what_came_next() {
    let sandbox = with_logs("--model builtin");
    let hit = &sandbox.json("episodb search db 'e999 error' -k 1")["hits"][0];
    let fields = ["episode", "step", "field", "next_action"].map(|name| &hit[name]);
    assert_eq!(json!(fields), json!(["lint", 1, "observation", "edit b.py"]));
    assert!(hit["snippet"].as_str().unwrap().contains("E999") && hit["score"].as_f64() > Some(1.0));

    let shown = sandbox.ok("episodb search db E999 --words");
    assert!(shown.contains("«E999»") && shown.contains("→ edit b.py") && !shown.contains('\x1b'), "{shown}");
}

#[test]
fn fields_filters_and_requests_narrow_it() {
    let sandbox = with_logs("--no-model");
    let hits = |options: &str| sandbox.hits(&format!("episodb search db {options}"));
    assert_eq!(hits("'flight lint' --field thought,action"), "lint");
    assert_eq!(hits("'flight lint' --failed"), "trip");
    assert_eq!([hits("hat"), hits("'\"a flight\"'"), hits("'\"flight a\"'")], ["trip", "trip", ""]);
    assert_eq!([hits("'-a/b.py ('"), hits("'*'")], ["lint lint trip", ""]);

    sandbox.write("asked", r#"{"text":"flight","fields":["task"],"words":true}"#);
    assert_eq!(sandbox.json("episodb search db --queries asked")["hits"][0]["field"], "task");
    sandbox.write("asked", r#"{"observation":"flight","fields":["task"]}"#);
    sandbox.fails("episodb search db --queries asked", "not with an observation");
}

#[test]
fn words_alone_need_no_model() {
    let (sandbox, offline) = (with_logs(""), "HF_HUB_OFFLINE=1 HF_HUB_CACHE=none");
    assert_eq!(sandbox.hits(&format!("{offline} episodb search db hat136 --words")), "trip");
    sandbox.fails(&format!("{offline} episodb search db hat136"), "--words needs no model");
}
