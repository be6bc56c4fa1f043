use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::json;

use crate::sandbox::{Sandbox, hit_ids, many_episodes};

#[test]
fn next_gives_the_best_step_of_each_episode_and_what_followed() {
    let sandbox = Sandbox::with_walks();
    let answer = sandbox.json("episodb next db --vector 1,0");
    let summary = |hit: &serde_json::Value| {
        json!(["episode", "step", "score", "task", "actions"].map(|name| &hit[name]))
    };
    assert_eq!(
        summary(&answer["hits"][0]),
        json!(["east", 0, 1.0, "go east", ["open gate 1", "follow road 1"]])
    );
    assert_eq!(summary(&answer["hits"][1]), json!(["north", 1, 0.8, "go north", ["open  gate 22"]]));
    assert_eq!(answer["hits"][1]["preceding"][0]["action"], "follow wall");
    assert_eq!((hit_ids(&answer).as_str(), &answer["failed_left_out"]), ("east north", &json!(1)));

    let short = sandbox.json("episodb next db --vector 1,0 --horizon 1 --preceding 0 --exact --threads 1");
    assert_eq!(
        (&short["hits"][0]["actions"], &short["hits"][1]["preceding"]),
        (&json!(["open gate 1"]), &json!([]))
    );
    assert_eq!(
        sandbox.ok("episodb --json next db --vector 1,0"),
        sandbox.ok("episodb next db --vector [1,0] --json")
    );
}

#[test]
fn next_is_readable() {
    let (stdout, stderr) = Sandbox::with_walks().run(0, "episodb next db --vector 0.8,0.6 -k 1");
    let expected = "\
1. go north
   episode  north, step 1 of 2, outcome 0.5
   score    1.000 (observation 1.00)
   after    follow wall
   saw      a door
   then     → open  gate 22
";
    assert_eq!(stdout, expected);
    assert_eq!(stderr, "note: 1 failed episode left out; --include-failed considers it\n");
}

#[test]
fn failed_episodes_are_counted_only_when_failure_alone_keeps_them_out() {
    let sandbox = Sandbox::with_walks();
    let cases = [
        ("--include-failed", "lost east north"),
        ("--failed", "lost"),
        ("--max-outcome 0.5", "lost north"),
        ("--meta kind=climb", "north"),
        ("--exclude lost", "east north"),
    ];
    for (flags, expected) in cases {
        let answer = sandbox.json(&format!("episodb next db --vector 0,-1 {flags}"));
        assert_eq!((hit_ids(&answer).as_str(), &answer["failed_left_out"]), (expected, &json!(0)), "{flags}");
    }
}

#[test]
fn weights_and_recency_change_the_order() {
    let sandbox = Sandbox::with_walks();
    let next = |flags| sandbox.hits(&format!("episodb next db --task-vector 0,1 --vector 1,0 {flags}"));
    assert_eq!(next(""), "north east");
    assert_eq!(next("--task-weight 0"), "east north");
    assert_eq!(next("--observation-weight 10"), "east north");
    assert_eq!(next("--task-weight 0 --half-life 100 --now 200 --recency-weight 1"), "north east");
    let recent = sandbox.json("episodb next db --vector 1,0 --half-life 100 --now 1970-01-01T00:03:20Z");
    assert_eq!(recent["hits"][0]["facets"]["recency"], 0.5);
}

#[test]
fn a_prompt_keeps_to_its_budget() {
    let sandbox = Sandbox::with_walks();
    let whole = sandbox.ok("episodb next db --vector 1,0 --prompt -k 2");
    assert!(
        whole.starts_with(r#"1. task "go east" (succeeded); step 0, saw "a gate""#)
            && whole.lines().count() == 2
    );
    let short = sandbox.json("episodb next db --vector 1,0 --prompt 80");
    assert_eq!(
        short["prompt"],
        "1. task \"go east\" (succeeded); step 0; then \"open gate 1\" -> \"follow road 1\"\n"
    );
}

#[test]
fn search_finds_steps_and_similar_finds_trajectories() {
    let sandbox = Sandbox::with_walks();
    let found = sandbox.json("episodb search db --vector -2,0 -k 1");
    let step = json!({"episode": "east", "score": 1.0, "task": "go east", "outcome": 1.0, "step": 2, "observation": "the end", "action": null});
    assert_eq!(found, json!({"hits": [step]}));
    assert_eq!(sandbox.hits("episodb search db --vector 1,0 --min-step 1"), "north east east");

    let similar = sandbox.json("episodb similar db --task-vector 0.6,0.8");
    assert_eq!(hit_ids(&similar), "north east lost");
    assert_eq!(similar["hits"][1]["steps"][2]["observation"], "the end");
    assert!(sandbox.ok("episodb similar db --task-vector 1,0").contains("→ follow road 1\n\n2. go north"));
    assert_eq!(sandbox.ok("episodb similar db --task-vector 1,0 --episode nobody"), "No hits.\n");
}

#[test]
fn each_filter_selects_what_it_says() {
    let sandbox = Sandbox::with_walks();
    let cases = [
        ("--min-outcome 0.5", "east north"),
        ("--min-outcome -1 --max-outcome 0.5", "north lost"),
        ("--failed", "lost"),
        ("--not-failed", "east north"),
        ("--meta level=1", "east lost"),
        ("--meta level=2.5", "north"),
        ("--meta lit=true --meta kind=walk", "east"),
        ("--meta kind=climb --meta kind=walk", "east north lost"),
        ("--min-meta level=2", "north"),
        ("--max-meta level=1", "east"),
        ("--since 200", "north lost"),
        ("--since 1970-01-01 --until 200", "east"),
        ("--min-step 2", "east"),
        ("--min-step 1 --max-step 0", ""),
        ("--episode lost --episode east", "east lost"),
        ("--exclude north", "east lost"),
    ];
    for (flags, expected) in cases {
        assert_eq!(sandbox.list(&format!("db {flags}")), expected, "{flags}");
        assert_eq!(
            sandbox.hits(&format!("episodb similar db --task-vector 1,0 {flags}")),
            expected,
            "{flags}"
        );
    }
}

#[test]
fn a_file_of_queries_gets_a_line_for_each() {
    let sandbox = Sandbox::with_walks();
    let queries = [
        r#"{"id": "q", "vector": [1, 0], "admissible": ["sit down"]}"#,
        r#"{"vector": [1, 0], "exclude": ["east", "lost"]}"#,
        r#"{"history": [[1, 0], [0, 1]]}"#,
    ];
    sandbox.write("queries", format!("\u{feff}{}", queries.join("\r\n\r\n")));
    let answers = sandbox.json_lines("cat queries | episodb next db --queries -");
    assert_eq!(answers.iter().map(hit_ids).collect::<Vec<_>>(), ["east north", "north", "north east"]);
    assert_eq!((&answers[0]["id"], &answers[1]["failed_left_out"]), (&json!("q"), &json!(0)));
    sandbox.fails("episodb search db --queries queries", r#"queries, line 5: the query has no "text", "obs"#);
}

#[test]
fn queries_are_answered_in_order_up_to_a_bad_one() {
    let sandbox = Sandbox::with(&many_episodes(3));
    let good: String = (0..700).map(|n| format!("{{\"vector\":[1,{}]}}\n", n % 3)).collect();
    for (bad, cause) in [(r#"{"vector":[1]}"#, "wrong dimension"), ("{]", "invalid JSON"), ("{}", "has no")] {
        sandbox.write("queries", format!("{good}{bad}\n{good}"));
        let (stdout, stderr) = sandbox.run(1, "episodb search db --queries queries -k 1 --json");
        let found: Vec<_> = stdout.lines().map(|line| hit_ids(&line.parse().unwrap())).collect();
        assert_eq!(found, (0..700).map(|n| format!("e{}", n % 3)).collect::<Vec<_>>());
        assert!(stderr.starts_with("error: queries, line 701: ") && stderr.contains(cause), "{stderr}");
    }
}

#[test]
fn eval_leaves_the_episode_out_and_ignores_digits_and_spacing() {
    let sandbox = Sandbox::with_walks();
    // Gate finds door (right), wall finds road (the verb is right), and road, door and fog find the wrong verb.
    let scores = sandbox.json("episodb eval next db --task-weight 0 --history-weight 0");
    assert_eq!(
        scores,
        json!({"action_accuracy": 0.2, "verb_accuracy": 0.4, "call_accuracy": null, "coverage_at_90": 0.0, "calibration_error": null, "steps": 5, "unanswered": 0})
    );
    sandbox.fails("episodb delete db east north && episodb eval next db", "nothing to evaluate");
}

#[test]
fn a_mistyped_path_creates_nothing() {
    let sandbox = Sandbox::new();
    let commands =
        ["info", "list", "export", "verify", "compact", "eval next", "delete --failed", "next --task t"];
    for command in commands {
        sandbox.fails(&format!("episodb {command} typo"), "there is no database at typo");
    }
    assert_eq!(sandbox.files(), [""; 0]);
}

#[test]
fn a_hit_says_how_its_episode_ended() {
    let attempt = |id, outcome: Option<f64>| json!({"id": id, "outcome": outcome, "unfinished": outcome.is_none(), "steps": [{"vector": [1, 0], "action": id}]});
    let episodes = [attempt("dither", None), attempt("fumble", Some(0.1)), attempt("win", Some(1.0))];
    let sandbox = Sandbox::with(&episodes.map(|episode| episode.to_string()).join("\n"));
    let answer = sandbox.json("episodb next db --vector 1,0");
    assert_eq!(
        (hit_ids(&answer).as_str(), &answer["hits"][2]["unfinished"]),
        ("win fumble dither", &json!(true))
    );
    for command in ["next db --prompt", "next db", "suggest db", "search db"] {
        let shown = sandbox.ok(&format!("episodb {command} --vector 1,0"));
        assert!(shown.contains("outcome 0.1") && shown.contains("unfinished"), "{shown}");
    }
}

#[test]
fn a_program_can_hold_the_command_open_and_sees_what_is_committed_meanwhile() {
    let sandbox = Sandbox::with_walks();
    let mut command = sandbox.shell("exec episodb search db --queries - --json -k 1");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut answers) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let mut ask = |line: &str| {
        writeln!(input, "{line}").unwrap();
        hit_ids(&serde_json::from_str(&answers.next().unwrap().unwrap()).unwrap())
    };
    assert_eq!(ask(r#"{"vector": [1, 0]}"#), "east");
    assert_eq!(ask(r#"{"vector": [1, 0], "k": 2, "filter": {"excluding": ["east"]}}"#), "north lost");
    sandbox.ok("episodb delete db east");
    assert_eq!(ask(r#"{"vector": [1, 0]}"#), "north");
    drop(input);
    assert!(child.wait().unwrap().success());
}
