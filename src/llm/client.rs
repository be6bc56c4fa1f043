//! The client's settings: server, model, key, timeouts and retries.

use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, fmt};

use ureq::Agent;
use ureq::http::Uri;

use super::LlmError;
use super::key::Key;
use super::parameters::{Refusals, Sampling};
use crate::EmbedError;
use crate::http::{self, Retries, Wait};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);
/// How much of a server's own words an error repeats.
const QUOTED_BYTES: usize = 300;

/// One model on an OpenAI-compatible server. Clones share connections, and may be used from any thread.
///
/// Every call blocks. Redirects are never followed, and a server on this machine is never reached
/// through a proxy.
#[derive(Clone)]
#[must_use]
pub struct Client {
    pub(super) agent: Agent,
    pub(super) url: String,
    pub(super) model: String,
    pub(super) key: Option<Key>,
    pub(super) timeout: Duration,
    pub(super) retries: Retries,
    pub(super) on_wait: Arc<dyn Fn(Wait) -> Result<(), EmbedError> + Send + Sync>,
    pub(super) sampling: Sampling,
    /// The request parameters that the server has refused so far, to this client or a clone.
    pub(super) refusals: Arc<Mutex<Refusals>>,
}

impl Client {
    /// The `url` is the API's base, such as `http://localhost:11434/v1`. Nothing is sent yet.
    pub fn new(url: &str, model: impl Into<String>) -> Result<Self, LlmError> {
        let url = url.trim().trim_end_matches('/');
        let address =
            parse_address(url).map_err(|problem| LlmError::InvalidUrl { problem: problem.into() })?;
        let proxy = match address.host().is_some_and(is_this_machine) {
            true => None,
            false => http::proxy_for(&address).map_err(|variable| LlmError::InvalidProxy { variable })?,
        };
        let settings = http::settings()
            .proxy(proxy)
            .timeout_resolve(Some(CONNECT_TIMEOUT))
            .timeout_connect(Some(CONNECT_TIMEOUT));
        Ok(Self {
            agent: settings.build().new_agent(),
            url: url.to_owned(),
            model: model.into(),
            key: None,
            timeout: Duration::from_secs(300),
            retries: Retries::default(),
            on_wait: Arc::new(|_| Ok(())),
            sampling: Sampling::default(),
            refusals: Arc::default(),
        })
    }

    /// Sends `key` as a bearer token. It shows in no error and no `Debug` output. A blank one is none.
    pub fn key(self, key: &str) -> Result<Self, LlmError> {
        Ok(Self { key: Key::parse(key)?, ..self })
    }

    /// Takes the [key](Self::key) from an environment variable. If that is unset, none is sent.
    pub fn key_from_env(self, variable: &str) -> Result<Self, LlmError> {
        self.key(&env::var_os(variable).unwrap_or_default().to_string_lossy())
    }

    /// How long one attempt may take, to the last byte of its reply: five minutes, and at most a day.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: timeout.min(LONGEST_TIMEOUT), ..self }
    }

    /// How often to try again after a time-out, a broken connection, a rate limit or a server's
    /// error. The default is 8 for a busy server (429, 503 or 529), which takes up to two minutes, and
    /// otherwise 3. A server that cannot be reached gets one more try at most.
    pub fn retries(self, count: u32) -> Self {
        Self { retries: Retries { count: Some(count), ..self.retries }, ..self }
    }

    /// About how long to wait before the first retry: half a second. It doubles each time, up to a minute.
    ///
    /// A server's `Retry-After` is honoured up to that minute. A longer one fails the request at once.
    pub fn backoff(self, first_wait: Duration) -> Self {
        Self { retries: Retries { first_wait, ..self.retries }, ..self }
    }

    /// Calls `report` before each wait for a retry, on the thread that waits. If it returns an error, the
    /// request ends at once with [`LlmError::Cancelled`].
    ///
    /// ```
    /// let client = episodb::llm::Client::new("http://localhost:11434/v1", "qwen3:8b")?.on_wait(|wait| {
    ///     eprintln!("{wait}");
    ///     Ok(())
    /// });
    /// # Ok::<(), episodb::llm::LlmError>(())
    /// ```
    pub fn on_wait(self, report: impl Fn(Wait) -> Result<(), EmbedError> + Send + Sync + 'static) -> Self {
        Self { on_wait: Arc::new(report), ..self }
    }

    /// The most tokens in a chat reply. The default is 4,096.
    pub fn max_tokens(self, max_tokens: u32) -> Self {
        Self { sampling: Sampling { max_tokens, ..self.sampling }, ..self }
    }

    /// The sampling temperature of chat replies. The default is 0, or the model's own if it refuses 0.
    pub fn temperature(self, temperature: f32) -> Self {
        Self { sampling: Sampling { temperature, ..self.sampling }, ..self }
    }

    /// Prepares a server's text for an error message: hides the key, shortens it and puts it on one line.
    pub(super) fn quote(&self, text: impl fmt::Display) -> String {
        let text = text.to_string();
        let text = self.key.as_ref().map(|key| key.hide_in(&text)).unwrap_or(text);
        let (start, rest) = text.split_at(text.floor_char_boundary(QUOTED_BYTES));
        start.replace(char::is_control, " ").trim().to_owned() + if rest.is_empty() { "" } else { "…" }
    }

    pub(super) fn unusable(&self, problem: impl fmt::Display) -> LlmError {
        LlmError::Unusable { problem: self.quote(problem) }
    }

    /// Refuses a model's text that would carry the key into a database or a log.
    pub(super) fn check_keyless(&self, text: &str) -> Result<(), LlmError> {
        match &self.key {
            Some(key) if key.is_given_away_by(text) => Err(self.unusable("it holds the API key")),
            _ => Ok(()),
        }
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("url", &self.url).field("model", &self.model).finish_non_exhaustive()
    }
}

/// Parses the server's address. Errors show it, so one with a part that could hold a secret is refused.
fn parse_address(url: &str) -> Result<Uri, &'static str> {
    if url.contains(['@', '?', '#']) {
        return Err("has a user, a password, a query or a fragment (a key goes in the environment)");
    }
    let address =
        url.parse::<Uri>().ok().filter(|address| address.host().is_some_and(|host| !host.is_empty()));
    address
        .filter(|address| matches!(address.scheme_str(), Some("http" | "https")))
        .ok_or("is not an http or https URL")
}

fn is_this_machine(host: &str) -> bool {
    let number = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost") || number.is_ok_and(|ip| ip.is_loopback() || ip.is_unspecified())
}
