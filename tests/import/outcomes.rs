//! Where an outcome is found.

use crate::common::{episodes, exported, imported, notes, parquet, refusal};

fn outcome(file: &str) -> Option<f64> {
    imported(file).snapshot().unwrap().episodes().next().unwrap().unwrap().outcome()
}

fn record(fields: &str) -> String {
    format!(r#"{{{fields},"traj":"Task: t\n> go\nThere."}}"#)
}

#[test]
fn a_flag_may_be_zero_or_one_if_nothing_clearer_is_there() {
    let cases = [
        (r#""result":0"#, Some(0.0)),
        (r#""passed":1.0"#, Some(1.0)),
        (r#""result":42"#, None),
        (r#""target":1"#, None),
        (r#""result":0,"correct":true"#, Some(1.0)),
        (r#""result":1,"score":0.5"#, Some(0.5)),
        (r#""outcome":"Refunded","reward":1"#, Some(1.0)),
    ];
    for (fields, expected) in cases {
        assert_eq!(outcome(&record(fields)), expected, "{fields}");
    }
}

#[test]
fn a_verdict_settles_which_side_of_zero_the_outcome_is_on() {
    let cases = [
        (r#""success":false,"reward":0.1"#, Some(0.0)),
        (r#""success":0,"outcome":0.1"#, Some(0.0)),
        (r#""success":false,"reward":-2"#, Some(-2.0)),
        (r#""success":true,"reward":0.7"#, Some(0.7)),
        (r#""success":true,"reward":-2"#, Some(1.0)),
        (r#""success":true,"is_correct":"False""#, Some(0.0)),
        (r#""is_success":false"#, Some(0.0)),
        (r#""reward":"NA","won":true"#, Some(1.0)),
        (r#""reward":1,"info":{"isSuccess":false}"#, Some(0.0)),
        (r#""metadata":"{\"success\": false}""#, Some(0.0)),
        (r#""passed":false,"reward":0.5"#, Some(0.0)),
        (r#""passed":1,"failed":3,"reward":0"#, Some(0.0)),
        (r#""failed":true,"score":0.2"#, Some(0.0)),
        (r#""result":false,"reward":1"#, Some(1.0)),
        (r#""status":"failed""#, Some(0.0)),
        (r#""status":"FAILURE","reward":0.1"#, Some(0.0)),
        (r#""status":"success""#, Some(1.0)),
        (r#""status":"success","reward":0"#, Some(0.0)),
        (r#""status":"timeout""#, Some(0.0)),
        (r#""status":"timeout","reward":1"#, Some(1.0)),
        (r#""status":"completed""#, None),
        (r#""is_failed":1,"reward":0.1"#, Some(0.0)),
        (r#""failed":1,"success":true"#, Some(1.0)),
        (r#""is_success":"unknown","score":0.5"#, Some(0.5)),
    ];
    for (fields, expected) in cases {
        assert_eq!(outcome(&record(fields)), expected, "{fields}");
        let chat = format!(r#"{{{fields},"messages":[{{"role":"user","content":"Q"}}]}}"#);
        assert_eq!(outcome(&chat), expected, "{fields}");
    }
}

#[test]
fn a_table_has_verdicts_too() {
    let cases = [
        ("obs,action,is_success\na,b,true\nc,d,false", Some(0.0)),
        ("obs,action,status\na,b,failed\nc,d,failed", Some(0.0)),
        ("obs,action,status\na,b,Failed\nc,d,failed", Some(0.0)),
        ("obs,action,status\na,b,In progress\nc,d,failed", Some(0.0)),
        ("obs,action,outcome,success\na,b,0.1,false\nc,d,0.1,False", Some(0.0)),
        ("obs,action,status\na,b,ok\nc,d,failed", None),
        ("obs,action,status\na,b,failed\nc,d,ok", None),
        ("obs,action,status\na,b,error\nc,d,", None),
        (
            r#"{"t":1,"obs":"c","episode":1,"info":{"won":true}} {"t":0,"obs":"a","episode":1,"info":{"won":false}}"#,
            Some(1.0),
        ),
        ("obs,action,outcome,success\na,b,0.1,False", Some(0.0)),
        (r#"{"obs":"a","action":"b","metadata":{"success":false}}"#, Some(0.0)),
        ("role,content,reward\nuser,Q,0.50\nassistant,A,0.50", Some(0.5)),
    ];
    for (file, expected) in cases {
        assert_eq!(outcome(file), expected, "{file}");
    }
}

#[test]
fn metadata_is_no_verdict_in_an_export() {
    let database = imported(r#"{"id":"e","metadata":{"success":false},"steps":[{}]}"#);
    assert_eq!(episodes(&database)[0].outcome, None);
    assert_eq!(episodes(&imported(parquet(&database))), episodes(&database));
}

#[test]
fn an_outcome_in_free_text_is_metadata() {
    for file in [&record(r#""outcome":"Refunded""#), "observation,action,outcome\na,b,Refunded"] {
        assert_eq!(outcome(file), None);
        assert!(exported(&imported(file)).contains(r#""metadata":{"outcome":"Refunded"}"#));
        assert!(notes(file).contains("free text"));
    }
    assert!(refusal(record(r#""reward":"high""#)).contains("name it as outcome"));
}

#[test]
fn a_score_line_may_have_any_kind_of_space() {
    let log = "Task: t\n> buy\nYour\u{a0}score (max 1.0):\u{a0}0.5\n";
    assert_eq!(outcome(log), Some(0.5));
}
