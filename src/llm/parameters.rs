//! The parameters of a chat that some servers refuse, and what is sent in their place.

use serde::Serialize;

use super::complaint::says_too_long;
use super::exchange::json_text;

const DEFAULT_MAX_TOKENS: u32 = 4096;

/// What the caller has set.
#[derive(Clone, Copy)]
pub(super) struct Sampling {
    pub max_tokens: u32,
    pub temperature: f32,
}

impl Default for Sampling {
    fn default() -> Self {
        Self { max_tokens: DEFAULT_MAX_TOKENS, temperature: 0.0 }
    }
}

/// The parameters that a server has refused. No one request suits all servers: OpenAI's reasoning models
/// refuse `max_tokens`, and other servers ignore or refuse `max_completion_tokens`.
#[derive(Clone, Copy, Default)]
pub(super) struct Refusals {
    max_tokens: bool,
    max_completion_tokens: bool,
    temperature: bool,
    /// The prompt plus the token limit exceeds the context. vLLM refuses that, so the limit is left out.
    no_room: bool,
}

#[derive(Serialize)]
pub(super) struct Parameters {
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_completion_tokens: Option<u32>,
}

impl Refusals {
    pub fn parameters(self, Sampling { max_tokens, temperature }: Sampling) -> Parameters {
        let limit = Some(max_tokens).filter(|_| !self.no_room);
        // Only the default limit is dropped. If the server refuses one that the caller chose, the caller sees
        // the error.
        let is_left_out = self.max_completion_tokens && max_tokens == DEFAULT_MAX_TOKENS;
        Parameters {
            temperature: Some(temperature).filter(|_| !(self.temperature && temperature == 0.0)),
            max_tokens: limit.filter(|_| !self.max_tokens),
            max_completion_tokens: limit.filter(|_| self.max_tokens && !is_left_out),
        }
    }

    /// Adds what a server's `message` objects to. None if that would not change the request.
    pub fn after(self, message: &str, sampling: Sampling) -> Option<Self> {
        let (message, mut next) = (message.to_lowercase(), self);
        if says_too_long(&message) {
            next.no_room = true;
        } else {
            next.temperature |= message.contains("temperature");
            next.max_tokens |= message.contains("max_tokens");
            next.max_completion_tokens |= self.max_tokens && message.contains("max_completion_tokens");
        }
        let sent = |refusals: Self| json_text(&refusals.parameters(sampling));
        (sent(next) != sent(self)).then_some(next)
    }

    /// The refusals that apply to later requests too.
    pub fn lasting(self) -> Self {
        Self { no_room: false, ..self }
    }
}
