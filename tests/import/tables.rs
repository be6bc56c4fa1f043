use episodb::import::{Field, Import};
use episodb::{Database, Episode, Step};

use crate::common::{episodes, exported, ids, imported, notes, parquet, refusal, run, story, utf16};

const CSV: &str = include_str!("fixtures/steps.csv");

#[test]
fn rows_are_steps_as_they_stand() {
    let first = Step::new().observation("The kettle is empty, sadly.").action("fill kettle").reward(0.25);
    let second = Step::new().observation("The kettle is full.").action("heat kettle").reward(0.5);
    let tea = Episode::new("tea").task("make thé").outcome(1.0).metadata("room", "kitchen");
    assert_eq!(
        episodes(&imported(CSV))[0],
        tea.steps([first.time(1_769_851_800.0), second.time(1_769_851_860.0)])
    );
}

#[test]
fn however_a_spreadsheet_saves_a_table_it_holds_the_same_episodes() {
    let with =
        |separator: &str| CSV.replace(',', separator).replace(&format!("{separator} sadly"), ", sadly");
    let [header, one, two, three] = Vec::from_iter(CSV.lines())[..] else { unreachable!() };
    let files: [Vec<u8>; 8] = [
        format!("\u{feff}{}", CSV.replace('\n', "\r\n \r\n")).into(),
        utf16(&with("\t"), u16::to_le_bytes),
        with(", ").into(),
        with(";").replace("0.", "0,").into(),
        format!("My runs,,\n\n{CSV},,,,,,,,\n").into(),
        CSV.replace(header, &header.to_uppercase().replace("EPISODE", "Episode ID ")).into(),
        [header, two, three, header, one].join("\r").into(),
        CSV.replace("T09", " 10")
            .replace(":00Z,0,k", ":00+0100,0,k")
            .replace(":00Z,1", ":00+01:00,TRUE")
            .into(),
    ];
    for file in files {
        assert_eq!(
            exported(&imported(&file)),
            exported(&imported(CSV)),
            "{}",
            String::from_utf8_lossy(&file)
        );
    }
}

#[test]
fn what_is_ambiguous_is_refused_with_its_cause() {
    let cases = [
        (
            CSV.replace("1250.5", "\"1,250\""),
            "line 4: reward: expected a number whose comma cannot be a thousands",
        ),
        (CSV.replace("0.25", "\"0,25\""), "line 3: reward: expected a decimal comma"),
        (CSV.replace("0.25", "0,25"), "line 2: the row has 10 cells, and the header has 9"),
        (
            CSV.replace("2026-02-01T10:30:00Z", "01/02/2026"),
            "line 4: time: expected Unix time, or an ISO 8601",
        ),
        (CSV.replace("scullery", "\"scullery"), "line 4: a quote is opened and never closed"),
        ("observation,action\n\"a,b\nc,d\n\"e\",f".into(), "line 2: a quote is opened, and the next one"),
        ("thought,action,observation\nt,open,Open.".into(), "\"observation\" follows \"action\""),
        (r#"{"step":1,"action":"open","obs":"Open."}"#.into(), "\"obs\" follows \"action\""),
        ("action,observation,reward\nopen,Open.,1".into(), "\"observation\" follows \"action\""),
        (CSV.replace("tea", "1.23457E+18"), "episode: expected an id with all its digits"),
        (format!("{CSV}{}", ",".repeat(70_000)), "line 5: the row has over 65536 cells"),
        (CSV.replace("tea,1", "tea,0"), "has step 0 twice"),
        (CSV.replace("tea,1", ",1"), "line 3: the row's \"episode\" is empty"),
        (format!("{CSV}Total,,,,,1251.25,,,\n"), "line 5: this episode has no observation and no action"),
        ("id,observation,action\n1,a,b\n2,c,d".into(), "each row has an \"id\" of its own"),
        ("action,observation\n,start\ngo,there".into(), "name that field as next_observation"),
        ("name;size\na;1".into(), "unknown layout, with the fields [\"name\", \"size\"]"),
    ];
    for (file, cause) in cases {
        assert!(refusal(&file).contains(cause), "{}", refusal(&file));
    }
}

#[test]
fn what_came_after_an_action_goes_to_the_next_step() {
    let transitions =
        imported("state,action,reward,next_state,done\na,go,1,b,false\nb,stop,2,c,true\nx,go,3,y,true");
    assert_eq!(
        story(&transitions),
        ["-", "a | - | go", "b | - | stop", "c | - | -", "-", "x | - | go", "y | - | -"]
    );
    assert!(exported(&transitions).contains(r#"{"observation":"c","reward":2.0}"#));

    let database = Database::in_memory().unwrap();
    let import = Import::new().field(Field::NextObservation, "observation");
    run(
        import,
        &database,
        r#"{"action":null,"observation":"a"} {"action":"go","observation":"b","thought":"t"}"#,
    )
    .unwrap();
    assert_eq!(story(&database), ["-", "a | t | go", "b | - | -"]);
}

#[test]
fn an_observation_after_its_action_is_settled_by_name_unless_the_names_are_sorted() {
    let cases = [
        (Field::Observation, &["-", "Open. | t | open"][..]),
        (Field::NextObservation, &["-", "- | t | open", "Open. | - | -"]),
    ];
    for (field, expected) in cases {
        let database = Database::in_memory().unwrap();
        let import = Import::new().field(field, "observation");
        run(import, &database, "thought,action,observation\nt,open,Open.").unwrap();
        assert_eq!(story(&database), expected);
    }
    let sorted = r#"{"action":"open","episode":1,"observation":"Shut.","thought":"t"}"#;
    assert_eq!(story(&imported(sorted)), ["-", "Shut. | t | open"]);
    assert!(notes(sorted).contains("if it came after, name it as next_observation"));
}

#[test]
fn a_result_is_the_next_observation_if_there_is_no_other() {
    let file = "episode,step,action,result\ne,1,open,Open.\ne,2,take,Taken.";
    assert_eq!(story(&imported(file)), ["-", "- | - | open", "Open. | - | take", "Taken. | - | -"]);
    assert!(notes(file).contains("\"result\" is taken for what came after the action"));
}

#[test]
fn a_quoted_cell_may_span_lines() {
    let file = "observation,action\n\"a\n\"\"b\"\", c\n\"\"d\"\"\" ,\"go\non\"";
    assert_eq!(story(&imported(file)), ["-", "a\n\"b\", c\n\"d\" | - | go\non"]);
}

#[test]
fn spaces_before_a_quote_are_dropped_only_outside_cells() {
    let file = r#""obs", "thought", "action"
                  "split("", "", 1)", "", "say ""a"", ""b""""#;
    assert_eq!(story(&imported(file)), ["-", r#"split(", ", 1) | - | say "a", "b""#]);
}

#[test]
fn a_bad_row_is_named_by_its_first_line() {
    for end in ["\n", "\r\n", "\r"] {
        let file = "Title\n\nobs,action,reward\n\"a\n\nb\",c,1\n\n\"d\ne\",f,much\n".replace('\n', end);
        assert!(refusal(&file).starts_with("f, line 8: reward"), "{}", refusal(&file));
    }
}

#[test]
fn a_cell_of_several_lines_keeps_its_indentation() {
    let file = "observation,action\n\"  if x:\n    y\n\" , go";
    assert_eq!(story(&imported(file)), ["-", "  if x:\n    y\n | - | go"]);
}

#[test]
fn a_cell_is_a_number_only_if_that_keeps_its_spelling() {
    let value = |file: String| episodes(&imported(file)).remove(0).metadata.remove("v").unwrap();
    for text in ["3.10", "007", "1e3", "-0", "0.12345678901234567891", "12345678901234567890"] {
        assert_eq!(value(format!("obs,action,v\na,b,{text}")), text.into());
    }
    for (text, number) in [("3.1", 3.1), ("3.0", 3.0), ("-0.00001", -1e-5)] {
        assert_eq!(value(format!("obs,action,v\na,b,{text}")), number.into());
    }
    assert_eq!(value("obs;action;reward;v\na;b;0,5;3,10".into()), "3,10".into());
    assert_eq!(value("obs;action;reward;v\na;b;0,5;3,1".into()), 3.1.into());
    assert_eq!(episodes(&imported("obs,action,reward\na,b,0.50"))[0].steps[0].reward, Some(0.5));
}

#[test]
fn an_id_that_only_resembles_a_rounded_number_is_kept() {
    assert_eq!(ids(&imported("episode,obs,action\n2401.1e5,a,b")), ["2401.1e5"]);
}

#[test]
fn named_fields_read_other_layouts() {
    let file = r#"{"uid":"u","info":{"aim":"leave","ok":true},"moves":[{"did":"open","got":"ajar"}]}"#;
    assert!(refusal(file).contains(r#"unknown layout, with the fields ["info", "moves", "uid"]"#));
    let named = |action| {
        let import = Import::new()
            .field(Field::Id, "uid")
            .field(Field::Task, "info.aim")
            .field(Field::Outcome, "info.ok");
        import.field(Field::Steps, "moves").field(Field::Action, action).field(Field::NextObservation, "got")
    };
    let database = Database::in_memory().unwrap();
    assert!(run(named("done"), &database, file).unwrap_err().to_string().contains("is called \"done\""));
    run(named("did"), &database, file).unwrap();
    assert_eq!(story(&database), ["leave = 1", "- | - | open", "ajar | - | -"]);
    assert_eq!(ids(&database), ["u"]);
}

#[test]
fn a_skipped_row_takes_its_episode_with_it() {
    let database = Database::in_memory().unwrap();
    assert_eq!(
        run(Import::new().skip_invalid(true), &database, CSV.replace("0.25", "much")).unwrap().invalid,
        1
    );
    assert_eq!(ids(&database), ["mug"]);
}

#[test]
fn a_parquet_export_imports_as_the_same_database_and_damage_is_an_error() {
    let database = imported(
        r#"{"id":"7.0","task":"","task_vector":[3,4],"outcome":0.1,"start_time":1e10,"metadata":{"n":1,"x":2.0},"goal":"a","unfinished":true,
            "steps":[{"observation":" o ","state":[],"time":9e10},{"action":"a","vector":[1,0],"goal":"b","reward":1,"thought":""}]}
           {"id":"none","steps":[]} {"id":"blank","steps":[{}]}"#,
    );
    let file = parquet(&database);
    assert_eq!(exported(&imported(&file)), exported(&database));
    assert!(refusal(&file[..file.len() - 9]).starts_with("f: the Parquet file is damaged"));
}
