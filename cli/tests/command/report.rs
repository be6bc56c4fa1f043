//! The HTML report: the file, and the page in a browser.

use episodb::{Database, Episode, Object, State, Step};
use episodb_testkit::WordEmbedder;
use serde_json::json;

use crate::browser::visit;
use crate::sandbox::{Sandbox, many_episodes};

const MARKUP: &str =
    "</script><!--<script><img src=x onerror=\"document.title='run'\">&amp; {json} $& \u{1b}[2J\0\u{202e}";
const MARKUP_SHOWN: &str = r#"</script><!--<script><img src=x onerror="document.title='run'">&amp; {json} $& \u{1b}[2J\u{0}\u{202e}"#;

/// A database `db` whose model the command has no way to load.
fn holding(episodes: impl IntoIterator<Item = Episode>) -> Sandbox {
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
        const marks = all("mark");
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
            "The list and the charts have only the last 4 episodes, and leave out 5 earlier ones. The figures above count them all.",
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
