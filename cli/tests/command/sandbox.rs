//! A folder to run the command in.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

/// Small enough to work out by hand. `east`, `north` and `lost` each begin facing their own way.
pub const WALKS: &str = r#"
{"id":"east","task":"go east","task_vector":[1,0],"outcome":1,"start_time":100,"metadata":{"kind":"walk","level":1,"lit":true},"steps":[{"observation":"a gate","vector":[1,0],"action":"open gate 1","action_vector":[1,0]},{"observation":"a road","vector":[0.6,0.8],"action":"follow road 1","action_vector":[0,1]},{"observation":"the end","vector":[-1,0]}]}
{"id":"north","task":"go north","task_vector":[0,1],"outcome":0.5,"start_time":200,"metadata":{"kind":"climb","level":2.5},"steps":[{"observation":"a wall","vector":[0,1],"action":"follow wall","action_vector":[0,1]},{"observation":"a door","vector":[0.8,0.6],"action":"open  gate 22","action_vector":[1,0]}]}
{"id":"lost","task":"wander","task_vector":[-1,0],"outcome":0,"start_time":300,"metadata":{"kind":"walk","level":"1"},"steps":[{"observation":"fog","vector":[0,-1],"action":"sit down","action_vector":[-1,0]}]}
"#;

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With [`WALKS`] in a database called `db`.
    pub fn with_walks() -> Self {
        Self::with(WALKS)
    }

    /// With three runs each of three tasks, in which an agent calls tools.
    pub fn with_trials() -> Self {
        let sandbox = Self::new();
        sandbox.write("in", include_str!("../../../examples/trials.jsonl"));
        sandbox.ok("episodb import db in --model builtin");
        sandbox
    }

    pub fn with(episodes: &str) -> Self {
        let sandbox = Self::new();
        sandbox.write("in", episodes);
        sandbox.ok("episodb import db in && rm in");
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Hidden ones too.
    pub fn files(&self) -> Vec<String> {
        self.ok("ls -A").lines().map(str::to_owned).collect()
    }

    /// A shell that runs `script` here, with the binary on its path.
    pub fn shell(&self, script: &str) -> Command {
        let folder = PathBuf::from(env!("CARGO_BIN_EXE_episodb")).with_file_name("");
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("PATH=\"$0:$PATH\"; {script}")]).arg(folder);
        shell.current_dir(&self.0).env_remove("EPISODB_MODEL").env_remove("CLICOLOR_FORCE");
        shell
    }

    /// Returns standard output and standard error.
    #[track_caller]
    pub fn run(&self, status: i32, script: &str) -> (String, String) {
        let Output { status: found, stdout, stderr } = self.shell(script).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(found.code(), Some(status), "{script}\n{stdout}{stderr}");
        (stdout, stderr)
    }

    #[track_caller]
    pub fn ok(&self, script: &str) -> String {
        self.run(0, script).0
    }

    #[track_caller]
    pub fn fails(&self, script: &str, cause: &str) {
        let stderr = self.run(1, script).1;
        assert_eq!(stderr.matches(cause).count(), 1, "{script}\n{stderr}");
    }

    #[track_caller]
    pub fn json_lines(&self, script: &str) -> Vec<Value> {
        self.ok(&format!("{script} --json")).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn json(&self, script: &str) -> Value {
        let [line] = self.json_lines(script).try_into().unwrap();
        line
    }

    /// The episodes of a query's hits, between spaces.
    #[track_caller]
    pub fn hits(&self, script: &str) -> String {
        hit_ids(&self.json(script))
    }

    /// The episodes that `list` shows, between spaces.
    #[track_caller]
    pub fn list(&self, arguments: &str) -> String {
        ids(&self.json_lines(&format!("episodb list {arguments}")))
    }
}

pub fn hit_ids(answer: &Value) -> String {
    ids(answer["hits"].as_array().unwrap())
}

fn ids(rows: &[Value]) -> String {
    rows.iter().map(|row| row["episode"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

/// Episodes `e0`, `e1`…, each with one distinct vector and a kilobyte of distinct text.
pub fn many_episodes(count: usize) -> String {
    let line = |n| {
        let text = format!("<{n}>").repeat(300);
        format!(r#"{{"id":"e{n}","steps":[{{"observation":"{text}","vector":[1,{n}],"action":"act"}}]}}"#)
            + "\n"
    };
    (0..count).map(line).collect()
}
