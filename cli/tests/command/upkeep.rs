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
}

#[test]
fn compaction_frees_the_dead_space_and_the_deleted_text() {
    let sandbox = Sandbox::with(&many_episodes(20));
    sandbox.ok("episodb delete db e7 e8 e9");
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
fn damage_is_named_by_verify_and_left_behind_by_salvage() {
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

    let salvage = sandbox.json("episodb salvage db saved");
    let lost: Vec<_> = salvage["lost"].as_array().unwrap().iter().map(|lost| &lost["episode"]).collect();
    assert_eq!((json!(lost), &salvage["recovered"]), (hurt, &json!(100 - lost.len())));
    let saved = sandbox.ok("episodb verify saved >/dev/null && episodb export saved");
    assert!(saved.lines().count() > 90 && saved.lines().all(|line| whole.contains(line)));
    assert!(sandbox.ok("episodb salvage db again").contains("lost episode e50: "));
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
    assert_eq!(sandbox.json("episodb salvage db saved")["complete"], false);
    assert_eq!(sandbox.list("saved"), "east north lost");
}
