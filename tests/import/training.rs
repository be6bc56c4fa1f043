//! Chats for fine-tuning.

use episodb::import::{Import, export_chats};
use episodb::{Database, Episode, Filter, Step};
use serde_json::{Value, json};

use crate::common::{episodes, fixture, imported, run};

fn chats(database: &Database) -> Vec<Value> {
    let mut bytes = Vec::new();
    let count = export_chats(&database.snapshot().unwrap(), &Filter::new(), &mut bytes).unwrap();
    let chats = Vec::from_iter(
        String::from_utf8(bytes).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()),
    );
    assert_eq!(count as usize, chats.len());
    chats
}

fn messages(steps: &[(&str, &str)]) -> Option<Value> {
    let database = Database::in_memory().unwrap();
    let steps = steps.iter().map(|&(seen, done)| Step::new().observation(seen).action(done));
    database.insert([Episode::new("e").task("Tidy up").steps(steps)]).unwrap();
    chats(&database).pop().map(|mut chat| chat["messages"].take())
}

#[test]
fn every_call_is_answered_and_the_agent_has_the_last_word() {
    for name in [
        "parallel_anthropic.json",
        "claude_code.jsonl",
        "codex.jsonl",
        "react.log",
        "swe_agent.traj",
        "otel.json",
    ] {
        let chats = chats(&imported(fixture(name)));
        assert!(!chats.is_empty(), "{name}");
        for chat in chats {
            let (messages, mut open) = (chat["messages"].as_array().unwrap(), Vec::new());
            for message in messages {
                if message["role"] == "tool" {
                    assert_eq!(open.remove(0), &message["tool_call_id"], "{name}");
                } else {
                    assert!(open.is_empty(), "{name}");
                    open.extend(
                        message["tool_calls"].as_array().into_iter().flatten().map(|call| &call["id"]),
                    );
                }
            }
            assert_eq!(
                [&messages[0]["role"], &messages.last().unwrap()["role"]],
                ["user", "assistant"],
                "{name}"
            );
        }
    }
}

#[test]
fn a_rejected_call_is_shown_and_not_learned() {
    let call =
        |id, name| json!({"id": id, "type": "function", "function": {"name": name, "arguments": "{}"}});
    let expected = json!([
        {"role": "user", "content": "Tidy up\n\nA mess"},
        {"role": "assistant", "tool_calls": [call("call_1_0", "fs_rm"), call("call_1_1", "ls")], "weight": 0},
        {"role": "tool", "tool_call_id": "call_1_0", "content": "Error: busy"},
        {"role": "tool", "tool_call_id": "call_1_1", "content": "a.txt"},
        {"role": "assistant", "content": "psql postgres://app:[redacted]@db"},
    ]);
    let steps = [
        ("A mess", "fs.rm {}\nls {}"),
        ("Error: busy\na.txt", "psql postgres://app:tr0ub4dor@db"),
        ("Done", ""),
    ];
    assert_eq!(messages(&steps), Some(expected));
    assert_eq!(messages(&[("A mess", "rm {}"), ("Error: busy", "")]), None);
}

#[test]
fn each_providers_prompts_are_kept_once_and_only_if_asked() {
    let (schema, turns) = (
        json!({"type": "object"}),
        json!([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes?"}]),
    );
    let function = json!({"name": "track", "parameters": schema});
    let tools = json!([{"type": "function", "function": function}]);
    let records = [
        json!({"id": "openai", "messages": [{"role": "system", "content": "Be brief."}, turns[0], turns[1]], "tools": tools}),
        json!({"id": "anthropic", "request": {"system": [{"type": "text", "text": "Be brief."}], "messages": turns, "tools": [{"name": "track", "input_schema": schema}]}}),
        json!({"id": "gemini", "systemInstruction": {"parts": [{"text": "Be brief."}]}, "contents": turns, "tools": [{"functionDeclarations": [function]}, {"googleSearch": {}}]}),
    ];
    let (file, database) =
        (records.map(|record| record.to_string()).join("\n"), Database::in_memory().unwrap());
    run(Import::new(), &database, &file).unwrap();
    assert!(episodes(&database).iter().all(|episode| episode.metadata.is_empty()));
    assert_eq!(run(Import::new().keep_prompts(true), &database, &file).unwrap().extended, 3);
    for chat in chats(&database) {
        assert_eq!(
            chat,
            json!({"messages": [{"role": "system", "content": "Be brief."}, turns[0], turns[1]], "tools": tools})
        );
    }
    let texts = episodb::unstable::texts(&database.snapshot().unwrap()).unwrap();
    assert_eq!(texts.iter().filter(|text| *text == "Be brief.").count(), 1);
}
