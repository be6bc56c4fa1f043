//! The manual's examples of the command, run as they are printed. These download the default model, once.

use std::fs;
use std::path::Path;

use crate::mock::{Mock, sensible};
use crate::sandbox::Sandbox;

const EPISODE: &str = r#"{"id":"monday","task":"kettle is hot","outcome":0,"goal":{"kettle":{"heat":"hot"}},"steps":[{"observation":"kettle is cold","action":"heat it","state":{"kettle":{"heat":"cold"}},"progress":0},{"observation":"kettle is hot","state":{"kettle":{"heat":"hot"}},"progress":1}]}"#;
const SERVER: &str = "http://localhost:11434/v1";

/// The shell blocks of a page that use nothing but the command, and no outside data.
fn examples(page: &str) -> impl Iterator<Item = &str> {
    let blocks = page.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    blocks.filter(|block| {
        let is_ours = |line: &str| {
            ["episodb ", "echo ", "export ", "#", " "].iter().any(|start| line.starts_with(start))
        };
        block.lines().all(|line| line.is_empty() || is_ours(line)) && !block.contains("$DATA")
    })
}

/// The files that the examples speak of.
fn furnished() -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, id) in [("runs", "monday"), ("labelled", "monday"), ("first", "one"), ("second", "two")] {
        sandbox.write(&format!("{name}.jsonl"), EPISODE.replace("monday", id));
    }
    sandbox.write("steps.csv", "episode,action,observation\ncsv,knock,Nobody answers.\n");
    sandbox.write("chat.json", r#"[{"role":"user","content":"kettle is hot"}]"#);
    sandbox.write("now.json", r#"{"kettle":{"heat":"cold"}}"#);
    sandbox.write("goal.json", r#"{"kettle":{"heat":"hot"}}"#);
    sandbox.write("moves.jsonl", r#"{"id":"heat it","state":{"kettle":{"heat":"hot"}}}"#);
    sandbox.ok("mkdir logs; cp runs.jsonl logs; gzip < runs.jsonl > more.jsonl.gz");
    sandbox
}

#[test]
fn every_example_runs() {
    let (root, server) = (Path::new(env!("CARGO_MANIFEST_DIR")).join(".."), Mock::new(sensible));
    let pages = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|page| page.extension().is_some_and(|extension| extension == "md"));
    let (memory, mut count) = (Sandbox::with(EPISODE).read("db"), 0);
    for page in pages.chain([root.join("README.md")]) {
        for example in examples(&fs::read_to_string(page).unwrap()) {
            let sandbox = furnished();
            if !example.contains("import memory.epdb") {
                sandbox.write("memory.epdb", &memory);
            }
            sandbox.ok(&format!("set -e\n{}", example.replace(SERVER, &server.url)));
            count += 1;
        }
    }
    assert!(count >= 15, "only {count} examples were found");
}

/// Whether two words are equal, or are scores that differ no more than they do between processors.
fn agree(shown: &str, printed: &str) -> bool {
    let score = |word: &str| word.trim_end_matches([',', ')']).parse::<f64>().ok();
    match (score(shown), score(printed)) {
        (Some(shown), Some(printed)) => (shown - printed).abs() < 0.015,
        _ => shown == printed,
    }
}

#[test]
fn the_tutorial_shows_what_its_commands_print() {
    // Get the model first, so that no command below has a download to report.
    Sandbox::with(EPISODE);
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/tutorial.md");
    let page = fs::read_to_string(path).unwrap().replace("\\\n", "");
    let blocks = page.split("```console").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let (sandbox, mut count) = (Sandbox::new(), 0);
    for entry in blocks.flat_map(|block| block.split("\n$ ").skip(1)) {
        // A command is one line, or goes on to the end of its here-document.
        let end = entry.find("\nEOF").map(|at| at + "\nEOF".len()).or(entry.find('\n'));
        let (command, shown) = entry.split_at(end.unwrap_or(entry.len()));
        let printed = sandbox.ok(&format!("exec 2>&1; {command}\n"));
        let (expected, found) = (shown.split_whitespace(), printed.split_whitespace());
        let same_length = expected.clone().count() == found.clone().count();
        assert!(same_length && expected.zip(found).all(|(a, b)| agree(a, b)), "{command}\n{printed}");
        count += 1;
    }
    assert!(count >= 15, "only {count} commands were found");
}
