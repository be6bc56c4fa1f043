//! `--model server:NAME`, against a mock server.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use crate::mock::{KEY, Mock, Reply, embeddings, letter_counts, sensible, with_context};
use crate::sandbox::Sandbox;

const TASKS: &str = r#"{"id":"tea","task":"make tea","steps":[]} {"id":"zoo","task":"visit zoo","steps":[]}"#;

fn at(mock: &Mock) -> String {
    format!("export EPISODB_EMBED_URL={} EPISODB_EMBED_KEY={KEY};", mock.url)
}

fn imported(mock: &Mock) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in", TASKS);
    let report = sandbox.json(&format!("{} episodb import db in --model server:tiny:1b", at(mock)));
    assert_eq!(report["model"], "server:tiny:1b");
    sandbox
}

#[test]
fn a_file_made_on_one_server_is_queried_on_another() {
    let (first, second) = (Mock::new(sensible), Mock::new(sensible));
    let sandbox = imported(&first);
    assert!(
        first
            .take_requests()
            .iter()
            .all(|request| request.head.contains(KEY) && request.body["model"] == "tiny:1b")
    );
    let bytes = String::from_utf8_lossy(&sandbox.read("db")).into_owned();
    assert!(!bytes.contains(KEY) && !bytes.contains("127.0.0.1"));

    assert_eq!(sandbox.hits(&format!("{} episodb similar db --task 'make tea'", at(&second))), "tea zoo");
    assert!(second.take_requests().is_empty());
    assert_eq!(sandbox.hits(&format!("{} episodb similar db --task ooze", at(&second))), "zoo tea");
    let again = sandbox.json(&format!("{} episodb export db | episodb import again -", at(&second)));
    assert_eq!(again["model"], "server:tiny:1b");
    sandbox.fails("EPISODB_EMBED_URL= episodb similar db --task ooze", "set EPISODB_EMBED_URL");
}

#[test]
fn any_other_model_is_refused() {
    let same = Mock::new(sensible);
    let sandbox = imported(&same);
    sandbox.fails(
        &format!("{} episodb similar db --task ooze --model server:large", at(&same)),
        "wrong embedder",
    );
    let shorter = Mock::new(|request| embeddings(request, |text| letter_counts(text)[..9].to_vec()));
    let namesake =
        Mock::new(|request| embeddings(request, |text| letter_counts(text).into_iter().rev().collect()));
    sandbox.write("more", r#"{"task":"new","steps":[]}"#);
    for mock in [shorter, namesake] {
        for command in
            ["similar db --task ooze", "similar db --task ooze --model server:tiny:1b", "import db more"]
        {
            sandbox.fails(&format!("{} episodb {command}", at(&mock)), "wrong embedder");
        }
    }
}

#[test]
fn a_server_that_fails_midway_leaves_no_file() {
    let mock = Mock::new(|request| match request.inputs().contains(&"make tea") {
        true => Reply::error(400, "input too long"),
        false => sensible(request),
    });
    let sandbox = Sandbox::new();
    sandbox.write("in", TASKS);
    sandbox.fails(&format!("{} EPISODB_MODEL=server:tiny episodb import db in", at(&mock)), "input too long");
    assert_eq!(sandbox.files(), ["in"]);
}

#[test]
fn a_rate_limit_is_shown_and_sat_out() {
    let is_limited = AtomicBool::new(true);
    let mock = Mock::new(move |request| match is_limited.swap(false, Ordering::Relaxed) {
        true => Reply::error(429, "slow down"),
        false => sensible(request),
    });
    let sandbox = Sandbox::new();
    sandbox.write("in", TASKS);
    let stderr = sandbox.run(0, &format!("{} episodb import db in --model server:tiny", at(&mock))).1;
    assert!(stderr.starts_with("note: the server limits the rate of requests (429); waiting 0."), "{stderr}");
}

#[test]
fn a_file_keeps_its_windows_on_a_server_of_another_context() {
    let (long, short) = (with_context(2046, None), with_context(510, Some(400)));
    let sandbox = Sandbox::new();
    let episode = |id, task: &str| json!({"id": id, "task": task, "steps": []}).to_string();
    sandbox.write("in", episode("tea", "tea") + &episode("zoo", &("[1,2],".repeat(150) + "zoo")));
    for (db, maker, reader) in [("long", &long, &short), ("short", &short, &long)] {
        sandbox.ok(&format!("{} episodb import {db} in --model server:tiny", at(maker)));
        for model in ["", "--model server:tiny"] {
            assert_eq!(
                sandbox.hits(&format!("{} episodb similar {db} --task ooze {model}", at(reader))),
                "zoo tea"
            );
        }
    }
    sandbox.fails(
        "episodb delete long tea && episodb delete short zoo && episodb merge long short",
        "wrong embedder",
    );
}

#[test]
fn a_proxy_that_cannot_be_used_is_named_and_not_repeated() {
    let sandbox = imported(&Mock::new(sensible));
    let settings = "no_proxy= NO_PROXY= https_proxy=ftp://me:hunter2@127.0.0.1:1 EPISODB_EMBED_URL=https://model.invalid";
    let stderr = sandbox.run(1, &format!("{settings} episodb similar db --task ooze")).1;
    assert!(stderr.contains("https_proxy is not the address") && !stderr.contains("hunter2"), "{stderr}");
}

#[test]
fn a_text_that_was_deleted_is_not_sent_to_check_the_model() {
    let mock = Mock::new(sensible);
    let sandbox = imported(&mock);
    mock.take_requests();
    let ask = r#"echo '{"task": "visit zoo"}'; until [ -s answers ]; do sleep 0.05; done"#;
    let then = r#"episodb delete db tea >&2; echo '{"task": "ooze"}'"#;
    sandbox.run(0, &format!("{} ({ask}; {then}) | episodb similar db --queries - > answers", at(&mock)));
    let requests = mock.take_requests();
    let sent: Vec<_> = requests.iter().flat_map(|request| request.inputs()).collect();
    assert!(sent.contains(&"visit zoo") && !sent.contains(&"make tea"), "{sent:?}");
}
