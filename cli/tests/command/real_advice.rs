//! Briefings on tau-bench's conversations, which `docs/data.md` lists.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const PUBLIC: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/data/public");
const TAU: &str = "tau-bench/gpt-4o-airline.tasks0-14.json";
const PRIVATE_KEYS: [&str; 9] =
    ["user_id", "reservation_id", "payment_id", "id", "email", "first_name", "last_name", "dob", "address1"];

fn with_tau() -> (Sandbox, Vec<Value>) {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("episodb import db '{PUBLIC}/{TAU}' --model builtin"));
    (sandbox, serde_json::from_slice(&fs::read(format!("{PUBLIC}/{TAU}")).unwrap()).unwrap())
}

fn prompts(sandbox: &Sandbox, requests: &[Value]) -> Vec<String> {
    sandbox.write("requests", Vec::from_iter(requests.iter().map(Value::to_string)).join("\n"));
    let answers = sandbox.json_lines("episodb advise db --queries requests");
    answers.iter().map(|answer| answer["prompt"].as_str().unwrap().to_owned()).collect()
}

fn private_values(value: &Value, key: &str, found: &mut BTreeSet<String>) {
    match value {
        Value::String(text) if PRIVATE_KEYS.contains(&key) || key == "reservations" => {
            found.extend([text.clone()])
        }
        Value::String(text) => {
            serde_json::from_str(text).into_iter().for_each(|inner| private_values(&inner, "", found))
        }
        Value::Array(items) => items.iter().for_each(|item| private_values(item, key, found)),
        Value::Object(fields) => fields.iter().for_each(|(key, value)| private_values(value, key, found)),
        _ => {}
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn at_home_it_has_advice_and_shows_no_other_customer() {
    let ((sandbox, runs), mut private, mut requests) = (with_tau(), BTreeSet::new(), Vec::new());
    for run in &runs {
        private_values(&run["traj"], "", &mut private);
        let (messages, others) =
            (run["traj"].as_array().unwrap(), Vec::from_iter((0..15).filter(|task| run["task_id"] != *task)));
        let turns = (0..messages.len()).filter(|&turn| messages[turn]["role"] == "assistant");
        requests.extend(
            turns.map(
                |turn| json!({"messages": messages[..turn], "filter": {"metadata": {"task_id": others}}}),
            ),
        );
    }
    assert!(private.len() > 200);
    let prompts = prompts(&sandbox, &requests);
    for (prompt, request) in prompts.iter().zip(&requests) {
        let is_word = |at: usize, value: &str| !prompt[at + value.len()..].starts_with(char::is_alphanumeric);
        let is_shown = |value: &&String| prompt.match_indices(&**value).any(|(at, value)| is_word(at, value));
        let (own, worked) = (request.to_string(), prompt.split("What to avoid:").next().unwrap());
        assert_eq!(private.iter().filter(is_shown).find(|value| !own.contains(&**value)), None, "{prompt}");
        assert!(
            prompt.len() <= 1400 && !worked.contains("-> \"Error") && !prompt.contains("{\\\""),
            "{prompt}"
        );
    }
    assert!(prompts.iter().filter(|prompt| prompt.is_empty()).count() * 100 <= 15 * prompts.len());
}

#[test]
#[ignore = "needs ../shared/data"]
fn from_another_domain_it_has_none() {
    let (sandbox, mut requests) = (with_tau().0, Vec::new());
    for file in ["webshop_test.jsonl", "sciworld_val.jsonl"] {
        for line in fs::read_to_string(format!("{PUBLIC}/agenttraj/{file}")).unwrap().lines().take(20) {
            let messages = serde_json::from_str::<Value>(line).unwrap()["conversations"].take();
            let messages = messages.as_array().unwrap();
            requests.extend((3..messages.len()).step_by(2).map(|turn| json!({"messages": messages[..turn]})));
        }
    }
    let prompts = prompts(&sandbox, &requests);
    assert!(
        prompts.len() > 300
            && prompts.iter().filter(|prompt| prompt.is_empty()).count() * 100 >= 95 * prompts.len()
    );
}

#[test]
#[ignore = "needs ../shared/data"]
fn exported_chats_have_the_messages_that_were_imported() {
    let (sandbox, runs) = with_tau();
    sandbox.ok(&format!("episodb import db '{PUBLIC}/{TAU}' --keep-prompts"));
    let exported = sandbox.ok("episodb export db --format openai");
    assert_eq!(exported.lines().count(), runs.len());
    let gist = |message: &Value| {
        let call = &message["tool_calls"][0]["function"];
        let arguments = call["arguments"].as_str().map(|json| serde_json::from_str::<Value>(json).unwrap());
        json!([
            message["role"],
            message["content"].as_str().unwrap_or_default().trim(),
            call["name"],
            arguments
        ])
    };
    for (line, run) in exported.lines().zip(&runs) {
        let (chat, original): (Value, _) =
            (serde_json::from_str(line).unwrap(), run["traj"].as_array().unwrap());
        let end = original.iter().rposition(|message| message["role"] == "assistant").unwrap();
        let messages = chat["messages"].as_array().unwrap();
        assert_eq!(
            Vec::from_iter(messages.iter().map(gist)),
            Vec::from_iter(original[..=end].iter().map(gist))
        );
    }
}
