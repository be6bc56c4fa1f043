//! `import --watch`, and the other options for the logs of working agents.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const LOG: &str = include_str!("../../../tests/import/fixtures/claude_code.jsonl");

#[test]
fn a_watch_stores_what_is_added_and_lets_others_write_meanwhile() {
    let sandbox = Sandbox::new();
    sandbox.ok("mkdir logs");
    let mut watch =
        sandbox.shell("exec episodb import db logs --watch --json").stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines();
    let mut next = || {
        let summary: Value = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
        ["episodes", "extended"].map(|count| summary[count].as_u64().unwrap())
    };
    let save = |text: &str| {
        sandbox.write("next", text);
        sandbox.ok("mv next logs/s.jsonl");
    };
    assert_eq!(next(), [0, 0]);
    save(&LOG[..LOG.find("Shall I").unwrap()]);
    assert_eq!(next(), [1, 0]);
    sandbox.ok(r#"echo '{"id":"mine","steps":[]}' | episodb import db - && episodb compact db"#);
    save(LOG);
    assert_eq!(next(), [1, 1]);
    watch.kill().and_then(|()| watch.wait()).unwrap();
    assert_eq!(
        (sandbox.list("db"), &sandbox.json("episodb info db")["model"]),
        ("a mine j".into(), &json!("builtin"))
    );

    sandbox.fails("episodb import db absent --watch", "cannot read absent");
    sandbox.fails("episodb import db - --watch", "cannot be watched");
}

#[test]
fn a_dry_run_shows_the_commonest_actions_and_the_outcomes() {
    let sandbox = Sandbox::new();
    sandbox.write("in", LOG);
    let shown = sandbox.ok("episodb import db in --dry-run");
    let expected = "Commonest actions: respond (3), Bash (1), Read (1).\n\
        Outcomes: 0 (0%) succeeded, 0 (0%) failed, 2 (100%) with none.\n";
    assert!(shown.contains(expected), "{shown}");
    let summary = sandbox.json("episodb import db in --dry-run");
    assert_eq!(
        (&summary["actions"][0], &summary["outcomes"]["none"]),
        (&json!({"action": "respond", "count": 3}), &json!(2))
    );
}

#[test]
fn secrets_are_counted_kept_on_request_and_taken_out_of_a_copy() {
    let sandbox = Sandbox::new();
    sandbox.write("in", LOG.replace("E0425", "ftp://me:hunter22@host B-1234"));
    let holds = |file: &str| {
        ["hunter22", "B-1234"].map(|secret| String::from_utf8_lossy(&sandbox.read(file)).contains(secret))
    };
    assert!(sandbox.ok("episodb import default in").ends_with(" Redacted 1 secret.\n"));
    assert_eq!(sandbox.json("episodb import more in --secret-pattern 'B-[0-9]+'")["secrets"], 2);
    sandbox.ok("episodb import kept in --keep-secrets && episodb copy kept plain");
    assert_eq!(
        sandbox.ok("episodb copy kept clean --redact --secret-pattern 'B-[0-9]+'"),
        "Copied 2 episodes. Redacted 2 secrets.\n"
    );
    assert_eq!(
        ["default", "more", "plain", "clean"].map(holds),
        [[false, true], [false; 2], [true; 2], [false; 2]]
    );
    assert_eq!(sandbox.ok("episodb export clean"), sandbox.ok("episodb export more"));
    sandbox.fails("episodb import db in --secret-pattern '['", "unclosed character class");
}
