//! A Rig agent that is briefed from its memory at each turn. A mock model stands in for a provider's.

use anyhow::{Context, Result, ensure};
use episodb::{BuiltinModel, Conversation, Database};
use futures::executor::block_on;
use rig_core::DynModel;
use rig_core::completion::{CompletionRequest, ToolDefinition};
use rig_core::message::{Message, ToolCall, ToolName, ToolResult, ToolResultContent};
use rig_core::operation::Completion;
use rig_core::test_utils::{MockCompletionModel, MockTurn};
use serde_json::json;

const ROLE: &str = "You serve a shop's customers.";

/// Answers one request, and stores the conversation under `id`.
async fn serve(model: DynModel<Completion>, memory: &Database, id: &str, request: &str) -> Result<()> {
    let tool = ToolDefinition::new(ToolName::new("refund")?, "Refunds an order", json!({"type": "object"}));
    let mut messages = vec![Message::user(request)];
    loop {
        let briefing = memory.snapshot()?.advise(&Conversation::new(&messages)?.situation()).run()?;
        let (last, earlier) = messages.split_last().context("there is no message")?;
        let asked = CompletionRequest::new(last.clone()).messages(earlier.to_vec()).tool(tool.clone());
        let response = model.call(asked.preamble(format!("{ROLE}\n\n{}", briefing.prompt))).await?;
        let results = Vec::from_iter(response.tool_calls().map(refund));
        messages.extend(response.message());
        if results.is_empty() {
            return Ok(memory.remember(id, Conversation::new(&messages)?.outcome(1.0))?);
        }
        messages.push(Message::tool_results(results));
    }
}

fn refund(call: &ToolCall) -> ToolResult {
    match call.function.arguments.get("reason") {
        Some(_) => call.result(vec![ToolResultContent::json(json!({"status": "refunded"}))]),
        None => call.error_result(vec![ToolResultContent::text("a refund needs a reason")]),
    }
}

fn main() -> Result<()> {
    let memory = Database::in_memory()?.with_embedder(BuiltinModel)?;
    let monday = MockCompletionModel::from_turns([
        MockTurn::tool_call("1", "refund", json!({"order_id": "A-1042"})),
        MockTurn::tool_call("2", "refund", json!({"order_id": "A-1042", "reason": "damaged"})),
        MockTurn::text("It is refunded."),
    ]);
    block_on(serve(monday.into(), &memory, "monday", "Please refund order A-1042, it came damaged."))?;

    let tuesday = MockCompletionModel::text("One moment.");
    block_on(serve(
        tuesday.clone().into(),
        &memory,
        "tuesday",
        "Please refund order B-7731, it is damaged.",
    ))?;
    let requests = tuesday.requests();
    let system = requests[0].system_instructions().unwrap_or_default();
    println!("{system}");
    ensure!(system.contains(r#"was rejected: "a refund needs a reason""#), "the model was not warned");
    ensure!(
        system.contains(r#"{"status":"refunded"}"#) && !system.contains("A-1042"),
        "it was shown the wrong things"
    );
    Ok(())
}
