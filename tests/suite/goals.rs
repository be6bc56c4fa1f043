//! The default rule, case by case.

use episodb::{Episode, Explanation, Filter, Object, Rule, Situation, State, Step};
use serde_json::{Value, json};

use crate::{message, state, store, with_words};

fn explain(goal: &Value, found: &Value) -> Explanation {
    with_words().snapshot().unwrap().scorer(&state(goal)).explain(&state(found)).unwrap()
}

fn value(wanted: impl Into<Value>, found: impl Into<Value>) -> f32 {
    explain(&json!({"it": {"is": wanted.into()}}), &json!({"it": {"is": found.into()}})).reward
}

#[track_caller]
fn assert_met(pairs: Value) {
    for pair in pairs.as_array().unwrap() {
        let found = explain(&pair[0], &pair[1]);
        assert!(found.met == Some(true) && found.reward == 1.0 && found.left.is_empty(), "{pair}: {found:?}");
    }
}

/// Each case is a goal, a state, and the paths that are left.
#[track_caller]
fn assert_unmet(cases: Value) {
    for case in cases.as_array().unwrap() {
        let found = explain(&case[0], &case[1]);
        assert!(found.met == Some(false) && found.reward <= 0.5, "{case}: {found:?}");
        assert_eq!(Vec::from_iter(found.left.iter().map(|left| &*left.path)).join(" "), case[2], "{case}");
    }
}

#[test]
fn a_value_is_equal_however_it_is_spelt() {
    let groups = json!([
        [250, 250.0, "250", "250.00", "2.5e2", "+250", " 250 "],
        [2500, "2,500", "2500."],
        [-0.5, "-.5", "−0.50"],
        [0, "-0", "0.0", "zero"],
        ["007"],
        [7, "seven"],
        [30, "Thirty"],
        ["12345678901234567890"],
        ["12345678901234567891"],
        [true, "true", "True", "yes"],
        [false, "FALSE", "no"],
        [1],
        [null, "None", "null"],
        [""],
        [
            "2024-05-20T10:00:00Z",
            "2024-05-20T12:00+02:00",
            "2024-05-20 05:00:00.000-0500",
            "May 20, 2024 at 10:00 am UTC",
            "Mon, 20 May 2024 10:00:00 GMT"
        ],
        ["2024-05-20T10:00:00.5Z"],
        ["2024-03-01", "2024/3/1", "1st March 2024", "Mar. 1 2024", "2024-02-29T23:00:00-01:00"],
        ["2024-02-30"],
        ["21:30", "9:30 PM", "21:30:00"],
        ["basic_economy", "Basic Economy", "basic-economy"],
        ["economy"],
        ["ORD-123", "ord_123", "ORD123"],
        ["inProgress", "in_progress", "In progress"],
        ["(250.00)"],
        ["0e1234"],
        ["0e9999"],
        ["2024-05-20 00:00-10:00"],
        ["Is it O’Brien?", "is it O'Brien"],
        ["ORD-0123"],
        ["a-b@example.org", "A-B@example.org"],
        ["a_b@example.org"],
        ["Refund $1,250 by 2024-05-20.", "refund $1250.00 by May 20, 2024"],
        ["Refund €1,250 by 2024-05-20."],
        ["金额是250元。", "金额是 250.0 元"],
        ["金额是2500元。"],
        ["C++"],
        ["C"],
    ]);
    let groups = groups.as_array().unwrap().iter().enumerate();
    let all: Vec<_> =
        groups.flat_map(|(group, all)| all.as_array().unwrap().iter().map(move |one| (group, one))).collect();
    let snapshot = with_words().snapshot().unwrap();
    for (group, wanted) in &all {
        let mut scorer = snapshot.scorer(&state(json!({"it": wanted})));
        for (other, found) in &all {
            let reward = scorer.reward(&state(json!({"it": found}))).unwrap();
            assert_eq!(reward == 1.0, group == other, "{wanted} and {found}");
            assert!(reward == 1.0 || reward == 0.0 || wanted.is_string(), "{wanted} and {found}: {reward}");
        }
    }
}

#[test]
fn what_differs_in_kind_or_says_the_opposite_earns_nothing() {
    let pairs = [
        ("Refund 250 dollars to the card.", "Refund 2500 dollars to the card."),
        ("There are two apples here.", "There are 3 apples here."),
        ("2 apples and 5 pears", "5 apples and 2 pears"),
        ("It leaves from JFK today.", "It leaves from LGA today."),
        ("It is due on 2024-05-20.", "It is due on 2024-05-21."),
        ("The red block is on the blue block.", "The blue block is on the red block."),
        (
            "Ann pays Bob for the tickets to the show on Monday.",
            "Bob pays Ann for the tickets to the show on Monday.",
        ),
        ("The lamp is on.", "The lamp is not on."),
        ("It was shipped and paid.", "It was not shipped and not paid."),
        ("Ann paid Bob", "Ann was paid by Bob"),
        ("The lamp isn't on.", "The lamp is on."),
        ("The door is locked.", "The door is unlocked."),
        ("灯亮着", "灯没亮着"),
    ];
    pairs.into_iter().for_each(|(wanted, found)| assert_eq!(value(wanted, found), 0.0, "{wanted}"));
    let rewordings = ["The red block rests on the blue block.", "The blue block is under the red block."];
    rewordings
        .into_iter()
        .for_each(|found| assert!(value("The red block is on the blue block.", found) > 0.0));
    assert!(value("Ann paid Bob", "Bob was paid by Ann") > 0.0 && value("economy", "premium economy") <= 0.5);
    let [wrong, right] =
        ["The door is closed.", "The door has been opened."].map(|found| value("The door is open.", found));
    assert!(0.0 < wrong && wrong <= 0.5 && wrong < right && right < 1.0, "{wrong} {right}");
}

#[test]
fn order_spelling_and_what_the_goal_does_not_mention_are_free() {
    let mug =
        json!([{"object": {"mug": ["The mug is cold.", "The mug is empty.", "The mug is on the shelf."]}}]);
    assert_met(json!([
        [{"amount": 250}, {"id": 7, "amount": "250"}],
        [mug, mug],
        [{"total": 250}, {"total": "$250.00"}],
        [{"user ann": {"age": 3}}, {"user #ann": {"age": 3}}],
        [{"address": {"city": "Rome"}}, {"trip 1": {"address": {"city": "Rome", "floor": 2}}}],
        [[{"title": "Fix the login page"}], [{"id": 1, "title": "Fix the login page"}]],
        [[{"user": {"n": "ann"}}], [{"id": 1, "user": {"n": "ann"}}]],
        [{"mug": [{"heat": "hot"}, {"place": "sink"}]}, {"mug": {"place": "sink", "heat": "hot"}}],
        [{"mug": {"place": "sink", "heat": "hot"}}, {"mug": [{"heat": "hot"}, "It is old.", {"place": "sink"}]}],
        [{"mug": ["The mug is empty."]}, mug],
        [{"mug": {"goal_position": "The mug is on the shelf."}}, mug],
        [["It costs 250."], ["It is late.", "it costs 250.0"]],
        [{"user": {"firstName": "Mia"}}, {"User": {"first_name": "mia", "age": 3}}],
        [{"lines": [{"a": 1}, {"a": 1, "b": 2}]}, {"lines": [{"b": 2, "a": 1}, {"c": 3}, {"a": 1}]}],
        [[{"a": 1}, {"a": 1, "b": 2}], [{"b": 2, "a": 1}, {"a": 1}]],
        [{"order": {"paid": true}}, {"order 16": {"paid": false}, "order 17": {"paid": true}}],
        [{"cabin": "economy", "bags": 2}, {"trip 1": {"cabin": "economy"}, "trip 2": {"cabin": "economy", "bags": 2}}],
        [{"sku": "A", "qty": 2}, {"lines": [{"sku": "B", "qty": 2}, {"sku": "A", "qty": 2}]}],
        [{"tags": "red", "parts": []}, {"tags": ["old", "red"], "parts": []}],
    ]));
}

#[test]
fn one_wrong_part_halves_the_reward_and_is_listed() {
    let apple = json!({"object": {"apple": {"place": "in the fridge"}}});
    assert_unmet(json!([
        [{"order": {"a": 1, "b": 2, "c": 3, "d": 4, "amount": 250}}, {"order": {"a": 1, "b": 2, "c": 3, "d": 4, "amount": 2500}}, "order.amount"],
        [{"lines": [{"item": "red pen", "n": 2}, {"item": "blue pen", "n": 5}]}, {"lines": [{"item": "red pen", "n": 5}, {"item": "blue pen", "n": 2}]}, "lines[0].n lines[1].n"],
        [{"is refunded": true}, {"is paid": true}, "is refunded"],
        [{"trip": {"from": "JFK"}}, {"trip": {"to": "JFK"}}, "trip.from"],
        [{"trip": {"adult fare": 9}}, {"trip": {"adult fare": 8, "child fare": 9}}, "trip.adult fare"],
        [{"fund": {"amount": 9}}, {"fund": {"goal_amount": 9, "amount": 1}}, "fund.amount"],
        [{"red mug": {"n": 1}}, {"red mug": {"n": 2}, "old red mug": {"n": 1}}, "red mug.n"],
        [{"my order 17": {"n": 1}}, {"my order 18": {"n": 1}}, "my order 17"],
        [[apple, apple], [apple], "apple"],
        [{"ids": [1, 1]}, {"ids": [1]}, "ids[1]"],
        [{"error": {"$exists": false}}, {"order": {"id": 1, "error": "declined"}}, "error"],
        [{"o": {"id": 1, "a": 1, "is refunded": {"n": 2}}}, {"o": {"id": 1, "a": 1, "is paid": {"n": 2}}}, "o.is refunded"],
        [{"o": {"id": 1, "a": 1, "home city": "New York"}}, {"o": {"id": 1, "a": 1, "work city": "New York"}}, "o.home city"],
        [{"issue": {"state": "open"}}, {"issue": {"title": "open"}}, "issue.state"],
        [{"home": "CA"}, {"home": {"state": "CA", "city": "Davis"}}, "home"],
        [{"Total": 5}, {"Total USD": 5}, "Total"],
        [{"l": [{"id": 1, "n": 2, "m": 4}, {"id": 2, "n": 5, "m": 3}]}, {"l": [{"id": 1, "n": 5, "m": 3}, {"id": 2, "n": 2, "m": 4}]}, "l[0].m l[0].n l[1].m l[1].n"],
        [[{"u": {"n": 1}, "r": {"n": 2}}], [{"u": {"n": 1}, "r": {"n": 1}}, {"u": {"n": 2}, "r": {"n": 2}}], "[0].r.n"],
        [{"ids": []}, {"ids": [1]}, "ids"],
        [{"note": null}, {"other": 1}, "note"],
        [{"paid": true}, {"paid": false, "earlier": {"paid": true}}, "paid"],
        [{"cabin": "economy", "bags": 2}, {"trip 1": {"cabin": "economy", "bags": 1}, "trip 2": {"cabin": "first", "bags": 3}}, "bags"],
        [{"a": 1, "b": 2}, {"trip 1": {"a": 1, "b": 0}, "trip 2": {"a": 0, "b": 2}}, "b"],
    ]));
    let left =
        explain(&json!({"n": 2, "to": {"city": "Rome"}}), &json!({"trip": {"n": [3], "to": {"city": 7}}}))
            .left;
    assert_eq!(
        Vec::from_iter(left.iter().map(|left| format!(
            "{} {} {:?}",
            left.wanted,
            left.found.clone().unwrap(),
            left.found_path
        ))),
        [r#"2 [3] Some("trip.n")"#, r#""Rome" 7 Some("trip.to.city")"#]
    );
}

#[test]
fn a_goal_can_state_a_range_a_set_or_an_absence() {
    let cases = json!([
        [{"$gte": 100, "$lt": 300}, [100, "299.99", "$150", [1, 200]], [99, 300, "lots", null, "ORD-200", "over 200", [5, 500]]],
        [{"$lt": "5 kg"}, ["4.5 kg"], ["4 t", 4]],
        [{"$eq": "paid"}, ["Paid"], ["new"]],
        [{"$gt": -2}, [-1.5, 0, 1e30], [-2, -20]],
        [{"$gt": "2024-05-20", "$lte": "2024-05-31"}, ["2024-05-21", "2024-05-31T23:59:00Z", "2024-05-20T23:30-05:00"], ["2024-05-20T09:00Z", "2024-06-01", 5]],
        [{"$lt": "09:00"}, ["8:59 am"], ["09:00:00", "2024-05-20"]],
        [{"$in": ["paid", 7]}, ["Paid", 7.0, ["new", "paid"]], ["unpaid", []]],
        [{"$nin": ["paid"]}, ["new", []], ["paid", ["new", "paid"], {"name": "paid"}, [{"name": "paid"}], null]],
        [{"$ne": null}, [0], [null]],
        [{"$size": 2}, [[1, 1]], [[1], 2]],
        [{"$exists": true}, [0, {}], [null]],
        [{"$exists": false}, [null], [0, "x", {}]],
        [{"$ref": "a"}, [{"$ref": "a"}], ["a"]],
    ]);
    for case in cases.as_array().unwrap() {
        for (values, is_met) in [(&case[1], true), (&case[2], false)] {
            for found in values.as_array().unwrap() {
                assert_eq!(value(case[0].clone(), found.clone()) == 1.0, is_met, "{} and {found}", case[0]);
                assert_eq!(
                    explain(&json!({"it": case[0]}), &json!({"it": found})).met,
                    Some(is_met),
                    "{} and {found}",
                    case[0]
                );
            }
        }
    }
    let absent = json!({"$exists": false});
    assert_met(
        json!([[{"a coupon": absent}, {"my coupon": 1}], [{"a coupon": absent}, {}], [{"o": {"a coupon": absent}}, {"o": {"my coupon": 1}}]]),
    );
    assert_unmet(
        json!([[{"n": 1, "coupon": absent}, {"order": {"n": 1, "coupon": "X"}}, "coupon"], [{"n": {"$ne": 1}}, {}, "n"]]),
    );
}

#[test]
fn a_malformed_condition_is_refused_in_a_goal_and_is_data_in_a_state() {
    let database = with_words();
    for (condition, problem) in [
        (json!({"$gte": "soon"}), "needs a number"),
        (json!({"$in": 1}), "needs a list"),
        (json!({"$gt": 1, "max": 2}), "is none of the operators"),
        (json!({"$not": 1}), "is none of"),
    ] {
        let (odd, snapshot) = (state(json!({"order": {"total": condition}})), database.snapshot().unwrap());
        let refusals = [
            message(snapshot.scorer(&odd).reward(&odd)),
            message(snapshot.matches(&odd).run()),
            message(snapshot.rewards().goal(&odd).run()),
            message(database.insert([Episode::new("e").goal(odd.clone())])),
        ];
        assert!(
            refusals.iter().all(|found| found.contains(r#", "total": ""#) && found.contains(problem)),
            "{refusals:?}"
        );
        store(&database, [Episode::new(problem).step(Step::new().action("go").state(odd.clone()))]);
        let hits = database.snapshot().unwrap().continuations(&Situation::new().state(&odd)).run().unwrap();
        assert_eq!((hits[0].episode().id(), hits[0].score()), (problem, 1.0));
    }
}

#[test]
fn two_values_that_live_episodes_give_one_attribute_score_below_any_rewording() {
    let door = |value| state(json!({"door": {"openness": value}}));
    let (database, values) = (with_words(), ["it is wide open", "it is wide shut", "ajar"]);
    let rewards = || {
        let mut scorer = database.snapshot().unwrap().scorer(&door(values[0]));
        [values[1], values[2]].map(|value| scorer.reward(&door(value)).unwrap())
    };
    let unknown = rewards();
    assert!(unknown[0] > unknown[1]);
    store(&database, [0, 1].map(|at| Episode::new(values[at]).step(Step::new().state(door(values[at])))));
    assert!(rewards()[0] < rewards()[1] && rewards()[1] == unknown[1]);
    database.delete_where(&Filter::new().episodes([values[0]])).unwrap();
    assert_eq!(rewards(), unknown);
}

#[test]
fn values_that_were_stored_as_texts_still_meet_their_goals() {
    let texts = [("n", "250"), ("paid", "True"), ("note", "None"), ("tags", "['a', {'b': 1.5}]")];
    let order =
        texts.into_iter().fold(Object::new("order"), |order, (key, value)| order.attribute(key, value));
    let stored = State::new().object(order).object(Object::new("cabin").attribute("state", "economy"));
    let goal = state(
        json!({"order": {"n": 250, "paid": true, "note": null, "tags": ["a", {"b": 1.5}]}, "cabin": "economy"}),
    );
    for rule in [Rule::new(), Rule::new().paper(true)] {
        assert_eq!(with_words().snapshot().unwrap().scorer(&goal).rule(rule).reward(&stored).unwrap(), 1.0);
    }
}

#[test]
fn a_match_finds_a_name_whose_vector_is_far_from_its_spelling() {
    let database = with_words();
    let episode = |n: usize| {
        Episode::new(n.to_string()).steps(vec![
            Step::new()
                .state(state(json!({format!("lineItem #{n}"): {"n": n}})));
            16
        ])
    };
    store(&database, (0..400).map(episode));
    for goal in [json!({"line_item": {"n": 321}}), json!({"n": 321})] {
        let hits = database.snapshot().unwrap().matches(&state(goal)).limit(1).run().unwrap();
        assert_eq!((hits[0].episode().id(), hits[0].met()), ("321", Some(true)));
    }
}

#[test]
fn two_names_that_live_episodes_both_have_are_different_things() {
    let (database, mug) =
        (with_words(), |colour| state(json!({format!("old {colour} mug"): {"full": true}})));
    let reward = || database.snapshot().unwrap().scorer(&mug("red")).reward(&mug("blue")).unwrap();
    let unknown = reward();
    store(&database, [Episode::new("red").step(Step::new().state(mug("red")))]);
    assert_eq!(reward(), unknown);
    store(&database, [Episode::new("blue").step(Step::new().state(mug("blue")))]);
    assert!(unknown > 0.0 && reward() == 0.0);
    assert_eq!(database.snapshot().unwrap().matches(&mug("red")).run().unwrap()[1].score(), reward());
}
