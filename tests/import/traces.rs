//! OpenTelemetry's, LangSmith's and Langfuse's traces.

use episodb::Database;
use episodb::import::{Field, Import};
use serde_json::{Value, json};

use crate::common::{episodes, fixture, imported, notes, run, store, story};

fn span(id: u64, parent: u64, attributes: Value) -> String {
    let time = |second: u64| (1_769_850_000 + second) * 1_000_000_000;
    let span = json!({"traceId": "t", "spanId": id.to_string(), "parentSpanId": parent.to_string(),
        "startTimeUnixNano": time(2 * id), "endTimeUnixNano": time(2 * id + 1), "attributes": attributes});
    format!("{span}\n")
}

/// A call of a model. The last message is its reply.
fn call(id: u64, parent: u64, messages: &[&Value]) -> String {
    let (reply, asked) = messages.split_last().unwrap();
    span(
        id,
        parent,
        json!({"gen_ai.input.messages": json!(asked).to_string(), "gen_ai.output.messages": [reply]}),
    )
}

fn said(role: &str, text: &str) -> Value {
    json!({"role": role, "content": text})
}

fn calling(tool: &str) -> Value {
    json!({"role": "assistant", "tool_calls": [{"name": tool}]})
}

#[test]
fn spans_may_come_in_any_order_and_in_several_files() {
    let (ask, rain, wet) = (said("user", "Weather?"), said("tool", "rain"), said("assistant", "Wet."));
    let (inner, sky, look) = (said("user", "Look up"), calling("sky"), calling("look"));
    let mut spans = [
        span(1, 0, json!({"gen_ai.operation.name": "invoke_agent"})),
        call(2, 1, &[&said("system", "Guard."), &ask, &said("assistant", "It is safe.")]),
        call(3, 1, &[&ask, &sky]),
        span(4, 1, json!({"gen_ai.tool.name": "sky", "gen_ai.tool.call.result": "rain"})),
        call(5, 4, &[&inner, &look]),
        span(6, 4, json!({"gen_ai.tool.name": "look", "gen_ai.tool.call.result": "grey"})),
        call(7, 1, &[&ask, &sky, &rain, &wet]),
    ];
    let expected = [
        "Weather?",
        "Weather? | It is safe. | sky {}",
        r#"rain | - | respond {"content":"Wet."}"#,
        "Look up",
        "Look up | - | look {}",
        "grey | - | -",
    ];
    let growing = Database::in_memory().unwrap();
    let as_they_end = [1, 2, 4, 5, 3, 6, 0].map(|span| spans[span].as_str());
    (1..=spans.len())
        .for_each(|count| drop(run(Import::new(), &growing, as_they_end[..count].concat()).unwrap()));
    assert_eq!(story(&growing), expected);

    let mut random = fastrand::Rng::with_seed(0);
    for _ in 0..20 {
        random.shuffle(&mut spans);
        let (mut import, database) = (Import::new(), Database::in_memory().unwrap());
        spans.chunks(3).for_each(|file| import.add_reader("f", file.concat().as_bytes()).unwrap());
        store(&import, &database).unwrap();
        assert_eq!(story(&database), expected);
        assert_eq!(episodes(&database)[1].metadata["parent"], "t".into());
    }
}

#[test]
fn a_trace_of_a_long_chat_is_about_its_own_request() {
    let chat = [
        said("user", "Hello?"),
        said("assistant", "Yes?"),
        said("user", "Weather?"),
        said("assistant", "Wet."),
    ];
    let alone = call(2, 1, &chat.each_ref());
    assert_eq!(story(&imported(&alone)).len(), 3);
    let within = span(1, 0, json!({})) + &alone;
    assert_eq!(story(&imported(&within)), ["Weather?", r#"Weather? | - | respond {"content":"Wet."}"#]);
    assert_eq!(notes(within), "left out: replies from before a trace began (1)");
}

#[test]
fn a_history_that_is_trimmed_or_retried_is_taken_once() {
    let [rules, ask, one, two] = [("system", "Be kind."), ("user", "Count"), ("tool", "1"), ("tool", "2")]
        .map(|(role, text)| said(role, text));
    let (first, second) = (calling("first"), calling("second"));
    let file = [
        span(1, 0, json!({"gen_ai.input.messages": [&rules, &ask]})),
        call(2, 0, &[&rules, &ask, &first]),
        call(3, 0, &[&rules, &ask, &first, &one, &second]),
        call(4, 0, &[&rules, &second, &two, &said("assistant", "Two.")]),
    ];
    let expected =
        ["Count", "Count | - | first {}", "1 | - | second {}", r#"2 | - | respond {"content":"Two."}"#];
    assert_eq!(story(&imported(file.concat())), expected);
}

#[test]
fn messages_may_be_a_spans_events() {
    let event = |name: &str, key: &str, content: Value| json!({"name": name, "attributes": {key: content.to_string()}});
    let events = [
        event("gen_ai.user.message", "content", json!([{"text": "Weather?"}])),
        event("gen_ai.choice", "message", json!([{"toolUse": {"name": "sky", "input": {}}}])),
    ];
    let span = json!({"context": {"trace_id": "t", "span_id": "a"}, "attributes": {"gen_ai.operation.name": "chat"}, "events": events});
    assert_eq!(story(&imported(span.to_string())), ["Weather?", "Weather? | - | sky {}"]);
}

#[test]
fn a_trace_without_content_is_noted() {
    assert_eq!(
        notes(span(1, 0, json!({"http.method": "GET"}))),
        "left out: traces with no messages or tool calls (1)"
    );
}

#[test]
fn a_score_is_the_outcome_if_it_is_named_like_one_or_by_the_caller() {
    assert_eq!(
        story(&imported(fixture("langsmith.jsonl"))),
        ["Weather? = 0", "Weather? | - | sky {}", "rain | - | -"]
    );
    let file = String::from_utf8(fixture("langfuse.json")).unwrap();
    let expected =
        ["Weather? = 1", r#"Weather? | - | sky {"at":9}"#, r#"[error] fog | - | respond {"content":"Wet."}"#];
    assert_eq!(story(&imported(&file)), expected);

    let file = file.replace("resolved", "tone");
    assert_eq!(story(&imported(&file))[0], "Weather?");
    assert!(notes(&file).contains("no score is plainly the outcome"));
    let database = Database::in_memory().unwrap();
    run(Import::new().field(Field::Outcome, "tone"), &database, file).unwrap();
    assert_eq!(story(&database), expected);
}

#[test]
fn a_score_that_comes_later_is_added() {
    let file = String::from_utf8(fixture("langfuse.json")).unwrap();
    let database = imported(file.replace("resolved", "tone"));
    assert_eq!(run(Import::new(), &database, &file).unwrap().extended, 1);
    assert_eq!(story(&database), story(&imported(file)));
}

#[test]
fn feedback_may_come_alone_and_be_corrected() {
    let (database, feedback) =
        (imported(fixture("langsmith.jsonl")), r#"{"run_id":"t","key":"correctness","score":1}"#);
    assert_eq!([(); 2].map(|()| run(Import::new(), &database, feedback).unwrap().extended), [1, 0]);
    assert_eq!(story(&database), ["Weather? = 1", "Weather? | - | sky {}", "rain | - | -"]);
    assert_eq!(notes(feedback), "left out: scores of unknown traces (1)");
}

#[test]
fn the_call_that_answers_the_user_is_the_episode_and_no_other_is_lost() {
    let lone = |id, asked, reply| call(id, 0, &[&said("user", asked), &said("assistant", reply)]);
    let tool = span(1, 0, json!({"gen_ai.tool.name": "sky", "gen_ai.tool.call.result": "rain"}));
    let lone_calls = [
        lone(2, "Weather?", "Wet."),
        lone(3, "Give a title to: Weather?", "Rain"),
        lone(4, "Translate the menu", "Menü"),
    ];
    let other = ["Translate the menu", r#"Translate the menu | - | respond {"content":"Menü"}"#];
    let main = ["Weather?", r#"Weather? | Rain | respond {"content":"Wet."}"#];
    let root = span(9, 0, json!({})).replace(r#""parentSpanId":"0","#, "");
    assert_eq!(story(&imported(lone_calls.concat() + &root)), [main, other].concat());
    // Until the root has come, what the last call belongs to may be still to come.
    assert_eq!(story(&imported(lone_calls.concat())), main);
    assert!(notes(lone_calls.concat()).contains("lone calls of traces that have no root yet (1)"));
    assert_eq!(story(&imported(tool + &lone_calls[0]))[1], "Weather? | - | sky {}");
}

#[test]
fn a_later_part_of_a_trace_does_not_erase_an_earlier_one() {
    let database = imported(call(1, 0, &[&said("user", "Weather?"), &calling("sky")]));
    let later = call(2, 0, &[&said("tool", "rain"), &said("assistant", "Wet.")]);
    assert_eq!([(); 2].map(|()| run(Import::new(), &database, &later).unwrap().episodes), [1, 0]);
    assert_eq!(story(&database)[..2], ["Weather?", "Weather? | - | sky {}"]);
}

#[test]
fn a_collectors_file_may_have_metrics_and_the_messages_as_log_records() {
    let text = |key, text| json!({"key": key, "value": {"stringValue": text}});
    let record = |name, field| json!({"traceId": "t", "spanId": "1", "eventName": name, "body": {"kvlistValue": {"values": [field]}}});
    let reply = json!({"key": "message", "value": {"kvlistValue": {"values": [text("content", "Wet.")]}}});
    let records =
        [record("gen_ai.user.message", text("content", "Weather?")), record("gen_ai.choice", reply)];
    let logs = json!({"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]});
    let expected = ["Weather?", r#"Weather? | - | respond {"content":"Wet."}"#];
    assert_eq!(
        story(&imported(format!("{{\"resourceMetrics\":[]}}\n{logs}\n{}", span(1, 0, json!({}))))),
        expected
    );

    let tags = [("gen_ai.prompt.0.content", "Weather?"), ("gen_ai.completion.0.content", "Wet.")]
        .map(|(key, value)| json!({"key": key, "value": value}));
    let jaeger = json!({"data": [{"traceID": "t", "spans": [{"traceID": "t", "spanID": "1", "references": [], "tags": tags}]}]});
    assert_eq!(story(&imported(jaeger.to_string())), expected);
}
