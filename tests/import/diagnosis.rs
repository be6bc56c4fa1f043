//! What a diagnosis finds.

use episodb::diagnose::{Diagnosis, DivergenceKind, Outcomes};
use episodb::request::Lookup;
use episodb::{Episode, Filter, Step};
use episodb_testkit::seeded_cases;
use proptest::prelude::*;
use serde_json::json;

use crate::advice::{TASK, memory, run};

const LOOK: &str = r#"get_order {"id":7}"#;
const PAY: &str = r#"refund {"items":[{"sum":5}]}"#;
const CLOSE: &str = "close_ticket {}";

/// A call that ends in `!` is rejected.
fn attempt(id: &str, task: &str, calls: &[&str], outcome: f64) -> Episode {
    let answered = calls
        .iter()
        .map(|call| call.strip_suffix('!').map_or((*call, "Done"), |call| (call, "Error: not now")));
    run(id, task, &Vec::from_iter(answered)).outcome(outcome)
}

fn diagnose(episodes: impl IntoIterator<Item = Episode>) -> Diagnosis {
    memory(episodes).snapshot().unwrap().diagnose(&[], &Filter::new()).unwrap()
}

fn compare(failed: &[&str], successful: &[&[&str]]) -> Diagnosis {
    let won = successful.iter().enumerate().map(|(n, calls)| attempt(&format!("won{n}"), TASK, calls, 1.0));
    diagnose(won.chain([attempt("lost", TASK, failed, 0.0)]))
}

fn summary(failed: &[&str], successful: &[&[&str]]) -> String {
    compare(failed, successful).divergences.remove(0).summary
}

#[test]
fn each_kind_of_difference_is_told() {
    let (more, refused) = (r#"refund {"items":[{"sum":50}]}"#, &format!("{PAY}!"));
    for (failed, expected) in [
        (&[LOOK, more, CLOSE][..], "called refund with a different items[].sum"),
        (&[LOOK, CLOSE], "left out a call of refund"),
        (&[PAY, CLOSE], "left out a call of get_order"),
        (&[], "left out a call of refund"),
        (&[LOOK, PAY, PAY, CLOSE], "made an extra call of refund"),
        (&[LOOK, "replace_order {}", CLOSE], "called replace_order instead of refund"),
        (&[LOOK, refused, refused, CLOSE], "had a call of refund rejected"),
        (&[LOOK, CLOSE, PAY], "called close_ticket before refund"),
        (&[LOOK, r#"respond {"content":"Hm"}"#, PAY, CLOSE], "made much the same calls as a successful run"),
    ] {
        assert_eq!(summary(failed, &[&[LOOK, PAY, CLOSE]]), expected, "{failed:?}");
    }
    assert_eq!(summary(&[refused], &[&[refused, PAY]]), "had a call of refund rejected");
    assert_eq!(summary(&[refused, PAY], &[&[refused, PAY]]), "made much the same calls as a successful run");
    assert_eq!(summary(&["go north"], &[&["go south"]]), "called go with different arguments");
}

#[test]
fn a_call_that_both_runs_made_or_that_gave_one_number_is_not_blamed() {
    let (test, remove) = (r#"sh {"command":"pytest"}"#, r#"sh {"command":"rm -r src"}"#);
    let found = compare(&[remove, &format!("{test}!")], &[&[test]]);
    assert!(!found.divergences[0].summary.contains("different"), "{found:?}");
    let (buy, other) = ("check_out {}", r#"get_order {"id":8}"#);
    assert_eq!(summary(&[other, buy, buy], &[&[LOOK, buy]]), "made an extra call of check_out");
    let sum = |id, sum: &str| run(id, TASK, &[(&format!("calculate {}", json!({"sum": sum})), "6.0")]);
    let found = diagnose([sum("won", "2 * 3").outcome(1.0), sum("lost", "3 + 3").outcome(0.0)]);
    assert_eq!(found.divergences[0].kind, DivergenceKind::Unexplained);
}

#[test]
fn a_change_outweighs_an_earlier_look_or_a_mended_error() {
    let (wrong, refused) = (r#"refund {"items":[{"sum":6}]}"#, "refund {}!");
    let found = compare(&["searchOrders {}", r#"get_order {"id":8}"#, refused, wrong], &[&[LOOK, PAY]]);
    let run = &found.divergences[0].runs[0];
    assert_eq!((run.failed.step, run.successful.step, &*run.arguments[0].path), (3, 1, "items[0].sum"));

    let shell = |command: &str| {
        format!("bash {}", json!({"command": command, "description": format!("Run {command}")}))
    };
    let found =
        compare(&[&shell("ls src"), &shell("git push -f")], &[&[&shell("cat notes"), &shell("git push")]]);
    let run = &found.divergences[0].runs[0];
    assert_eq!((run.failed.step, run.arguments.len()), (1, 1));
}

#[test]
fn what_successful_runs_differ_in_is_no_cause() {
    let pay = |key: u32, sum: u32| format!(r#"pay {{"key":{key},"sum":{sum}}}"#);
    let (first, second) = (pay(1, 5), pay(2, 5));
    assert_eq!(summary(&[&pay(3, 6)], &[&[&first], &[&second]]), "called pay with a different sum");
    assert_eq!(
        compare(&[&pay(3, 5)], &[&[&first], &[&second]]).divergences[0].kind,
        DivergenceKind::Unexplained
    );
    let both_orders: [&[&str]; 2] = [&[PAY, CLOSE], &[CLOSE, LOOK, LOOK, LOOK, PAY]];
    assert_eq!(summary(&[CLOSE, PAY, "search {}"], &both_orders), "made an extra call of search");
    // Of two ways to succeed, it is compared with the one that it took.
    assert_eq!(
        summary(&[LOOK, PAY], &[&["replace_order {}"], &[LOOK, PAY, CLOSE]]),
        "left out a call of close_ticket"
    );
}

#[test]
fn divergences_are_ranked_and_a_partial_outcome_is_no_success() {
    let runs = [
        (&[PAY, CLOSE][..], 1.0),
        (&[PAY, CLOSE], 0.0),
        (&[PAY, CLOSE], 0.0),
        (&[PAY], 0.0),
        (&[CLOSE], 0.0),
        (&[CLOSE], 0.5),
    ];
    let episodes =
        runs.iter().enumerate().map(|(n, (calls, outcome))| attempt(&n.to_string(), TASK, calls, *outcome));
    let found = diagnose(episodes.chain([attempt("open", TASK, &[], 1.0).unfinished()]));
    let ranked = Vec::from_iter(found.divergences.iter().map(|it| (it.tool.as_deref(), it.count)));
    assert_eq!(
        (found.compared, ranked),
        (5, vec![(Some("refund"), 2), (Some("close_ticket"), 1), (None, 2)])
    );
}

#[test]
fn runs_are_grouped_by_metadata_and_else_by_text() {
    let episode = |id: &str, task: &str, site: &str| Episode::new(id).task(task).metadata("site", site);
    let memory = memory([
        episode("a", "Hi", "x").metadata("task_id", 1),
        episode("b", "Hello", "y").metadata("task_id", "1"),
        episode("c", "Hi", "x").metadata("task_id", 2),
        episode("d", "Hi", "y"),
        episode("e", "Hi", "z"),
        Episode::new("f"),
        Episode::new("g"),
    ]);
    let tasks = |keys: serde_json::Value| {
        let lookup: Lookup = serde_json::from_value(json!({"diagnose": {"task_keys": keys}})).unwrap();
        let found = json!(memory.snapshot().unwrap().look_up(&lookup).unwrap());
        json!(Vec::from_iter(
            found["tasks"].as_array().unwrap().iter().map(|task| [&task["name"], &task["runs"]])
        ))
    };
    assert_eq!(tasks(json!([])), json!([["task_id=1", ["a", "b"]], ["Hi", ["d", "e"]]]));
    assert_eq!(tasks(json!(["site"])), json!([["site=x", ["a", "c"]], ["site=y", ["b", "d"]]]));
    assert_eq!(tasks(json!(["site", "task_id"])), json!([["Hi", ["d", "e"]]]));
}

#[test]
fn a_task_that_was_run_once_is_compared_with_those_worded_alike() {
    let refund = |n: u32, method: &str, outcome| {
        let call = format!(r#"refund {{"id":"A-{n}","method":"{method}"}}"#);
        attempt(&n.to_string(), &format!("Refund order A-{n}"), &[&call], outcome)
    };
    let found = diagnose([
        refund(1, "card", 1.0),
        refund(2, "cash", 0.0),
        refund(3, "cash", 0.0),
        attempt("other", "Sing", &[], 0.0),
    ]);
    let [only] = &found.divergences[..] else { panic!("{found:?}") };
    assert_eq!(
        (only.argument.as_deref(), only.count, only.tasks, only.runs[0].same_task),
        (Some("method"), 2, 2, false)
    );
}

#[test]
fn tools_are_counted_with_their_errors_and_outcomes() {
    let found = diagnose([
        run(
            "a",
            "A",
            &[(PAY, "Error: order 17 is closed"), (PAY, "Error: order 18 is closed"), (PAY, "Done")],
        ),
        run(
            "b",
            "B",
            &[
                (&format!("{LOOK}\n{PAY}"), "Found\nError: too much"),
                (r#"respond {"content":"No"}"#, "Error: you"),
            ],
        )
        .outcome(0.0),
        run("c", "C", &[(&format!("{LOOK}\n{LOOK}"), "One\nTwo\nError: three")]).unfinished(),
    ]);
    let counts = |it: Outcomes| [it.episodes, it.judged, it.succeeded];
    let tools = found
        .tools
        .iter()
        .map(|it| (&*it.name, [it.calls, it.errors, it.unclear], counts(it.used), counts(it.unused)));
    let expected =
        [("refund", [4, 3, 0], [2, 2, 1], [1, 0, 0]), ("get_order", [3, 0, 2], [2, 1, 0], [1, 1, 1])];
    assert_eq!(Vec::from_iter(tools), expected);
    let errors = found.tools[0]
        .commonest_errors
        .iter()
        .map(|it| (&*it.message, it.count, it.outcomes.episodes, it.calls[0].index));
    assert_eq!(
        Vec::from_iter(errors),
        [("Error: order 17 is closed", 2, 1, Some(0)), ("Error: too much", 1, 1, Some(1))]
    );
}

#[test]
fn an_error_may_say_that_there_is_none_of_something() {
    for (result, errors) in
        [("Error: no seats left", 1), ("KeyError: no id", 1), ("Error: no error.", 0), ("Errors: no", 0)]
    {
        assert_eq!(diagnose([run("a", TASK, &[(PAY, result)])]).tools[0].errors, errors, "{result}");
    }
}

#[test]
fn a_secret_is_masked_and_a_long_value_is_shown_where_it_differs() {
    let call = |password: &str, end: &str| {
        format!("login {}", json!({"password": password, "text": "é".repeat(400) + end}))
    };
    let found = compare(&[&call("hunter2222", "left")], &[&[&call("hunter3333", "right")]]);
    let values =
        Vec::from_iter(found.divergences[0].runs[0].arguments.iter().map(|it| it.failed.clone().unwrap()));
    assert_eq!(values, ["[redacted]".into(), format!("…{}left\"", "é".repeat(20))]);
    assert!(!format!("{:?}", compare(&[], &[&[&call("hunter3333", "")]])).contains("hunter"));
}

proptest! {
    #![proptest_config(seeded_cases(200))]

    #[test]
    fn every_failed_run_is_counted_once_at_steps_that_exist(
        runs in prop::collection::vec((any::<bool>(), prop::collection::vec((
            prop::sample::select(&[LOOK, PAY, CLOSE, "refund {}", "a {}\nb {\"é\":[[],{}]}", "go é", " ", "", "a_b \"x\""][..]),
            prop::sample::select(&["Done", "Error: é", "", "x\nError: y\nz"][..]),
        ), 0..7)), 1..6),
    ) {
        let episode = |(n, (has_won, steps)): (usize, &(bool, Vec<_>))| {
            let steps = steps.iter().map(|&(action, seen)| Step::new().observation(seen).action(action));
            Episode::new(n.to_string()).task(TASK).outcome(f64::from(u8::from(*has_won))).steps(steps)
        };
        let found = diagnose(runs.iter().enumerate().map(episode));
        let failed = runs.iter().filter(|run| !run.0).count();
        prop_assert_eq!(found.compared as usize, if failed < runs.len() { failed } else { 0 });
        for run in found.divergences.iter().flat_map(|divergence| &divergence.runs) {
            for (place, has_won) in [(&run.failed, false), (&run.successful, true)] {
                let (outcome, steps) = &runs[place.episode.parse::<usize>().unwrap()];
                prop_assert!(*outcome == has_won && place.step < steps.len().max(1));
            }
        }
    }
}
