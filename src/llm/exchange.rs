//! One request and its reply, with every way of failing sorted by cause.

use std::fmt::Display;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::Timeout;
use ureq::http::StatusCode;
use ureq::http::header::AUTHORIZATION;

use super::complaint::Complaint;
use super::{Client, LlmError};
use crate::http::{self, Fault};

/// About a million tokens.
const LARGEST_REQUEST: usize = 4 << 20;
/// Enough for a batch of the longest vectors.
const LARGEST_REPLY: u64 = 16 << 20;
const LARGEST_COMPLAINT: u64 = 64 << 10;
/// What an error inside a successful reply counts as, if it names no status: a gateway's upstream has failed.
const BAD_GATEWAY: u16 = 502;

/// One of the API's paths on a client's server.
pub(super) struct Endpoint<'a> {
    client: &'a Client,
    url: String,
}

impl<'a> Endpoint<'a> {
    pub fn new(client: &'a Client, path: &str) -> Self {
        Self { client, url: format!("{}/{path}", client.url) }
    }

    pub fn post<T: DeserializeOwned>(&self, request: &impl Serialize) -> Result<T, LlmError> {
        let body = json_text(request);
        if body.len() > LARGEST_REQUEST {
            return Err(LlmError::TooLarge { found: body.len(), limit: LARGEST_REQUEST });
        }
        let announce = |wait| (self.client.on_wait)(wait).map_err(|source| LlmError::Cancelled { source });
        let reply = self.client.retries.run(|| self.attempt(&body), fault_of, announce)?;
        serde_json::from_value(reply).map_err(|cause| self.malformed(cause))
    }

    pub fn malformed(&self, problem: impl Display) -> LlmError {
        LlmError::Malformed { url: self.url.clone(), problem: self.client.quote(problem) }
    }

    fn interrupted(&self, reason: impl Display) -> LlmError {
        LlmError::Interrupted { url: self.url.clone(), reason: self.client.quote(reason) }
    }

    fn attempt(&self, body: &str) -> Result<Value, LlmError> {
        let Client { agent, key, timeout, .. } = self.client;
        let mut request = agent.post(&self.url).config().timeout_global(Some(*timeout)).build();
        if let Some(key) = key {
            request = request.header(AUTHORIZATION, &key.header);
        }
        let sent = request.content_type("application/json").send(body);
        let (head, body) = sent.map_err(|cause| self.transport_failure(cause))?.into_parts();
        let (body, retry_after) = (body.into_with_config(), http::retry_after(&head.headers));
        if !head.status.is_success() {
            let bytes = body.limit(LARGEST_COMPLAINT).read_to_vec().unwrap_or_default();
            let reply = serde_json::from_slice(&bytes).unwrap_or_default();
            return Err(self.refusal(head.status.as_u16(), &Complaint::of(&reply), retry_after));
        }
        let bytes = body.limit(LARGEST_REPLY).read_to_vec().map_err(|cause| self.transport_failure(cause))?;
        let reply: Value = serde_json::from_slice(&bytes).map_err(|cause| {
            // HTTP cannot tell that a body of unstated length was cut short.
            if cause.is_eof() { self.interrupted(cause) } else { self.malformed(cause) }
        })?;
        if let Some(complaint) = Complaint::within(&reply) {
            return Err(self.refusal(complaint.status().unwrap_or(BAD_GATEWAY), &complaint, retry_after));
        }
        match reply["choices"][0]["finish_reason"].as_str() {
            Some("error" | "abort") => Err(self.interrupted("the server stopped the model")),
            _ => Ok(reply),
        }
    }

    fn transport_failure(&self, cause: ureq::Error) -> LlmError {
        let url = self.url.clone();
        match cause {
            ureq::Error::Timeout(stage) if !matches!(stage, Timeout::Resolve | Timeout::Connect) => {
                LlmError::TimedOut { url, timeout: self.client.timeout }
            }
            cause if http::is_broken(&cause) => self.interrupted(cause),
            ureq::Error::BodyExceedsLimit(_) => {
                self.malformed(format_args!("it is over the limit of {LARGEST_REPLY} bytes"))
            }
            ureq::Error::Protocol(_) | ureq::Error::LargeResponseHeader(..) => self.malformed(cause),
            cause => {
                let route = self.client.agent.config().proxy().map_or("", |_| " (through the proxy)");
                LlmError::Unreachable { url, reason: self.client.quote(cause) + route }
            }
        }
    }

    fn refusal(&self, status: u16, complaint: &Complaint, retry_after: Option<Duration>) -> LlmError {
        let url = self.url.clone();
        let reason = StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason());
        let message =
            self.client.quote(complaint.message().as_deref().or(reason).unwrap_or("no reason given"));
        match status {
            _ if complaint.is_refusal(status) => LlmError::Refused { url, status, message },
            300..=399 => LlmError::Redirected { url, status },
            // Their bodies are not repeated, since some show a part of the key.
            401 | 403 => LlmError::Unauthorized { url, status },
            404 | 405 => LlmError::NotFound { url, status, message },
            _ if http::is_transient(status) => LlmError::Unavailable { url, status, message, retry_after },
            _ => LlmError::Refused { url, status, message },
        }
    }
}

fn fault_of(error: &LlmError) -> Option<Fault> {
    match *error {
        LlmError::Unavailable { status, retry_after, .. } => Some(Fault::Status { status, retry_after }),
        LlmError::TimedOut { .. } | LlmError::Interrupted { .. } => Some(Fault::NoAnswer),
        LlmError::Unreachable { .. } => Some(Fault::Unreachable),
        _ => None,
    }
}

/// Keeps a struct's fields in order, as `json!` would not.
pub(super) fn json_text(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("requests hold no maps, and nothing else can fail")
}
