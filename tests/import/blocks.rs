//! The blocks of a message's content.

use crate::common::{imported, notes, story};

fn after_question(messages: &str) -> String {
    format!(r#"{{"messages":[{{"role":"user","content":[{{"text":"Q"}}]}},{messages}]}}"#)
}

#[test]
fn every_provider_gives_the_same_steps_and_marks_a_failed_call() {
    let providers = [
        r#"{"role":"assistant","content":[{"type":"thinking","thinking":"Hm."},
            {"type":"tool_use","id":"a","name":"f","input":{}},{"type":"tool_use","id":"b","name":"g","input":{}}]},
           {"role":"user","content":[{"type":"tool_result","tool_use_id":"b","content":"G","is_error":true},
            {"type":"tool_result","tool_use_id":"a","content":"F"}]}"#,
        r#"{"role":"assistant","content":[{"reasoningContent":{"reasoningText":{"text":"Hm."}}},
            {"toolUse":{"toolUseId":"a","name":"f","input":{}}},{"toolUse":{"toolUseId":"b","name":"g","input":{}}}]},
           {"role":"user","content":[{"toolResult":{"toolUseId":"b","content":[{"text":"G"}],"status":"error"}},
            {"toolResult":{"toolUseId":"a","content":[{"text":"F"}]}}]}"#,
        r#"{"role":"assistant","content":[{"type":"reasoning","text":"Hm."},
            {"type":"tool-call","toolCallId":"a","toolName":"f","input":{}},
            {"type":"tool-call","toolCallId":"b","toolName":"g","args":{}}]},
           {"role":"tool","content":[{"type":"tool-result","toolCallId":"b","output":{"type":"error-text","value":"G"}},
            {"type":"tool-result","toolCallId":"a","result":"F"}]}"#,
    ];
    for messages in providers {
        let expected = ["Q", "Q | Hm. | f {}\ng {}", "F\n[error] G | - | -"];
        assert_eq!(story(&imported(after_question(messages))), expected, "{messages}");
    }
}

#[test]
fn an_unknown_block_is_kept_if_the_agent_did_it_and_is_counted() {
    let file = after_question(
        r#"{"role":"assistant","content":[{"type":"container_upload","file_id":"c"},{"type":"compaction","content":"So far"},
            {"type":"sketch","lines":3},{"type":"invoke","id":"i","input":{"n":1}}]}"#,
    );
    assert_eq!(story(&imported(&file)), ["Q", r#"Q | {"lines":3,"type":"sketch"} | invoke {"n":1}"#]);
    let expected = "kept as text, being of an unknown type: invoke (1), sketch (1)\n\
        skipped as bookkeeping: compaction (1), container_upload (1)";
    assert_eq!(notes(file), expected);
}

#[test]
fn the_tools_that_a_provider_runs_keep_what_they_were_given_and_got() {
    let file = after_question(
        r#"{"type":"mcp_list_tools","tools":[{"name":"roll"}]},{"type":"item_reference","id":"r"},{"type":"ping","id":"p"},
        {"type":"web_search_call","id":"w","action":{"query":"rain","sources":[{"url":"u"}]}},
        {"type":"code_interpreter_call","code":"1+1","container_id":"c","outputs":[{"type":"logs","logs":"2"}]},
        {"type":"file_search_call","queries":["tea"],"status":"completed","results":[{"filename":"f","text":"Steep."}]},
        {"type":"mcp_call","name":"roll","arguments":"{\"sides\":6}","error":"no dice"},
        {"type":"image_generation_call","result":"aGVsbG8="},{"type":"teleport","action":{"to":"Mars"}}"#,
    );
    let expected = [
        "Q",
        r#"Q | - | web_search {"query":"rain"}"#,
        r#"[{"url":"u"}] | - | code_interpreter {"code":"1+1"}"#,
        r#"{"logs":"2","type":"logs"} | - | file_search {"queries":["tea"]}"#,
        r#"[{"filename":"f","text":"Steep."}] | - | roll {"sides":6}"#,
        "[error] no dice | - | image_generation {}",
        r#"[image] | - | teleport {"to":"Mars"}"#,
    ];
    assert_eq!(story(&imported(&file)), expected);
    assert!(
        notes(file).ends_with(
            "teleport (1)\nskipped as bookkeeping: item_reference (1), mcp_list_tools (1), ping (1)"
        )
    );
}

#[test]
fn half_of_a_character_becomes_a_replacement_wherever_it_is() {
    let file = after_question(
        r#"{"role":"assistant","tool_calls":[{"name":"say","arguments":"{\"\\udc00\":\"\\ud83d\\ude00\\ud83d\"}"}]},
        {"role":"tool","content":"done \ud83d, not \\ud83d"}"#,
    );
    let expected = ["Q", "Q | - | say {\"\u{fffd}\":\"😀\u{fffd}\"}", "done \u{fffd}, not \\ud83d | - | -"];
    assert_eq!(story(&imported(file)), expected);
}

#[test]
fn a_tools_records_are_not_taken_for_media() {
    let records = r#"{"source":"a.md","type":"document"},{"data":{"n":1},"type":"user_profile"}"#;
    let told = story(&imported(after_question(&format!(r#"{{"role":"tool","content":[{records}]}}"#))));
    assert_eq!(told[1], format!("Q\n{} | - | -", records.replace("},{", "}\n{")));
}

#[test]
fn cited_text_is_one_text_and_what_is_encrypted_is_dropped() {
    let message = r#"{"role":"assistant","content":[{"type":"server_tool_use","id":"s","name":"search"},
        {"type":"web_search_tool_result","tool_use_id":"s","content":[{"type":"hit","url":"u","encrypted_content":"x"}]},
        {"type":"text","text":"It is "},{"type":"text","text":"blue","citations":[{}]},{"type":"text","text":"."}]}"#;
    let last = r#"{"type":"hit","url":"u"} | - | respond {"content":"It is blue."}"#;
    assert_eq!(story(&imported(after_question(message))), ["Q", "Q | - | search {}", last]);
}

#[test]
fn an_empty_text_hides_nothing_and_adds_nothing() {
    for fields in [r#""content":"","refusal":"No""#, r#""content":[{"type":"text","text":null},"No"]"#] {
        let file = after_question(&format!(r#"{{"role":"assistant",{fields}}}"#));
        assert_eq!(story(&imported(file)), ["Q", r#"Q | - | respond {"content":"No"}"#]);
    }
}
