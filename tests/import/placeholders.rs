//! What a briefing hides of other conversations.

use episodb::{Situation, render_episode, render_hits};

use crate::advice::{TASK, advise, memory, run};

/// What is shown of a call and its result, to a conversation that has `seen` something.
fn shown(call: &str, result: &str, seen: &str) -> String {
    let (snapshot, task) =
        (memory([run("e", TASK, &[(call, result)])]).snapshot().unwrap(), format!("{TASK} {seen}"));
    let prompt =
        snapshot.advise(&Situation::new().task(&task)).min_score(0.0).budget(4000).run().unwrap().prompt;
    prompt.lines().last().unwrap().trim().to_owned()
}

#[test]
fn a_value_shows_its_role_and_keeps_its_placeholder() {
    let (call, result) = (
        r#"move {"orderId":17,"to":"a@b.org"}"#,
        r#"{"orders":["QX7P2M","ABCDEF"],"user":{"last_name":"Okafor","tier":"gold"},"total":1250}"#,
    );
    let hidden = r#"move {"orderId":"<orderId>","to":"<to>"} -> {"orders":["<orders>","<orders 2>"],"user":{"last_name":"<last_name>","tier":"gold"},"total":1250}"#;
    assert_eq!(shown(call, result, ""), hidden);
    assert_eq!(
        shown(call, result, "Order 17 of Okafor, a@b.org: QX7P2M, ABCDEF"),
        format!("{call} -> {result}")
    );
    assert_eq!(shown(call, result, "Order 170 of Okafors"), hidden);
    let same = shown(
        r#"find {"first_name":"Zoë"}"#,
        "zoë has card_8841. Zoë paid with card_8841, and not card_9",
        "",
    );
    assert!(
        same.ends_with(r#"<first_name> has <id>. <first_name> paid with <id>, and not card_9""#),
        "{same}"
    );
}

#[test]
fn a_value_is_hidden_under_any_key_if_it_is_a_name_a_long_number_or_dictated() {
    let result =
        r#"{"beneficiaire":"Dupont","from":88776655,"status":"Shipped","plan_name":"premium","order":"asc"}"#;
    let hidden = r#"{"beneficiaire":"<beneficiaire>","from":"<from>","status":"Shipped","plan_name":"premium","order":"asc"}"#;
    assert_eq!(shown("look {}", result, ""), format!("look {{}} -> {hidden}"));
    let memory =
        memory([run("e", &format!("{TASK} I'm john smith"), &[(r#"find {"q":"john smith"}"#, "Found")])]);
    let prompt = advise(&memory, &Situation::new().task(TASK)).prompt;
    assert!(prompt.contains(r#"find {"q":"<q> <q 2>"}"#) && !prompt.contains("john"), "{prompt}");
}

#[test]
fn the_lone_digits_and_letters_of_an_address_go_with_it() {
    let call = r#"set_address {"address":"9 Quay Street B"}"#;
    let memory = memory([run("a", "Send my 2 lamps to 9 Quay Street B", &[(call, "Saved")]).outcome(1.0)]);
    let prompt = advise(&memory, &Situation::new().task("Send my lamps to my new home")).prompt;
    assert!(
        prompt.contains("Send my 2 lamps to <address> <address 2> <address 3> <address 4>\""),
        "{prompt}"
    );
}

#[test]
fn prose_loses_names_ids_and_addresses() {
    for (text, expected) in [
        ("Sent to Ngozi Okafor at ngozi@example.org.", "Sent to <name> <name 2> at <email>."),
        ("Ngozi Okafor called from +1 415-555-0199", "<name> <name 2> called from +1 <number>"),
        ("Customer: Okafor. Thanks, Dr. Li!", "Customer: <name>. Thanks, Dr. <name 2>!"),
        ("Order #77 is 550e8400-e29b-41d4-a716-446655440000", "Order #<id> is <id 2>"),
        ("My booking code is KANBUX, and it is URGENT", "My booking code is <id>, and it is URGENT"),
        ("Card 4111 1111 1111 1111, phone 06 12 34 56 78", "Card <number>, phone <number 2>"),
        (
            "Your password is blue-tiger and the PIN 4821",
            "Your password is <password> and the PIN <password 2>",
        ),
        ("{'user_name': 'maria', 'age': 7}", "{'user_name': '<user_name>', 'age': 7}"),
        ("Saved in /home/ngozi/notes", "Saved in /home/<user>/notes"),
        ("订单A10423已发货", "订单<id>已发货"),
    ] {
        assert_eq!(shown("look {}", text, ""), format!("look {{}} -> \"{expected}\""));
    }
    for text in [
        "Paid $1,250.50 on May 20th, 2026-05-20 at 3pm. Took 250ms.",
        "Payment Required",
        "go to shelf 12 with utf8",
    ] {
        assert_eq!(shown("look {}", text, ""), format!("look {{}} -> \"{text}\""));
    }
    assert!(shown(r#"find {"name":"王小明"}"#, "已通知王小明先生", "").ends_with("已通知<name>先生\""));
}

#[test]
fn no_cut_leaves_a_part_of_a_value_or_of_a_secret() {
    let key = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7\nVJTUt9Us8cKjMzEfYyjiWA4R4\n-----END PRIVATE KEY-----";
    for padding in 0..70 {
        let result = format!(
            "{} ngozi@example.org ghp_Zq7xK2mP9vL4nR8tW3yB6cF1hJ5dG0sAq1w2\n{key}",
            "x".repeat(padding)
        );
        let memory = memory([run(
            "e",
            TASK,
            &[("look {}", &result), (r#"log_in {"password":"hunter2!x9"}"#, "Welcome")],
        )]);
        let prompt = advise(&memory, &Situation::new().task(TASK)).prompt;
        assert!(prompt.contains("log_in") && !prompt.contains("ngo"), "{prompt}");
        let hits = memory.snapshot().unwrap().search_text("VJTUt9Us8cKjMzEfYyjiWA4R4").run().unwrap();
        for page in
            [prompt, render_hits(&hits, 4000).unwrap(), render_episode(hits[0].episode(), 0, 4000).unwrap()]
        {
            assert!(["ghp_", "MIIE", "VJTU", "hunter"].iter().all(|part| !page.contains(part)), "{page}");
        }
    }
}
