//! Live conversations: reading them, and storing them as they grow.

use episodb::import::Import;
use episodb::request::Request;
use episodb::{Conversation, Database, ErrorKind, Secrets};
use serde_json::{Value, json};

use crate::common::{episodes, fixture, imported, utf16};

const KEY: &str = "ghp_Zq7xK2mP9vL4nR8tW3yB6cF1hJ5dG0sAq1w2";

fn chat() -> Vec<Value> {
    let call = |id| json!({"id": id, "function": {"name": "track", "arguments": {"order": id}}});
    vec![
        json!({"role": "system", "content": "Be brief."}),
        json!({"role": "user", "content": "Where are my orders?"}),
        json!({"role": "assistant", "content": "Which?"}),
        json!({"role": "user", "content": "Both."}),
        json!({"role": "assistant", "tool_calls": [call("a"), call("b")]}),
        json!({"role": "tool", "tool_call_id": "b", "content": "lost"}),
        json!({"role": "tool", "tool_call_id": "a", "content": "sent"}),
        json!({"role": "assistant", "content": "One is lost."}),
        json!({"role": "user", "content": "Oh."}),
    ]
}

fn remember(memory: &Database, messages: &[Value]) -> episodb::Result<()> {
    memory.remember("chat", Conversation::new(messages)?)
}

#[test]
fn a_live_conversation_has_the_steps_of_its_log() {
    for name in [
        "parallel_anthropic.json",
        "parallel_openai.json",
        "langchain.json",
        "pydantic_ai.json",
        "vercel.json",
        "text_actions.json",
    ] {
        let (file, logged) = (fixture(name), episodes(&imported(fixture(name))).remove(0));
        let live = Conversation::from_json(str::from_utf8(&file).unwrap()).unwrap();
        let saved = utf16(&String::from_utf8_lossy(&file).replace('\n', "\r\n"), u16::to_le_bytes);
        for read in [live, Conversation::read(name, &saved[..]).unwrap()] {
            assert_eq!(
                (&read.episode().task, &read.episode().steps),
                (&logged.task, &logged.steps),
                "{name}"
            );
        }
    }
    let last = episodes(&imported(fixture("codex.jsonl"))).pop().unwrap();
    assert_eq!(Conversation::read("log", &fixture("codex.jsonl")[..]).unwrap().episode().steps, last.steps);
}

#[test]
fn rigs_messages_are_read() {
    let id = json!({"provider": "c"});
    let call = json!({"type": "toolcall", "id": id, "function": {"name": "track", "arguments": {"n": 1}}});
    let result = json!({"type": "toolresult", "call": id, "name": "track", "content": [{"type": "json", "value": {"at": 2}}]});
    let read = Conversation::new(
        &json!([{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]),
    )
    .unwrap();
    let steps = &read.episode().steps;
    assert_eq!(
        [&steps[0].action.text, &steps[1].observation.text].map(Option::as_deref),
        [Some(r#"track {"n":1}"#), Some(r#"{"at":2}"#)]
    );
}

#[test]
fn stored_after_every_message_it_ends_as_if_stored_once() {
    let (memory, chat) = (Database::in_memory().unwrap(), chat());
    for end in (2..=chat.len()).chain([4]) {
        remember(&memory, &chat[..end]).unwrap();
        assert!(episodes(&memory)[0].unfinished && !memory.snapshot().unwrap().info().is_erasure_due);
    }
    let whole = Conversation::new(&chat).unwrap();
    for outcome in [0.0, 1.0] {
        memory.remember("chat", whole.clone().outcome(outcome).metadata("agent", outcome)).unwrap();
    }
    remember(&memory, &chat).unwrap();
    let [stored] = episodes(&memory).try_into().unwrap();
    assert_eq!(
        (&stored.steps, stored.outcome, stored.unfinished),
        (&whole.episode().steps, Some(1.0), false)
    );
    assert_eq!(Vec::from_iter(stored.metadata), [("agent".into(), 1.0.into())]);
}

#[test]
fn a_history_that_has_lost_its_start_goes_on_and_another_is_refused() {
    let (memory, chat) = (Database::in_memory().unwrap(), chat());
    remember(&memory, &chat[..7]).unwrap();
    let summary = [json!({"role": "user", "content": "So far: two orders."})];
    remember(&memory, &[&summary, &chat[4..]].concat()).unwrap();
    let stored = episodes(&memory).remove(0);
    assert_eq!(stored.steps, Conversation::new(&chat).unwrap().episode().steps);

    // A late call, and a history whose middle is gone.
    for known in [&chat[4..5], &[&chat[..2], &chat[4..]].concat()] {
        remember(&memory, known).unwrap();
    }
    let stranger = [json!({"role": "user", "content": "I am Bob."}), chat[7].clone(), chat[3].clone()];
    for other in [&stranger[..], &summary] {
        assert_eq!(remember(&memory, other).unwrap_err().kind(), ErrorKind::DuplicateId);
    }
    assert_eq!(remember(&memory, &chat[..1]).unwrap_err().kind(), ErrorKind::Input);
    assert_eq!(episodes(&memory), [stored]);
}

#[test]
fn a_reply_that_is_generated_again_is_stored_after_the_first() {
    let (memory, chat) = (Database::in_memory().unwrap(), chat());
    let again = [&chat[..7], &[json!({"role": "assistant", "content": "All is well."})], &chat[8..]].concat();
    for messages in [&chat[..8], &again[..8], &again] {
        remember(&memory, messages).unwrap();
    }
    let [first, second] =
        [&chat, &again].map(|chat| Conversation::new(chat).unwrap().episode().steps.clone());
    assert_eq!(episodes(&memory)[0].steps, [&first[..3], &second[2..]].concat());
}

#[test]
fn its_secrets_are_replaced_unless_they_are_to_be_kept() {
    let messages = json!([{"role": "user", "content": format!("Use {KEY}")}]);
    let read = Conversation::new(&messages).unwrap().metadata("note", KEY);
    assert!(!format!("{:?}", read.episode()).contains(KEY));
    let kept = Import::new().secrets(Secrets::keep()).conversation(&messages).unwrap();
    assert_eq!(kept.episode().task.text, Some(format!("Use {KEY}")));
}

#[test]
fn a_request_keeps_its_messages_when_it_is_written_out() {
    let request: Request = serde_json::from_str(&json!({"messages": chat()}).to_string()).unwrap();
    assert_eq!(serde_json::from_str::<Request>(&serde_json::to_string(&request).unwrap()).unwrap(), request);
}
