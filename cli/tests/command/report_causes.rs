//! What the report shows of calls, and of why runs fail.

use episodb::{Episode, Step};
use serde_json::{Value, json};

use crate::browser::visit;
use crate::report::holding;
use crate::sandbox::Sandbox;

fn in_trials(options: &str, address: &str, script: &str) -> Value {
    let sandbox = Sandbox::with_trials();
    sandbox.ok(&format!("episodb report db {options}"));
    visit(&sandbox, &format!("db.html#{address}"), 1280, script)
}

#[test]
#[ignore = "needs Chromium"]
fn the_overview_ranks_the_divergences_and_leads_to_a_comparison() {
    let script = r##"
        const ranked = all(".divergences summary");
        await follow(".cases li:nth-child(2) a", "Compare");
        return { ranked, flags: all(".flag"), marked: all(".flagged :is(del, ins)"),
            rows: [...document.querySelectorAll("li.pair")].map((row) => [...row.querySelectorAll(".side")]
                .map((side) => side.querySelector("a")?.textContent ?? "-").join(" ")) };"##;
    let expected = json!({
        "ranked": [
            "3 runs called refund with a different amount · 2 tasks",
            "1 run called cancel_order instead of set_address · 1 task",
            "1 run had a call of refund rejected · 1 task",
        ],
        "flags": [
            "First difference: only mug-3 calls refund here, at step 1",
            "Likeliest cause: mug-3 called refund with a different amount",
        ],
        "marked": ["50", "12"],
        "rows": ["0 0", "1 -", "2 1", "3 2"],
    });
    assert_eq!(in_trials("", "", script), expected);
}

#[test]
#[ignore = "needs Chromium"]
fn an_episode_links_to_the_other_runs_of_its_task() {
    let script = r##"
        const runs = all(".runs li > :first-child");
        await click("[aria-label='Compare with mug-3']");
        return [runs, all(".heads a"), all(".callout p")];"##;
    let expected = json!([
        ["✓ mug-1", "✗ mug-2", "✗ mug-3"],
        ["✗ mug-2", "✗ mug-3"],
        ["First difference: only mug-3 calls refund here, at step 1."],
    ]);
    assert_eq!(in_trials("", "episode=mug-2", script), expected);
}

#[test]
#[ignore = "needs Chromium"]
fn each_figure_of_a_tool_leads_to_its_steps() {
    let script = r##"
        const seen = [];
        for (const link of [...document.querySelectorAll("table a[href*='=refund&']")]) {
            link.click();
            await settle();
            seen.push([link.textContent, all(".calls > li > a, .calls > li > p > a").map((name) => name.slice(2)).join("; ")]);
            await back();
        }
        await click("tr.errors a");
        await click(".calls a");
        return [seen, all(".step:focus .rejected .tool")];"##;
    let errors = "mug-3, step 1; lamp-1, step 1; lamp-3, step 1";
    let expected = json!([
        [
            [
                "8",
                "mug-1, step 1; mug-2, step 1; mug-3, step 1; mug-3, step 2; lamp-1, step 1; lamp-1, step 2; lamp-2, step 1; lamp-3, step 1"
            ],
            ["38%", errors],
            [
                "33%",
                "mug-1, step 1; mug-2, step 1; mug-3, step 1; lamp-1, step 1; lamp-2, step 1; lamp-3, step 1"
            ],
            ["67%", "move-1; move-2; move-3"],
            ["3 × Error: a refund of order A-17 needs a reason", errors],
        ],
        ["refund"],
    ]);
    assert_eq!(in_trials("", "", script), expected);
}

#[test]
#[ignore = "needs Chromium"]
fn the_diagnosis_counts_the_runs_that_the_page_leaves_out() {
    let script = r##"
        const first = [all(".tally")[0], all(".divergences .note").at(1), all(".cases p")[0]];
        await click("tr.errors a");
        return [first, all("h1 + .note")];"##;
    let expected = json!([
        [
            "3 runs",
            "This report leaves out 2 runs.",
            "✗ lamp-2, step 1 against a run that is not in this report"
        ],
        ["3 calls, of which this report leaves out 2"],
    ]);
    assert_eq!(in_trials("--max-episodes 2", "", script), expected);
}

#[test]
#[ignore = "needs Chromium"]
fn a_call_is_shown_with_its_result_as_a_tree_or_as_lines() {
    let log = Vec::from_iter((1..=60).map(|line| format!("line {line}"))).join("\n");
    let long = json!({"id": 12345678901234567890u64, "rows": vec![json!({"text": "x".repeat(90)}); 60]});
    let steps = [
        ("Tidy up", r#"write {"text":"a = 1\nb = \"2\""}"#),
        (&log, "find {}"),
        (&long.to_string(), "pay {\"to\":1}\npay {\"to\":2}"),
        ("Paid\nError: no such account", r#"respond {"content":"Shall I\ngo on?"}"#),
        ("Yes", ""),
    ];
    let steps = steps.map(|(seen, action)| Step::new().observation(seen).action(action));
    let sandbox = holding([Episode::new("e").steps(steps)]);
    sandbox.ok("episodb report db");
    let script = r##"
        const lines = () => $("#step-0 .result .code span").textContent.split("\n");
        const [folded, keys] = [lines().slice(-4), all("#step-1 .key")];
        await click("#step-0 .more");
        await unfold();
        return { code: all("#step-0 .field .code"), folded, unfolded: lines().length, keys,
            tree: [all("#step-1 .bare")[0], all("#step-1 .size")[1], all("#step-1 .tree > .note")],
            parallel: all("#step-2 .result"), turns: all(".turn"),
            scrolls: [...document.querySelectorAll("main *")].some((one) => /auto|scroll/.test(getComputedStyle(one).overflowY)) };"##;
    let expected = json!({
        "code": ["a = 1\nb = \"2\""],
        "folded": ["line 10", "…", "line 59", "line 60"],
        "unfolded": 60,
        "keys": [],
        "tree": ["12345678901234567890", "39 items", ["… [2,156 more bytes]"]],
        "parallel": ["ResultPaid", "✗ ErrorError: no such account"],
        "turns": ["UserTidy up", "AgentShall I\ngo on?", "UserYes"],
        "scrolls": false,
    });
    assert_eq!(visit(&sandbox, "db.html#episode=e", 1280, script), expected);
}
