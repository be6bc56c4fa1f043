use serde_json::json;

use crate::sandbox::{Sandbox, WALKS};

const TABLE: &str = "run;saw;did\nr;a \u{1b}[2Jdoor;open\nr;a hall;wait\n";
const NAMES: &str = "--field id=run --field observation=saw --field action=did";

#[test]
fn a_dry_run_shows_the_first_episode_without_a_model_or_a_file() {
    let sandbox = Sandbox::new();
    sandbox.write("in", TABLE);
    sandbox
        .fails("episodb import db in --dry-run", r#"unknown layout, with the fields ["run", "saw", "did"]"#);
    let dry_run = format!("HF_HUB_OFFLINE=1 HF_HUB_CACHE=. episodb import db in --dry-run {NAMES}");
    let shown = sandbox.ok(&dry_run);
    assert!(
        shown.contains(r"a \u{1b}[2Jdoor") && shown.contains("Would import 1 episode (2 steps)."),
        "{shown}"
    );
    assert_eq!(
        sandbox.json(&format!("{dry_run} --format csv"))["first_episode"]["steps"][1]["action"],
        "wait"
    );
    sandbox.write("in", r#"{"steps":[{"vector":[0,1]}]} {"steps":[{"vector":[1,0,0]}]}"#);
    sandbox.fails("episodb import db in --dry-run", "the vector has 3 numbers");
    assert_eq!(sandbox.files(), ["in"]);
    sandbox.run(2, "episodb import db in --field colour=x");
}

#[test]
fn a_second_import_says_what_it_skipped() {
    let sandbox = Sandbox::with_walks();
    let before = sandbox.read("db");
    sandbox.write("in", WALKS);
    let said = sandbox.ok("gzip < in | episodb import db -");
    assert!(
        said.starts_with("Imported 0 episodes") && said.contains("Skipped 3 episodes already in"),
        "{said}"
    );
    assert_eq!(sandbox.json("episodb import db in --dry-run")["already_present"], 3);
    assert_eq!(sandbox.read("db"), before);

    sandbox.write("in", format!("{{\n{}", WALKS.replace("fog", "mist")));
    let (said, notes) = sandbox.run(0, "episodb import db in --skip-invalid --on-conflict replace");
    assert!(said.contains("Skipped 1 invalid record. Replaced 1 episode."), "{said}");
    assert!(notes.contains("skipped in, line 1: invalid JSON"), "{notes}");
}

#[test]
fn an_export_goes_to_a_new_file_in_the_format_of_its_name() {
    let sandbox = Sandbox::with_walks();
    sandbox.ok(
        "episodb export db -o steps.parquet && episodb export db --format parquet | episodb import copy -",
    );
    assert!(sandbox.read("steps.parquet").starts_with(b"PAR1"));
    assert_eq!(sandbox.ok("episodb export copy"), sandbox.ok("episodb export db"));
    sandbox.fails("episodb export db -o db", "db already exists");
    assert_eq!(json!(sandbox.files()), json!(["copy", "db", "steps.parquet"]));
}

#[test]
#[ignore = "needs Python with pyarrow, duckdb and datasets"]
fn other_programs_read_our_parquet_and_we_read_theirs() {
    let sandbox = Sandbox::new();
    sandbox.write("peers.py", include_str!("parquet_peers.py"));
    sandbox.ok("HF_HUB_OFFLINE=1 HF_HOME=cache python3 peers.py");
}
