//! What is sent, and what becomes of each way in which a server can fail.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use episodb::llm::{Client, LlmError, Message};
use serde_json::json;

use crate::mock::{Mock, Reply, closed_port};
use crate::{client, greet};

/// Returns the error, and the number of attempts.
fn failure(reply: Reply) -> (LlmError, usize) {
    let mock = Mock::replying([reply]);
    (greet(&client(&mock.url)).unwrap_err(), mock.take_requests().len())
}

#[test]
fn a_chat_sends_the_conversation_and_returns_the_answer() {
    let mock = Mock::replying([Reply::saying("<think>Tea, then.</think>\n fill kettle\n")]);
    let client = client(&format!(" {}/ ", mock.url)).max_tokens(9).temperature(0.5);
    let messages = [Message::system("be brief"), Message::assistant("look"), Message::user("a \"kettle\"")];
    assert_eq!(client.chat(&messages).unwrap(), "fill kettle");
    let [request] = &mock.take_requests()[..] else { panic!() };
    assert!(request.head.starts_with("POST /v1/chat/completions "), "{}", request.head);
    let messages = json!([
        {"role": "system", "content": "be brief"},
        {"role": "assistant", "content": "look"},
        {"role": "user", "content": "a \"kettle\""},
    ]);
    assert_eq!(
        request.body,
        json!({"model": "tiny", "messages": messages, "max_tokens": 9, "temperature": 0.5})
    );
}

#[test]
fn passing_faults_are_retried_a_bounded_number_of_times() {
    let statuses = [408, 500, 502].map(|status| (Reply::error(status, "later"), ": later"));
    let others = [
        (Reply::status(504, "<html>"), "504: Gateway Timeout"),
        (Reply::raw(""), "broke off"),
        (Reply::saying("hi").cut_short(), "broke off"),
        (Reply::raw("HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{\"choices\": [{\"mess"), "broke off"),
    ];
    for (fault, cause) in statuses.into_iter().chain(others) {
        let mock = Mock::replying([fault.clone(), fault.clone(), fault.clone(), Reply::saying("hi")]);
        assert_eq!(greet(&client(&mock.url)).unwrap(), "hi", "{cause}");
        let (error, attempts) = failure(fault);
        assert!(error.to_string().contains(cause) && attempts == 4, "{attempts} attempts: {error}");
    }
}

#[test]
fn a_busy_server_gets_more_retries_and_each_wait_is_announced() {
    for status in [429, 503, 529] {
        let busy = vec![Reply::error(status, "later"); 8];
        let mock = Mock::replying([busy, vec![Reply::raw(""), Reply::saying("hi")]].concat());
        let (sender, waits) = mpsc::channel();
        greet(&client(&mock.url).on_wait(move |wait| Ok(sender.send(wait.status)?))).unwrap();
        assert!(waits.try_iter().eq([Some(status); 8].into_iter().chain([None])));
        assert_eq!(failure(Reply::error(status, "later")).1, 9);
    }
}

#[test]
fn a_caller_may_wait_less_or_not_at_all() {
    let mock = Mock::replying([Reply::error(429, "later")]);
    greet(&client(&mock.url).retries(1)).unwrap_err();
    assert_eq!(mock.take_requests().len(), 2);
    let error = greet(&client(&mock.url).on_wait(|_| Err("no time".into()))).unwrap_err();
    assert!(matches!(error, LlmError::Cancelled { .. }) && mock.take_requests().len() == 1, "{error}");
}

#[test]
fn lasting_faults_are_named_and_not_retried() {
    let faults = [
        (Reply::error(400, "too long"), "refused the request with 400: too long"),
        (Reply::status(422, json!({"detail": ["bad"]})), r#"422: {"detail":["bad"]}"#),
        (Reply::error(501, "no embeddings here"), "501: no embeddings here"),
        (Reply::error(401, "no"), "API key is missing or wrong"),
        (Reply::status(404, json!({"error": "no such model"})), "404: no such model; check the model's name"),
        (Reply::status(200, "<html>Sign in</html>"), "is malformed"),
        (Reply::raw("SSH-2.0-mock\r\n\r\n"), "is malformed"),
        (Reply::status(200, json!({"choices": []})), "it has no choices"),
        (Reply::saying("a".repeat(17 << 20)), "over the limit of 16777216 bytes"),
        (Reply::choice(json!({"content": "fill ket"}), "length"), "cut off, at the limit of 4096 tokens"),
        (Reply::choice(json!({"content": "fill"}), "content_filter"), "content filter"),
        (Reply::choice(json!({"content": null, "refusal": "I won't"}), "stop"), "it declined: I won't"),
        (Reply::choice(json!({"content": null}), "stop"), "it is empty"),
        (Reply::saying("<think>and on and on"), "it is empty"),
    ];
    for (fault, cause) in faults {
        let (error, attempts) = failure(fault);
        assert!(error.to_string().contains(cause) && attempts == 1, "{attempts} attempts: {error}");
    }
}

#[test]
fn a_servers_complaint_is_kept_short_and_on_one_line() {
    let message = failure(Reply::error(400, &"é\n\x1b[2J".repeat(1000))).0.to_string();
    assert!(message.len() < 500 && !message.contains(char::is_control), "{message}");
}

#[test]
fn a_hang_before_or_during_the_reply_times_out() {
    for hang in [Reply::raw(""), Reply::saying("hi").cut_short()] {
        let mock = Mock::replying([hang.clone().then_hang()]);
        let error = greet(&client(&mock.url).timeout(Duration::from_millis(200)).retries(0)).unwrap_err();
        assert!(matches!(error, LlmError::TimedOut { .. }), "{error}");

        let mock = Mock::replying([hang.then_hang(), Reply::saying("hi")]);
        assert_eq!(greet(&client(&mock.url).timeout(Duration::from_millis(500)).retries(9)).unwrap(), "hi");
    }
}

#[test]
fn retry_after_is_honoured_up_to_a_minute() {
    let limited = |wait: &str| Reply::error(429, "slow down").header(&format!("retry-after: {wait}"));
    let mock = Mock::replying([limited("1"), Reply::saying("hi")]);
    let start = Instant::now();
    greet(&client(&mock.url)).unwrap();
    assert!(start.elapsed() >= Duration::from_secs(1));

    for wait in ["61", "Fri, 01 Jan 2100 00:00:00 GMT"] {
        let (error, attempts) = failure(limited(wait));
        assert!(error.to_string().contains("it asks for a wait of") && attempts == 1, "{error}");
    }
    for wait in ["soon", "-1", "NaN", "Thu, 01 Jan 1970 00:00:00 GMT"] {
        assert_eq!(failure(limited(wait)).1, 9, "{wait}");
    }
}

#[test]
fn an_unreachable_server_does_not_use_up_the_retries() {
    let (url, _reserved) = closed_port();
    let error = greet(&client(&url).retries(u32::MAX).timeout(Duration::MAX)).unwrap_err();
    assert!(matches!(error, LlmError::Unreachable { .. }), "{error}");
}

#[test]
fn a_huge_request_is_refused_unsent() {
    let mock = Mock::replying([Reply::saying("hi")]);
    let error = client(&mock.url).chat(&[Message::user("a".repeat(4 << 20))]).unwrap_err();
    assert!(matches!(error, LlmError::TooLarge { .. }) && mock.take_requests().is_empty(), "{error}");
}

#[test]
fn an_address_must_be_http() {
    for url in ["", "localhost:11434", "ftp://localhost/v1", "http://", "http://local host/v1"] {
        assert!(matches!(Client::new(url, "tiny"), Err(LlmError::InvalidUrl { .. })), "{url}");
    }
}
