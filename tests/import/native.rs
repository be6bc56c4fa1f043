use std::io::{self, Read};

use episodb::import::ImportError;
use episodb::request::read_requests;
use episodb::{Database, Episode, Step, Value};
use episodb_testkit::{
    Dice, Model, Question, WordEmbedder, World, check_contents, commit_random, seeded_bytes,
};
use proptest::prelude::*;

use crate::common::{episodes, exported, import_into, imported, parquet, refusal, survey, utf16};

const DEFAULT_MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";

#[test]
fn every_native_field_is_read_and_written_back() {
    let file = concat!(
        r#"{"id":"z","task":"té","task_vector":[0.6,0.8],"outcome":-0.5,"start_time":1.25,"#,
        r#""metadata":{"":"","big":9223372036854775807,"huge":1e+30,"ok":true,"whole":2.0},"unfinished":true,"#,
        r#""steps":[{"observation":"o","vector":[1.0,-0.0],"action":"a","action_vector":[0.0,1.0],"#,
        r#""thought":"t","time":2.5,"reward":0.1,"progress":0.30000000000000004},{"observation":""},{}]}"#,
        "\n",
        r#"{"id":"a","task":"","steps":[]}"#,
        "\n",
    );
    let full =
        Step::new().observation("o").observation_vector([1.0, 0.0]).action("a").action_vector([0.0, 1.0]);
    let full = full.thought("t").time(2.5).reward(0.1).progress(0.1 + 0.2);
    let first =
        Episode::new("z").task("té").task_vector([0.6, 0.8]).outcome(-0.5).start_time(1.25).unfinished();
    let first = first.metadata("", "").metadata("big", i64::MAX).metadata("huge", 1e30).metadata("ok", true);
    let first = first.metadata("whole", 2.0).steps([full, Step::new().observation(""), Step::new()]);

    let database = imported(file);
    assert_eq!(episodes(&database), [first, Episode::new("a").task("")]);
    assert_eq!(exported(&database), file);
}

#[test]
fn metadata_that_looks_like_another_layout_is_restored() {
    let file = r#"{"id":"e","metadata":{"goldActionSequences":"none"},"steps":[]}"#;
    assert_eq!(episodes(&imported(file)), [Episode::new("e").metadata("goldActionSequences", "none")]);
}

#[test]
fn other_spellings_of_values_are_understood() {
    let database = imported(
        r#"{"id": 123456789012345678901234567890, "task": null, "outcome": true, "goal": null, "metadata": {"gone": null},
            "start_time": "2026-01-01T01:00:00.5+01:00", "steps": [{"action": "go", "state": null, "vector": []}]}
           {"id": -7, "outcome": false, "steps": []}"#,
    );
    let first = Episode::new("123456789012345678901234567890").outcome(1.0).start_time(1_767_225_600.5);
    assert_eq!(episodes(&database), [first.step(Step::new().action("go")), Episode::new("-7").outcome(0.0)]);
}

#[test]
fn however_a_file_is_saved_it_holds_the_same_episodes() {
    let (one, two) = (r#"{"id":"é𝄞","steps":[{"action":"go"}]}"#, r#"{"id":"b","steps":[]}"#);
    let clean = format!("{one}\n{two}\n");
    let pretty = serde_json::from_str::<serde_json::Value>(&format!("[{one},{two}]")).unwrap();
    let files: [Vec<u8>; 8] = [
        clean.trim_end().into(),
        format!("\u{feff}{clean}").into(),
        format!("\r\n{one}\r\n \t\r\n{two}\r\n\r\n").into(),
        utf16(&clean, u16::to_le_bytes),
        utf16(&clean, u16::to_be_bytes),
        pretty.to_string().into(),
        format!("{pretty:#}").into(),
        format!("{:#}\n{:#}", pretty[0], pretty[1]).into(),
    ];
    for file in files {
        let expected = [Episode::new("é𝄞").step(Step::new().action("go")), Episode::new("b")];
        assert_eq!(episodes(&imported(&file)), expected, "{}", String::from_utf8_lossy(&file));
    }
}

#[test]
fn characters_survive_the_seams_between_buffers() {
    let task = "é𝄞€".repeat(40_000);
    let file = format!(r#"{{"id":"long","task":"{task}","steps":[]}}"#);
    for bytes in [file.clone().into_bytes(), utf16(&file, u16::to_le_bytes)] {
        assert_eq!(episodes(&imported(bytes)), [Episode::new("long").task(&task)]);
    }
}

#[test]
fn an_agent_instruct_state_is_what_was_seen_before_its_action() {
    let database = imported(
        r#"{"trajectories": [{"task_instance_id": "t0", "task_description": "boil water", "total_steps": 2,
              "source": "kitchen", "tags": ["hot"], "state_action_pairs": [
                {"step_id": 1, "state": "empty", "action": "fill"}, {"step_id": 2, "state": "full", "action": "heat"}]}],
            "metadata": {"stats": {"parsed": 1}}}"#,
    );
    let steps =
        [("empty", "fill"), ("full", "heat")].map(|(seen, done)| Step::new().observation(seen).action(done));
    let expected =
        Episode::new("t0").task("boil water").metadata("source", "kitchen").metadata("tags", r#"["hot"]"#);
    assert_eq!(episodes(&database), [expected.steps(steps)]);
}

#[test]
fn a_bad_line_is_refused_with_its_place_and_cause() {
    let cases = [
        (r#"{"steps":[],"taks":"x"}"#, r#"unknown field "taks""#),
        (r#"{"steps":[{},{"obs":"x"}]}"#, r#"steps[1]: unknown field "obs""#),
        (r#"{"id":"x","id":"y","steps":[]}"#, r#"duplicate key "id""#),
        (r#"{"metadata":{"a":1,"a":1},"steps":[]}"#, r#"metadata: duplicate key "a""#),
        (
            r#"{"metadata":{"a":9223372036854775808},"steps":[]}"#,
            "metadata.a: expected a signed 64-bit integer",
        ),
        (r#"{"metadata":{"a":99999999999999999999999},"steps":[]}"#, "expected a signed 64-bit integer"),
        (
            r#"{"metadata":{"a":[1]},"steps":[]}"#,
            "metadata.a: expected text, a number, true or false, found [1]",
        ),
        (r#"{"id":1.5,"steps":[]}"#, "id: expected text or a whole number, found 1.5"),
        (r#"{"outcome":"1","steps":[]}"#, r#"outcome: expected a number, found "1""#),
        (r#"{"start_time":"2026-01-01T00:00:00","steps":[]}"#, "RFC 3339 time with its zone"),
        (r#"{"steps":null}"#, r#""steps" is missing"#),
        (r#"{"steps":[{"vector":[1,null]}]}"#, "steps[0].vector[1]: expected a number, found null"),
        (r#"{"steps":[{"vector":[1,NaN]}]}"#, "must be a finite number"),
        (r#"{"steps":[{"vector":[1,1e39]}]}"#, "vector element 1: not a finite number"),
        (r#"{"outcome":1e999,"steps":[]}"#, "outcome: not a finite number"),
        (r#"{"steps":[{"vector":[1,2,3]}]}"#, "wrong dimension"),
        (r#"{"steps":[{"vector":[0,0]}]}"#, "all zero"),
        (r#"{"id":"first","steps":[]}"#, "duplicate id"),
        (r#"{"id":"cut","steps":[]"#, "invalid JSON"),
        (r#"{"messages":[],"reward":1}"#, r#"unknown layout, with the fields ["messages", "reward"]"#),
        (r#"{"trajectories":[],"steps":[]}"#, r#"unknown field "steps""#),
        (r#"{"state_action_pairs":[{"step_id":2},{"step_id":1}]}"#, "[1]: step_id 1 follows 2"),
        ("42", "expected an object or a list of objects"),
    ];
    for (line, cause) in cases {
        let message = refusal(format!(
            "{}\n\n{line}\n{}\n",
            r#"{"id":"first","steps":[{"vector":[1,0]}]}"#, r#"{"steps":[]}"#
        ));
        assert!(message.starts_with("f, line 3: ") && message.contains(cause), "{line} gave {message}");
    }
}

#[test]
fn an_entry_of_a_list_is_named_by_its_line_and_number() {
    let list = "[\n{\"id\": \"a\",\n\"steps\": []},\n{\"id\": \"a\",\n\"steps\": []}\n]";
    assert!(refusal(list).starts_with("f, line 4, entry 2: duplicate id"));
    assert!(
        refusal(format!("{{\n\"trajectories\": {list}}}")).starts_with("f, line 5, entry 2: duplicate id")
    );
    assert!(refusal(&list[..list.len() - 3]).starts_with("f, line 5, entry 2: invalid JSON"));
}

#[test]
fn bytes_that_are_not_text_are_refused_by_line() {
    let latin = b"{\"steps\":[]}\n{\"steps\":[],\n\"task\":\"caf\xe9\",\n\"id\":1}";
    assert!(refusal(latin).starts_with("f, line 3: the bytes are not valid UTF-8"));
    assert!(refusal(b"{\"steps\":[]}\n\xe2\x82").starts_with("f, line 2: invalid JSON"));
    for file in [&b"obs,action\r\r\ncaf\xe9,b"[..], b"> a\rb\r\ncaf\xe9\n> c\nd"] {
        assert!(refusal(file).starts_with("f, line 3: the bytes are not valid UTF-8"), "{}", refusal(file));
    }
}

#[test]
fn half_a_character_of_utf16_is_marked() {
    let [start, end] = ["{\"steps\":[],\"task\":\"a", "\"}"].map(|text| utf16(text, u16::to_le_bytes));
    let file = [&start[..], &[0, 0xd8], &end[2..]].concat();
    assert_eq!(episodes(&imported(file))[0].task.text.as_deref(), Some("a\u{fffd}"));
}

#[test]
fn deep_nesting_is_refused_without_recursion() {
    let deep = "[".repeat(1_000_000) + &"]".repeat(1_000_000);
    assert!(refusal(&deep).starts_with("f, line 1, entry 1: unknown layout"));
    let message = refusal(format!(r#"{{"task":{deep},"steps":[]}}"#));
    assert!(message.starts_with("f, line 1: task: expected text, found [[[") && message.len() < 100);
    assert!(refusal(r#"{"trajectories":"#.repeat(100_000)).contains("invalid JSON"));
}

#[test]
fn an_endless_record_is_refused_at_the_limit() {
    let endless = b"{}\n{\"task\":".chain(io::repeat(b' '));
    let error = read_requests("f", endless, |_| Ok::<(), ImportError>(())).unwrap_err();
    assert_eq!(error.to_string(), "f, line 2: the record is over the limit of 512 MiB");
}

#[test]
fn the_embedder_is_the_one_named_or_else_follows_from_the_vectors() {
    let embedder = |file: &str| survey(file)?.embedder().map(|name| name.map(str::to_owned));
    let (text, vector) = (r#"{"task":"t","steps":[]}"#, r#"{"steps":[{},{"action_vector":[1]}]}"#);
    let naming = |name| format!(r#"{{"embedder":"{name}","steps":[]}}"#);
    assert_eq!(embedder(text).unwrap().unwrap(), DEFAULT_MODEL);
    assert_eq!(embedder(&[text, vector].concat()).unwrap(), None);
    assert_eq!(embedder(&(vector.to_owned() + &naming("a/b"))).unwrap().unwrap(), "a/b");
    assert_eq!(embedder(&naming("none")).unwrap(), None);
    let conflict = embedder(&[naming("a/b"), naming("c/d")].join("\n")).unwrap_err().to_string();
    assert_eq!(conflict, r#"f, line 2: the embedder is "c/d", but at f, line 1 it is "a/b""#);
}

#[test]
fn export_names_an_embedder_that_import_could_not_infer() {
    let line = r#"{"id":"e","task":"make tea","steps":[]}"#;
    assert_eq!(
        exported(&imported(line)),
        "{\"id\":\"e\",\"task\":\"make tea\",\"embedder\":\"none\",\"steps\":[]}\n"
    );

    let database = Database::in_memory().unwrap().with_embedder(WordEmbedder(8)).unwrap();
    import_into(&database, line).unwrap();
    let (file, recorded) = (exported(&database), database.snapshot().unwrap().info().embedder.unwrap());
    assert_eq!(survey(&file).unwrap().embedder().unwrap(), Some(recorded.name()));
    assert!(!file.contains("vector"), "embeddings are not exported");
}

#[test]
fn the_rounded_vectors_of_a_reduced_copy_do_not_pass_for_exact() {
    let folder = tempfile::tempdir().unwrap();
    let reduced = |name, file| {
        imported(file).snapshot().unwrap().copy_reduced_to(folder.path().join(name)).unwrap();
        Database::open_read_only(folder.path().join(name)).unwrap()
    };
    let vectors = reduced("vectors", r#"{"id":"e","steps":[{},{"vector":[0.1,0.7]}]}"#);
    for file in [exported(&vectors).into_bytes(), parquet(&vectors)] {
        assert!(refusal(file).contains("these vectors come from a reduced copy"));
    }
    let texts = reduced("texts", r#"{"id":"e","steps":[{"action":"go"}]}"#);
    for file in [exported(&texts).into_bytes(), parquet(&texts)] {
        assert_eq!(episodes(&imported(file)), [Episode::new("e").step(Step::new().action("go"))]);
    }
}

fn any_episode() -> impl Strategy<Value = Episode> {
    use prop::num::{f32, f64};
    let number = || f64::NORMAL | f64::SUBNORMAL | f64::ZERO | f64::POSITIVE | f64::NEGATIVE;
    // Read through an f64, the shortest text of this one rounds to its neighbour.
    let awkward = Just([1.0, 7.038531e-26, -0.0]);
    let vector =
        prop_oneof![9 => prop::array::uniform3(f32::NORMAL | f32::POSITIVE | f32::NEGATIVE), 1 => awkward];
    let value = prop_oneof![
        any::<String>().prop_map(Value::Text),
        any::<i64>().prop_map(Value::Integer),
        number().prop_map(Value::Float),
    ];
    ("(?s).{0,12}", number(), prop_oneof![-9e10..9e10, f64::SUBNORMAL | f64::ZERO], value, vector).prop_map(
        |(text, outcome, time, value, vector)| {
            let step = Step::new().observation(&text).observation_vector(vector).time(time);
            Episode::new(format!("e{text}")).outcome(outcome).metadata(text, value).step(step)
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(3),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn export_then_import_changes_nothing(episode in any_episode()) {
        let original = Database::in_memory()?;
        let mut transaction = original.write()?;
        transaction.insert(episode)?;
        transaction.commit()?;
        let copy = imported(exported(&original));
        prop_assert_eq!(episodes(&copy), episodes(&original));
        prop_assert_eq!(exported(&copy), exported(&original));
    }
}

#[test]
fn a_database_of_many_commits_answers_the_same_after_export_and_import() {
    for seed in 0..40 {
        let bytes = seeded_bytes(seed, 50_000);
        let dice = &mut Dice::new(&bytes);
        let (world, mut model) = (World::draw(dice), Model::default());
        let [original, copy] = [(); 2].map(|()| world.attach(Database::in_memory().unwrap()).unwrap());
        (0..20).for_each(|_| commit_random(&original, &world, dice, &mut model).unwrap());
        import_into(&copy, exported(&original)).unwrap();
        let snapshot = copy.snapshot().unwrap();
        check_contents(&snapshot, &model).unwrap();
        (0..5).for_each(|_| Question::draw(&world, dice).check(&world, &model, &snapshot).unwrap());
    }
}
