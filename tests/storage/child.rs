//! Running a part of a test in another process, which is this program again.

use std::io::{BufRead, BufReader, Lines};
use std::path::{Path, PathBuf};
use std::process::{self, ChildStdout, Command, Stdio};

const PATH_VARIABLE: &str = "EPISODB_TEST_FILE";
/// Tells a child's reports from the test harness's own output.
const MARK: &str = "report: ";

/// Killed when dropped.
pub struct Child {
    process: process::Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Child {
    /// Runs the ignored test `role` on the database at `path`.
    pub fn spawn(role: &str, path: &Path) -> Self {
        Self::start(Command::new(std::env::current_exe().unwrap()), role, path)
    }

    /// Likewise, under the shell's `ulimit` with these options.
    #[cfg(unix)]
    pub fn spawn_limited(limit: &str, role: &str, path: &Path) -> Self {
        let mut shell = Command::new("sh");
        shell.arg("-c").arg(format!(r#"trap "" XFSZ; ulimit {limit} && exec "$0" "$@""#));
        shell.arg(std::env::current_exe().unwrap());
        Self::start(shell, role, path)
    }

    fn start(mut command: Command, role: &str, path: &Path) -> Self {
        command.args([role, "--exact", "--ignored", "--nocapture"]).env(PATH_VARIABLE, path);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { lines: BufReader::new(process.stdout.take().unwrap()).lines(), process }
    }

    /// Its next report; none once it has ended.
    pub fn next_report(&mut self) -> Option<String> {
        self.lines.find_map(|line| Some(line.unwrap().split_once(MARK)?.1.to_owned()))
    }

    pub fn is_running(&mut self) -> bool {
        self.process.try_wait().unwrap().is_none()
    }

    pub fn kill(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }

    /// Lets it go on from [`await_parent`], and requires it to end well.
    pub fn finish(mut self) {
        assert!(self.process.wait().unwrap().success());
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.kill();
    }
}

/// The database to work on, if this process is a child.
pub fn assigned_path() -> Option<PathBuf> {
    std::env::var_os(PATH_VARIABLE).map(PathBuf::from)
}

pub fn report(message: impl std::fmt::Display) {
    println!("{MARK}{message}");
}

/// Waits for [`Child::finish`].
pub fn await_parent() {
    std::io::read_to_string(std::io::stdin()).unwrap();
}
