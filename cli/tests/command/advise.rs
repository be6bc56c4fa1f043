//! Briefings, messages, scopes and chats, from the command line and through MCP.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const CHAT: &str = r#"{"id":"monday","reward":1,"tools":[{"name":"track","input_schema":{}}],"messages":[
{"role":"system","content":"Be brief."},{"role":"user","content":"Where is my order A-1042?"},
{"role":"assistant","tool_calls":[{"id":"c","function":{"name":"track","arguments":"{\"order_id\":\"A-1042\"}"}}]},
{"role":"tool","tool_call_id":"c","content":"In transit"},{"role":"assistant","content":"On its way."}]}"#;
const TODAY: &str = r#"[{"role":"user","content":"Where is my order B-7731?"}]"#;

fn with_chat(options: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("chat", CHAT);
    sandbox.write("today", TODAY);
    sandbox.ok(&format!("episodb import db chat --model builtin {options}"));
    sandbox
}

#[test]
fn messages_come_from_a_file_standard_input_or_a_request() {
    let sandbox = with_chat("");
    sandbox.write("request", format!(r#"{{"messages":{TODAY}}}"#));
    let answer = sandbox.json("episodb advise db --messages today");
    let (prompt, precedent) = (answer["prompt"].as_str().unwrap(), &answer["precedents"][0]);
    assert!(prompt.contains(r#"track {"order_id":"<order_id>"} -> "In transit""#), "{prompt}");
    assert_eq!(
        [&precedent["episode"], &precedent["step"], &precedent["kind"]],
        [&json!("monday"), &json!(0), &json!("worked")]
    );
    assert_eq!(sandbox.json("episodb advise db --queries request"), answer);
    assert_eq!(sandbox.ok("episodb advise db --messages - < request"), prompt);
    assert!(sandbox.ok("episodb advise db --messages today --no-placeholders").contains("A-1042"));
    for query in ["next", "similar"] {
        assert_eq!(sandbox.hits(&format!("episodb {query} db --messages today")), "monday");
        assert_eq!(sandbox.hits(&format!("episodb {query} db --messages today --min-score 0.99")), "");
    }
    assert_eq!(sandbox.json("episodb suggest db --messages today --min-score 2")["actions"], json!([]));
    assert_eq!(
        sandbox.json("episodb advise db --task 'boil an egg'"),
        json!({"precedents": [], "prompt": ""})
    );
    sandbox.fails(
        "sed s/monday/friday/ chat | cat chat - | episodb advise db --messages -",
        "one conversation, found 2",
    );
}

#[test]
fn a_scope_confines_each_command() {
    let sandbox = with_chat("--scope tenant=acme");
    sandbox.ok("sed s/monday/friday/ chat | episodb import db - --scope tenant=globex");
    assert_eq!(sandbox.list("db --scope tenant=acme"), "monday");
    assert_eq!(sandbox.hits("episodb search db transit --words --scope tenant=globex"), "friday");
    assert_eq!(sandbox.json("episodb info db --scope tenant=acme")["episodes"], 1);
    assert!(
        !sandbox
            .ok("episodb export db --scope tenant=acme; episodb report db -o - --scope tenant=acme")
            .contains("friday")
    );
    sandbox.fails("episodb show db friday --scope tenant=acme", "no episode");
    sandbox.fails("episodb import db chat --scope tenant=globex --on-conflict replace", "duplicate id");
    assert_eq!(
        sandbox.json("episodb import db chat --scope tenant=globex --on-conflict keep")["conflicting"],
        1
    );
    sandbox.fails("episodb list db --scope tenant=", "blank");
    sandbox.ok("episodb copy db own --scope tenant=acme; episodb delete db --all --scope tenant=acme");
    assert_eq!([sandbox.list("own"), sandbox.list("db")], ["monday", "friday"]);
}

#[test]
fn kept_prompts_are_exported_and_never_found() {
    let sandbox = with_chat("--keep-prompts");
    let chat: Value =
        serde_json::from_str(&sandbox.ok("episodb export db --format openai --min-outcome 1")).unwrap();
    assert_eq!(chat["messages"][0], json!({"role": "system", "content": "Be brief."}));
    assert_eq!(chat["tools"], json!([{"type": "function", "function": {"name": "track", "parameters": {}}}]));
    assert_eq!(sandbox.hits("episodb search db brief --words"), "");
    assert_eq!(sandbox.ok("episodb export db --format openai --failed"), "");
}

#[test]
fn the_server_answers_a_line_with_a_line_and_ends_with_its_input() {
    let sandbox = with_chat("");
    let mut server =
        sandbox.shell("episodb mcp db").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut lines) =
        (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()).lines());
    let mut ask = |method: &str, params: Value| {
        writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params}))
            .unwrap();
        serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap()["result"].take()
    };
    let client = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    assert_eq!(ask("initialize", client)["serverInfo"]["name"], "episodb");
    let answer = ask("tools/call", json!({"name": "advise", "arguments": {"task": "Where is my order?"}}));
    assert!(answer["content"][0]["text"].as_str().unwrap().contains("In transit"), "{answer}");
    drop(input);
    assert!(server.wait().unwrap().success());
    sandbox.fails("episodb mcp other --read-only", "no database");
    sandbox.fails("episodb mcp other --watch nowhere", "cannot watch nowhere");
    assert!(!sandbox.path("other").exists());
}

#[test]
#[ignore = "needs the Python package mcp"]
fn the_official_client_uses_every_tool() {
    let sandbox = Sandbox::new();
    sandbox.write("client.py", include_str!("mcp_client.py"));
    sandbox.ok("python3 client.py");
}
