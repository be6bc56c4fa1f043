//! The flags that choose a language model.

use std::env;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Args, value_parser};
use episodb::llm::Client;

use crate::numbers;
use crate::terminal::progress;

/// There is no flag for the key, since other users of a machine can read a command's arguments.
const KEY_VARIABLE: &str = "EPISODB_LLM_KEY";

#[derive(Args)]
#[command(next_help_heading = "Language model")]
pub struct LlmArgs {
    /// An OpenAI-compatible server, such as http://localhost:11434/v1. Its key, if it needs one, is
    /// read from EPISODB_LLM_KEY [env: EPISODB_LLM_URL]
    #[arg(long)]
    url: Option<String>,
    /// The model's name on that server [env: EPISODB_LLM]
    #[arg(long, value_name = "NAME")]
    llm: Option<String>,
    /// How long one request may take
    #[arg(long, value_name = "SECONDS", default_value = "300", value_parser = timeout)]
    timeout: Duration,
    /// How often to try again after a time-out, a rate limit or a server's error [default: 8 for a busy
    /// server, otherwise 3]
    #[arg(long, value_name = "N")]
    retries: Option<u32>,
    /// The most tokens in a reply
    #[arg(long, value_name = "N", default_value_t = 4096, value_parser = value_parser!(u32).range(1..))]
    max_tokens: u32,
    /// The sampling temperature
    #[arg(long, value_name = "NUMBER", default_value_t = 0.0, value_parser = numbers::weight)]
    temperature: f32,
}

impl LlmArgs {
    pub fn model(&self) -> Result<String> {
        setting(&self.llm, "EPISODB_LLM").context("name a language model with --llm NAME or EPISODB_LLM")
    }

    pub fn client(&self) -> Result<Client> {
        let url = setting(&self.url, "EPISODB_LLM_URL")
            .context("name a server with --url or EPISODB_LLM_URL, such as http://localhost:11434/v1")?;
        let client =
            Client::new(&url, &self.model()?)?.key_from_env(KEY_VARIABLE)?.on_wait(progress::waiting);
        let client = self.retries.into_iter().fold(client, Client::retries);
        Ok(client.timeout(self.timeout).max_tokens(self.max_tokens).temperature(self.temperature))
    }
}

fn setting(flag: &Option<String>, variable: &str) -> Option<String> {
    flag.clone().or_else(|| env::var(variable).ok()).filter(|value| !value.is_empty())
}

fn timeout(text: &str) -> Result<Duration> {
    let timeout = numbers::seconds(text)?;
    ensure!(!timeout.is_zero(), "expected a number above zero");
    Ok(timeout)
}
