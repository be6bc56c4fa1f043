use std::io;

use crate::sandbox::{Sandbox, many_episodes};

#[test]
fn stored_text_is_shown_and_not_obeyed() {
    let text = r"a\u001b[2J\n\u009b\u202e\tz";
    let line = r#"{"id":"T","task":"T","task_vector":[1],"metadata":{"T":"T"},"steps":[{"observation":"T","vector":[1],"action":"T","thought":"T"}]}"#;
    let sandbox = Sandbox::with(&line.replace('T', text));
    sandbox.write("bad", format!(r#"{{"metadata":{{"{text}":[]}},"steps":[]}}"#));
    let commands = [
        "list db",
        r#"show db "$(printf 'a\033[2J\n\302\233\342\200\256\tz')""#,
        "next db --vector 1",
        "next db --vector 1 --prompt",
        "search db --vector 1",
        "similar db --task-vector 1",
        "import db bad 2>&1 || true",
    ];
    for command in commands {
        let shown = sandbox.ok(&format!("episodb {command}"));
        assert!(shown.contains(r"a\u{1b}[2J\n\u{9b}\u{202e}\tz"), "{shown}");
        assert!(!shown.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\t']), "{shown}");
    }
    assert!(sandbox.ok("episodb list db --json").starts_with(&format!(r#"{{"episode":"{text}""#)));
}

#[test]
fn bash_completes_commands_and_options() {
    let sandbox = Sandbox::new();
    let completed = |line: &str| {
        let ask = format!(
            r#"COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _episodb episodb "${{COMP_WORDS[COMP_CWORD]}}" """#
        );
        sandbox
            .write("ask", format!(r#"eval "$(episodb completions bash)"; {ask}; echo "${{COMPREPLY[@]}}""#));
        sandbox.ok("bash ask")
    };
    assert_eq!(completed("episodb su"), "suggest\n");
    assert_eq!(completed("episodb next db --hor"), "--horizon\n");
    for shell in ["zsh", "fish", "powershell", "elvish"] {
        assert!(sandbox.ok(&format!("episodb completions {shell}")).contains("horizon"), "{shell}");
    }
}

#[test]
fn list_and_show_are_readable() {
    let sandbox = Sandbox::with_walks();
    assert_eq!(
        sandbox.ok("episodb list db --failed"),
        "EPISODE  STEPS  OUTCOME  TASK\nlost     1      0        wander\n"
    );
    let expected = "\
Episode lost
   task     wander
   outcome  0
   began    1970-01-01T00:05:00Z
   metadata kind = walk
   metadata level = 1

Step 0
   saw      fog
   did      sit down
";
    assert_eq!(sandbox.ok("episodb show db lost"), expected);
    assert_eq!(sandbox.json("episodb show db north")["metadata"]["level"], 2.5);
    sandbox.fails("episodb show db lost nobody", r#"there is no episode "nobody""#);
}

#[test]
fn a_closed_pipe_is_no_error_and_hides_none() {
    let sandbox = Sandbox::with(&many_episodes(100));
    sandbox.write("in", r#"{"id":"late","steps":[]}"#);
    sandbox.write("junk", "not a database");
    let cases = [
        ("export db", 0),
        ("list db", 0),
        ("search db --vector 1,0", 0),
        ("--help", 0),
        ("import db in", 0),
        ("verify junk", 1),
    ];
    for (command, status) in cases {
        let (_, closed) = io::pipe().unwrap();
        let mut shell = sandbox.shell(&format!("episodb {command}"));
        let found = shell.stdout(closed.try_clone().unwrap()).stderr(closed).status().unwrap();
        assert_eq!(found.code(), Some(status), "{command}");
    }
    assert_eq!(sandbox.list("db --episode late"), "late");
}

#[test]
fn output_that_cannot_be_written_is_an_error() {
    let sandbox = Sandbox::with_walks();
    for command in ["export db", "info db", "list db --json", "next db --vector 1,0"] {
        sandbox.fails(
            &format!("trap '' XFSZ; ulimit -f 0; episodb {command} >out"),
            "cannot write to standard output",
        );
    }
}

#[test]
fn a_mistake_in_the_arguments_has_status_2() {
    let sandbox = Sandbox::with_walks();
    let mistakes = [
        "",
        "next db",
        "next db --queries q --task t",
        "next db --vector 1,x",
        "next db --vector 1,0 --task-weight -1",
        "next db --vector 1,0 --threads 0",
        "search db --observation o --vector 1,0",
        "list db --meta kind",
        "list db --since yesterday",
        "list db --min-outcome nan",
        "delete db",
        "delete db --busy-timeout 1 --json",
        "delete db east --failed",
        "import db in --model m --no-model",
    ];
    for mistake in mistakes {
        assert_eq!(sandbox.run(2, &format!("episodb {mistake}")).0, "");
    }
}

#[test]
fn values_may_begin_with_a_hyphen() {
    let sandbox =
        Sandbox::with(r#"{"id":-1,"outcome":-2,"task_vector":[1],"steps":[]} {"id":"--x","steps":[]}"#);
    assert_eq!(sandbox.list("db --max-outcome -1.5e0"), "-1");
    assert_eq!(sandbox.list("db --episode --x"), "--x");
    assert_eq!(sandbox.json("episodb show db -1")["outcome"], -2.0);
    sandbox.fails("episodb similar db --task '-= Welcome =-'", "text cannot be embedded without a model");
}
