//! Importing logs again while they grow.

use std::fs;
use std::path::Path;

use episodb::import::{Import, ImportError, Summary};
use episodb::{Database, Episode, Object, State};
use serde_json::{Value, json};

use crate::common::{chat, episodes, fixture, ids, imported, run, store, story};

fn import(database: &Database, path: &Path) -> Summary {
    let mut import = Import::new().since(&database.snapshot().unwrap());
    import.add_file(path).unwrap();
    store(&import, database).unwrap()
}

fn again(database: &Database, file: impl AsRef<[u8]>) -> [u64; 3] {
    let summary = run(Import::new(), database, file).unwrap();
    [summary.episodes, summary.extended, summary.already_present]
}

fn talk(turns: usize, about: Value) -> String {
    let all = [("human", "Tea?"), ("gpt", "Which?"), ("human", "Green."), ("gpt", "Here.")];
    let mut record: Value = serde_json::from_str(&chat(&all[..turns])).unwrap();
    record.as_object_mut().unwrap().extend(about.as_object().unwrap().clone());
    record.to_string()
}

#[test]
fn a_log_that_is_imported_as_it_is_written_ends_up_as_if_imported_once() {
    let items = [
        r#"{"role":"user","content":"Go"}"#,
        r#"{"role":"assistant","content":"Looking."}"#,
        r#"{"type":"function_call","call_id":"1","name":"f"}"#,
        r#"{"type":"function_call","call_id":"2","name":"g"}"#,
        r#"{"type":"function_call_output","call_id":"2","output":"G"}"#,
        r#"{"type":"function_call_output","call_id":"1","output":"F"}"#,
        r#"{"role":"assistant","content":"Done."}"#,
    ];
    let logs =
        ["claude_code.jsonl", "codex.jsonl", "gemini_cli.jsonl", "openhands_sdk.jsonl", "langsmith.jsonl"]
            .map(fixture);
    for log in logs.into_iter().chain([items.join("\n").into_bytes()]) {
        let (folder, database) = (tempfile::tempdir().unwrap(), Database::in_memory().unwrap());
        let first_line = log.iter().position(|&byte| byte == b'\n').unwrap();
        for end in (first_line..log.len()).step_by(23).chain([log.len()]) {
            fs::write(folder.path().join("log.jsonl"), &log[..end]).unwrap();
            import(&database, folder.path());
        }
        assert_eq!(story(&database), story(&imported(&log)));
        let summary = import(&database, folder.path());
        assert_eq!((summary.episodes, summary.extended), (0, 0));
    }
}

#[test]
fn a_chat_is_extended_with_or_without_an_id_and_an_older_copy_changes_nothing() {
    for about in [json!({}), json!({"id": "a"}), json!({"session_id": "a"})] {
        let database = imported(talk(1, about.clone()));
        let first = ids(&database);
        (2..=4)
            .for_each(|turns| assert_eq!(again(&database, talk(turns, about.clone())), [0, 1, 0], "{about}"));
        [1, 3, 4].into_iter().for_each(|turns| {
            assert_eq!(again(&database, talk(turns, about.clone())), [0, 0, 1], "{about} {turns}")
        });
        assert_eq!((ids(&database), story(&database)), (first, story(&imported(talk(4, about)))));
    }
}

#[test]
fn chats_that_only_begin_alike_stay_apart() {
    let pairs = [
        (talk(2, json!({"customer": "a"})), talk(4, json!({"customer": "b"}))),
        (talk(2, json!({"reward": 0})), talk(4, json!({"reward": 1}))),
        (talk(4, json!({"seed": 1})), talk(4, json!({"seed": 2}))),
        (talk(4, json!({})), talk(4, json!({})).replace("Here.", "Gone.")),
    ];
    for (first, second) in pairs {
        assert_eq!(again(&imported(&first), second), [1, 0, 0], "{first}");
    }
    let (short, long) = (talk(2, json!({})), talk(4, json!({})));
    assert_eq!(again(&imported(&short), format!("{short}\n{long}")), [1, 0, 1]);
    let changed = talk(4, json!({"id": "a"})).replace("Which?", "No.");
    let refused = run(Import::new(), &imported(talk(2, json!({"id": "a"}))), changed);
    assert!(matches!(refused, Err(ImportError::Conflict { .. })));
}

#[test]
fn what_was_added_to_an_episode_survives_its_growth_and_nothing_is_erased() {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::create(folder.path().join("db")).unwrap();
    let state = State::new().object(Object::new("pot"));
    let mut episode: Episode = episodes(&imported(talk(2, json!({"id": "a", "turns": 2})))).remove(0);
    episode.steps[0].state = Some(state.clone());
    database.insert([episode.outcome(1.0).metadata("liked", true)]).unwrap();

    assert_eq!(again(&database, talk(4, json!({"id": "a", "turns": 4}))), [0, 1, 0]);
    let grown = episodes(&database).remove(0);
    assert_eq!((grown.steps.len(), grown.outcome, &grown.steps[0].state), (2, Some(1.0), &Some(state)));
    assert_eq!((&grown.metadata["liked"], &grown.metadata["turns"]), (&true.into(), &4.into()));
    assert!(!database.snapshot().unwrap().info().is_erasure_due);
}

#[test]
fn a_fork_adds_only_what_is_its_own() {
    let log = String::from_utf8(fixture("claude_code.jsonl")).unwrap();
    let (database, fork) =
        (imported(&log), log.replace(r#""sessionId":"s""#, r#""sessionId":"t""#).replace("Added.", "No."));
    assert_eq!(again(&database, &fork), [1, 0, 1]);
    assert_eq!((again(&database, &fork), again(&database, &log)), ([0, 0, 2], [0, 0, 2]));
    assert_eq!(ids(&database), ["a", "j", "j-t"]);
}

#[test]
fn a_backup_that_is_cut_short_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("backup.jsonl"), "{\"steps\":[]}\n{\"steps\":[").unwrap();
    assert!(Import::new().add_file(folder.path()).unwrap_err().to_string().contains("line 2: invalid JSON"));
}

#[test]
fn an_unchanged_log_is_not_read_until_it_changes_or_an_episode_is_deleted() {
    let folder = tempfile::tempdir().unwrap();
    let (path, database) =
        (folder.path().join("log.jsonl"), Database::create(folder.path().join("db")).unwrap());
    let log = String::from_utf8(fixture("claude_code.jsonl")).unwrap() + &"\n".repeat(1 << 20);
    fs::write(&path, &log).unwrap();
    let counts = || {
        let summary = import(&database, &path);
        (summary.episodes + summary.extended, summary.already_present, !summary.formats.is_empty())
    };
    assert_eq!([counts(), counts()], [(2, 0, true), (0, 2, false)]);
    database.compact().unwrap();
    assert!(database.snapshot().unwrap().verify().unwrap().is_sound());
    assert_eq!(counts(), (0, 2, false));

    fs::write(&path, log.replace("Added.", "Added two.")).unwrap();
    assert_eq!([counts(), counts()], [(1, 1, true), (0, 2, false)]);
    database.delete_where(&episodb::Filter::new().episodes(["a"])).unwrap();
    assert_eq!(counts(), (1, 1, true));
}

#[test]
fn damage_to_the_notes_of_logs_is_found_and_never_hides_a_log() {
    let folder = tempfile::tempdir().unwrap();
    let (log, path) = (folder.path().join("log.jsonl"), folder.path().join("db"));
    fs::write(&log, String::from_utf8(fixture("claude_code.jsonl")).unwrap() + &" ".repeat(1 << 20)).unwrap();
    import(&Database::create(&path).unwrap(), &log);
    let bytes = fs::read(&path).unwrap();
    let start = bytes.windows(8).position(|tag| tag == b"logs.1\0\0").unwrap() - 8;
    for at in start..start + 192 {
        let mut damaged = bytes.clone();
        damaged[at] ^= 1;
        let Ok(database) = Database::from_bytes(damaged) else { continue };
        let snapshot = database.snapshot().unwrap();
        let mut import = Import::new().since(&snapshot);
        import.add_file(&log).unwrap();
        assert_eq!(import.preview(&snapshot).unwrap().already_present, 2);
        assert!(!snapshot.verify().unwrap().is_sound(), "{at}");
    }
}

#[test]
fn a_chat_that_is_resumed_under_another_id_is_not_stored_twice() {
    let log = String::from_utf8(fixture("claude_code.jsonl")).unwrap();
    let (start, resumed) = (
        Vec::from_iter(log.lines().take(8)).join("\n"),
        log.replace(r#""sessionId":"s""#, r#""sessionId":"t""#),
    );
    let database = imported(&start);
    assert_eq!((again(&database, &resumed), again(&database, &start)), ([1, 1, 0], [0, 0, 1]));
    assert_eq!(story(&database), story(&imported(&log)));

    let codex = String::from_utf8(fixture("codex.jsonl")).unwrap();
    assert_eq!(
        again(&imported(&codex), codex.replace(r#""id":"s""#, r#""id":"t","forked_from_id":"s""#)),
        [0, 0, 1]
    );
}

#[test]
fn a_watch_goes_on_past_files_that_cannot_be_read_yet() {
    let (folder, database) = (tempfile::tempdir().unwrap(), Database::in_memory().unwrap());
    let (packed, mut watch) =
        (crate::common::gzipped(fixture("codex.jsonl")), Import::new().watch([folder.path()]));
    #[cfg(unix)]
    std::os::unix::fs::symlink("gone", folder.path().join("latest.jsonl")).unwrap();
    let mut stored_after = |bytes: &[u8]| {
        fs::write(folder.path().join("log.jsonl.gz"), bytes).unwrap();
        let import = watch.changes().unwrap().unwrap();
        let summary = store(&import, &database).unwrap();
        watch.stored(import);
        summary.episodes
    };
    assert_eq!([stored_after(&packed[..100]), stored_after(&packed)], [0, 1]);
}
