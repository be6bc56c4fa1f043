//! The arguments of a suggested call.

use episodb::eval::{Actions, Query};
use episodb::request::Found;
use episodb::{Database, Episode, Filter, Situation, Step, Suggestion, ToolCall};
use serde_json::json;

use crate::{store, with_words};

fn chat(id: &str, steps: &[[String; 2]]) -> Episode {
    let step = |[seen, done]: &[String; 2]| Step::new().observation(seen).action(done);
    Episode::new(id).task(&steps[0][0]).steps(steps.iter().map(step))
}

/// A reader is looked up, then each of their loans, and the last of those is renewed.
fn visit(number: usize, loans: usize) -> Vec<[String; 2]> {
    let (card, ids) =
        (format!("rd_{}", 4100 + number), Vec::from_iter((0..loans).map(|at| format!("LN{number:02}X{at}"))));
    let first = format!("find_reader {}", json!({"card": card, "format": "brief"}));
    let mut steps = vec![[format!("Please renew my latest loan. My card is {card}."), first]];
    let mut seen = json!({"branch": {"code": 70 + number}, "loans": ids}).to_string();
    for id in &ids {
        let result =
            json!({"id": id, "copies": [{"barcode": format!("{id}-1"), "shelf": "top"}]}).to_string();
        steps.push([std::mem::replace(&mut seen, result), format!("view_loan {}", json!({"loan": id}))]);
    }
    let copies = json!([{"barcode": format!("{}-1", ids[loans - 1])}]);
    steps.push([seen, format!("renew {}", json!({"branch": 70 + number, "card": card, "copies": copies}))]);
    steps.push(["\"renewed\"".into(), r#"respond {"content":"It is renewed."}"#.into()]);
    steps
}

fn library(visits: usize) -> Database {
    let database = with_words();
    store(&database, (0..visits).map(|number| chat(&number.to_string(), &visit(number, 2 + number % 3))));
    database
}

/// The best suggestion for the last of `steps`, whose action is not told.
fn suggest(database: &Database, steps: &[[String; 2]], filter: &Filter) -> Suggestion {
    let mut episode = chat("mine", steps);
    episode.steps.last_mut().unwrap().action = Default::default();
    database.snapshot().unwrap().suggestions(&Situation::of(&episode)).filter(filter).run().unwrap().remove(0)
}

/// The call for a request, in a memory of other requests and the calls that answered them.
fn call_for(remembered: &[[&str; 2]], request: &str) -> ToolCall {
    let database = with_words();
    store(
        &database,
        remembered.iter().zip(0..).map(|(step, id)| chat(&format!("{id}"), &[step.map(Into::into)])),
    );
    suggest(&database, &[[request.into(), String::new()]], &Filter::new()).call().unwrap().clone()
}

#[test]
fn a_new_conversation_is_played_through_with_its_own_values() {
    let (database, mine) = (library(9), visit(50, 5));
    let found = Vec::from_iter((1..=mine.len()).map(|end| suggest(&database, &mine[..end], &Filter::new())));
    let (reply, calls) = found.split_last().unwrap();
    for (found, [_, expected]) in calls.iter().zip(&mine) {
        let call = found.call().unwrap();
        assert_eq!((&call.to_string(), found.action(), &call.missing[..]), (expected, &*call.tool, &[][..]));
    }
    assert_eq!((reply.action(), reply.call()), ("respond", None));
    let sources =
        |at: usize| Vec::from_iter(calls[at].call().unwrap().arguments.iter().map(|it| &*it.source));
    assert_eq!(
        sources(0),
        ["the latest word of its shape from the user", "the same in every remembered call"]
    );
    assert_eq!(
        sources(3),
        ["the first of `loans` in the result of `find_reader` that you have not given this tool"]
    );

    let Found::Suggestion(copy) =
        Found::from_bytes(&Found::Suggestion(found[6].clone()).to_bytes().unwrap()).unwrap()
    else {
        panic!()
    };
    assert_eq!(copy.call(), found[6].call());
    let accuracy =
        Actions { query: Query::Suggest, ..Actions::default() }.run(&database.snapshot().unwrap(), || {});
    assert_eq!(accuracy.unwrap().call_accuracy, Some(1.0));
}

#[test]
fn what_the_conversation_lacks_is_missing_and_never_another_customers() {
    let call =
        suggest(&library(9), &[["Please renew my latest loan.".into(), String::new()]], &Filter::new());
    let call = call.call().unwrap();
    assert_eq!(
        (&*call.to_string(), &call.missing[..]),
        (r#"find_reader {"format":"brief"}"#, &["card".to_owned()][..])
    );
    assert_eq!(call.agreement(), 0.0);

    // However often one customer has come, and whether or not they gave the value themselves.
    for (request, arguments) in [
        ("Close my account, I am zed.", json!({"who": "zed"})),
        ("Close my account, it is AC99812.", json!({"which": "AC99812"})),
        ("Close my account.", json!({"which": "AC99812"})),
        ("Close my account.", json!({"user": "zed"})),
        ("Close my account.", json!({"notify": ["zed@example.com"]})),
        ("Close my account.", json!({"ship_to": "Boston"})),
        ("Close my account.", json!({"tenant": "acme-corp"})),
        ("Close my account.", json!({"note": "for Zelda Quill"})),
        ("Close my account.", json!({"to": {"zip": 90210}})),
    ] {
        let call = call_for(&[[request, &format!("close {arguments}")]; 4], "Close my account please.");
        assert_eq!((call.arguments.len(), call.missing.len()), (0, 1), "{call:?}");
    }
    assert_eq!(call_for(&[["Close it.", r#"close {"soft":true}"#]], "Close it.").missing, ["soft"]);
}

#[test]
fn names_numbers_paths_and_known_words_come_from_the_user() {
    let asked = [
        [
            "Give the forecast for Oslo over 3 days in celsius",
            r#"forecast {"city":"Oslo","days":3,"unit":"celsius"}"#,
        ],
        [
            "In kelvin, the forecast for San Remo, 10 days",
            r#"forecast {"city":"San Remo","days":10,"unit":"kelvin"}"#,
        ],
        ["The forecast for Lima in kelvin, 2 days", r#"forecast {"city":"Lima","days":2,"unit":"kelvin"}"#],
        ["The forecast for Bern in celsius, 6 days", r#"forecast {"city":"Bern","days":6,"unit":"celsius"}"#],
    ];
    let call = call_for(&asked, "I want 5 days of the forecast for La Paz, in Kelvin");
    assert_eq!(call.to_string(), r#"forecast {"city":"La Paz","days":5,"unit":"kelvin"}"#);
    let asked = [
        ["Show me src/a.rs", r#"read {"file":"src/a.rs"}"#],
        ["Show notes.md now", r#"read {"file":"notes.md"}"#],
    ];
    assert_eq!(call_for(&asked, "Show me \"docs/é.md\".").to_string(), r#"read {"file":"docs/é.md"}"#);
}

#[test]
fn only_the_steps_that_pass_the_filter_give_arguments() {
    let database = with_words();
    let export = |id: usize| {
        let format = ["csv", "xml"][id % 2];
        chat(&id.to_string(), &[["Export it.".into(), format!("export {}", json!({"as": format}))]])
            .metadata("odd", id % 2 == 1)
    };
    store(&database, (0..4).map(export));
    let call = |filter| {
        suggest(&database, &[["Export it.".into(), String::new()]], &filter).call().unwrap().to_string()
    };
    assert_eq!(
        [call(Filter::new()), call(Filter::new().metadata("odd", true))],
        ["export {}", r#"export {"as":"xml"}"#]
    );
}

#[test]
fn a_briefing_names_the_next_call_once_the_file_is_tuned_and_keeps_to_its_budget() {
    let (database, mut mine) = (library(20), chat("mine", &visit(50, 3)[..3]));
    mine.steps[2].action = Default::default();
    let advise = |budget| {
        database.snapshot().unwrap().advise(&Situation::of(&mine)).budget(budget).run().unwrap().prompt
    };
    assert!(!advise(1400).is_empty() && !advise(1400).contains("Likely"));
    database.tune(None).unwrap();
    assert!(
        advise(1400).ends_with("\nLikely next call: view_loan {\"loan\":\"LN50X1\"}\n"),
        "{}",
        advise(1400)
    );
    let mut last = chat("mine", &visit(50, 3)[..5]);
    last.steps[4].action = Default::default();
    let prompt = database.snapshot().unwrap().advise(&Situation::of(&last)).run().unwrap().prompt;
    assert!(prompt.contains("\nLikely next call, if it is wanted: renew {"), "{prompt}");
    assert!((0..600).step_by(7).all(|budget| advise(budget).len() <= budget));
}

#[test]
fn a_call_that_was_rejected_is_not_suggested_again_as_it_was() {
    let attempt = |id: usize| {
        let call = format!("pay {}", json!({"bill": format!("B{id}000")}));
        [[format!("Pay bill B{id}000."), call.clone()], ["Error: try again".into(), call]]
    };
    let database = with_words();
    store(&database, (0..4).map(|id| chat(&id.to_string(), &attempt(id))));
    let missing =
        |steps| suggest(&database, &attempt(9)[..steps], &Filter::new()).call().unwrap().missing.clone();
    assert_eq!([missing(1), missing(2)], [vec![], vec!["bill"]]);
}

#[test]
fn a_remembered_value_is_not_found_inside_the_users_own_or_beside_a_rival() {
    let call = |key: &str, values: [&str; 2], request| {
        let texts =
            values.map(|value| [format!("Book it with {value}."), format!("book {}", json!({key: value}))]);
        call_for(&[0, 1, 0, 1].map(|at| [&*texts[at][0], &*texts[at][1]]), request).to_json().to_string()
    };
    assert_eq!(call("email", ["lee@shop.com", "kim@shop.com"], "Book it with ann.lee@shop.com."), "{}");
    assert_eq!(call("user", ["john_smith", "ann_lee"], "Book it. I am John Smith."), "{}");
    assert_eq!(call("cabin", ["economy", "business"], "Book it in economy, not business."), "{}");
    assert_eq!(
        call("cabin", ["economy", "basic_economy"], "Book it, in Basic Economy!"),
        r#"{"cabin":"basic_economy"}"#
    );
}

#[test]
fn a_constant_stays_one_though_it_is_repeated_or_a_result_agrees_with_it() {
    let job = |verified: bool| {
        let run = r#"run {"command":"make -s","notify":true}"#;
        let steps =
            [["Build it.", "status {}"], [&format!(r#"{{"verified":{verified}}}"#), run], ["stale", run]];
        steps.map(|step| step.map(String::from))
    };
    let database = with_words();
    store(&database, (0..4).map(|id| chat(&id.to_string(), &job(true))));
    assert_eq!(
        suggest(&database, &job(false)[..2], &Filter::new()).call().unwrap().to_string(),
        job(false)[1][1]
    );
}
