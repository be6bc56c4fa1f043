use serde_json::json;

use crate::sandbox::{Sandbox, many_episodes};

fn find(bytes: &[u8], needle: &str) -> Option<usize> {
    bytes.windows(needle.len()).position(|window| window == needle.as_bytes())
}

#[test]
fn delete_takes_ids_or_filters_and_is_all_or_nothing() {
    let sandbox = Sandbox::with_walks();
    for choice in ["east nobody", "--exclude nobody", "--episode east --episode nobody"] {
        sandbox.fails(&format!("episodb delete db {choice}"), r#"there is no episode "nobody""#);
    }
    assert_eq!(sandbox.list("db"), "east north lost");
    assert_eq!(sandbox.json("episodb delete db north north"), json!({"deleted": 1}));
    assert_eq!(sandbox.ok("episodb delete db --meta kind=walk --failed"), "Deleted 1 episode.\n");
    assert_eq!(sandbox.list("db"), "east");
    sandbox.fails("episodb delete db --min-step 0", "--all");
    sandbox.run(2, "episodb delete db --all --failed");
    assert_eq!(sandbox.json("episodb delete db --all"), json!({"deleted": 1}));
}

#[test]
fn delete_spares_what_went_on_and_takes_no_date_for_seconds() {
    let line = |id, last| {
        format!(
            r#"{{"id":"{id}","steps":[{{"vector":[1],"time":"2026-10-01T00:00:00Z"}},{{"time":"{last}T09:00:00Z"}}]}}"#
        )
    };
    let sandbox = Sandbox::with(&[line("old", "2026-10-02"), line("ongoing", "2026-12-18")].join("\n"));
    for time in ["--since 20261219", "--since 2027", "--until 1700000000000"] {
        let _ = sandbox.shell(&format!("episodb delete db {time}")).output().unwrap();
        assert_eq!(sandbox.list("db"), "old ongoing", "{time}");
    }
    let (stdout, stderr) = sandbox.run(0, "episodb delete db --until 2026-11-19");
    assert_eq!(
        [stdout, stderr],
        ["Deleted 1 episode.\n", "note: kept 1 matching episode with later steps\n"]
    );
    assert_eq!(sandbox.list("db"), "ongoing");
}

#[test]
fn what_is_deleted_or_replaced_is_gone_when_the_command_returns() {
    let sandbox = Sandbox::with(&many_episodes(20));
    sandbox.write("in", many_episodes(20).replace("<8>", "<cleaned>"));
    let holds = |text| find(&sandbox.read("db"), text).is_some();
    sandbox.ok("episodb import db in --on-conflict replace");
    assert!(!holds("<8>") && holds("<7>"));
    sandbox.ok("episodb delete db e7 && ln db link");
    assert!(!holds("<7>") && holds("<9>"));
    sandbox.fails("episodb delete db e9", "2 hard links");
    assert_eq!(sandbox.json("episodb info link")["episodes"], 19);
}

#[test]
fn compaction_frees_the_dead_space_and_the_deleted_text() {
    let sandbox = Sandbox::with(&many_episodes(20));
    sandbox.ok("episodb delete db e7 e8 e9 --no-erase");
    assert!(sandbox.json("episodb info db")["dead_bytes"].as_u64().unwrap() > 2000);
    let (before, sizes) = (sandbox.read("db"), sandbox.json("episodb compact db"));
    let after = sandbox.read("db");
    assert_eq!(sizes, json!({"bytes_before": before.len(), "bytes_after": after.len()}));
    assert!(after.len() < before.len() && find(&before, "<7>").is_some() && find(&after, "<7>").is_none());
    assert_eq!(sandbox.json("episodb info db")["dead_bytes"], 0);
}

#[test]
fn merge_and_copy_are_all_or_nothing() {
    let sandbox = Sandbox::with_walks();
    sandbox.write("in", many_episodes(2));
    sandbox.ok("episodb import more in && episodb copy db twin");
    sandbox.fails("episodb copy more twin", "twin already exists");
    sandbox.fails("episodb merge new db twin", "cannot merge twin: duplicate id");
    sandbox.fails("episodb merge db more db", "cannot merge db: duplicate id");
    assert_eq!(sandbox.files(), ["db", "in", "more", "twin"]);
    assert_eq!(sandbox.list("db"), "east north lost");

    assert_eq!(sandbox.json("episodb merge new more twin"), json!({"episodes": 5}));
    assert_eq!(sandbox.ok("episodb export new"), sandbox.ok("episodb export more; episodb export db"));
}

#[test]
fn damage_is_named_by_verify_and_repaired_or_marked_by_salvage() {
    let sandbox = Sandbox::with(&many_episodes(100));
    assert_eq!(sandbox.ok("episodb verify db"), "No damage found.\n");
    let (whole, mut bytes) = (sandbox.ok("episodb export db"), sandbox.read("db"));
    let offset = find(&bytes, "<50>").unwrap();
    bytes[offset] ^= 1;
    sandbox.write("db", &bytes);

    sandbox.fails("episodb show db e50", "episodb salvage");
    sandbox.fails("episodb export db", "episodb salvage");
    assert!(sandbox.run(1, "episodb verify db").0.contains("hurt episode: e50\n"));
    let hurt =
        sandbox.run(1, "episodb verify db --json").0.parse::<serde_json::Value>().unwrap()["hurt_episodes"]
            .take();

    assert_eq!(hurt, json!(["e50"]));
    let salvage = sandbox.json("episodb salvage db repaired");
    assert_eq!((&salvage["repaired"], &salvage["complete"]), (&json!([offset]), &json!(true)));
    assert_eq!(sandbox.ok("episodb export repaired"), whole);

    bytes[offset] ^= 2;
    sandbox.write("db", &bytes);
    let salvage = sandbox.json("episodb salvage db saved");
    assert_eq!((&salvage["recovered"], &salvage["incomplete"][0]["episode"]), (&json!(100), &json!("e50")));
    let saved = sandbox.ok("episodb verify saved >/dev/null && episodb export saved --exclude e50");
    assert!(saved.lines().count() == 99 && saved.lines().all(|line| whole.contains(line)));
    assert_eq!(sandbox.list("saved --meta incomplete=true"), "e50");
    assert!(sandbox.ok("episodb show saved e50").contains("[lost to damage]"));
    assert!(sandbox.ok("episodb salvage db again").contains("lost part of episode e50: "));
    assert_eq!(sandbox.read("db"), bytes);
}

#[test]
fn a_file_that_does_not_open_fails_verify_and_can_be_salvaged() {
    let sandbox = Sandbox::with_walks();
    sandbox.write("in", many_episodes(100));
    let first_commit = sandbox.read("db").len();
    sandbox.ok("episodb import db in");
    sandbox.write("db", &sandbox.read("db")[..first_commit + 1000]);
    assert!(sandbox.run(1, "episodb verify db").0.starts_with("damage: the file is corrupt"));
    assert!(sandbox.run(1, "episodb salvage db saved --json").0.contains(r#""complete":false"#));
    assert_eq!(sandbox.list("saved"), "east north lost");
}

#[test]
fn a_tables_decimals_are_told_apart_as_versions_and_compared_as_prices() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", "episode,observation,action,version\na,x,go,3.10\nb,x,go,3.1\nc,x,go,2.50\n");
    sandbox.ok("episodb import db in.csv --no-model");
    assert_eq!(
        [sandbox.list("db --min-meta version=3"), sandbox.list("db --meta version=3.10")],
        ["a b", "a"]
    );
    sandbox.ok("episodb delete db --meta version=3.1");
    assert_eq!(sandbox.list("db"), "a c");
}
