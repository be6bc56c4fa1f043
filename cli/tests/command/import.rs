use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;

use episodb::{Database, Episode, Step, limits};
use serde_json::json;

use crate::sandbox::{Sandbox, WALKS, many_episodes};

#[test]
fn supplied_vectors_need_no_model_and_the_command_says_so() {
    let sandbox = Sandbox::new();
    sandbox.write("in", format!("{}{WALKS}", r#"{"task":"before any vector","steps":[]}"#));
    let (stdout, stderr) = sandbox.run(0, "umask 027; HF_HUB_OFFLINE=1 HF_HUB_CACHE=. episodb import db in");
    assert_eq!(stdout, "Imported 4 episodes (6 steps) into db, which now has 4 episodes.\n");
    assert!(stderr.contains("texts are only stored"));
    assert_eq!(sandbox.files(), ["db", "in"]);
    assert_eq!(sandbox.path("db").metadata().unwrap().permissions().mode() & 0o777, 0o640);

    let info = sandbox.json("episodb info db");
    let found = ["episodes", "steps", "failed_episodes", "dimension", "model"].map(|name| &info[name]);
    assert_eq!(json!(found), json!([4, 6, 1, 2, null]));
}

#[test]
fn an_export_piped_into_an_import_gives_the_same_database() {
    let sandbox = Sandbox::with_walks();
    sandbox.ok(
        "episodb export db | episodb import copy - && episodb export db | episodb import other /dev/stdin",
    );
    for command in ["export", "list --json", "next --vector 1,2 --task-vector 2,1 --json"] {
        let [db, copy, other] =
            ["db", "copy", "other"].map(|file| sandbox.ok(&format!("episodb {command} {file}")));
        assert!(db.contains("north") && db == copy && db == other, "{command}");
    }
    sandbox.ok("episodb export db --failed | episodb import failures -");
    assert_eq!(sandbox.list("failures"), "lost");
}

#[test]
fn an_empty_file_is_pointed_out_and_settles_no_model() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run(0, "touch in; episodb import db in").1, "note: in holds no episodes\n");
    sandbox.write("in", WALKS);
    let summary = sandbox.json("episodb import db in");
    assert_eq!(json!(["episodes", "steps", "model"].map(|name| &summary[name])), json!([3, 6, null]));
}

#[test]
fn a_failed_import_leaves_no_new_file_and_an_old_one_as_it_was() {
    let sandbox = Sandbox::with_walks();
    let before = sandbox.read("db");
    sandbox.write("good", many_episodes(3));
    for (line, cause) in [("{", "invalid JSON"), (r#"{"id":"e1","steps":[]}"#, "duplicate id")] {
        sandbox.write("bad", format!("\n{line}"));
        sandbox.fails("episodb import new good bad", &format!("bad, line 2: {cause}"));
        sandbox.fails("episodb import db good bad", &format!("bad, line 2: {cause}"));
    }
    sandbox.fails("episodb import new good missing", "cannot read missing: No such file");
    sandbox.fails("episodb import no/folder good", "cannot create no/folder");
    sandbox.fails("episodb import bad good", "not an episodb file");
    assert_eq!(sandbox.files(), ["bad", "db", "good"]);
    assert_eq!(sandbox.read("db"), before);
}

#[test]
fn a_full_disk_leaves_the_database_whole() {
    let sandbox = Sandbox::with_walks();
    sandbox.write("big", many_episodes(1000));
    let limited = |blocks, command| format!("trap '' XFSZ; ulimit -f {blocks}; episodb {command}");
    sandbox.fails(&limited(200, "import db big"), "File too large");
    sandbox.fails(&limited(200, "import new big"), "File too large");
    sandbox.fails(&limited(1, "compact db"), "File too large");
    sandbox.fails(&limited(1, "copy db new"), "File too large");
    assert_eq!(sandbox.files(), ["big", "db"]);
    assert_eq!(sandbox.list("db"), "east north lost");
    assert_eq!(sandbox.json("episodb verify db >/dev/null && episodb import db big")["episodes"], 1000);
}

#[test]
fn imports_that_race_to_create_a_database_all_end_up_in_it() {
    let sandbox = Sandbox::new();
    let import = |n| {
        sandbox.write(&format!("in{n}"), many_episodes(300).replace(r#""id":"e"#, &format!(r#""id":"{n}-"#)));
        sandbox.shell(&format!("episodb import db in{n} --busy-timeout 600 >/dev/null 2>&1"))
    };
    let children = [0, 1, 2, 3].map(import).map(|mut import| import.spawn().unwrap());
    assert_eq!(children.map(|mut child| child.wait().unwrap().code()), [Some(0); 4]);
    assert_eq!(sandbox.json("episodb info db")["episodes"], 1200);
    assert_eq!(sandbox.files(), ["db", "in0", "in1", "in2", "in3"]);
}

#[test]
fn an_interrupted_import_leaves_no_file() {
    let sandbox = Sandbox::new();
    sandbox.write("in", WALKS);
    // Loading this model blocks on the pipe, once the new file is begun. Opening its other end waits for that.
    sandbox.ok("mkdir model && mkfifo model/config.json");
    let mut import = sandbox.shell("exec episodb import db in --model model").spawn().unwrap();
    let _held_open = std::fs::File::create(sandbox.path("model/config.json")).unwrap();
    assert!(!sandbox.path("db").exists());
    sandbox.ok(&format!("kill {}", import.id()));
    assert_eq!(import.wait().unwrap().signal(), Some(15));
    assert_eq!(sandbox.files(), ["in", "model"]);
}

#[test]
fn writers_give_up_on_a_busy_database_and_readers_do_not_wait() {
    let sandbox = Sandbox::with_walks();
    sandbox.write("in", many_episodes(1));
    let _held = Database::open(sandbox.path("db")).unwrap().write().unwrap();
    sandbox.ok("episodb copy db other && episodb import new in");
    for command in ["import db in", "delete db east", "compact db", "merge db new"] {
        // It waits longer if the change took longer than that to make.
        let error = sandbox.run(1, &format!("episodb {command} --busy-timeout 0.01")).1;
        assert!(error.contains("still held it after") && error.contains("ms"), "{error}");
    }
    assert_eq!(sandbox.list("other"), "east north lost");
}

#[test]
#[ignore = "writes gigabytes"]
fn an_episode_of_560_megabytes_is_restored_from_either_export() {
    let sandbox = Sandbox::new();
    let steps = (0..560).map(|number| Step::new().observation(format!("{number:0>1000}").repeat(1000)));
    let database = Database::create(sandbox.path("db")).unwrap();
    let mut transaction = database.write().unwrap();
    transaction.insert(Episode::new("large").steps(steps)).unwrap();
    transaction.commit().unwrap();
    sandbox.ok("episodb export db > lines");
    for backup in ["cat lines", "episodb export db --format parquet"] {
        sandbox
            .ok(&format!("{backup} | episodb import copy - && episodb export copy | cmp - lines && rm copy"));
    }
}

/// Imports `in` with this many MiB of address space. Each thread takes some, so they are few.
fn capped(mebibytes: u32) -> String {
    format!("ulimit -v {}; RAYON_NUM_THREADS=2 episodb import db in --no-model", mebibytes << 10)
}

#[test]
#[cfg(target_os = "linux")]
fn a_parquet_page_that_claims_gigabytes_is_refused() {
    let sandbox = Sandbox::with_walks();
    sandbox.ok("episodb export db --format parquet > in");
    let mut file = sandbox.read("in");
    let mark = file.windows(8).rposition(|bytes| bytes == b"checksum").unwrap();
    file[mark] = b'_';
    // The first page's type, and its sizes: 2 GiB, from 1,000 bytes.
    let header = [0x15, 4, 0x15, 0xfe, 0xff, 0xff, 0xff, 0x0f, 0x15, 0xd0, 0x0f, 0];
    file[4..][..header.len()].copy_from_slice(&header);
    sandbox.write("in", file);
    sandbox.fails(&capped(1024), "out of memory");
}

#[test]
#[ignore = "takes gigabytes of memory"]
fn an_episode_of_the_most_steps_imports_in_four_gigabytes() {
    let sandbox = Sandbox::new();
    let episode = |steps| format!(r#"{{"id":"e","steps":[{}{{}}]}}"#, "{},".repeat(steps - 1));
    sandbox.write("in", episode(limits::STEPS));
    sandbox.fails(&capped(1024), "in, line 1: out of memory");
    assert_eq!(sandbox.json(&capped(3800))["steps"], limits::STEPS);
    sandbox.fails(&capped(3800), "out of memory");
    sandbox.write("in", episode(limits::STEPS + 1));
    sandbox.fails(&capped(3800), "steps: expected at most 10000000 items");
}

#[test]
#[ignore = "slow"]
fn a_record_that_would_exhaust_memory_is_refused() {
    let sandbox = Sandbox::new();
    let cases = [
        ("observation,action\na,b", ",", 75_000_000, "", "line 2: the row has over 65536 cells"),
        (r#"{"messages":["#, r#"{"role":"ai","text":"a"},"#, 2_000_000, "{}]}", "out of memory"),
        (r#"{"steps":[{"state":["#, "{},", 9_000_000, "{}]}]}", "out of memory"),
        (r#"{"steps":[{"vector":["#, "0,", 20_000_000, "0]}]}", "vector: expected at most 10000000 items"),
        (r#"{"steps":[],"metadata":{"#, r#""a":0,"#, 10_000_000, r#""a":0}}"#, "at most 100000 fields"),
        ("{", r#""a":0,"#, 10_000_000, r#""a":0}"#, "over 100000 fields"),
        (r#"{"traj":""#, r"> a\nb\n", 4_000_000, r#""}"#, "out of memory"),
        ("Task: t\n", "> a\nb\n", 4_000_000, "", "out of memory"),
        ("obs,action\n", "a,b\n", 2_000_000, "", "out of memory"),
    ];
    for (start, part, count, end, cause) in cases {
        sandbox.write("in", [start, &part.repeat(count), end].concat());
        sandbox.fails(&capped(1000), cause);
    }
    assert_eq!(sandbox.files(), ["in"]);
}
