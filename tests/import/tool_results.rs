use episodb::factorize::Factorize;
use episodb::import::{Import, ToolResults, read_state};
use episodb::{Database, Episode, State};
use serde_json::{Value, json};

use crate::common::{episodes, imported};

/// The objects after each call has had its result.
fn folded(calls: &[(&str, &str)]) -> Value {
    let state =
        calls.iter().fold(State::new(), |state, (action, result)| ToolResults::fold(&state, action, result));
    state.objects().iter().map(|object| (object.name(), json!(object.value()))).collect()
}

fn names(action: &str, result: &str) -> String {
    let state = ToolResults::fold(&State::new(), action, result);
    Vec::from_iter(state.objects().iter().map(|object| object.name())).join(", ")
}

#[test]
fn a_record_is_named_by_its_own_id() {
    let cases = [
        ("get_order_details {}", r#"{"user_id": "u1", "order_id": "W7"}"#, "order W7"),
        (
            r#"get_user_details {"user_id": "ann"}"#,
            r#"{"name": "Ann", "last_order_id": 3, "cards": [{"id": 1}]}"#,
            "user #ann",
        ),
        (r#"lookup({"ticketId": 5})"#, r#"{"id": 5}"#, "ticket 5"),
        (
            "mcp__tracker__listIssuesByLabel {}",
            r#"[{"id": 1}, {"id": 2}, {"title": "no id"}]"#,
            "issue 1, issue 2",
        ),
        ("search {}", r#"[[{"flight_number": "H1"}], [{"flight_number": "H2"}]]"#, "flight H1, flight H2"),
        (r#"get_user_addresses {"user_id": 1}"#, r#"{"addresses": [{"id": 8}]}"#, "address 8"),
        ("find_companies {}", r#"{"total": 1, "results": {"C9": {"id": "C9"}}}"#, "company C9"),
        ("get_balance {}", "{\n  \"amount\": 3\n}", "balance"),
        ("get_a {}\nget_b {}\nget_c {}", "{\"id\": 1}\nnot found\n{\"id\": 3}", "a 1, c 3"),
        ("get_user_orders {}", r#"[{"user_id": 7, "order_id": 2}]"#, "order 2"),
        (
            "list_order_lines {}",
            r#"[{"order_id": 1, "part_number": 2}, {"order_id": 1, "part_number": 3}]"#,
            "part 2, part 3",
        ),
        ("shop.customers.retrieve {}", r#"{"id": "cus_1"}"#, "customer cus_1"),
        ("pay {}", r#"{"id": "ch_1", "object": "charge"}"#, "charge ch_1"),
        (r#"create_comment {"ticket_id": 1}"#, r#"{"id": 1}"#, "comment 1"),
        ("search {}", r#"{"request_id": "r1", "orders": [{"id": 2}]}"#, "order 2"),
        ("get_job {}", r#"{"id": 1, "status": "failed", "error": "out of memory"}"#, "job 1"),
        (r#"get_order {"id": 1}"#, r#"{"message": "Not Found", "status": "404"}"#, ""),
        (r#"cancel_order {"id": 1}"#, r#"{"status": "success", "message": "done"}"#, ""),
        ("pay {}", r#"{"id": 1, "error": "declined"}"#, ""),
        ("pay {}", r#"[error] {"id": 1}"#, ""),
        ("pay {}", r#"{"id": 1, "total": "#, ""),
        ("add {}", "255.0", ""),
        (r#"respond {"content": "Which?"}"#, r#"{"id": 1}"#, ""),
    ];
    cases
        .into_iter()
        .for_each(|(action, result, expected)| assert_eq!(names(action, result), expected, "{action}"));
}

#[test]
fn a_later_result_replaces_the_fields_that_it_has() {
    let found = folded(&[
        ("get_ticket {}", r#"{"id": 4, "status": "open", "tags": ["a", "b"], "error": null}"#),
        ("get_user {}", r#"{"id": 4, "number": 9}"#),
        ("update_user {}", r#"{"number": 9, "age": 3}"#),
        ("update_ticket_tags {}", r#"{"id": 4, "tags": ["b"]}"#),
        (r#"close_ticket {"ticket_id": 4}"#, r#"{"status": "closed"}"#),
        (r#"reopen_ticket {"ticket_id": 4}"#, r#"{"success": false, "status": "open"}"#),
    ]);
    assert_eq!(
        found,
        json!({"ticket 4": {"id": 4, "status": "closed", "tags": ["b"], "error": null}, "user 4": {"id": 4, "number": 9, "age": 3}})
    );
}

#[test]
fn only_the_newest_thousand_entities_are_kept() {
    let found = folded(&[(
        "list_rows {}",
        &json!(Vec::from_iter((0..1200).map(|id| json!({"id": id})))).to_string(),
    )]);
    assert!(
        found.as_object().unwrap().len() == 1000
            && found.get("row 199").is_none()
            && found.get("row 200").is_some()
    );
}

#[test]
fn an_import_a_later_run_and_the_recorder_give_the_same_states() {
    let (action, result) = (r#"pay {"order_id":7}"#, r#"{"order_id":7,"paid":true}"#);
    let steps = json!([{"observation": "Pay it.", "action": action}, {"observation": result}]);
    let log = json!({"id": "e", "task": "pay", "goal": {"paid": true}, "steps": steps}).to_string();
    let expected = ["[]", r#"{"order 7": {"order_id": 7, "paid": true}}"#]
        .map(|json| read_state("", json.as_bytes()).ok());
    let check = |database: &Database| {
        let episode = episodes(database).remove(0);
        assert!(episode.steps.iter().map(|step| &step.state).eq(&expected) && episode.goal.is_some());
    };

    let (mut import, database) = (Import::new().states_from_results(true), Database::in_memory().unwrap());
    import.add_reader("log", log.as_bytes()).unwrap();
    assert_eq!([(); 2].map(|()| import.run(&database, |_| {}).unwrap().episodes), [1, 0]);
    check(&database);

    let database = imported(&log);
    for redo in [None, Some("again".to_owned())] {
        assert_eq!(
            Factorize { redo, ..Factorize::default() }
                .run(&database, ToolResults, |_| {})
                .unwrap()
                .factorized,
            1
        );
        check(&database);
    }

    let database = Database::in_memory().unwrap();
    let mut recorder =
        database.record(Episode::new("e").goal(State::new())).unwrap().states_from(ToolResults::fold);
    recorder.observe("Pay it.").unwrap().act(action).unwrap().observe(result).unwrap().finish(1.0).unwrap();
    check(&database);
}
