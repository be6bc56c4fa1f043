//! The logs of real agents and tracing systems, against the answers that come with them.

use std::fs;
use std::path::{Path, PathBuf};

use episodb::Secrets;
use serde_json::Value;

use crate::sandbox::Sandbox;

fn data() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data")
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

#[test]
#[ignore = "needs ../shared"]
fn every_log_gives_its_tasks_calls_results_and_outcomes() {
    let answers: Value =
        serde_json::from_slice(&fs::read(data().join("logs/expected.json")).unwrap()).unwrap();
    assert!(answers.as_object().unwrap().len() >= 40);
    for (name, expected) in answers.as_object().unwrap() {
        let (sandbox, path) = (Sandbox::new(), data().join("logs").join(name));
        let import =
            format!("episodb import db {} --no-model", shlex::try_quote(path.to_str().unwrap()).unwrap());
        let (_, notes) = sandbox.run(0, &import);
        assert!(!notes.contains("-pattern"), "{name}: {notes}");
        let episodes = Vec::from_iter(
            sandbox.ok("episodb export db").lines().map(|line| line.parse::<Value>().unwrap()),
        );
        assert_eq!(sandbox.json(&import)["already_present"], episodes.len(), "{name}");

        let outcomes = || episodes.iter().filter_map(|episode| episode["outcome"].as_f64());
        let succeeded = outcomes().filter(|&outcome| outcome > 0.0).count();
        for (key, count) in [
            ("episodes", episodes.len()),
            ("succeeded", succeeded),
            ("failed", outcomes().count() - succeeded),
        ] {
            assert!(expected.get(key).is_none_or(|right| right == count), "{name}: {count} {key}");
        }
        assert!(episodes.len() as u64 >= expected["min_episodes"].as_u64().unwrap_or(1), "{name}");

        let in_task = |text| episodes.iter().any(|episode| episode["task"].as_str().unwrap().contains(text));
        assert!(
            texts(&expected["tasks"]).all(in_task) && !texts(&expected["not_in_task"]).any(in_task),
            "{name}"
        );
        let steps = || episodes.iter().flat_map(|episode| episode["steps"].as_array().unwrap());
        let each = |key: &'static str| steps().filter_map(move |step| step[key].as_str());
        texts(&expected["results"])
            .for_each(|text| assert!(each("observation").any(|seen| seen.contains(text)), "{name}: {text}"));
        let calls =
            Vec::from_iter(each("action").filter(|action| !action.starts_with("respond "))).join("\n");
        texts(&expected["calls"]).fold(&*calls, |rest, call| rest.split_once(call).expect(name).1);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn nothing_in_the_shared_data_is_taken_for_a_secret() {
    let (mut folders, mut bytes) = (vec![data()], 0);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            folders.extend(path.is_dir().then(|| path.clone()));
            let text = fs::read_to_string(&path).unwrap_or_default();
            assert!(Secrets::new().mask(&text) == text, "{}", path.display());
            bytes += text.len();
        }
    }
    assert!(bytes > 10_000_000);
}
