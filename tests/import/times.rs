//! Times in every notation: each gives the time that was meant, or a refusal.

use episodb::Database;
use episodb::import::{Field, Import, TimeError, parse_time};

use crate::common::{episodes, exported, imported, parquet, refusal, run};

/// 2020-01-31T09:30:00Z.
const MORNING: f64 = 1_580_463_000.0;
const MIDNIGHT: f64 = 1_580_428_800.0;

fn table(time: &str) -> String {
    format!("time,observation,action\n{time},a,b")
}

fn chat(fields: &str, message: &str) -> String {
    format!(
        r#"{{{fields}"messages":[{{{message}"role":"user","content":"Q"}},{{"role":"ai","content":"A"}}]}}"#
    )
}

#[test]
fn a_typed_time_is_the_one_that_was_meant() {
    let mornings = [
        "2020-01-31T09:30:00Z",
        "2020-01-31t10:30+01:00",
        "2020-01-31 09:30:00 UTC",
        "2020-01-31 04:30:00.000 -0500",
        "20200131T093000Z",
        "2020/01/31 09:30:00,000Z",
        "Fri, 31 Jan 2020 09:30:00 GMT",
        "1580463000",
        "1580463000000",
        "1.580463e15",
        "1580463000000000000",
        "@1580463000",
    ];
    for text in mornings {
        assert_eq!(parse_time(text), Ok(MORNING), "{text}");
    }
    for (text, seconds) in
        [("2020-01-31", MIDNIGHT), ("20200131", MIDNIGHT), ("0", 0.0), ("200", 200.0), ("@-7.5", -7.5)]
    {
        assert_eq!(parse_time(text), Ok(seconds), "{text}");
    }
}

#[test]
fn a_typed_time_that_could_mean_two_things_is_refused() {
    let ambiguous = [
        "-30",
        "2026",
        "2026.12",
        "202612",
        "261219",
        "46375",
        "20261319",
        "19122026",
        "2099123109",
        "17976384000",
    ];
    let unknown = [
        "",
        "yesterday",
        "2026-12",
        "26-12-19",
        "12/19/2026",
        "202613191200",
        "20261219250000",
        "@1e11",
        "nan",
    ];
    let zoneless = ["20200131093000", "202001310930", "2020-01-31 09:30"];
    for (texts, error) in [
        (&ambiguous[..], TimeError::Ambiguous),
        (&unknown, TimeError::Unknown),
        (&zoneless, TimeError::NoZone),
    ] {
        texts.iter().for_each(|text| assert_eq!(parse_time(text), Err(error), "{text}"));
    }
}

#[test]
fn a_table_has_the_time_that_was_meant_or_is_refused() {
    let mornings =
        ["20200131093000", "20200131093000.0", "202001310930", "1580463000000", "2020-01-31 09:30"];
    let others = [("20200131", MIDNIGHT), ("20200131093000.5", MORNING + 0.5), ("12.5", 12.5)];
    for (cell, seconds) in mornings.map(|cell| (cell, MORNING)).into_iter().chain(others) {
        assert_eq!(episodes(&imported(table(cell)))[0].steps[0].time, Some(seconds), "{cell}");
    }
    for cell in ["2020", "202001", "43861.4", "31012020"] {
        assert!(refusal(table(cell)).contains("if it is seconds, name its field as time"), "{cell}");
    }
    assert!(refusal(table("31012020093000")).contains("line 2: time: expected Unix time"));
    let database = Database::in_memory().unwrap();
    run(Import::new().field(Field::Time, "time"), &database, table("2020")).unwrap();
    assert_eq!(episodes(&database)[0].steps[0].time, Some(2020.0));
}

#[test]
fn an_episode_starts_when_its_record_says() {
    let files = [
        chat(r#""start_time":"2020-01-31T09:30:00Z","#, r#""timestamp":1600000000,"#),
        chat(r#""startedAt":1580463000000,"#, ""),
        chat(r#""metadata":{"start_time":1580463000},"#, ""),
        chat(r#""time":12.5,"created":1580463000,"#, ""),
        chat("", r#""create_time":1580463000,"#),
        r#"{"start_time":1580463000000,"steps":[]}"#.into(),
        r#"{"start_time":1580463000,"traj":"Task: t\n> go\nThere."}"#.into(),
        r#"{"start_time":1580463000,"state_action_pairs":[]}"#.into(),
        "started_at,observation,action\n20200131093000,a,b".into(),
        "timestamp,role,content\n1580463000,user,Q\n,assistant,A".into(),
    ];
    for file in files {
        assert_eq!(episodes(&imported(&file))[0].start_time, Some(MORNING), "{file}");
    }
    assert_eq!(episodes(&imported(chat(r#""time":0,"date":"soon","#, "")))[0].start_time, None);
    assert!(refusal(chat(r#""start_time":"soon","#, "")).contains("start_time: expected Unix time"));
}

#[test]
fn a_chats_time_may_be_named() {
    let database = Database::in_memory().unwrap();
    run(Import::new().field(Field::Time, "when"), &database, chat(r#""when":20200131093000,"#, "")).unwrap();
    assert_eq!(episodes(&database)[0].start_time, Some(MORNING));
}

#[test]
fn an_exported_time_comes_back_as_it_was_whatever_it_looks_like() {
    for seconds in ["0.0", "-5.0", "2026.0", "20200131.0", "2099123109.0", "99999999999.0"] {
        let file = format!(
            r#"{{"id":"e","start_time":{seconds},"embedder":"none","steps":[{{"time":{seconds}}}]}}"#
        );
        let database = imported(&file);
        assert_eq!(exported(&database).trim_end(), file);
        assert_eq!(episodes(&imported(parquet(&database))), episodes(&database));
    }
}
