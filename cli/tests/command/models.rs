//! These download the default model, once.

use episodb::Database;
use episodb::embed::DEFAULT_MODEL;

use crate::sandbox::Sandbox;

const CHORES: &str = r#"
{"id":"tea","task":"make tea","steps":[{"observation":"The kettle is empty.","action":"fill kettle"},{"observation":"The kettle is full.","action":"switch on kettle"}]}
{"id":"bug","task":"fix the build","steps":[{"observation":"The compiler reports an error.","action":"read the error"}]}
"#;

/// Put before a command, this makes any model fail to load by name.
const NO_HUB: &str = "HF_HUB_OFFLINE=1 HF_HUB_CACHE=empty";

#[test]
fn the_model_is_loaded_only_for_new_texts() {
    let sandbox = Sandbox::with(CHORES);
    assert_eq!(sandbox.json("episodb info db")["model"], DEFAULT_MODEL);
    assert_eq!(sandbox.hits("episodb similar db --task 'repair the broken code'"), "bug tea");

    let known = sandbox.json(&format!("{NO_HUB} episodb next db --task 'make tea' --history 'fill kettle'"));
    assert_eq!(known["hits"][0]["actions"][0], "switch on kettle");
    assert_eq!(sandbox.json(&format!("{NO_HUB} episodb eval next db"))["steps"], 3);
    sandbox.fails(&format!("{NO_HUB} episodb similar db --task 'make coffee'"), "downloads are off");
    sandbox.fails("echo | episodb import db - --no-model", "the database embeds its texts with");
}

#[test]
fn a_fetched_folder_serves_offline_and_another_model_is_refused() {
    let sandbox = Sandbox::with(CHORES);
    assert_eq!(sandbox.json("episodb model fetch minilm")["dimension"], 384);
    assert_eq!(
        sandbox.hits(&format!("{NO_HUB} episodb similar db --task 'a hot drink' --model minilm")),
        "tea bug"
    );
    assert_eq!(
        sandbox.hits(&format!("{NO_HUB} EPISODB_MODEL=minilm episodb similar db --task coding")),
        "bug tea"
    );

    // The fingerprint covers the tokenizer's bytes, so this is another model.
    sandbox.ok("mv minilm other && echo >>other/tokenizer.json");
    sandbox.fails("episodb similar db --task 'make tea' --model other", "wrong embedder");
    sandbox.fails("EPISODB_MODEL=other episodb similar db --task coding", "wrong embedder");
    sandbox.fails("episodb salvage db saved --model other", "wrong embedder");

    sandbox.ok("episodb export db | EPISODB_MODEL=other episodb import local -");
    sandbox.fails("episodb similar local --task coding", "give its folder with --model");
    sandbox.fails("episodb export local | episodb import again -", "give its folder with --model");
    // A file cannot point the command at a folder.
    sandbox.fails(
        r#"echo '{"embedder":"other","steps":[]}' | episodb import again -"#,
        "give its folder with --model",
    );
}

#[test]
fn a_default_prompt_applies_only_to_files_that_are_made_with_it() {
    let sandbox = Sandbox::new();
    sandbox.write("in", CHORES);
    sandbox.ok("episodb model fetch model && episodb import before in --model model");
    let ask = |db| sandbox.json(&format!("episodb similar {db} --task coding --model model"))["hits"].clone();
    let answer = ask("before");

    let settings = r#"{"prompts": {"query": "query: "}, "default_prompt_name": "query"}"#;
    sandbox.write("model/config_sentence_transformers.json", settings);
    sandbox.ok("episodb import after in --model model");
    assert!(ask("before") == answer && ask("after") != answer);
    assert_eq!(sandbox.json("EPISODB_MODEL=model episodb similar before --task coding")["hits"], answer);
    sandbox.fails(
        "episodb delete before tea && episodb delete after bug && episodb merge before after",
        "wrong embedder",
    );
}

#[test]
fn export_and_import_keep_the_choice_of_model() {
    let sandbox = Sandbox::new();
    sandbox.write("text", CHORES);
    sandbox.write("mixed", format!(r#"{CHORES}{{"id":"own","task_vector":{:?},"steps":[]}}"#, [1.0; 384]));
    let cases = [
        ("text", Some(DEFAULT_MODEL), false),
        ("text --no-model", None, true),
        ("mixed", None, false),
        (&format!("mixed --model {DEFAULT_MODEL}"), Some(DEFAULT_MODEL), true),
    ];
    for (input, model, is_named) in cases {
        sandbox.ok(&format!(
            "rm -f db copy; episodb import db {input} && episodb export db | episodb import copy -"
        ));
        let exported = sandbox.ok("episodb export db");
        assert_eq!(sandbox.json("episodb info copy")["model"].as_str(), model, "{input}");
        assert_eq!(
            (exported.contains("embedder"), &exported),
            (is_named, &sandbox.ok("episodb export copy"))
        );
    }
}

#[test]
fn the_environment_does_not_give_a_model_to_supplied_vectors() {
    let sandbox = Sandbox::with_walks();
    sandbox.ok(&format!("episodb export db | EPISODB_MODEL={DEFAULT_MODEL} episodb import copy -"));
    assert_eq!(sandbox.ok("episodb export copy"), sandbox.ok("episodb export db"));
}

#[test]
fn vectors_that_go_with_another_model_are_refused() {
    let sandbox = Sandbox::with(CHORES);
    sandbox
        .write("theirs", format!(r#"{{"embedder":"an/other","task_vector":{:?},"steps":[]}}"#, [1.0; 384]));
    sandbox.fails("episodb import db theirs", r#"line 1: wrong embedder: these vectors go with "an/other""#);
    sandbox.ok(r#"echo '{"embedder":"an/other","steps":[{"action":"fill kettle","goal":[]}]}' | episodb import db -"#);
    assert_eq!(sandbox.json("episodb info db")["episodes"], 3);
}

#[test]
fn salvage_embeds_damaged_vectors_again() {
    let sandbox = Sandbox::new();
    // Enough vectors that a block in their midst holds no text.
    let steps: Vec<_> = (0..12).map(|n| format!(r#"{{"observation":"room {n}"}}"#)).collect();
    sandbox.write("in", format!(r#"{{"id":"tour","steps":[{}]}}"#, steps.join(",")));
    sandbox.ok("episodb import db in");
    let snapshot = Database::from_bytes(sandbox.read("db")).unwrap().snapshot().unwrap();
    let steps = snapshot.episodes().next().unwrap().unwrap().steps().unwrap();
    let vector = steps[6].observation_vector().unwrap().unwrap();
    let start: Vec<u8> = vector[..4].iter().flat_map(|number| number.to_le_bytes()).collect();
    let mut bytes = sandbox.read("db");
    let offset = bytes.windows(start.len()).position(|window| window == start).unwrap();
    // One flipped bit would be put right with no model.
    bytes[offset] ^= 3;
    sandbox.write("db", bytes);

    assert_eq!(
        sandbox.json(&format!("{NO_HUB} episodb salvage db without"))["incomplete"][0]["episode"],
        "tour"
    );
    assert_eq!(sandbox.json("episodb salvage db with")["complete"], true);
    assert_eq!(sandbox.json("episodb search with --observation 'room 6'")["hits"][0]["step"], 6);
}

#[test]
fn the_builtin_model_needs_no_download_and_the_refusal_of_one_names_it() {
    let sandbox = Sandbox::new();
    sandbox.write("in", CHORES);
    sandbox.fails(&format!("{NO_HUB} episodb import db in"), "`builtin`");
    sandbox.ok(&format!("mkdir builtin; export {NO_HUB}; episodb import db in --model builtin"));
    sandbox.ok(&format!("episodb export db | {NO_HUB} episodb import again -"));
    sandbox.ok(&format!("{NO_HUB} EPISODB_MODEL=builtin episodb import preferred in"));
    for db in ["db", "again", "preferred"] {
        let ask = format!("{NO_HUB} EPISODB_MODEL=elsewhere episodb similar {db} --task 'broken builds'");
        assert_eq!(sandbox.hits(&ask), "bug tea");
    }
}

#[test]
fn a_copy_changes_the_model_and_nothing_else() {
    let sandbox = Sandbox::new();
    sandbox.write("in", CHORES);
    sandbox.ok("episodb import db in --model builtin");
    sandbox.fails(
        &format!("episodb similar db --task tea --model {DEFAULT_MODEL}"),
        "episodb copy DB NEW --model",
    );
    assert_eq!(sandbox.json(&format!("episodb copy db minilm --model {DEFAULT_MODEL}"))["episodes"], 2);
    assert_eq!(sandbox.hits("EPISODB_MODEL=builtin episodb similar minilm --task coding"), "bug tea");
    sandbox.ok("EPISODB_MODEL=builtin episodb copy minilm same && episodb copy minilm back --model builtin");
    assert_eq!(sandbox.json("episodb info same")["model"], DEFAULT_MODEL);
    assert_eq!(sandbox.ok("episodb export back"), sandbox.ok("episodb export db"));

    let (_, notes) = Sandbox::with_walks().run(0, "episodb copy db new --model builtin");
    assert!(notes.contains("replaced by the embeddings of their texts: 14"), "{notes}");
}

#[test]
fn the_demo_finds_what_it_sets_out_to() {
    let sandbox = Sandbox::new();
    let shown = sandbox.ok(&format!("{NO_HUB} TMPDIR=. episodb demo"));
    for expected in [
        "$ episodb next ",
        "→ pull the sheet out gently",
        "1. open drawer 5",
        "make a cup of tea",
        "«no» «space» «left» «on» «device»",
        "(failed)",
        "✓ 1.000  bulb",
        "after 2 actions",
    ] {
        assert!(shown.contains(expected), "{expected} is not in\n{shown}");
    }
    assert_eq!(sandbox.files(), [""; 0]);

    assert_eq!(sandbox.json_lines("episodb demo kept").len(), 9);
    assert_eq!(sandbox.list("kept --failed"), "poster skipped");
    sandbox.fails("episodb demo kept", "kept already exists");
}
