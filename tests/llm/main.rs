//! The client, the factorizer and the embedder, against a mock server.

mod dialects;
mod embedder;
mod factorizer;
mod keys;
mod mock;
mod requests;
mod whole_database;

use std::time::Duration;

use episodb::llm::{Client, LlmError, Message};

fn client(url: &str) -> Client {
    Client::new(url, "tiny").unwrap().backoff(Duration::from_millis(1)).key(mock::KEY).unwrap()
}

fn greet(client: &Client) -> Result<String, LlmError> {
    client.chat(&[Message::user("hello")])
}
