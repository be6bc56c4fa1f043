use episodb::import::read_state;
use episodb::{Change, Episode, Object, State, Step};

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
        (r#"{"mug":{"place":"shelf","goal_heat":"hot"},"cup":{}}"#, vec![mug(), Object::new("cup")]),
        (r#"[{"object":{"z":[],"a":"","z":{}}}]"#, ["z", "a", "z"].map(Object::new).into()),
        (
            r#"[{"object":{"mug":["hot","full"]}}]"#,
            vec![object("mug", &[("state", "hot"), ("state", "full")])],
        ),
        (r#"{"CurState":[{"object":{"mug":"hot"}}]}"#, vec![object("mug", &[("state", "hot")])]),
        (r#"[{"mug":"It is hot."}]"#, vec![object("mug", &[("state", "It is hot.")])]),
        (r#"{"GoalState":"It is hot."}"#, vec![Object::sentence("It is hot.")]),
        (r#"["a",{"object":"b"}]"#, vec![Object::sentence("a"), Object::sentence("b")]),
        (r#"[["mug","on shelf"]]"#, vec![object("mug on shelf", &[("description", "mug")])]),
        (r#"[{"object":{}}]"#, vec![Object::new("")]),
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
fn the_papers_rule_gets_other_values_as_python_prints_them() {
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
        assert!(
            read(&format!(r#"{{"mug":{{"k":{json}}}}}"#)).objects()[0].attributes().eq([("k", text)]),
            "{json}"
        );
    }
}

#[test]
fn a_malformed_state_is_refused_with_its_path() {
    let deep = format!(r#"{{"mug":{{"k":{}{}}}}}"#, "[".repeat(100_000), "]".repeat(100_000));
    let cases = [
        ("null", "expected a state"),
        ("", "invalid JSON"),
        ("[] []", "invalid JSON"),
        (&deep, &format!("mug.k{}: the value is nested more than 64 deep", "[0]".repeat(66))),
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

#[test]
fn any_json_is_stored_and_comes_back_as_it_was() {
    let deepest = format!(r#"{{"k":{}1{}}}"#, "[".repeat(64), "]".repeat(64));
    let plain = [
        r#"{"amount":250,"text":"250","price":2.50,"big":12345678901234567890123,"huge":1e999}"#,
        r#"{"paid":true,"coupon":null,"note":"","tags":[],"user":{"name":"é\"\n","age":3},"empty":{}}"#,
        r#"{"items":[{"sku":"A","qty":2},{"sku":"B","qty":5}],"grid":[[1,2],[3]],"words":["a","b"]}"#,
        r#"{"object":"charge","id":"ch_1","CurState":1}"#,
        r#"[{"user":{"n":"ann"},"items":[{"sku":"A","q":1},{"sku":"B","q":2}]}]"#,
        r#"[{"title":"Fix the login page"},{"title":"Other"}]"#,
        r#"[{"id":1,"lines":[{"a":null}]},{"id":2},7,null,[1,"a"],{},[]]"#,
        r#"[{"object":{"order":[{"amount":250},{"lines":[{"sku":"A"}]},{"amount":null}]}}]"#,
        &deepest,
    ];
    for json in plain {
        let database = imported(format!(r#"{{"id":"e","goal":{json},"steps":[{{"state":{json}}}]}}"#));
        database.compact().unwrap();
        let lines = exported(&database);
        assert_eq!(lines.matches(json).count(), 2, "{lines}");
        assert_eq!(episodes(&database)[0].goal, Some(read(json)));
    }
}

#[test]
fn a_change_is_given_by_its_path() {
    let [before, after] = [140, 150]
        .map(|price| read(&format!(r#"{{"trip":{{"legs":[{{"to":"BOS"}},{{"price":{price}}}]}}}}"#)));
    let changes = after.changes_since(&before);
    assert!(matches!(
        changes[..],
        [Change::Attribute { object: "trip", key: "legs[1].price", after: Some("150"), .. }]
    ));
}
