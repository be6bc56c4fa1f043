//! Importing twice, conflicts, skipping, gzip and folders.

use std::fs;
use std::io;

use episodb::import::{Format, Import, OnConflict};
use episodb::{Database, Episode, Step};

use crate::common::{episodes, exported, gzipped, ids, imported, parquet, refusal, run, store, story};

#[test]
fn importing_twice_adds_nothing_and_equal_episodes_of_one_file_all_count() {
    let chat = |text| format!(r#"{{"task_id":"t","messages":[{{"role":"user","content":"{text}"}}]}}"#);
    let native = r#"{"steps":[]} {"steps":[]} {"id":"v","goal":"g","steps":[{"vector":[3,4],"goal":"g"}]}"#;
    let (file, database) =
        ([native.into(), chat("a"), chat("b"), chat("a")].join("\n"), Database::in_memory().unwrap());
    let first = run(Import::new(), &database, &file).unwrap();
    assert_eq!((first.episodes, first.renamed, first.already_present), (6, 2, 0));
    assert_eq!(ids(&database)[1], format!("{}-2", ids(&database)[0]));
    let before = exported(&database);
    for again in [file.into_bytes(), gzipped(&before)] {
        let second = run(Import::new(), &database, again).unwrap();
        assert_eq!((second.episodes, second.already_present, exported(&database)), (0, 6, before.clone()));
    }
}

#[test]
fn an_id_that_comes_from_the_content_never_changes() {
    let text = "long ".repeat(300);
    let file = format!(
        r#"{{"task":"{text}","metadata":{{"n":1}},"steps":[{{"vector":[3,4],"state":"s"}}]}} {{"steps":[]}}"#
    );
    assert_eq!(ids(&imported(file)), ["episode-b3b08f03bc67e120a4bf", "episode-2609077fd9af0652b4e1"]);
}

#[test]
fn states_added_since_do_not_make_an_episode_another() {
    let database = imported(r#"{"id":"e","steps":[{"action":"go","state":"here"}]}"#);
    assert_eq!(
        run(Import::new(), &database, r#"{"id":"e","steps":[{"action":"go"}]}"#).unwrap().already_present,
        1
    );
    assert!(
        run(Import::new(), &database, r#"{"id":"e","steps":[{"action":"go","state":"there"}]}"#).is_err()
    );
}

#[test]
fn another_episode_under_a_taken_id_needs_a_decision() {
    let [old, new] = ["old", "new"].map(|task| format!(r#"{{"id":"e","task":"{task}","steps":[]}}"#));
    let error = run(Import::new(), &imported(&old), &new).unwrap_err();
    assert_eq!(error.to_string(), r#"f, line 1: duplicate id: another episode is already called "e""#);
    for (choice, tasks) in
        [(OnConflict::Keep, "old"), (OnConflict::Replace, "new"), (OnConflict::Rename, "old new")]
    {
        let database = imported(&old);
        let summary = run(Import::new().on_conflict(choice), &database, &new).unwrap();
        assert_eq!(summary.conflicting + summary.replaced + summary.renamed, 1);
        assert_eq!(run(Import::new().on_conflict(choice), &database, &new).unwrap().episodes, 0);
        assert_eq!(story(&database).join(" "), tasks);
    }
}

#[test]
fn skipping_loses_no_good_line_to_a_broken_neighbour() {
    let bad: [&[u8]; 7] = [
        br#"{"id":"cut","steps":["#,
        br#"{"id":"cut"#,
        b"{\"task\":\"caf\xe9\",\"steps\":[]}",
        b"words",
        br#"{"what":1}"#,
        br#"{"steps":[{"vector":[0]}]}"#,
        br#"{"steps":1}"#,
    ];
    for first in 0..bad.len() {
        let lines = bad.iter().cycle().skip(first).zip(0..7);
        let file = lines
            .flat_map(|(line, id)| [line, format!("\n{{\"id\":{id},\"steps\":[]}}\n").as_bytes()].concat());
        let database = Database::in_memory().unwrap();
        let summary = run(Import::new().skip_invalid(true), &database, Vec::from_iter(file)).unwrap();
        assert_eq!(
            (ids(&database).concat().as_str(), summary.invalid),
            ("0123456", 7),
            "{:?}",
            summary.notes
        );
        assert!(summary.notes[6].starts_with("skipped f, line 13: "), "{:?}", summary.notes);
    }
    assert!(run(Import::new().skip_invalid(true), &Database::in_memory().unwrap(), r#"{"what":1}"#).is_err());
}

#[test]
fn skipping_keeps_what_precedes_the_break_in_a_document_and_says_so() {
    let records = [r#"{"id":"a","steps":[]}"#, r#"{"id":"b","steps":[}"#, r#"{"id":"c","steps":[]}"#];
    let indented = records.join("\n").replace(',', ",\n  ");
    for file in [format!("[\n{}\n]", records.join(",\n")), indented] {
        let database = Database::in_memory().unwrap();
        let summary = run(Import::new().skip_invalid(true), &database, file).unwrap();
        assert_eq!((ids(&database).concat().as_str(), summary.invalid), ("a", 1));
        assert!(summary.notes[0].starts_with("skipped f, line 3"), "{:?}", summary.notes);
        assert!(summary.notes[0].ends_with("the rest of the file is lost with it"));
    }
}

#[test]
fn a_folder_gives_its_episodes_and_names_what_it_passed_over() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, content: &[u8]| fs::write(folder.path().join(name), content).unwrap();
    write("README.txt", b"Action: quote\nObservation: a transcript\n");
    assert!(
        Import::new().add_file(folder.path()).unwrap_err().to_string().contains("holds no trajectory files")
    );
    write("config.json", br#"{"seed":1}"#);
    write("a.JSONL", br#"{"id":"a","steps":[]}"#);
    write("bug-1.traj.gz", &gzipped(include_str!("fixtures/swe_agent.traj")));
    let (database, mut import) = (Database::in_memory().unwrap(), Import::new());
    import.add_file(folder.path()).unwrap();
    let summary = store(&import, &database).unwrap();
    assert_eq!(
        (ids(&database).join(" "), summary.formats),
        ("a bug-1".into(), vec![Format::Native, Format::SweAgent])
    );
    let [note] = &summary.notes[..] else { panic!("{:?}", summary.notes) };
    assert!(note.contains("config.json, ") && note.ends_with("README.txt"), "{note}");

    write("c.jsonl", b"{\"seed\":1}\n{\"steps\":[]}");
    assert!(
        Import::new()
            .add_file(folder.path())
            .unwrap_err()
            .to_string()
            .contains("c.jsonl, line 1: unknown layout")
    );
}

#[test]
fn no_log_of_a_folder_is_left_out_in_silence() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join(".runs")).unwrap();
    let logs = [
        "citation-check.txt",
        "notice-board.txt",
        "readme_fix.txt",
        "notice.txt",
        ".last.log",
        ".runs/a.log",
    ];
    for name in logs.into_iter().chain(["README.md", ".DS_Store"]) {
        fs::write(folder.path().join(name), format!("Task: {name}\nAction: go\nObservation: There.\n"))
            .unwrap();
    }
    let (database, mut import) = (Database::in_memory().unwrap(), Import::new());
    import.add_file(folder.path()).unwrap();
    let notes = store(&import, &database).unwrap().notes.concat();
    assert_eq!(
        Vec::from_iter(episodes(&database).into_iter().filter_map(|episode| episode.task.text)),
        logs[..3]
    );
    let named = notes.split(", ").filter_map(|path| path.rsplit_once(std::path::MAIN_SEPARATOR));
    assert_eq!(Vec::from_iter(named.map(|(_, name)| name)), [".last.log", ".runs", "notice.txt"]);
}

#[test]
fn the_folders_of_a_partitioned_table_are_its_columns_and_no_part_of_a_backup() {
    let root = tempfile::tempdir().unwrap();
    let read = |folder: &str, content: &[u8]| {
        let file = root.path().join(folder).join("part");
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, content).unwrap();
        let (database, mut import) = (Database::in_memory().unwrap(), Import::new());
        import.add_file(file).unwrap();
        store(&import, &database).unwrap();
        episodes(&database).remove(0)
    };
    let folder = "far=1/table/outcome=0/room=a%20b%2Fc/user=__HIVE_DEFAULT_PARTITION__/episode=other";
    let expected = Episode::new("e").outcome(0.0).metadata("room", "a b/c");
    assert_eq!(
        read(folder, b"episode,obs,action\ne,a,b"),
        expected.step(Step::new().observation("a").action("b"))
    );
    let backup = r#"{"id":"e","steps":[]}"#;
    assert_eq!(read("outcome=0", backup.as_bytes()), Episode::new("e").outcome(0.0));
    for backup in [backup.into(), parquet(&imported(backup))] {
        assert_eq!(read("date=2026-01-31", &backup), Episode::new("e"));
    }
}

#[test]
fn what_is_no_trajectory_file_is_refused_at_once() {
    assert!(
        Import::new().add_reader("f", io::repeat(b'y')).unwrap_err().to_string().contains("unknown layout")
    );
    assert!(refusal(b"PK\x03\x04").contains("save the sheet as CSV"));
    let whole = gzipped(r#"{"steps":[]}"#);
    assert!(refusal(&whole[..whole.len() - 4]).starts_with("cannot read f"));
    let forced =
        run(Import::new().format(Format::Atif), &Database::in_memory().unwrap(), r#"{"steps":[{}]}"#);
    assert!(forced.unwrap_err().to_string().contains("steps[0]: the field \"source\" is missing"));
}
