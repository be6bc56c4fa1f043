//! The report's addresses: copying one, going back, and reloading.

use episodb::Episode;
use serde_json::json;

use crate::browser::visit;
use crate::report::holding;
use crate::sandbox::Sandbox;

const CONTROLS: &str = r##"
    const listed = () => all("#episodes .note").map((note) => note.split(" ").at(-1)).join(" ");
    const controls = () => [...["#search", "#outcome", "#order"].map((one) => $(one).value), listed()];"##;

#[test]
#[ignore = "needs Chromium"]
fn an_address_names_the_same_episode_in_another_report() {
    // The last two look the same once they are cut.
    let ids = ["first".into(), "1".into(), "a&b=c #%é".into(), "x".repeat(500) + "1", "x".repeat(500) + "2"];
    let sandbox = holding(ids.iter().zip(0..).map(|(id, n)| Episode::new(id).task(format!("task {n}"))));
    sandbox.ok("episodb report db && episodb report db --exclude first -o later.html");
    let links = r##"return [...document.querySelectorAll("#episodes a")].map((link) => link.hash);"##;
    let addresses = visit(&sandbox, "db.html", 1280, links);
    let script = format!(
        r#"const titles = [];
        for (const address of {addresses}) location.hash = address, await settle(), titles.push(all("h1")[0]);
        return titles;"#
    );
    let expected = json!(["This report has no such episode", "task 1", "task 2", "task 3", "task 4"]);
    assert_eq!(visit(&sandbox, "later.html", 1280, &script), expected);
    assert_eq!(visit(&sandbox, "db.html#1", 1280, "return location.hash;"), "#episode=first");
}

#[test]
#[ignore = "needs Chromium"]
fn a_metadata_value_lists_just_the_episodes_that_have_it() {
    let episode =
        |n: i64| Episode::new(format!("e{n}")).task("job 1").metadata("task_id", n % 12).metadata("trial", 1);
    let sandbox = holding((0..36).map(episode));
    sandbox.ok("episodb report db");
    let script = format!(
        r##"{CONTROLS}
        await follow(".chips button", "task_id");
        const narrowed = [listed(), $("#narrowed").textContent, $("#narrowed").checkVisibility()];
        await click("#narrowed");
        return [narrowed, all("#count")[0]];"##
    );
    for width in [360, 1280] {
        let expected = json!([["e1 e13 e25", "✕ task_id is 1", true], "36 episodes"]);
        assert_eq!(visit(&sandbox, "db.html#episode=e1&search=e13", width, &script), expected);
    }
}

#[test]
#[ignore = "needs Chromium"]
fn the_controls_and_the_list_agree_after_back_and_a_reload() {
    let sandbox = Sandbox::with_trials();
    sandbox.ok("episodb report db");
    let script = format!(
        r##"{CONTROLS}
        enter("#search", "mug"), enter("#outcome", "failed"), enter("#order", "longest");
        await click("#episodes a");
        const opened = controls();
        enter("#search", "lamp"), enter("#outcome", ""), enter("#order", "added");
        await back();
        return [opened, controls(), location.hash];"##
    );
    let (seen, expected) =
        (visit(&sandbox, "db.html", 1280, &script), json!(["mug", "failed", "longest", "mug-3 mug-2"]));
    assert_eq!([&seen[0], &seen[1]], [&expected; 2]);
    let reloaded = |address: &str| {
        visit(&sandbox, &format!("db.html{address}"), 1280, &format!("{CONTROLS} return controls();"))
    };
    assert_eq!(reloaded(seen[2].as_str().unwrap()), expected);
    assert_eq!(
        reloaded("#search=Quay&outcome=odd&order=odd"),
        json!(["Quay", "", "added", "move-1 move-3 move-2"])
    );
}

#[test]
#[ignore = "needs Chromium"]
fn on_a_phone_back_returns_to_the_same_place_in_the_list() {
    let sandbox =
        holding((0..200).map(|n| Episode::new(format!("e{n}")).task("a long task ".repeat(n % 7 + 1))));
    sandbox.ok("episodb report db");
    let script = r##"
        const seen = [];
        for (const place of [199, 40, 120, 41]) {
            const link = $(`#episodes li:nth-child(${place}) a`);
            link.scrollIntoView({ block: "center" });
            link.focus();
            const top = link.getBoundingClientRect().top;
            link.click();
            await settle();
            const opened = scrollY;
            await back();
            seen.push([opened, Math.round(Math.abs(link.getBoundingClientRect().top - top)), document.activeElement === link]);
        }
        return seen;"##;
    assert_eq!(visit(&sandbox, "db.html", 360, script), json!(vec![json!([0, 0, true]); 4]));
}
