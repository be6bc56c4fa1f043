//! The logs of Claude Code, Codex and Gemini CLI.

use std::fs;

use episodb::import::Import;
use episodb::{Database, Value};
use serde_json::{Value as Json, json};

use crate::common::{episodes, fixture, ids, imported, notes, store, story, survey};

/// Claude Code's records, each as its id, its parent's, its type and its content. `extra` is added to each.
fn claude(records: &[(&str, &str, &str, Json)], extra: Json) -> String {
    let line = |((uuid, parent, kind, content), second): (&(&str, &str, &str, Json), u32)| {
        let mut record = json!({"type": kind, "uuid": uuid, "parentUuid": parent, "sessionId": "s",
            "timestamp": 1_769_850_000 + second, "message": {"id": uuid, "role": kind, "content": content}});
        record.as_object_mut().unwrap().extend(extra.as_object().cloned().unwrap_or_default());
        format!("{record}\n")
    };
    records.iter().zip(0..).map(line).collect()
}

/// A chat in which each record follows the one before, and the agent's begin with `>`.
fn in_turn(texts: &[&str]) -> String {
    let names = Vec::from_iter((0..=texts.len()).map(|number| number.to_string()));
    let record = |(at, text): (usize, &&str)| match text.strip_prefix('>') {
        Some(reply) => (&*names[at + 1], &*names[at], "assistant", json!(reply)),
        None => (&*names[at + 1], &*names[at], "user", json!(text)),
    };
    claude(&Vec::from_iter(texts.iter().enumerate().map(record)), json!({}))
}

fn tasks(file: impl AsRef<[u8]>) -> Vec<String> {
    episodes(&imported(file)).into_iter().map(|episode| episode.task.text.unwrap_or_default()).collect()
}

#[test]
fn a_chat_is_cut_at_requests_and_the_blocks_of_a_reply_are_one_step() {
    let database = imported(fixture("claude_code.jsonl"));
    let expected = [
        "Fix the build",
        "Fix the build | Looking. | Read {}\nBash {}",
        "fn main\n[error] E0425 | - | respond {\"content\":\"Shall I?\"}",
        r#"yes | - | respond {"content":"Fixed."}"#,
        "Add a test",
        r#"Add a test | - | respond {"content":"Added."}"#,
    ];
    assert_eq!(story(&database), expected);
    assert_eq!(ids(&database), ["a", "j"]);
}

#[test]
fn each_agent_gives_the_same_steps_with_its_chat_and_the_built_in_model() {
    for (name, agent, project) in [
        ("claude_code", "claude-code", "/app"),
        ("codex", "codex", "/app"),
        ("gemini_cli", "gemini-cli", "p"),
    ] {
        let file = fixture(format!("{name}.jsonl"));
        assert_eq!(survey(&file).unwrap().embedder().unwrap(), Some("builtin"));
        let episode = &episodes(&imported(file))[0];
        let about = ["agent", "chat", "project", "model"].map(|key| episode.metadata[key].to_string());
        assert_eq!(about, [agent, "s", project, "m"]);
        assert_eq!(
            (episode.task.text.as_deref(), episode.start_time),
            (Some("Fix the build"), Some(1_769_850_001.0))
        );
        assert!(matches!(episode.metadata["end_time"], Value::Float(end) if end > 1_769_850_001.0));
        assert!(episode.steps[0].thought.as_ref().unwrap().contains("Look"), "{name}");
        assert!(episode.steps[1].observation.text.as_ref().unwrap().ends_with("[error] E0425"), "{name}");
        assert_eq!(episode.outcome, None);
    }
}

#[test]
fn what_the_program_inserts_is_no_task() {
    let inserted = [
        "<system-reminder>Mind the list.</system-reminder>",
        "<bash-input>ls</bash-input>",
        "<task-notification>Done.</task-notification>",
        "<something_new_context>Hello.</something_new_context>",
        "This session is being continued from a previous conversation that ran out.",
        "[Request interrupted by user for tool use]",
        "Go ahead, please!",
    ];
    for text in inserted {
        assert_eq!(tasks(in_turn(&["Tidy up", ">On it.", text, ">Done."])), ["Tidy up"], "{text}");
    }
    for text in ["<context>A shop.</context>", "Thanks. Now add a test", "继续添加测试"] {
        assert_eq!(tasks(in_turn(&["Tidy up", ">On it.", text, ">Done."])), ["Tidy up", text]);
    }
    let opened = "<ide_opened_file>a.rs</ide_opened_file>\nRename it\n<system-reminder>Hm.</system-reminder>";
    assert_eq!(tasks(in_turn(&[opened, ">Done."])), ["Rename it"]);
}

#[test]
fn a_slash_command_begins_an_episode_only_if_the_agent_works_on_it() {
    let command = |name: &str, given: &str| {
        format!("<command-name>{name}</command-name>\n<command-args>{given}</command-args>")
    };
    let (model, review) = (command("/model", "fast"), command("/review", "the parser"));
    let output = "<local-command-stdout>Set.</local-command-stdout>";
    let chat = [
        &model, output, "Tidy up", ">On it.", &model, output, "continue", ">Done.", &review, ">Fine.", &model,
    ];
    assert_eq!(tasks(in_turn(&chat)), ["Tidy up", "/review the parser"]);
}

#[test]
fn only_the_live_branch_is_kept_but_a_broken_chain_loses_nothing() {
    let said = |uuid, parent, kind, text: &str| (uuid, parent, kind, json!(text));
    let records = [
        said("a", "", "user", "First"),
        said("b", "a", "assistant", "One."),
        said("c", "b", "user", "Abandoned"),
        said("d", "c", "assistant", "Two."),
        said("e", "b", "user", "Second"),
        said("f", "e", "assistant", "Three."),
        said("g", "elsewhere", "user", "Third"),
        said("h", "g", "assistant", "Four."),
    ];
    let file = claude(&records, json!({}));
    assert_eq!(tasks(&file), ["First", "Second", "Third"]);
    assert_eq!(notes(file), "left out: messages that were rewound (2)");

    let codex = String::from_utf8(fixture("codex.jsonl")).unwrap();
    let turn = codex.lines().skip(2).collect::<Vec<_>>().join("\n");
    let undo = r#"{"type":"event_msg","payload":{"type":"thread_rolled_back","num_turns":1}}"#;
    let file = [&codex, &turn.replace("Fix the", "Break the"), undo, &turn.replace("Fix the", "Test the")]
        .join("\n");
    assert_eq!(tasks(file), ["Fix the build", "Test the build"]);

    let gemini = String::from_utf8(fixture("gemini_cli.jsonl")).unwrap()
        + r#"{"id":"x","type":"user","content":"Break it"} {"id":"y","type":"gemini","content":"Broken."} {"$rewindTo":"x"}"#;
    assert_eq!(tasks(gemini), ["Fix the build"]);
}

#[test]
fn a_subagent_is_an_episode_that_names_its_parent_in_either_place() {
    let records = [("x", "", "user", json!("Explore")), ("y", "x", "assistant", json!("Found."))];
    let helper = claude(&records, json!({"isSidechain": true, "timestamp": 1_769_850_005}));
    let parent = String::from_utf8(fixture("claude_code.jsonl")).unwrap();
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir_all(folder.path().join("s/tool-results")).unwrap();
    for (name, content) in [("s.jsonl", &*parent), ("s/agent.jsonl", &helper), ("s/tool-results/1.json", "{")]
    {
        fs::write(folder.path().join(name), content).unwrap();
    }
    let (mut import, apart) = (Import::new(), Database::in_memory().unwrap());
    import.add_file(folder.path()).unwrap();
    store(&import, &apart).unwrap();
    let later = imported(&parent);
    store(&survey(&helper).unwrap(), &later).unwrap();
    for database in [apart, later, imported(parent + &helper)] {
        let all = episodes(&database);
        let helper = all.iter().find(|episode| episode.id == "x").unwrap();
        assert_eq!(
            (all.len(), &helper.metadata["parent"], &helper.metadata["subagent"]),
            (3, &"a".into(), &true.into())
        );
    }
}

#[test]
fn records_of_new_types_are_counted_wherever_they_stand() {
    let chat = in_turn(&["Tidy up", ">Done."]);
    let file = format!("{{\"type\":\"mood\"}}\n{chat}{{\"type\":\"mood\",\"uuid\":\"m\"}}\n");
    assert_eq!(tasks(&file), ["Tidy up"]);
    assert_eq!(notes(file), "skipped as bookkeeping: mood (2)");
    assert!(survey(r#"{"type":"mood"}"#).is_err());
}

#[test]
fn a_log_that_is_too_large_to_hold_reads_the_same() {
    let padding = format!(r#"{{"padding":"{}","type":"user""#, "x".repeat(8 << 20));
    let file = String::from_utf8(fixture("claude_code.jsonl")).unwrap();
    assert_eq!(episodes(&imported(file.replace(r#"{"type":"user""#, &padding))), episodes(&imported(file)));
}

#[test]
fn a_request_that_was_called_off_is_no_part_of_the_next() {
    assert_eq!(
        tasks(in_turn(&["Drop it all", "[Request interrupted by user]", "/compact", "List it", ">Done."])),
        ["List it"]
    );
    assert_eq!(
        tasks(in_turn(&["See the log", "Fix it", ">Which way?", "2", ">Done."])),
        ["See the log\nFix it"]
    );
}

#[test]
fn codex_gives_each_thing_that_it_inserts_a_block() {
    let blocks = [
        "<new_list>a</new_list>",
        "# AGENTS.md instructions for /app",
        "<image name=a>",
        "# Files:\n## My request:\nFix it",
    ];
    let content = json!(blocks.map(|text| json!({"type": "input_text", "text": text})));
    let log = String::from_utf8(fixture("codex.jsonl")).unwrap();
    assert_eq!(tasks(log.replace(r#""Fix the build""#, &content.to_string())), ["Fix it"]);
}
