//! The HTML report: the file, and the page in a browser.

use episodb::{Database, Episode, Object, State, Step};
use episodb_testkit::WordEmbedder;
use serde_json::json;

use crate::browser::{axe, visit};
use crate::sandbox::{Sandbox, many_episodes};

const MARKUP: &str =
    "</script><!--<script><img src=x onerror=\"document.title='run'\">&amp; {json} $& \u{1b}[2J\0\u{202e}";
const MARKUP_SHOWN: &str = r#"</script><!--<script><img src=x onerror="document.title='run'">&amp; {json} $& \u{1b}[2J\u{0}\u{202e}"#;

/// A database `db` whose model the command has no way to load.
pub fn holding(episodes: impl IntoIterator<Item = Episode>) -> Sandbox {
    let sandbox = Sandbox::new();
    let database = Database::create(sandbox.path("db")).unwrap().with_embedder(WordEmbedder(64)).unwrap();
    let mut transaction = database.write().unwrap();
    episodes.into_iter().for_each(|episode| transaction.insert(episode).unwrap());
    transaction.commit().unwrap();
    sandbox
}

fn mug(key: &str, place: &str) -> State {
    State::new().object(Object::new("mug").attribute(key, format!("in the {place}")))
}

fn chores() -> Sandbox {
    let chore = |id: &str, outcome, places: &[&str]| {
        let step = |place: &&str| {
            Step::new().observation(format!("A {place}.")).action("go on").state(mug("place", place))
        };
        let episode = Episode::new(id).task(format!("{id} the mug")).goal(mug("goal_place", "sink"));
        episode.outcome(outcome).steps(places.iter().map(step))
    };
    holding([chore("wash", 1.0, &["cupboard", "hand", "sink"]), chore("lose", 0.0, &["hand", "garden"])])
}

#[test]
fn a_report_replaces_only_an_earlier_report() {
    let sandbox = Sandbox::with_walks();
    assert_eq!(sandbox.ok("episodb report db"), "Wrote db.html with 3 episodes.\n");
    assert_eq!(sandbox.ok("episodb report db -o -").as_bytes(), sandbox.read("db.html"));
    let summary = sandbox.json("episodb report db --not-failed --max-episodes 1");
    assert_eq!(summary, json!({"report": "db.html", "episodes": 1, "left_out": 1}));

    let database = sandbox.read("db");
    sandbox.ok("ln db hard.html && ln -s db soft && echo mine > notes");
    for arguments in ["db -o db", "db -o ./soft", "hard.html", "db -o notes"] {
        sandbox.fails(&format!("episodb report {arguments}"), "exists and is not a report");
    }
    sandbox.fails("episodb report db -o missing/page.html", "cannot write missing/page.html");
    assert!(sandbox.read("db") == database && sandbox.read("notes") == b"mine\n");
}

fn graded(outcomes: [f64; 3]) -> Sandbox {
    let episodes =
        ["a", "b", "c"].into_iter().zip(outcomes).map(|(id, outcome)| Episode::new(id).outcome(outcome));
    let sandbox = holding(episodes.chain([Episode::new("d").outcome(500.0).unfinished()]));
    sandbox.ok("episodb report db");
    sandbox
}

#[test]
fn a_partial_outcome_is_not_counted_as_a_success() {
    for (outcomes, succeeded) in [([1.0, 0.1, 0.1], 1), ([100.0, 1.0, 100.0], 2), ([0.5, 0.5, 0.0], 0)] {
        let page = String::from_utf8(graded(outcomes).read("db.html")).unwrap();
        assert!(page.contains(&format!(r#""judged":3,"succeeded":{succeeded},"#)), "{outcomes:?}");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_shows_a_partial_outcome_as_its_number() {
    let script = r##"
        const tiles = all(".tile").slice(3);
        enter("#outcome", "partial");
        await click("#episodes a");
        return { tiles, listed: all("#episodes .note"), chip: all(".chip")[0] };"##;
    let expected = json!({
        "tiles": ["33%of 3 judged succeeded", "0.4mean outcome"],
        "listed": ["outcome 0.1 · 0 steps · b", "outcome 0.1 · 0 steps · c"],
        "chip": "◐ partial, outcome 0.1",
    });
    assert_eq!(visit(&graded([1.0, 0.1, 0.1]), "db.html", 1280, script), expected);
    let page = visit(&graded([80.0, 0.0, 10.0]), "db.html", 1280, script);
    assert_eq!(page["tiles"], json!(["33%of 3 judged reached 80", "30mean outcome"]));
}

#[test]
fn a_report_of_much_text_stops_growing() {
    let episode = |n: usize| {
        let step = |t| Step::new().thought(format!("{n:04} {t:04} ").repeat(500));
        Episode::new(n.to_string()).steps((0..100).map(step))
    };
    let sandbox = holding((0..60).map(episode));
    let summary = sandbox.json("episodb report db");
    assert_eq!((&summary["episodes"], &summary["left_out"]), (&json!(42), &json!(18)));
    assert!(sandbox.read("db.html").len() < 17 << 20);
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_shows_each_reward_with_its_changes_and_routing() {
    let sandbox = chores();
    sandbox.ok("episodb report db");
    let script = r##"
        const overview = { tiles: all(".tile b"), legend: all(".legend span"), omissions: all(".omissions") };
        await click("#episodes a");
        await unfold();
        await click(".dot:last-child");
        return { overview, title: all("h1"), rewards: all("summary b"), changes: all(".changes del, .changes ins"),
            routed: all("#step-1 .branch .key, #step-1 .branch ins, #step-1 .branch del"),
            met: all("#step-2 .score"), focus: document.activeElement.id };"##;
    let curve = sandbox.json("episodb reward db --episode wash");
    let rewards = curve["rewards"].as_array().unwrap().iter();
    let expected = json!({
        "overview": {"tiles": ["2", "5", "2.5", "50%"], "legend": ["succeeded (1)", "failed (1)"], "omissions": []},
        "title": ["wash the mug"],
        "rewards": rewards.map(|reward| format!("reward {:.3}", reward.as_f64().unwrap())).collect::<Vec<_>>(),
        "changes": ["cupboard", "hand", "hand", "sink"],
        "routed": ["goal_place", "sink", "place", "hand"],
        "met": ["✓ 1.000"],
        "focus": "step-2",
    });
    assert_eq!(visit(&sandbox, "db.html", 1280, script), expected);
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_is_searched_and_walked_by_keyboard_in_either_theme() {
    let sandbox = chores();
    sandbox.ok("episodb report db");
    let script = r##"
        const seen = [];
        for (const key of ["j", "j", "j", "k", "Escape"]) await press(key), seen.push($("h1").textContent);
        await press("/");
        const found = ['"A GARDEN." mug', "hand", "(", ""].map((words) => (enter("#search", words), all("#episodes .task")));
        enter("#search", "garden");
        await press("Enter");
        const marks = all("main mark");
        enter("#outcome", "succeeded");
        const colour = () => getComputedStyle(document.body).backgroundColor;
        const before = colour();
        await click("#theme");
        return { seen, found, marks, count: all("#count"), switches: colour() !== before };"##;
    let (wash, lose) = ("wash the mug", "lose the mug");
    let expected = json!({
        "seen": [wash, lose, lose, wash, "db"],
        "found": [[lose], [wash, lose], [], [wash, lose]],
        "marks": ["garden"],
        "count": ["0 of 2 episodes"],
        "switches": true,
    });
    assert_eq!(visit(&sandbox, "db.html", 1280, script), expected);
}

#[test]
#[ignore = "needs Chromium"]
fn stored_markup_stays_text_and_fits_a_narrow_screen() {
    let state = |value: &str| State::new().object(Object::new(MARKUP).attribute(MARKUP, value));
    let step =
        |value: &str| Step::new().observation(MARKUP).thought(MARKUP).action(MARKUP).state(state(value));
    let episode = Episode::new(MARKUP).task(MARKUP).metadata(MARKUP, MARKUP).goal(state(MARKUP));
    let sandbox = holding([episode.steps([step(MARKUP), step(&"x".repeat(1000))])]);
    sandbox.ok("episodb report db");
    let script = r##"
        const fits = () => document.documentElement.scrollWidth <= innerWidth;
        const [listed, overviewFits] = [all("#episodes .task"), fits()];
        await click("#episodes a");
        await unfold();
        return { texts: [...new Set([listed, all("h1, .passage, .key, .thing b, .route b")].flat())],
            cut: all(".changes ins")[0].slice(-20), fits: [overviewFits, fits()], hasRun: document.title === "run",
            elements: all("img").length, requests: performance.getEntriesByType("resource").length };"##;
    let expected = json!({
        "texts": [MARKUP_SHOWN], "cut": "xx… [600 more bytes]", "fits": [true, true],
        "hasRun": false, "elements": 0, "requests": 0,
    });
    assert_eq!(visit(&sandbox, "db.html", 360, script), expected);
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_says_what_it_leaves_out() {
    let steps = vec![r#"{"action":"wait","state":{"mug":{"place":"sink"}}}"#; 30].join(",");
    let sandbox = Sandbox::with(&format!(r#"{}{{"id":"long","steps":[{steps}]}}"#, many_episodes(9)));
    sandbox.ok("episodb report db --exclude e0 --max-episodes 4 --steps-shown 4");
    let script = r##"
        const omissions = all(".omissions p");
        await click("#episodes li:last-child a");
        return { omissions, count: all("#count"), steps: all(".number"), gaps: all(".gap"), states: all("summary") };"##;
    let expected = json!({
        "omissions": [
            "The filters leave out 1 episode of the file.",
            "The list and the charts have only the last 4 episodes, and leave out 5 earlier ones. The figures above, the diagnosis and the tools count them all.",
            "The timelines leave out 26 steps of 1 long episode.",
            "The file has no model, so its states are shown but not scored.",
        ],
        "count": ["4 episodes; 5 more are not in this report"],
        "steps": ["0", "1", "2", "29"],
        "gaps": ["26 steps left out. “episodb show” has them all."],
        "states": ["State: 1 object"],
    });
    assert_eq!(visit(&sandbox, "db.html", 1280, script), expected);

    sandbox.ok("episodb report db --episode nobody");
    assert_eq!(visit(&sandbox, "db.html", 1280, r#"return all(".tile");"#), json!(["0episodes", "0steps"]));
}

#[test]
#[ignore = "needs Chromium"]
fn stored_markup_stays_text_in_calls_errors_and_comparisons() {
    let run = |id: &str, outcome, value: &str| {
        let call =
            Step::new().action(format!("send {}", json!({MARKUP: value})).replace('\u{202e}', "\\u202e"));
        let steps =
            [call.clone(), call.observation(format!("Error: {MARKUP}")), Step::new().observation("Sent")];
        Episode::new(format!("{MARKUP}{id}")).task(MARKUP).outcome(outcome).steps(steps)
    };
    let sandbox = holding([run("a", 1.0, "plain"), run("b", 0.0, MARKUP)]);
    sandbox.ok("episodb report db");
    let script = r##"
        const seen = [];
        for (const [selector, words] of [["#home", ""], ["tr.errors a", ""], [".calls a", ""], [".runs a", "Compare"]]) {
            await follow(selector, words);
            await unfold();
            const shown = $("main").textContent;
            seen.push([shown.includes("<img src=x"), /[\0\x1b\u202e]/.test(shown), all("img").length,
                document.documentElement.scrollWidth <= innerWidth]);
        }
        return seen;"##;
    assert_eq!(visit(&sandbox, "db.html", 360, script), json!(vec![json!([true, false, 0, true]); 4]));
}

#[test]
#[ignore = "needs Chromium"]
fn a_search_takes_any_quotes_and_shows_where_it_matched_and_what_it_could_not_see() {
    let step = |seen: &str| Step::new().observation(seen);
    let long = format!("{}needle", "hay ".repeat(1000));
    let sandbox = holding([
        Episode::new("a").task("feed the cat").steps([step("A bowl."), step("It won’t eat\nits food.")]),
        Episode::new("b")
            .task("eat the food")
            .steps([step(&long), step(r#"{"dish":{"name":"cr\u00e8me"}}"#)]),
    ]);
    sandbox.ok("episodb report db");
    let script = r##"
        const hits = ["“eat its” cat", "won't", "needle", "crème"].map((words) => (enter("#search", words), all(".hit")));
        const note = all("#unsearched");
        await click("#episodes a");
        const opened = [document.activeElement.id, all("main mark")];
        enter("#search", "");
        return { hits, note, opened, after: all("#unsearched") };"##;
    let eats = "step 1, observation It won’t eat\nits food.";
    let expected = json!({
        "hits": [[eats, "task feed the cat"], [eats], [], [r#"step 1, observation {"dish":{"name":"crème"}}"#]],
        "note": ["Texts or steps of 1 episode were cut. What was cut is not searched here; “episodb search” reads whole texts."],
        "opened": ["step-1", ["crème"]],
        "after": [""],
    });
    assert_eq!(visit(&sandbox, "db.html", 1280, script), expected);
}

#[test]
#[ignore = "needs Chromium"]
fn no_curve_crosses_the_steps_that_are_left_out() {
    let steps = (0..30).map(|at| Step::new().state(mug("place", if at < 15 { "hand" } else { "sink" })));
    let sandbox = holding([Episode::new("long").goal(mug("place", "sink")).steps(steps)]);
    sandbox.ok("episodb report db --steps-shown 8");
    let script = r##"
        const spans = (selector) => [...document.querySelectorAll(`${selector} polyline`)].map(({ points }) =>
            [points[0], points[points.length - 1]].map(({ x }) => Math.round(x * 0.29)));
        const [mean, spark] = [spans("main").length, spans(".spark")];
        await click("#episodes a");
        return { mean, spark, curve: spans("main") };"##;
    let ends = json!([[0, 5], [28, 29]]);
    assert_eq!(visit(&sandbox, "db.html", 1280, script), json!({"mean": 2, "spark": ends, "curve": ends}));
}

#[test]
#[ignore = "needs Chromium"]
fn the_parts_of_a_goal_that_are_met_look_met() {
    let sandbox = Sandbox::new();
    let goal = json!({"order": {"amount": {"$gte": 10}, "city": "Lyon", "paid": true}});
    let state = json!({"order": {"amount": 12, "city": "Lyon", "paid": false}});
    sandbox.write("in", json!({"id": "a", "goal": goal, "steps": [{"state": state}]}).to_string());
    sandbox.ok("episodb import db in --model builtin && episodb report db");
    let script =
        r##"await unfold(); return [all(".branch > .note"), all(".branch del"), all(".score")[0][0]];"##;
    let expected = json!([["✓ has", "✓ has", "✗ wants", "has"], ["false"], "◐"]);
    assert_eq!(visit(&sandbox, "db.html#episode=a", 1280, script), expected);
}

#[test]
#[ignore = "needs Chromium"]
fn only_all_or_none_is_a_round_share() {
    for (usual, odd, share) in [(1.0, 0.0, "99.9%"), (0.0, 1.0, "0.1%")] {
        let sandbox =
            holding((0..1000).map(|n| Episode::new(n.to_string()).outcome(if n > 0 { usual } else { odd })));
        sandbox.ok("episodb report db");
        let shown = visit(&sandbox, "db.html", 1280, r#"return [all(".tile b")[3], all(".figure")[0]];"#);
        assert_eq!(shown, json!([share, format!("1,000 · {share} ✓")]));
    }
}

#[test]
#[ignore = "needs Chromium"]
fn an_arrow_points_from_the_old_value_to_the_new_in_any_script() {
    let step =
        |value: &str| Step::new().state(State::new().object(Object::new("דלת").attribute("מצב", value)));
    let sandbox = holding([Episode::new("door").steps([step("סגורה"), step("פתוחה")])]);
    sandbox.ok("episodb report db");
    let script = r#"
        const left = (one) => one.getBoundingClientRect().left;
        return [...document.querySelectorAll(".changes :is(del, ins, .note)")].sort((a, b) => left(a) - left(b))
            .map((one) => one.textContent);"#;
    assert_eq!(visit(&sandbox, "db.html#episode=door", 1280, script), json!(["סגורה", " → ", "פתוחה"]));
}

#[test]
#[ignore = "needs Chromium"]
fn the_points_of_a_curve_are_reached_by_keyboard() {
    let sandbox = chores();
    sandbox.ok("episodb report db");
    let script = r#"
        const [stops, seen] = [() => all(".dot[tabindex='0']").length, []];
        $(".dot[tabindex='0']").focus();
        for (const key of ["ArrowRight", "End", "ArrowRight", "Home"]) await press(key), seen.push(document.activeElement.title.slice(0, 6));
        return [seen, stops(), getComputedStyle(document.activeElement).outlineStyle];"#;
    let expected = json!([["Step 1", "Step 2", "Step 2", "Step 0"], 1, "solid"]);
    assert_eq!(visit(&sandbox, "db.html#episode=wash", 1280, script), expected);
}

#[test]
#[ignore = "needs Chromium and axe-core"]
fn axe_finds_no_fault_in_any_view_width_or_theme() {
    let check = r##"
        const faults = [];
        for (const address of addresses) for (const theme of ["light", "dark"]) {
            location.hash = address;
            document.documentElement.style.colorScheme = theme;
            await settle();
            await unfold();
            const { violations, passes } = await axe.run({ preload: false });
            if (!passes.some(({ id }) => id === "color-contrast")) faults.push(`${address}: nothing was checked`);
            faults.push(...violations.map(({ id, nodes }) => `${address}, ${theme}: ${id} at ${nodes[0].html}`));
        }
        return faults;"##;
    let calls = [
        "",
        "episode=mug-3&search=refund&key=task_id&value=mug",
        "episode=move-3&with=move-2",
        "tool=refund&show=errors",
        "tool=refund&show=with",
        "episode=none",
    ];
    for (sandbox, addresses) in [(Sandbox::with_trials(), &calls[..]), (chores(), &["", "episode=wash"])] {
        sandbox.ok("episodb report db");
        let script = format!("{} const addresses = {}; {check}", axe(), json!(addresses));
        for width in [360, 1280] {
            assert_eq!(visit(&sandbox, "db.html", width, &script), json!([]), "{width}");
        }
    }
}
