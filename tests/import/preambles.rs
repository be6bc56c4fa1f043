//! Which opening turns of a chat are skipped.

use crate::common::{chat, imported, notes, story};

fn task(file: impl AsRef<[u8]>) -> String {
    story(&imported(file)).remove(0)
}

#[test]
fn a_masked_mistake_is_a_step() {
    for (task, result) in [("Heat it.", "Observation: No."), ("Your task is to: Heat it.", "No.")] {
        let turns = [("human", task), ("gpt!", "Action: sit"), ("human", result), ("gpt", "Action: heat")];
        let expected = ["Heat it.".into(), format!("{task} | - | sit"), format!("{result} | - | heat")];
        assert_eq!(story(&imported(chat(&turns))), expected);
        let instructed = [&[("human", "Play."), ("gpt!", "OK")], &turns[..]].concat();
        assert_eq!(story(&imported(chat(&instructed))), expected);
    }
}

#[test]
fn a_masked_demonstration_is_skipped() {
    let shown =
        [("human", "Count."), ("gpt!", "Act: ls"), ("human", "Output: 2"), ("gpt!", "Act: answer(2)")];
    let real = [("human", "Now find x."), ("gpt", "Act: find"), ("human", "Output: x")];
    assert_eq!(story(&imported(chat(&[&shown[..], &real].concat()))), story(&imported(chat(&real))));
}

#[test]
fn an_agreement_is_skipped_only_if_it_is_to_instructions() {
    let cases = [
        (
            "You are my agent. Cancel 123.",
            "Sure, 123 is cancelled.",
            "Thanks.",
            "You are my agent. Cancel 123.",
        ),
        ("Are those the rules?", "Yes.", "Thanks.", "Are those the rules?"),
        ("You are my agent.", "OK, understood.", "Cancel 123.", "Cancel 123."),
        ("You are Ada, a tutor. Follow the rules.", "OK", "Sort it.", "Sort it."),
        ("You are a tutor. Use at most 50 words.", "OK", "Sort it.", "Sort it."),
        ("Take action on my order.", "OK, I am ready.", "Thanks.", "Take action on my order."),
        ("Here are the rules: never guess.", "OK.", "Weather?", "Weather?"),
        ("Play this game.", "OK", "A room.\nYour task is to: sit.", "sit."),
    ];
    for (first, reply, second, expected) in cases {
        assert_eq!(
            task(chat(&[("human", first), ("gpt", reply), ("human", second), ("gpt", "a")])),
            expected
        );
    }
}

#[test]
fn example_names_mark_a_demonstration_and_a_weight_needs_another_sign() {
    let file = r#"{"messages":[{"role":"user","content":"Capital?","name":"one"},
        {"role":"assistant","content":"Paris.","name":"two","weight":0},
        {"role":"user","content":"Be ruder."},{"role":"assistant","content":"Paris, duh.","weight":1}]}"#;
    assert_eq!(task(file), "Capital?");
    assert!(notes(file).contains("is_demo"));
    assert_eq!(task(file.replace("one", "example_user").replace("two", "example_assistant")), "Be ruder.");
    assert_eq!(task(file.replace("Paris.", "OK.")), "Be ruder.");
    assert_eq!(task(file.replace("Be ruder.", "Your task is to: sit.")), "sit.");
}

#[test]
fn a_request_is_the_task_however_it_is_worded_and_answered() {
    let requests = [
        "Cancel my order 4417. You must not charge my old card.",
        "Cancel the order. Reply with OK when it is done.",
        "Send Ann the assembly instructions.",
        "You're charging twice. Refund it.",
        "You are my agent. Cancel the order.",
        "You are a travel agent. You must move my flight.",
        "From now on send my invoices to Bob.",
    ];
    let chat = |first, reply, second, next| {
        task(chat(&[("human", first), ("gpt", reply), ("human", second), ("gpt", next)]))
    };
    for request in requests {
        assert_eq!(chat(request, "OK", "Thanks.", "Bye."), request);
    }
    let request = requests[0];
    assert_eq!(chat(request, "OK, I will follow your instructions.", "Thanks.", "Bye."), request);
    assert_eq!(chat(request, "OK", "Question: how long does it take?", "A day."), request);
    assert_eq!(chat(request, "Sure.", "The page of orders.", "Action: click[cancel]"), request);
    let weightless = format!(
        r#"[{{"role":"user","content":"{request}"}},{{"role":"ai","content":"OK","weight":0}},
            {{"role":"user","content":"Thanks."}},{{"role":"ai","content":"Bye."}}]"#
    );
    assert_eq!(task(weightless), request);
    assert_eq!(chat("You are a clerk.\n1. Be brief.\n2. Never guess.", "OK", request, "Done."), request);
}
