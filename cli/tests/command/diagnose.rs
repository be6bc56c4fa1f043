//! `episodb diagnose`. The library's tests have the rules.

use episodb::{Episode, Step};
use serde_json::json;

use crate::report::holding;
use crate::sandbox::Sandbox;

#[test]
fn it_prints_what_the_manual_shows() {
    let manual = include_str!("../../../docs/diagnosis.md");
    let shown =
        manual.split("$ episodb diagnose trials.epdb\n").nth(1).and_then(|rest| rest.split("```").next());
    assert_eq!(Sandbox::with_trials().ok("episodb diagnose db"), shown.unwrap());
}

#[test]
fn json_has_every_run_and_filters_and_limits_apply() {
    let sandbox = Sandbox::with_trials();
    let all = sandbox.json("episodb diagnose db -k 1");
    assert_eq!(all["outcomes"], json!({"episodes": 9, "judged": 9, "succeeded": 4}));
    let expected = json!({
        "failed": {"episode": "lamp-2", "step": 1, "index": 0},
        "successful": {"episode": "lamp-1", "step": 2, "index": 0},
        "same_task": true, "call": null, "error": null,
        "arguments": [{"path": "amount", "failed": "4500", "successful": "45"}],
    });
    assert_eq!(all["divergences"][0]["runs"][2], expected);
    assert_eq!(sandbox.json("episodb diagnose db --meta task_id=move")["compared"], 1);
    assert_eq!(sandbox.json("episodb diagnose db --scope task_id=mug")["compared"], 2);
    assert!(sandbox.ok("episodb diagnose db -k 1").contains("and 2 more; -k shows them"));
    assert!(sandbox.ok("episodb diagnose db --failed").contains("None has a successful run"));
    assert!(sandbox.ok("episodb diagnose db --not-failed").starts_with("None of 4 judged episodes failed."));
    for command in ["diagnose", "report"] {
        sandbox.fails(&format!("episodb {command} db --task-key tusk"), "no episode has that metadata");
    }
}

#[test]
fn stored_text_cannot_steer_the_terminal() {
    let run = |id: &str, outcome| {
        let steps = [
            Step::new().action(format!("\u{1b}[2J {id}")),
            Step::new().observation("Error: \u{202e}no\u{7}"),
        ];
        Episode::new(format!("{id}\u{1b}[0m"))
            .task("go")
            .outcome(outcome)
            .steps(steps.into_iter().take(2 - outcome as usize))
    };
    let printed = holding([run("won", 1.0), run("lost", 0.0)]).ok("episodb diagnose db");
    assert!(printed.contains(r"had a call of \u{1b} rejected"), "{printed}");
    assert!(!printed.contains(['\u{1b}', '\u{202e}', '\u{7}']));
}

#[test]
#[ignore = "needs ../shared/data"]
fn on_tau_bench_the_wrong_flight_comes_first() {
    let (sandbox, root) = (Sandbox::new(), env!("CARGO_MANIFEST_DIR"));
    let file = format!("{root}/../../shared/data/public/tau-bench/gpt-4o-airline.tasks0-14.json");
    sandbox.ok(&format!("episodb import db '{file}' --model builtin"));
    let found = sandbox.json("episodb diagnose db");
    let first = &found["divergences"][0];
    assert_eq!(
        json!([found["compared"], first["count"], first["argument"]]),
        json!([20, 5, "flights[].flight_number"])
    );
}
