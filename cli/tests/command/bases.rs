//! A shipped base with a local file over it, and the chores of keeping one.

use serde_json::json;

use crate::sandbox::{Sandbox, WALKS, many_episodes};

const SOUTH: &str = r#"{"id":"south","task":"go south","task_vector":[0,-1],"outcome":1,"metadata":{"kind":"walk"},"steps":[{"observation":"a ford","vector":[0.1,-1],"action":"wade","time":250}]}"#;

fn shipped() -> Sandbox {
    let sandbox = Sandbox::with_walks();
    sandbox.write("south", SOUTH);
    sandbox.ok("episodb configure db --set version=1.10 && episodb export db --reduced base");
    sandbox.ok("episodb import local south --base base");
    sandbox
}

#[test]
fn a_hit_says_which_file_it_is_from() {
    let sandbox = shipped();
    let hits = sandbox.json("episodb search local --base base --vector 0,-1 -k 2")["hits"].take();
    let places = [0, 1].map(|rank| json!([hits[rank]["episode"], hits[rank]["file"], hits[rank]["base"]]));
    assert_eq!(places, [json!(["lost", "base", 0]), json!(["south", "local", null])]);
    assert!(sandbox.ok("episodb next local --base base --vector 1,0").contains("file     base\n"));
    assert!(sandbox.json("episodb search local --vector 0,-1")["hits"][0].get("file").is_none());
    assert_eq!(sandbox.json("episodb show local --base base east")["file"], "base");
    let info = sandbox.json("episodb info local --base base");
    assert_eq!(info["bases"], json!([{"file": "base", "episodes": 3, "metadata": {"version": "1.10"}}]));
    assert!(sandbox.ok("episodb info base").contains("version = 1.10"));
    sandbox.fails("episodb list local --base nowhere", "cannot open the base nowhere");
}

#[test]
fn every_command_that_reads_or_changes_episodes_takes_a_base() {
    let sandbox = Sandbox::new();
    let commands = "import,export,info,list,show,stats,diagnose,report,advise,next,suggest,similar,search,match,reward,eval next,\
                    eval suggest,eval reward,tune,mcp,factorize,judge,delete,revert,merge,copy";
    for command in commands.split(',') {
        assert!(sandbox.ok(&format!("episodb {command} --help")).contains("--base <FILE>"), "{command}");
    }
}

#[test]
fn changes_go_to_the_top_file_and_outlast_an_upgrade() {
    let sandbox = shipped();
    let shipped = sandbox.read("base");
    sandbox.ok("episodb delete local --base base lost && episodb judge local --base base east --outcome 0 --set by=me");
    sandbox.write("north", SOUTH.replace("south", "north"));
    sandbox.ok("episodb import local north --base base --on-conflict replace");
    assert_eq!(sandbox.read("base"), shipped);

    sandbox.write(
        "next",
        [WALKS, &SOUTH.replace("south", "west")].concat().replace("open gate 1", "climb gate"),
    );
    sandbox.ok("rm base && episodb import base next");
    assert_eq!(sandbox.list("local --base base"), "east north west south");
    let east = sandbox.json("episodb show local --base base east");
    assert_eq!(
        json!([east["outcome"], east["metadata"]["by"], east["steps"][0]["action"]]),
        json!([0.0, "me", "climb gate"])
    );
    sandbox.write("west", SOUTH.replace("south", "west"));
    assert_eq!(sandbox.json("episodb import local west --base base")["already_present"], 1);

    sandbox.ok("episodb copy local flat --base base");
    assert_eq!(sandbox.ok("episodb export flat"), sandbox.ok("episodb export local --base base"));
    assert_eq!(sandbox.json("episodb revert local --base base lost north west")["reverted"], 2);
    assert_eq!(sandbox.list("local --base base --meta kind=climb"), "north");
    sandbox
        .fails("episodb judge local --base base east nobody --outcome 1", "there is no episode \"nobody\"");
    sandbox.ok("episodb delete fresh --base base east");
    assert_eq!(sandbox.list("fresh --base base --base local"), "north lost west south");
}

#[test]
fn a_base_of_another_model_names_the_remedy() {
    let sandbox = shipped();
    sandbox.ok("episodb copy local own --model builtin");
    sandbox.fails("episodb list own --base base", "copy --model");
    sandbox.ok("episodb copy base other --model builtin");
    assert_eq!(sandbox.hits("episodb similar own --base other --task 'go east' -k 1"), "east");
}

#[test]
fn a_listing_is_ordered_and_paged() {
    let sandbox = shipped();
    assert_eq!(sandbox.list("local --base base --order time"), "east north south lost");
    let best = "episodb list local --base base --order outcome --reverse --limit 3";
    let first = sandbox.json_lines(best);
    assert_eq!(
        [&first[0]["episode"], &first[2]["episode"], &first[1]["cursor"]],
        [&json!("south"), &json!("north"), &json!(null)]
    );
    let cursor = first[2]["cursor"].as_str().unwrap();
    assert_eq!(sandbox.run(0, best).1, format!("note: there are more: --cursor {cursor}\n"));
    let last = sandbox.json(&format!("{best} --cursor {cursor}"));
    assert!(last["episode"] == "lost" && last.get("cursor").is_none());
    sandbox.fails(&format!("episodb list local --cursor {cursor}"), "it is for the order");
}

#[test]
fn successes_are_counted_by_a_key() {
    let sandbox = shipped();
    let groups = sandbox.json_lines("episodb stats local --base base --by kind");
    let expected = json!({"value": "walk", "episodes": 3, "steps": 5, "judged": 3, "succeeded": 2, "failed": 1, "success_rate": 2.0 / 3.0});
    assert!(expected.as_object().unwrap().iter().all(|(key, value)| groups[0][key] == *value), "{groups:?}");
    let table = sandbox.ok("episodb stats local --base base --by level");
    let cells = Vec::from_iter(table.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")));
    assert_eq!(
        cells[1..],
        ["1 2 4 2 1 1 50.0% 0.500", "2.5 1 2 1 0 0 0.0% 0.500", "(none) 1 1 1 1 0 100.0% 1.000"]
    );
    assert_eq!(sandbox.json("episodb stats db --failed")["episodes"], 1);
    assert!(sandbox.run(0, "episodb stats db --by knid").1.contains("none has the metadata \"knid\""));
}

#[test]
fn a_file_keeps_the_bounds_that_it_is_given() {
    let sandbox = Sandbox::new();
    sandbox.write("many", many_episodes(400));
    sandbox.ok("episodb configure db --max-size 200kB && episodb import db many");
    let kept = sandbox.json("episodb info db")["episodes"].as_u64().unwrap();
    assert!(sandbox.read("db").len() <= 200_000 && (50..200).contains(&kept), "{kept}");
    sandbox.write("walks", WALKS.replace("\"start_time\":", "\"start_time\":1000000"));
    sandbox.ok("episodb import db walks");
    assert_eq!(
        sandbox.json("episodb configure db --max-age 90days"),
        json!({"evicted": 3, "episodes": kept})
    );
    assert!(sandbox.ok("episodb info db").contains("90 days"));
    sandbox.ok("episodb configure db --max-size none");
    let info = sandbox.json("episodb info db");
    assert_eq!([&info["max_age"], &info["max_size"]], [&json!(7_776_000), &json!(null)]);
    sandbox.fails("episodb configure db --max-size 500", "give at least");
    for unclear in ["--max-age 6m", "--max-age 30", "--max-size big", ""] {
        sandbox.run(2, &format!("episodb configure db {unclear}"));
    }
}

#[test]
fn overrides_go_with_a_merge_and_an_export_says_that_it_lacks_them() {
    let sandbox = shipped();
    sandbox.write("north", SOUTH.replace("south", "north"));
    sandbox.ok("episodb delete local --base base lost && episodb judge local --base base east --outcome 0");
    sandbox.ok("episodb import local north --base base --on-conflict replace");
    sandbox.ok("episodb merge alone local && episodb merge above local --base base");
    let listed =
        |file: &str| sandbox.ok(&format!("episodb list {file} --base base --json")).replace(file, "top");
    assert_eq!([listed("alone"), listed("above")], [listed("local"), listed("local")]);
    assert!(sandbox.run(0, "episodb export local").1.contains("give --base"));
}

#[test]
fn a_file_is_not_its_own_base_and_revert_creates_none() {
    let sandbox = shipped();
    sandbox.fails("ln -s local link && episodb delete local south --base link", "it is the database itself");
    sandbox.fails("episodb revert typo east --base base", "there is no database");
    assert_eq!(sandbox.list("local"), "south");
}

#[test]
fn a_write_says_what_it_evicts_and_a_joined_copy_has_no_bound() {
    let sandbox = Sandbox::with_walks();
    sandbox.write("old", SOUTH.replace("250", "1100000000"));
    sandbox.ok("episodb configure local --max-age 1day --max-size 1MB");
    assert!(sandbox.run(0, "episodb import local old --base db").1.contains("evicted 1 episode to keep"));
    let flat = sandbox.json("episodb copy local flat --base db >&2 && episodb info flat");
    assert_eq!(json!([flat["episodes"], flat["max_age"], flat["max_size"]]), json!([3, null, null]));
}

#[test]
fn factorizing_leaves_the_episodes_of_a_base_alone() {
    let sandbox = Sandbox::new();
    let run = r#"{"id":"shipped","steps":[{"observation":"{\"order\": {\"paid\": true}}","action":"look"}]}"#;
    sandbox.write("shipped", run);
    sandbox.write("own", run.replace("shipped", "own"));
    sandbox.ok("episodb import base shipped --model builtin && episodb import local own --base base");
    let summary = sandbox.json("episodb factorize local --base base --states-from-results");
    assert_eq!([&summary["factorized"], &summary["skipped"]], [1, 1]);
}
