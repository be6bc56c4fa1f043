//! Where servers that call themselves compatible differ from one another.

use episodb::llm::{ChatFactorizer, Factorizer, LlmError, Scene};
use serde_json::{Value, json};

use crate::mock::{Mock, Reply, objects, reasoning};
use crate::{client, greet};

/// The names of the sampling parameters in each request since the last call.
fn parameters(mock: &Mock) -> Vec<String> {
    let sent = |body: &Value| {
        let names = ["max_tokens", "max_completion_tokens", "temperature"];
        names.into_iter().filter(|&name| body.get(name).is_some()).collect::<Vec<_>>().join(" ")
    };
    mock.take_requests().iter().map(|request| sent(&request.body)).collect()
}

#[test]
fn parameters_that_a_reasoning_model_refuses_are_replaced_once() {
    let mock = Mock::new(|request| reasoning(request).unwrap_or_else(|| Reply::saying("hi")));
    let client = client(&mock.url).max_tokens(9);
    assert_eq!(greet(&client).unwrap(), "hi");
    assert_eq!(
        parameters(&mock),
        ["max_tokens temperature", "max_completion_tokens temperature", "max_completion_tokens"]
    );
    greet(&client.clone()).unwrap();
    let [request] = &mock.take_requests()[..] else { panic!() };
    assert_eq!(request.body["max_completion_tokens"], 9);

    let error = greet(&client.temperature(0.5)).unwrap_err();
    assert!(error.to_string().contains("'temperature' does not support"), "{error}");
}

#[test]
fn only_a_default_limit_is_left_out() {
    let mock = Mock::new(|request| {
        match ["max_tokens", "max_completion_tokens"].into_iter().find(|name| request.text.contains(name)) {
            Some(name) => Reply::status(400, json!({"error": {"message": "unknown field", "param": name}})),
            None => Reply::saying("hi"),
        }
    });
    assert_eq!(greet(&client(&mock.url)).unwrap(), "hi");
    assert!(matches!(greet(&client(&mock.url).max_tokens(9)), Err(LlmError::Refused { .. })));
}

#[test]
fn a_limit_that_overflows_the_context_is_left_out_of_that_request_alone() {
    let overflow = "'max_tokens' is too large: 4096. This model's maximum context length is 4096 tokens";
    let mock = Mock::replying([Reply::error(400, overflow), Reply::saying("hi")]);
    let client = client(&mock.url);
    greet(&client).and_then(|_| greet(&client)).unwrap();
    assert_eq!(parameters(&mock), ["max_tokens temperature", "temperature", "max_tokens temperature"]);
}

#[test]
fn an_error_in_any_shape_is_retried_or_named_by_its_own_status() {
    let error = |code: Value| json!({"code": code, "message": "said so"});
    let passed_on = json!({"code": 400, "message": "Provider returned error", "metadata": {"raw": json!({"error": error(json!(null))}).to_string()}});
    let half_done = json!({"message": {"content": "fill ket"}, "finish_reason": "error"});
    let flagged = json!({"code": 403, "message": "said so", "metadata": {"reasons": ["violence"]}});
    for (status, body, cause, attempts) in [
        (200, json!({"error": error(json!(502))}), "502: said so", 4),
        (200, json!({"error": error(json!("429"))}), "429: said so", 9),
        (200, json!({"error": "said so"}), "502: said so", 4),
        (200, json!({"error": "over the context length"}), "over the context length", 2),
        (200, json!({"error": error(json!(402))}), "402: said so", 1),
        (200, json!({"error": error(json!(401))}), "API key is missing or wrong", 1),
        (200, json!({"object": "error", "code": 400, "message": "said so"}), "400: said so", 1),
        (200, json!({"error": passed_on}), "400: Provider returned error: said so", 1),
        (
            200,
            json!({"choices": [{"message": {"content": "fill"}, "error": error(json!(504))}]}),
            "504: said so",
            4,
        ),
        (200, json!({"choices": [half_done]}), "broke off", 4),
        (200, json!({"choices": [{"finish_reason": "content_filter: OTHER"}]}), "content filter", 1),
        (200, json!({"choices": [{"finish_reason": "length"}]}), "cut off", 1),
        (400, json!([{"error": error(json!(400))}]), "400: said so", 1),
        (403, json!({"error": flagged}), "refused the request with 403: said so", 1),
        (429, json!({"error": error(json!("insufficient_quota"))}), "429: said so", 1),
    ] {
        let mock = Mock::replying([Reply::status(status, &body)]);
        let error = greet(&client(&mock.url)).unwrap_err();
        assert!(error.to_string().contains(cause), "{body}: {error}");
        assert_eq!(mock.take_requests().len(), attempts, "{body}");
    }
    let sound = json!({"error": null, "choices": [{"message": {"content": "hi"}, "error": {}}]});
    assert_eq!(greet(&client(&Mock::replying([Reply::status(200, sound)]).url)).unwrap(), "hi");
}

#[test]
fn a_chat_gets_the_answer_without_the_thoughts() {
    let parts = json!([{"type": "thinking", "text": "Hm."}, {"type": "text", "text": "fill "}, {"type": "text", "text": "it"}]);
    for (content, answer) in [
        (json!("Tea, then.\n</think>\n\nfill it"), "fill it"),
        (parts, "fill it"),
        (json!(r#"{"tag": "</think>"}"#), r#"{"tag": "</think>"}"#),
        (json!("Write <think> and </think>."), "Write <think> and </think>."),
    ] {
        let mock = Mock::replying([Reply::choice(json!({"content": content}), "stop")]);
        assert_eq!(greet(&client(&mock.url)).unwrap(), answer);
    }
}

#[test]
fn a_state_is_found_after_thoughts_whatever_either_quotes() {
    let json = json!({"objects": objects("tag is </think>")});
    for thoughts in [
        "",
        "Perhaps {\"objects\": []}.\n</think>\n\n",
        "It says </think> there.</think>",
        "<thought>Hm.</thought>",
        "[THINK]Hm.[/THINK]",
        "<|channel|>analysis<|message|>Hm.<|end|><|channel|>final<|message|>",
    ] {
        let fenced = ["", "Here it is:\n"].map(|words| format!("{thoughts}{words}```json\n{json}\n```"));
        for text in fenced.into_iter().chain([format!("{thoughts}{json}")]) {
            let factorizer = ChatFactorizer::new(client(&Mock::replying([Reply::saying(&text)]).url));
            let goal = factorizer.factorize(&Scene::new("wash")).unwrap().goal;
            assert!(goal.objects()[0].attributes().eq([("status", "tag is </think>")]), "{text}");
        }
    }
}

#[test]
fn a_state_from_a_prompt_that_was_cut_is_not_used() {
    let factorize = |prompt_tokens: u64| {
        let choice = json!({"message": {"content": r#"{"objects": []}"#}});
        let reply = json!({"choices": [choice], "usage": {"prompt_tokens": prompt_tokens}});
        let factorizer = ChatFactorizer::new(client(&Mock::replying([Reply::status(200, reply)]).url));
        factorizer.factorize(&Scene::new(&"wash it, ".repeat(2000)))
    };
    let error = factorize(2050).unwrap_err();
    assert!(error.to_string().contains("to 2050 tokens; give the model a longer context"), "{error}");
    assert!(factorize(6500).is_ok() && factorize(0).is_ok());
}
