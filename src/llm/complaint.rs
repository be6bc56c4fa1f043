//! Reading a server's error message, from any of the JSON shapes that servers use.

use serde_json::Value;

/// How servers put it that a request holds more tokens than the model takes.
const TOO_LONG: [&str; 3] = ["context length", "context size", "too large to process"];

/// A server's error object. Only decoded JSON is quoted in errors, so that escapes cannot hide the API key
/// from redaction.
pub(super) struct Complaint<'a>(&'a Value);

impl<'a> Complaint<'a> {
    /// Finds an error beside the answer or inside its choice, where OpenRouter puts one under the status 200.
    /// Gemini wraps its error in a list.
    pub fn within(body: &'a Value) -> Option<Self> {
        let mut found = ["/error", "/0/error", "/choices/0/error"].iter().filter_map(|at| body.pointer(at));
        let is_stated = |error: &&Value| match error {
            Value::String(message) => !message.is_empty(),
            Value::Object(fields) => !fields.is_empty(),
            _ => false,
        };
        found.find(is_stated).or((body["object"] == "error").then_some(body)).map(Self)
    }

    /// Reads the body that came with an error status.
    pub fn of(body: &'a Value) -> Self {
        Self::within(body).unwrap_or(Self(body))
    }

    /// The status that it stands for, if it names one.
    pub fn status(&self) -> Option<u16> {
        let status = self.0["code"].to_string().trim_matches('"').parse().ok();
        status.filter(|status| (400..600).contains(status))
    }

    pub fn message(&self) -> Option<String> {
        let Some(message) = self.0.as_str().or(self.0["message"].as_str()) else {
            return (!self.0.is_null()).then(|| self.0.to_string());
        };
        let mut message = message.to_owned();
        if let Some(parameter) = self.0["param"].as_str().filter(|parameter| !message.contains(parameter)) {
            message = format!("{parameter}: {message}");
        }
        // OpenRouter says only "Provider returned error", and passes on the provider's own body as a text.
        let passed_on = self.0["metadata"]["raw"].as_str();
        let passed_on = passed_on.map(|raw| serde_json::from_str(raw).unwrap_or_else(|_| Value::from(raw)));
        if let Some(cause) = passed_on.and_then(|body| Complaint::of(&body).message()) {
            message = format!("{message}: {cause}");
        }
        Some(message)
    }

    /// Whether the request is refused for good, though `status` says to wait or to change the key.
    pub fn is_refusal(&self, status: u16) -> bool {
        match status {
            // OpenRouter's moderation, which objects to this one text.
            403 => self.0["metadata"].is_object(),
            // OpenAI, when the account has no credit left.
            429 => self.0["code"] == "insufficient_quota",
            // llama.cpp and Ollama report an over-long prompt as 500, and an error that names no status
            // counts as 502.
            500 | 502 => self.message().is_some_and(|message| says_too_long(&message)),
            _ => false,
        }
    }
}

pub(super) fn says_too_long(message: &str) -> bool {
    TOO_LONG.iter().any(|phrase| message.contains(phrase))
}
