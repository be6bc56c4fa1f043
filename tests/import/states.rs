use episodb::import::read_state;
use episodb::{Episode, Object, State, Step};

use crate::common::{episodes, exported, imported, utf16};

fn read(json: &str) -> State {
    read_state("f", json.as_bytes()).unwrap()
}

fn object(name: &str, attributes: &[(&str, &str)]) -> Object {
    attributes.iter().fold(Object::new(name), |object, (key, value)| object.attribute(*key, *value))
}

#[test]
fn every_shape_is_read_in_its_written_order_and_written_back() {
    let mug = || object("mug", &[("place", "shelf"), ("goal_heat", "hot")]);
    let cases = [
        (r#"[{"object":{"mug":[{"place":"shelf"},{"goal_heat":"hot"}]}}]"#, vec![mug()]),
        (r#"[{"mug":[{"place":"shelf","goal_heat":"hot"}]}]"#, vec![mug()]),
        (r#"{"object":{"mug":{"place":"shelf","goal_heat":"hot"}}}"#, vec![mug()]),
        (r#"{"mug":{"place":"shelf","goal_heat":"hot"},"cup":null}"#, vec![mug(), Object::new("cup")]),
        (r#"[{"object":{"z":[],"a":"","z":{}}}]"#, ["z", "a", "z"].map(Object::new).into()),
        (
            r#"[{"object":{"mug":["hot","full"]}}]"#,
            vec![object("mug", &[("state", "hot"), ("state", "full")])],
        ),
        (r#"{"CurState":[{"object":{"mug":"hot"}}]}"#, vec![object("mug", &[("state", "hot")])]),
        (r#"{"GoalState":"It is hot."}"#, vec![Object::sentence("It is hot.")]),
        (r#"["a",{"object":"b"}]"#, vec![Object::sentence("a"), Object::sentence("b")]),
        (r#"[["mug","on shelf",2]]"#, vec![object("mug on shelf 2", &[("description", "mug")])]),
        (r#"[{"object":{}},{},[]]"#, vec![Object::new(""); 3]),
        (r#"[{"object":{"object":[{"":""}]}}]"#, vec![object("object", &[("", "")])]),
        ("[]", vec![]),
        ("{}", vec![]),
    ];
    for (json, objects) in cases {
        let state = read(json);
        assert_eq!(state.objects(), objects, "{json}");
        assert_eq!(read(&serde_json::to_string(&state).unwrap()), state);
    }
}

#[test]
fn other_values_become_the_text_that_python_prints() {
    let cases = [
        ("20", "20"),
        ("1.50", "1.5"),
        ("1e2", "100.0"),
        ("1e16", "1e+16"),
        ("0.0001", "0.0001"),
        ("-0.000015", "-1.5e-05"),
        ("true", "True"),
        ("null", "None"),
        (r#"["tea","it's",{"hot":false}]"#, r#"['tea', "it's", {'hot': False}]"#),
    ];
    for (json, text) in cases {
        assert_eq!(read(&format!(r#"{{"mug":{{"k":{json}}}}}"#)).objects(), [object("mug", &[("k", text)])]);
    }
}

#[test]
fn a_malformed_state_is_refused_with_its_path() {
    let deep = format!(r#"{{"mug":{{"k":{}{}}}}}"#, "[".repeat(100_000), "]".repeat(100_000));
    let cases = [
        ("null", "expected a state"),
        ("", "invalid JSON"),
        ("[] []", "invalid JSON"),
        (r#"["a",null]"#, "[1]: expected an object or a sentence, found null"),
        (r#"[{"object":[]}]"#, "[0].object: expected a name with its attributes"),
        (r#"{"CurState":[{"object":{"mug":[{},3]}}]}"#, "CurState[0].object.mug[1]: expected attributes"),
        (r#"[{"object":"mug","heat":"hot"}]"#, r#"[0]: "object" must be the only field"#),
        (r#"{"CurState":[],"GoalState":[]}"#, r#""CurState" must be the only field"#),
        (&deep, "mug.k[0][0][0][0][0][0][0][0][0]: the value is nested more than 8 deep"),
    ];
    for (json, cause) in cases {
        let message = read_state("f", json.as_bytes()).unwrap_err().to_string();
        assert!(message.starts_with(&format!("f, line 1: {cause}")), "{message}");
    }
}

#[test]
fn a_state_file_may_have_a_byte_order_mark() {
    for bytes in ["\u{feff}\"thé\"\r\n".into(), utf16("\"thé\"", u16::to_le_bytes)] {
        assert_eq!(read_state("f", &bytes[..]).unwrap().objects(), [Object::sentence("thé")]);
    }
}

#[test]
fn native_states_and_goals_are_stored_and_exported() {
    let database =
        imported(r#"{"id":"e","goal":"a","steps":[{"state":[]},{"state":null},{"state":"b","goal":"c"}]}"#);
    let [a, b, c] = ["a", "b", "c"].map(|text| State::new().object(Object::sentence(text)));
    let steps = [Step::new().state(State::new()), Step::new(), Step::new().state(b).goal(c)];
    let expected = [Episode::new("e").goal(a).steps(steps)];
    assert_eq!(episodes(&database), expected);
    assert_eq!(episodes(&imported(exported(&database))), expected);
}
