//! What can go wrong in asking a server.

use std::time::Duration;

use crate::{EmbedError, ErrorKind};

/// Why a request failed, after any retries. No message includes the key.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message shows what its fields hold")]
pub enum LlmError {
    /// The address cannot be used. It is not repeated, in case it holds a password.
    #[error("the server's address {problem}; write it like http://localhost:11434/v1")]
    #[non_exhaustive]
    InvalidUrl { problem: String },

    /// The key cannot be put in a header.
    #[error("the API key has a space, or a character that is not printable ASCII")]
    InvalidKey,

    /// The environment names a proxy that cannot be used. It is not repeated, in case it holds a password.
    #[error("{variable} is not the address of an HTTP, HTTPS or SOCKS proxy")]
    #[non_exhaustive]
    InvalidProxy { variable: &'static str },

    /// The caller's [`on_wait`](super::Client::on_wait) chose not to wait.
    #[error("the request was given up")]
    #[non_exhaustive]
    Cancelled { source: EmbedError },

    /// The request is too large to be worth sending.
    #[error("the request has {found} bytes, over the limit of {limit}")]
    #[non_exhaustive]
    TooLarge { found: usize, limit: usize },

    /// No connection could be made.
    #[error("cannot reach {url}: {reason}")]
    #[non_exhaustive]
    Unreachable { url: String, reason: String },

    /// The server wants a key, or another key.
    #[error("{url} answered {status}: the API key is missing or wrong, or may not use this model")]
    #[non_exhaustive]
    Unauthorized { url: String, status: u16 },

    /// The server points elsewhere. Neither the key nor the text follows it there.
    #[error("{url} answered {status}, and redirects are not followed; give the final address")]
    #[non_exhaustive]
    Redirected { url: String, status: u16 },

    /// The server has no such path or model.
    #[error("{url} answered {status}: {message}; check the model's name, and that the address ends in /v1")]
    #[non_exhaustive]
    NotFound { url: String, status: u16, message: String },

    /// The server will not take this request: it may be too long for the model, for instance.
    #[error("{url} refused the request with {status}: {message}")]
    #[non_exhaustive]
    Refused { url: String, status: u16, message: String },

    /// The server is overloaded or failing, or it limits the rate of requests.
    #[error(
        "{url} answered {status}: {message}{}",
        retry_after.map(|wait| format!("; it asks for a wait of {} s", wait.as_secs())).unwrap_or_default()
    )]
    #[non_exhaustive]
    Unavailable { url: String, status: u16, message: String, retry_after: Option<Duration> },

    /// The whole reply did not arrive in time.
    #[error("{url} did not answer within {timeout:?}")]
    #[non_exhaustive]
    TimedOut { url: String, timeout: Duration },

    /// The connection ended before the reply did.
    #[error("the reply from {url} broke off: {reason}")]
    #[non_exhaustive]
    Interrupted { url: String, reason: String },

    /// The server does not answer as the API says.
    #[error("the reply from {url} is malformed: {problem}")]
    #[non_exhaustive]
    Malformed { url: String, problem: String },

    /// The model ran out of tokens or of context.
    #[error("the model's reply was cut off, at the limit of {max_tokens} tokens or the end of its context")]
    #[non_exhaustive]
    CutOff { max_tokens: u32 },

    /// The model answered, but not with what was asked for.
    #[error("the model's reply is unusable: {problem}")]
    #[non_exhaustive]
    Unusable { problem: String },
}

impl LlmError {
    /// What sort of failure this is.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::CutOff { .. } | Self::Unusable { .. } => ErrorKind::Reply,
            Self::Unauthorized { .. } | Self::InvalidKey => ErrorKind::Key,
            _ => ErrorKind::Server,
        }
    }
}
