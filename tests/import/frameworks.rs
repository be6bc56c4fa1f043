//! Agent frameworks' own records, actions that are written as text, and evaluations.

use std::fs;

use episodb::Database;
use episodb::import::{Field, Import};

use crate::common::{chat, episodes, exported, fixture, imported, notes, run, store, story, utf16};

const FRAMEWORKS: [&str; 9] = [
    "langchain.json",
    "adk.json",
    "pydantic_ai.json",
    "vercel.json",
    "smolagents.json",
    "openhands.json",
    "openhands_sdk.jsonl",
    "agent_data_protocol.json",
    "otel.json",
];
const WEATHER: [&str; 3] = ["Weather?", "Weather? | - | sky {}", r#"rain | - | respond {"content":"Wet."}"#];

fn folder(files: &[(&str, &str)]) -> Database {
    let (folder, mut import, database) =
        (tempfile::tempdir().unwrap(), Import::new(), Database::in_memory().unwrap());
    for (name, content) in files {
        fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        fs::write(folder.path().join(name), content).unwrap();
    }
    import.add_file(folder.path()).unwrap();
    store(&import, &database).map(|_| database).unwrap()
}

#[test]
fn every_framework_gives_the_same_steps() {
    for name in FRAMEWORKS {
        assert_eq!(story(&imported(fixture(name))), WEATHER, "{name}");
    }
}

#[test]
fn a_log_reads_the_same_however_it_was_saved() {
    let others = [
        "claude_code.jsonl",
        "codex.jsonl",
        "gemini_cli.jsonl",
        "langsmith.jsonl",
        "langfuse.json",
        "inspect.json",
    ];
    for name in FRAMEWORKS.into_iter().chain(others) {
        let text = String::from_utf8(fixture(name)).unwrap();
        let values: Vec<serde_json::Value> =
            text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let copies = [
            format!("\u{feff}{}", text.replace('\n', "\r\n\r\n")).into_bytes(),
            utf16(text.trim_end(), u16::to_le_bytes),
            values.iter().map(|value| format!("{value:#}\n")).collect::<String>().into_bytes(),
            serde_json::to_vec_pretty(&values).unwrap(),
        ];
        let expected = exported(&imported(&text));
        copies
            .iter()
            .enumerate()
            .for_each(|(copy, bytes)| assert_eq!(exported(&imported(bytes)), expected, "{name} {copy}"));
    }
}

#[test]
fn events_in_a_file_each_are_one_episode_in_the_order_of_their_numbers() {
    let events = String::from_utf8(fixture("openhands_sdk.jsonl")).unwrap();
    let names = ["c/events/8.json", "c/events/9.json", "c/events/10.json", "c/events/11.json"];
    assert_eq!(story(&folder(&Vec::from_iter(names.into_iter().zip(events.lines())))), WEATHER);
}

#[test]
fn an_action_in_the_text_is_taken_out_of_it() {
    let cases = [
        (
            "Hm.\n<function=f>\n<parameter=b>\n  x\n</parameter>\n<parameter=a>1</parameter>\n</function>",
            "R",
            r#"f {"a":"1","b":"  x"}"#,
        ),
        ("Hm.\n<function=f>\n<parameter=a>cut", "R", r#"f {"a":"cut"}"#),
        ("Hm.\n<tool_call><function=f>{\"a\": 1}</function></tool_call>", "R", r#"f {"a":1}"#),
        ("Hm. <execute>ls</execute>", "R", "ls"),
        ("Hm.\n<execute_bash>\nls", "R", "ls"),
        ("Hm.\n```mswea_bash_command\nls\n```", "R", "ls"),
        (
            "Hm.\n```bash\ncat <<E\n```py\nx\n```\nE\n```",
            "<returncode>0</returncode>",
            "cat <<E\n```py\nx\n```\nE",
        ),
        ("Hm.\n<code>\nprint(1)\n</code>", "Observation: 1", "print(1)"),
        (
            "Hm.\n<read_file>\n<path>a</path>\n</read_file>\n[Response interrupted by a tool use result.]",
            "[read_file for 'a'] Result:",
            r#"read_file {"path":"a"}"#,
        ),
    ];
    for (reply, result, action) in cases {
        let told = story(&imported(chat(&[("human", "Q"), ("gpt", reply), ("human", result)])));
        assert_eq!(told[1], format!("Q | Hm. | {action}"));
    }
}

#[test]
fn code_that_a_reply_only_shows_stays_a_reply() {
    for reply in [
        "Try:\n```bash\nls\n```",
        "<user_config>\n<a>1</a>\n</user_config>",
        "Use an <execute> block.",
        "`<function=f>…</function>`",
    ] {
        let file = chat(&[("human", "Q"), ("gpt", reply), ("human", "That worked, thanks.")]);
        assert!(story(&imported(&file))[1].starts_with("Q | - | respond "), "{reply}");
        assert_eq!(notes(file), "");
    }
}

#[test]
fn a_frameworks_prompt_is_not_the_task() {
    let prompts = [
        "Please solve this issue: Fix it\n\nYou can execute bash commands and edit files.\n\n## Rules",
        "Please fix the following issue for the repository in /w.\n\n# Problem Statement\nFix it\n\nIMPORTANT: You should ONLY act.",
        "The toolkit for python contains the following functions.\n\nlook(at: str) -> str\n    Looks.\n    \n    Closely.\n\nFix it",
    ];
    for prompt in prompts {
        assert_eq!(story(&imported(chat(&[("human", prompt), ("gpt", "Done.")])))[0], "Fix it");
    }
    let role_first =
        chat(&[("human", "You are a careful engineer. Always test."), ("human", "Fix it"), ("gpt", "Done.")]);
    assert_eq!(story(&imported(role_first))[0], "Fix it");
    let typed = "Please solve this issue: it is slow";
    assert_eq!(story(&imported(chat(&[("human", typed), ("gpt", "Done.")])))[0], typed);
}

#[test]
fn a_likely_misreading_is_noted_with_the_option_that_mends_it() {
    let rules = "Work in the shell, and take care. ".repeat(8);
    let run_of = |task| {
        chat(&[("human", &format!("{rules}Job: {task}")), ("gpt", "Hm. RUN(ls)"), ("human", "exit code 0")])
    };
    let file = ["sweep", "dust", "mop"].map(run_of).join("\n");
    let said = notes(&file);
    assert!(
        said.contains("--action-pattern")
            && said.contains("3 of 3 episodes")
            && said.contains("--task-pattern"),
        "{said}"
    );

    let import = Import::new().task_pattern("Job: (.*)").unwrap().action_pattern(r"RUN\((.*?)\)").unwrap();
    let database = Database::in_memory().unwrap();
    let summary = run(import, &database, file).unwrap();
    assert_eq!((summary.notes, summary.actions), (vec![], vec![("ls".to_owned(), 3)]));
    assert_eq!(story(&database)[..2], ["sweep".to_owned(), format!("{rules}Job: sweep | Hm. | ls")]);
    assert!(Import::new().task_pattern("(").unwrap_err().to_string().contains("unclosed group"));
}

#[test]
fn an_inspect_log_gives_its_scores_and_never_its_answers() {
    for name in ["inspect.json", "inspect.eval"] {
        let database = imported(fixture(name));
        assert_eq!(story(&database), ["2+2? = 0.5", "Think. 2+2? | - | add {}", "[error] no terms | - | -"]);
        assert_eq!(episodes(&database)[0].id, "e-1-epoch-2");
        assert!(!exported(&database).contains("four"));
    }
    let two = String::from_utf8(fixture("inspect.json"))
        .unwrap()
        .replace(r#""four"}}"#, r#""four"},"judge":{"value":"I"}}"#);
    let database = Database::in_memory().unwrap();
    run(Import::new().field(Field::Outcome, "judge"), &database, two).unwrap();
    assert_eq!(episodes(&database)[0].outcome, Some(0.0));
}

#[test]
fn a_harbor_trial_is_read_once_with_its_verdict() {
    let run = |id: &str| {
        format!(
            r#"{{"schema_version":"ATIF-v1.6","session_id":"{id}","steps":[{{"source":"user","message":"{id}"}}]}}"#
        )
    };
    let database = folder(&[
        ("a/agent/trajectory.json", &run("A")),
        ("a/agent/sessions/s.jsonl", &String::from_utf8(fixture("claude_code.jsonl")).unwrap()),
        ("a/result.json", r#"{"task_name":"t","verifier_result":{"rewards":{"reward":0.0,"style":1}}}"#),
        ("b/agent/trajectory.json", &run("B")),
        ("b/result.json", r#"{"verifier_result":null}"#),
    ]);
    assert_eq!(story(&database), ["A = 0", "A | - | -", "B", "B | - | -"]);
}
