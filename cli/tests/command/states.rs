//! `show`, `match` and `next` on states, and a database with states that needs no download.

use episodb::import::Import;
use episodb::{Database, EmbedError, Embedder, EmbedderId};
use serde_json::{Value, json};

use crate::sandbox::{Sandbox, hit_ids};

/// Each has an axis of its own. Any other word has the last.
const WORDS: [&str; 10] = ["door", "lamp", "is", "shut", "half", "open", "off", "on", "key", "far"];

/// Counts words, so that cosines can be worked out by hand.
struct Axes;

impl Embedder for Axes {
    fn id(&self) -> EmbedderId {
        EmbedderId::new("word axes", "axes-1", WORDS.len() + 1)
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let embed = |text: &&str| {
            let mut counts = vec![0.0; WORDS.len() + 1];
            for word in text.split(' ') {
                counts[WORDS.iter().position(|&known| known == word).unwrap_or(WORDS.len())] += 1.0;
            }
            counts
        };
        Ok(texts.iter().map(embed).collect())
    }
}

/// `enter` opens the door, and is then asked to light the lamp. `stay` only lights it.
pub const HOUSE: &str = r#"
{"id":"enter","task":"get in","goal":{"door":{"is":"open"}},"steps":[{"action":"push","state":{"door":{"is":"shut"},"key":{}}},{"action":"wait"},{"action":"shove","state":{"door":{"is":"half open"}}},{"action":"look","state":{"door":{"is":"open"},"lamp":{"is":"off"}}},{"state":{"door":{"is":"open"},"lamp":{"is":"off"}},"goal":{"door":{"is":"open"},"lamp":{"is":"on"}}}]}
{"id":"stay","task":"see","goal":{"lamp":{"is":"on"}},"metadata":{"lazy":true},"steps":[{"action":"flip","state":{"door":{"is":"shut"},"lamp":{"is":"off"}}},{"state":{"door":{"is":"shut"},"lamp":{"is":"on"}}}]}
{"id":"plain","steps":[{"observation":"open half","action":"nap"}]}
"#;

/// The command cannot load this model, so it must make do with the phrases that are stored. There is a
/// file for each state of the door.
pub fn with_states(episodes: &str) -> Sandbox {
    let (sandbox, mut import) = (Sandbox::new(), Import::new());
    import.add_reader("the episodes", episodes.as_bytes()).unwrap();
    let database = Database::open_or_create(sandbox.path("db")).unwrap().with_embedder(Axes).unwrap();
    let mut transaction = database.write().unwrap();
    import.store(&mut transaction).unwrap();
    transaction.commit().unwrap();
    for (name, value) in [("shut", "shut"), ("ajar", "half open"), ("open", "open")] {
        sandbox.write(name, json!({"door": {"is": value}}).to_string());
    }
    sandbox
}

#[test]
fn match_takes_a_recall_and_shows_its_plan() {
    // The bits of a number choose the words.
    let name = |n: usize| {
        WORDS[..9]
            .iter()
            .enumerate()
            .filter(|(bit, _)| n >> bit & 1 == 1)
            .map(|(_, word)| *word)
            .collect::<Vec<_>>()
            .join(" ")
    };
    let steps: Value = (1..400).map(|n| json!({"state": {name(n): {}}})).collect();
    let sandbox = with_states(&json!({"id": "crowd", "steps": steps}).to_string());
    sandbox.write("wanted", json!({name(77): {}}).to_string());
    sandbox.ok("episodb index db");
    for (options, used_index) in [("", false), ("--recall 0.9", true)] {
        let answer = sandbox.json(&format!("episodb match db --state wanted -k 1 --plan --paper {options}"));
        assert_eq!(
            (&answer["hits"][0]["step"], &answer["plan"]["used_index"]),
            (&json!(76), &json!(used_index))
        );
        assert!(
            ["codes_scanned", "vectors_scored"].iter().all(|count| answer["plan"][count].as_u64() > Some(0))
        );
    }
}

#[track_caller]
pub fn assert_numbers(found: &Value, expected: &[f64]) {
    let found: Vec<f64> = serde_json::from_value(found.clone()).unwrap();
    let is_near = |(found, expected): (&f64, &f64)| (found - expected).abs() < 1e-4;
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(is_near),
        "{found:?} {expected:?}"
    );
}

pub fn column(rows: &[Value], field: &str) -> Value {
    rows.iter().map(|row| row[field].clone()).collect()
}

#[test]
fn show_tells_what_changed() {
    let sandbox = with_states(HOUSE);
    let expected = "Episode enter
   task     get in
   goal     door, is: open

Step 0
   state    door, is: shut
            key
   did      push

Step 1
   did      wait

Step 2
   changed  ~ door, is: shut → half open
            - key
   did      shove

Step 3
   changed  ~ door, is: half open → open
            + lamp, is: off
   did      look

Step 4
   new goal door, is: open
            lamp, is: on
";
    assert_eq!(sandbox.ok("episodb show db enter"), expected);

    let shown = sandbox.json("episodb show db enter");
    let steps = shown["steps"].as_array().unwrap();
    assert_eq!(shown["goal"], json!([{"object": {"door": [{"is": "open"}]}}]));
    assert_eq!(steps[2]["state"], json!([{"object": {"door": [{"is": "half open"}]}}]));
    assert_eq!(steps[2]["changes"][0]["before"], "shut");
    assert_eq!(steps[2]["changes"][1], json!({"change": "vanished", "object": "key"}));
    assert_eq!(steps.iter().position(|step| step.get("goal").is_some()), Some(4));
}

#[test]
fn match_finds_the_steps_that_satisfy_a_partial_state() {
    let sandbox = with_states(HOUSE);
    let answer = sandbox.json("episodb match db --state open -k 3 --exact --threads 1 --paper");
    let hits = answer["hits"].as_array().unwrap();
    assert_eq!((hit_ids(&answer).as_str(), column(hits, "step")), ("enter enter enter", json!([3, 4, 2])));
    assert_numbers(&column(hits, "score"), &[1.0, 1.0, 0.5f64.sqrt()]);
    assert_eq!(sandbox.hits("episodb match db --state - --meta lazy=true <shut"), "stay stay");

    let hits = sandbox.json("episodb match db --state open -k 3")["hits"].take();
    assert_eq!(column(hits.as_array().unwrap(), "met"), json!([true, true, false]));

    let strict = sandbox.json("episodb match db --state open --max-step 2 --strict --explain");
    let best = &strict["hits"][0];
    assert_numbers(&json!([best["score"], best["explanation"]["reward"]]), &[0.2643; 2]);
    let shown = sandbox.ok("episodb match db --state open -k 1");
    assert!(
        shown.contains("has      door, is: open\n   did      look") && !shown.contains("lamp"),
        "{shown}"
    );

    let lines = r#"{"state":{"door":{"is":"shut"}},"exclude":["enter"]} {"state":{"key":{}}}"#;
    sandbox.write("queries", lines.replace("} {", "}\n{"));
    let answers = sandbox.json_lines("episodb match db --queries queries -k 1");
    assert_eq!(answers.iter().map(hit_ids).collect::<Vec<_>>(), ["stay", "enter"]);
    sandbox.fails("echo {} | episodb match db --queries -", r#"the query has no "state""#);
    sandbox.fails("echo [] | episodb match db --state -", "nothing to match");
    sandbox.run(2, "episodb match db");
}

#[test]
fn next_goes_by_the_state_and_toward_the_goal() {
    let sandbox = with_states(HOUSE);
    sandbox.write("lit", r#"{"lamp": {"is": "on"}}"#);
    let hit = &sandbox.json("episodb next db --state ajar")["hits"][0];
    assert_eq!((&hit["actions"][0], &hit["facets"]["state"]), (&json!("shove"), &json!(1.0)));

    let hit = &sandbox.json("episodb next db --state ajar --goal open --paper")["hits"][0];
    assert_eq!(hit["episode"], "enter");
    assert_numbers(&json!([hit["gain"], hit["reward"], hit["actions_to_gain"]]), &[0.2929, 1.0, 1.0]);
    assert_eq!(sandbox.json("episodb next db --state ajar --goal open")["hits"][0]["met"], true);
    let shown = sandbox.ok("episodb next db --state shut --goal lit -k 1 --paper");
    assert!(
        shown.contains("+1.000, to a reward of 1.000 after 1 action\n") && shown.contains("→ flip"),
        "{shown}"
    );

    let shut = r#""state":{"door":{"is":"shut"}}"#;
    sandbox.write("queries", format!("{{{shut}}}\n{{{shut},\"goal\":{{\"door\":{{\"is\":\"open\"}}}}}}"));
    let answers = sandbox.json_lines("episodb next db --queries queries --goal lit -k 1");
    assert_eq!(answers.iter().map(hit_ids).collect::<Vec<_>>(), ["stay", "enter"]);
    sandbox.fails("episodb next db --state shut --state-weight 0", "with a weight above zero");
    sandbox.run(2, "episodb next db --goal open");
}

#[test]
fn control_characters_in_states_are_shown() {
    let state = |value| json!({"a\u{1b}[2J": {"b\r": value}});
    let steps = json!([{"action": "c\u{7}", "state": state("d\u{9b}")}, {"state": state("e\u{202e}")}, {"state": []}]);
    let episode =
        |id| json!({"id": id, "task": "f\u{1b}", "goal": state("g\u{8}"), "steps": steps}).to_string();
    let sandbox = with_states(&(episode("h\u{1b}") + "\n" + &episode("e")));
    sandbox.write("odd", state("g\u{8}").to_string());
    for command in [
        "show db e",
        "reward db",
        "reward db --explain",
        "reward db --state odd --goal odd --explain",
        "match db --state odd",
        "match db --state odd --explain",
    ] {
        let shown = sandbox.ok(&format!("episodb {command}"));
        let is_obeyed = |char: char| char != '\n' && char.is_control() || char == '\u{202e}';
        assert!(shown.contains(r"\u{1b}") && !shown.contains(is_obeyed), "{command}: {shown:?}");
    }
}
