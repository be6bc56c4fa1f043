//! `factorize`, against a mock server.

use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::time::Duration;

use episodb::{Database, Step, limits};
use serde_json::{Value, json};

use crate::mock::{KEY, Kind, Mock, Reply, Request, closed_port, reasoning, sensible};
use crate::sandbox::Sandbox;

const PATIENCE: Duration = Duration::from_secs(60);

/// An episode of two steps for each name, about a thing of that name.
fn episodes(names: &str) -> String {
    let episode = |name| {
        let steps = json!([
            {"observation": format!("{name} is dirty"), "action": "wash", "thought": "hm", "time": 5.0},
            {"observation": format!("{name} is clean"), "reward": 1.0, "progress": 1.0},
        ]);
        let task = format!("{name} is clean");
        json!({"id": name, "task": task, "outcome": 1.0, "metadata": {"room": 2}, "steps": steps}).to_string()
    };
    names.split(' ').map(episode).collect()
}

fn with_episodes(names: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in", episodes(names));
    sandbox.ok("episodb import db in --no-model");
    sandbox
}

fn factorize(url: &str, options: &str) -> String {
    format!(
        "export EPISODB_LLM_KEY={KEY} EPISODB_EMBED_URL={url}; exec episodb factorize db --url {url} --llm tiny {options}"
    )
}

fn report(sandbox: &Sandbox, status: i32, script: &str) -> Value {
    serde_json::from_str(&sandbox.run(status, &format!("{script} --json")).0).unwrap()
}

fn export(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.json_lines("episodb export db")
}

/// The episodes whose last step has a state, between spaces.
fn factorized(sandbox: &Sandbox) -> String {
    let mut episodes = export(sandbox);
    episodes.retain(|episode| episode["steps"].as_array().unwrap().last().unwrap().get("state").is_some());
    episodes.iter().map(|episode| episode["id"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

fn state(name: &str, status: &str) -> Value {
    json!([{"object": {name: [{"status": format!("{name} is {status}")}]}}])
}

fn is_about(request: &Request, name: &str) -> bool {
    request.text.contains(&format!("{name} is "))
}

#[test]
fn states_and_goals_are_added_and_nothing_else_changes() {
    let supplied = r#"{"id":"cup","task":"cup is clean","task_vector":[0,1],"start_time":3,"unfinished":true,"steps":[
        {"observation":"cup is dirty","vector":[1,0],"action":"wash","action_vector":[0,1]},{"observation":"cup is clean"}]}"#;
    let (sandbox, mock) = (Sandbox::with(&(episodes("mug") + supplied)), Mock::new(sensible));
    let mut expected = export(&sandbox);
    for (episode, name) in expected.iter_mut().zip(["mug", "cup"]) {
        episode["steps"][0]["state"] = state(name, "dirty");
        episode["steps"][0]["goal"] = state(name, "clean");
        episode["steps"][1]["state"] = state(name, "clean");
    }
    assert_eq!(sandbox.json(&factorize(&mock.url, ""))["factorized"], 2);
    assert_eq!(export(&sandbox), expected);
    assert!(mock.take_requests().iter().all(|request| request.head.contains(KEY)));
    assert!(!String::from_utf8_lossy(&sandbox.read("db")).contains(KEY));
    sandbox.ok("episodb verify db");

    let before = sandbox.read("db");
    assert_eq!(sandbox.json(&factorize(&mock.url, ""))["skipped"], 2);
    assert!(mock.take_requests().is_empty() && sandbox.read("db") == before);

    let mut transaction = Database::open(sandbox.path("db")).unwrap().write().unwrap();
    transaction.append("cup", Step::new().observation("cup is dry")).unwrap();
    transaction.commit().unwrap();
    sandbox.ok(&factorize(&mock.url, ""));
    assert_eq!(
        (mock.take_requests().len(), &export(&sandbox)[1]["steps"][2]["state"]),
        (3, &state("cup", "dry"))
    );
}

#[test]
fn a_reasoning_model_needs_no_option() {
    let mock = Mock::new(|request| reasoning(request).unwrap_or_else(|| sensible(request)));
    let sandbox = with_episodes("mug cup pan");
    sandbox.ok(&factorize(&mock.url, ""));
    assert_eq!(factorized(&sandbox), "mug cup pan");
}

#[test]
fn several_episodes_are_under_way_at_once() {
    let together = Barrier::new(3);
    let mock = Mock::new(move |request| {
        together.wait();
        sensible(request)
    });
    let sandbox = with_episodes("mug cup pan");
    sandbox.ok(&factorize(&mock.url, "--jobs 3 --timeout 60 --retries 0"));
    assert_eq!(factorized(&sandbox), "mug cup pan");
}

#[test]
fn an_unusable_reply_fails_its_episode_alone() {
    let faults = [
        ("junk", Reply::saying("Certainly!"), "is not the JSON asked for"),
        ("long", Reply::choice(json!({"content": "{"}), "length"), "cut off"),
        ("huge", Reply::error(400, "past the context\x1b[2J"), "past the context"),
        ("bad", Reply::error(500, "no parse"), "no parse"),
        ("slow", Reply::raw("").then_hang(), "did not answer"),
    ];
    let replies = faults.clone();
    let mock = Mock::new(move |request| {
        let fault =
            replies.iter().find(|(name, ..)| request.kind() == Kind::Merge && is_about(request, name));
        fault.map_or_else(|| sensible(request), |(_, reply, _)| reply.clone())
    });
    let sandbox = with_episodes("slow junk long mug huge bad cup");
    let before = export(&sandbox);
    let (stdout, stderr) = sandbox.run(1, &factorize(&mock.url, "--timeout 2 --retries 0"));
    assert_eq!(stdout, "Factorized 2 episodes; 0 needed nothing, 5 failed, 0 not reached.\n");
    for (name, _, cause) in faults {
        let start = format!("episode {name} failed: step 1: ");
        assert!(stderr.lines().any(|line| line.starts_with(&start) && line.contains(cause)), "{stderr}");
    }
    assert_eq!(export(&sandbox).iter().filter(|episode| before.contains(episode)).count(), 5);

    let again = sandbox.json(&factorize(&Mock::new(sensible).url, ""));
    assert_eq!(again, json!({"factorized": 5, "skipped": 2, "failed": [], "remaining": 0}));
}

#[test]
fn a_state_past_the_limits_fails_its_episode_alone() {
    let attributes = vec![json!({"key": "k", "value": "v"}); limits::ATTRIBUTES + 1];
    let bloated = Reply::saying(json!({"objects": [{"name": "mug", "attributes": attributes}]}));
    let mock =
        Mock::new(move |request| if is_about(request, "mug") { bloated.clone() } else { sensible(request) });
    let sandbox = with_episodes("mug cup");
    sandbox.fails(&factorize(&mock.url, "--jobs 1"), "over the limit");
    assert_eq!(factorized(&sandbox), "cup");
}

#[test]
fn a_fault_of_the_server_stops_the_run() {
    let sandbox = with_episodes("a b c d e f g h i j k l");
    let faults = [
        (Reply::error(401, KEY), "check EPISODB_LLM_KEY"),
        (Reply::error(404, "no model tiny"), "no model tiny"),
        (Reply::error(400, "no response_format here"), "even a trivial request fails"),
        (Reply::error(429, "out of credit").header("retry-after: 3600"), "a wait of 3600 s"),
        (Reply::status(200, "<html>"), "is malformed"),
    ];
    for (fault, cause) in faults {
        let mock = Mock::replying([fault]);
        let (stdout, stderr) = sandbox.run(1, &factorize(&mock.url, "--jobs 2"));
        assert!(
            stderr.contains(cause) && !stderr.contains(KEY) && stdout.contains("12 not reached"),
            "{stderr}"
        );
        assert!(mock.take_requests().len() <= 4, "{cause}");
    }
    let (url, _reserved) = closed_port();
    sandbox.fails(&factorize(&url, ""), "cannot reach");
}

#[test]
fn an_interrupted_run_resumes() {
    // Not INT, which a process started in the background ignores.
    for (signal, options) in [("TERM", ""), ("KILL", ""), ("KILL", "--redo")] {
        let (sandbox, steady) = (with_episodes("mug cup pan pot"), Mock::new(sensible));
        if options == "--redo" {
            sandbox.ok(&factorize(&steady.url, ""));
            steady.take_requests();
        }
        // One job begins the third episode only when the first is committed, and the second handed over.
        let (reached, waiting) = mpsc::channel();
        let stalling = Mock::new(move |request| match is_about(request, "pan") {
            true => reached.send(()).map(|()| Reply::raw("").then_hang()).unwrap(),
            false => sensible(request),
        });
        let script = factorize(&stalling.url, &format!("--jobs 1 {options}"));
        let mut run = sandbox.shell(&script).stdout(Stdio::null()).spawn().unwrap();
        waiting.recv_timeout(PATIENCE).unwrap();
        sandbox.ok(&format!("kill -{signal} {}", run.id()));
        assert_eq!(run.wait().unwrap().code(), None);

        sandbox.ok(&factorize(&steady.url, options));
        let requests = steady.take_requests();
        let asked = ["mug", "pan", "pot"].map(|name| requests.iter().any(|request| is_about(request, name)));
        assert_eq!((asked, factorized(&sandbox).as_str()), ([false, true, true], "mug cup pan pot"));
    }
}

#[test]
fn other_writers_are_neither_blocked_nor_overwritten() {
    let sandbox = with_episodes("mug cup pan");
    let database = Database::open(sandbox.path("db")).unwrap();
    let mock = Mock::new(move |request| {
        let mut transaction = database.write().unwrap();
        if is_about(request, "mug") {
            transaction.set_outcome("mug", 0.25).unwrap();
        } else if is_about(request, "cup") {
            transaction.delete("cup").unwrap();
        }
        transaction.commit().unwrap();
        sensible(request)
    });
    let failed = json!([{"episode": "mug", "cause": "another writer changed it meanwhile"}]);
    let expected = json!({"factorized": 1, "skipped": 1, "failed": failed, "remaining": 0});
    assert_eq!(report(&sandbox, 1, &factorize(&mock.url, "")), expected);
    assert_eq!((sandbox.list("db").as_str(), factorized(&sandbox).as_str()), ("mug pan", "pan"));
    sandbox.ok(&factorize(&mock.url, ""));
    assert_eq!((&export(&sandbox)[0]["outcome"], factorized(&sandbox).as_str()), (&json!(0.25), "mug pan"));
}

#[test]
fn new_phrases_are_embedded_with_the_lock_released() {
    let sandbox = Sandbox::new();
    sandbox.write("in", episodes("mug"));
    let steady = Mock::new(sensible);
    sandbox.ok(&format!("EPISODB_EMBED_URL={} episodb import db in --model server:tiny", steady.url));

    let database = Database::open(sandbox.path("db")).unwrap().with_busy_timeout(Duration::ZERO);
    let (blocked, embedded) = (Arc::new(AtomicBool::new(false)), Arc::new(Mutex::new(Vec::new())));
    let mock = Mock::new({
        let (blocked, embedded) = (blocked.clone(), embedded.clone());
        move |request| {
            blocked.fetch_or(database.write().is_err(), Ordering::Relaxed);
            if request.kind() == Kind::Embed {
                embedded.lock().unwrap().push(request.inputs().join(", "));
            }
            sensible(request)
        }
    });
    sandbox.fails(
        &factorize(&mock.url, "").replace("EPISODB_EMBED_URL=", "EPISODB_EMBED_URL= UNUSED="),
        "set EPISODB_EMBED_URL",
    );
    assert!(mock.take_requests().is_empty());
    sandbox.ok(&factorize(&mock.url, ""));
    assert!(!blocked.load(Ordering::Relaxed));
    assert_eq!(embedded.lock().unwrap().last().unwrap(), "mug, status");
    assert_eq!(factorized(&sandbox), "mug");
    sandbox.ok("episodb verify db");
}

#[test]
fn redo_replaces_states_and_goals_once_for_each_label() {
    let step = json!({"observation": "mug is dirty", "state": state("old", "here"), "progress": 0.5});
    let episode =
        |id| json!({"id": id, "task": "mug is clean", "goal": state("old", "gone"), "steps": [step]});
    let (sandbox, mock) = (Sandbox::new(), Mock::new(sensible));
    sandbox.write("in", format!("{}{}", episode("redone"), episode("spared")));
    sandbox.ok("episodb import db in --no-model");
    let before = export(&sandbox);
    let count = |options| sandbox.json(&factorize(&mock.url, options))["factorized"].clone();
    assert_eq!(count(""), 0);
    sandbox.fails(&factorize(&mock.url, "--redo --exclude spaerd"), "there is no episode");
    sandbox.fails(&factorize(&Mock::replying([Reply::saying("?")]).url, "--redo"), "2 episodes failed");
    assert_eq!(export(&sandbox), before);

    assert_eq!(count("--redo --exclude spared"), 1);
    assert!(!mock.take_requests().iter().any(|request| is_about(request, "old")));
    let [redone, spared] = &export(&sandbox)[..] else { panic!() };
    let step = json!({"observation": "mug is dirty", "state": state("mug", "dirty"), "goal": state("mug", "clean"), "progress": 0.5});
    assert_eq!((&redone["steps"][0], redone.get("goal"), spared), (&step, None, &before[1]));
    assert_eq!(["--redo", "--redo", "--redo=again"].map(count), [1, 0, 2]);
}

#[test]
fn missing_or_unsafe_settings_are_named() {
    let sandbox = with_episodes("mug");
    let mock = Mock::new(sensible);
    let bare = "EPISODB_LLM= EPISODB_LLM_URL= episodb factorize db";
    sandbox.fails(&format!("{bare} --llm tiny"), "name a server with --url");
    sandbox.fails(&format!("{bare} --url {}", mock.url), "name a language model");
    let stderr = sandbox.run(1, &factorize(&mock.url.replace("//", "//me:hunter2@"), "")).1;
    assert!(stderr.contains("password") && !stderr.contains("hunter2"), "{stderr}");
    for mistake in ["--jobs 0", "--timeout 0", "--max-tokens 0", "--temperature nan"] {
        sandbox.run(2, &factorize(&mock.url, mistake));
    }
    // A proxy is not for this machine's own servers.
    let (proxy, _reserved) = closed_port();
    sandbox.ok(&format!(
        "NO_PROXY= ALL_PROXY={proxy} EPISODB_LLM=tiny EPISODB_LLM_URL={} episodb factorize db",
        mock.url
    ));
}

#[test]
fn the_states_can_be_measured_against_labels() {
    let (sandbox, mock) = (Sandbox::new(), Mock::new(sensible));
    let step = |observation, shaped| json!({"action": "wash", "observation": observation, "reward": {"raw": shaped, "shaped": shaped}, "state": state("old", "here")});
    let line = |id, last| json!({"id": id, "task_id": "t", "goal_description": "mug is clean", "goal": state("old", "gone"), "trajectory": [step("mug is dirty", 0), last]});
    sandbox.write(
        "in",
        format!(
            "{}{}",
            line("t_positive", step("mug is clean", 1)),
            line("t_negative_0", step("mug is dirty", 0))
        ),
    );
    let episodb = format!("EPISODB_EMBED_URL={} episodb", mock.url);
    sandbox.ok(&format!("{episodb} import db in --model server:tiny"));
    let epic = || sandbox.json(&format!("{episodb} eval reward db"))["epic"].as_f64().unwrap();
    assert!(epic() > 0.7);
    sandbox.ok(&factorize(&mock.url, "--redo"));
    assert!(epic() < 0.01);
}
