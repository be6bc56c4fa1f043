//! The files that the command writes: whole or absent, and with no new readers.

use std::os::unix::process::ExitStatusExt;

use crate::sandbox::{Sandbox, WALKS, many_episodes};

const WRITERS: [&str; 8] = [
    "export db -o out",
    "export db --format parquet -o out",
    "export db --reduced out",
    "report db -o out",
    "copy db out",
    "salvage db out",
    "merge out db",
    "import out in",
];

/// The owner, group and permissions of `name`.
fn access(sandbox: &Sandbox, name: &str) -> String {
    sandbox.ok(&format!("ls -ln {name} | awk '{{printf \"%s:%s %.10s\", $3, $4, $1}}'"))
}

#[test]
fn what_is_made_from_a_file_is_as_private_as_that() {
    let sandbox = Sandbox::with_walks();
    sandbox.write("in", WALKS);
    for (mode, umask, expected) in
        [("600", "022", "-rw-------"), ("644", "022", "-rw-r--r--"), ("644", "077", "-rw-------")]
    {
        for writer in WRITERS {
            sandbox.ok(&format!("rm -f out && chmod {mode} db in && umask {umask} && episodb {writer}"));
            assert!(access(&sandbox, "out").ends_with(expected), "{writer}, {mode}, {umask}");
        }
    }
    for (database, page) in [("600", "644"), ("644", "600")] {
        sandbox.ok(&format!(
            "episodb report db && chmod {database} db && chmod {page} db.html && episodb report db"
        ));
        assert!(access(&sandbox, "db.html").ends_with("-rw-------"));
    }
}

#[test]
fn a_write_that_is_cut_off_leaves_no_file_and_spares_the_old_one() {
    let sandbox = Sandbox::with(&many_episodes(200));
    sandbox.write("in", many_episodes(200));
    sandbox.ok("episodb report db");
    let page = sandbox.read("db.html");
    for writer in WRITERS.into_iter().chain(["report db"]) {
        sandbox.fails(&format!("trap '' XFSZ && ulimit -f 16 && episodb {writer}"), "too large");
        // Left to itself, that signal kills the process where it stands.
        if cfg!(target_os = "linux") {
            let killed =
                sandbox.shell(&format!("ulimit -c 0 && ulimit -f 16 && exec episodb {writer}")).status();
            assert!(killed.unwrap().signal().is_some(), "{writer}");
        }
        assert!(sandbox.files() == ["db", "db.html", "in"] && sandbox.read("db.html") == page, "{writer}");
    }
}

#[test]
fn a_report_goes_through_a_link_and_into_a_pipe() {
    let sandbox = Sandbox::with_walks();
    sandbox.ok("mkdir site && ln -s site/index.html link && episodb report db -o link && test -L link");
    sandbox.ok("mkfifo pipe; cat pipe > piped & episodb report db -o pipe && wait && test -p pipe");
    assert_eq!(sandbox.read("site/index.html"), sandbox.read("piped"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_background_job_goes_on_ignoring_ctrl_c() {
    let sandbox = Sandbox::new();
    sandbox.write("in", WALKS);
    // The pipe opens once the command has got as far as reading it.
    sandbox.ok(
        "mkfifo pipe; episodb import db pipe & exec 3> pipe; kill -INT $!; cat in >&3; exec 3>&-; wait $!",
    );
    assert_eq!(sandbox.list("db"), "east north lost");
}

/// A folder that anyone may use, with a copy of the command that anyone may run.
fn shared_folder() -> Sandbox {
    let sandbox = Sandbox::with_walks();
    sandbox.ok("cp \"$(command -v episodb)\" . && chmod 777 . episodb");
    sandbox
}

fn as_user(user: u32, groups: &str, command: &str) -> String {
    format!("umask 022 && setpriv --reuid {user} --regid {user} --groups {groups} ./episodb {command}")
}

#[test]
#[ignore = "needs root, on Linux"]
fn a_copy_of_a_groups_file_is_that_groups_or_nobody_elses() {
    let sandbox = shared_folder();
    sandbox.ok("chown 2001:3000 db && chmod 640 db");
    sandbox.ok(&as_user(2002, "3000", "copy db by-member"));
    assert_eq!(access(&sandbox, "by-member"), "2002:3000 -rw-r-----");
    sandbox.ok(&as_user(2001, "2001", "export db -o by-outsider"));
    assert_eq!(access(&sandbox, "by-outsider"), "2001:2001 -rw-------");
    sandbox.ok(&as_user(2002, "3000", "merge merged db"));
    assert_eq!(access(&sandbox, "merged"), "2002:2002 -rw-------");
    sandbox.ok("chmod 644 db && episodb report db && chown 2002:3001 db.html && chmod 640 db.html && episodb report db");
    assert_eq!(access(&sandbox, "db.html"), "2002:3001 -rw-r-----");
}

#[test]
#[ignore = "needs root, on Linux"]
fn a_rewrite_keeps_the_owner_or_is_refused() {
    let sandbox = shared_folder();
    sandbox.ok("chown 2001:3000 db && chmod 660 db");
    for command in ["compact db", "delete db east"] {
        sandbox.fails(&as_user(2002, "3000", command), "user 2001 and group 3000");
    }
    assert_eq!(sandbox.list("db"), "east north lost");
    sandbox.ok(&as_user(2002, "3000", "delete db east --no-erase"));
    sandbox.ok(&as_user(2001, "3000", "delete db north"));
    sandbox.ok("episodb delete db lost && ! grep -q fog db");
    assert_eq!(access(&sandbox, "db"), "2001:3000 -rw-rw----");

    sandbox.ok("chmod 755 .");
    sandbox.fails(&as_user(2001, "3000", "compact db"), "its folder takes no new file");
}

#[test]
#[ignore = "needs root, on Linux"]
fn a_file_that_is_mounted_alone_takes_commits_and_says_why_it_cannot_be_rewritten() {
    let sandbox = Sandbox::with_walks();
    sandbox.write("in", many_episodes(1));
    sandbox.ok("touch empty inside");
    let mounting = |file: &str, command: &str| {
        format!("unshare -m sh -c 'mount --bind {file} inside && episodb {command}'")
    };
    for (file, command) in [
        ("empty", "import inside in"),
        ("db", "compact inside"),
        ("db", "delete inside east"),
        ("empty", "report db -o inside"),
    ] {
        sandbox.fails(&mounting(file, command), "mount its folder");
    }
    sandbox.ok(&mounting("db", "import inside in"));
    assert_eq!(sandbox.list("db"), "east north lost e0");
}
