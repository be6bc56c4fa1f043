//! `/chat/completions`.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::exchange::Endpoint;
use super::parameters::Parameters;
use super::thoughts::without_thoughts;
use super::{Client, LlmError};
use crate::mutex::hold;

/// One turn of a conversation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    role: &'static str,
    content: String,
}

impl Message {
    /// Instructions for the model.
    pub fn system(content: impl Into<String>) -> Self {
        Self { role: "system", content: content.into() }
    }

    /// What the model is to answer.
    pub fn user(content: impl Into<String>) -> Self {
        Self { role: "user", content: content.into() }
    }

    /// What the model said earlier.
    pub fn assistant(content: impl Into<String>) -> Self {
        Self { role: "assistant", content: content.into() }
    }
}

#[derive(Serialize)]
struct Request<'a> {
    model: &'a str,
    messages: Vec<Turn<'a>>,
    #[serde(flatten)]
    parameters: Parameters,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_format: Option<&'a RawValue>,
}

#[derive(Serialize)]
struct Turn<'a> {
    role: &'a str,
    content: &'a str,
}

#[derive(Deserialize)]
struct Completion {
    choices: Vec<Choice>,
    #[serde(default)]
    usage: Value,
}

#[derive(Deserialize)]
struct Choice {
    /// Gemini leaves it out when its filter or the limit of tokens leaves nothing to say.
    message: Option<Answer>,
    finish_reason: Option<String>,
}

#[derive(Default, Deserialize)]
struct Answer {
    #[serde(default)]
    content: Value,
    refusal: Option<String>,
}

impl Answer {
    /// The content is a text, or a list of parts of which some may be thoughts.
    fn text(&self) -> String {
        match &self.content {
            Value::Array(parts) => {
                let texts = parts.iter().filter(|part| part["type"] == "text");
                texts.filter_map(|part| part["text"].as_str()).collect()
            }
            content => content.as_str().unwrap_or_default().to_owned(),
        }
    }
}

/// A turn that the model has finished.
pub(super) struct Completed {
    /// It may begin with thoughts.
    pub text: String,
    /// How many tokens of the prompt the model read, if the server says.
    pub prompt_tokens: Option<u64>,
}

impl Client {
    /// Returns the model's next turn, without any thoughts that end in `</think>`.
    ///
    /// A reply that is cut off, withheld or empty is an error.
    ///
    /// ```no_run
    /// use episodb::llm::{Client, Message};
    ///
    /// let client = Client::new("http://localhost:11434/v1", "qwen3:8b")?;
    /// let action = client.chat(&[Message::system("Name one action."), Message::user("The kettle is empty.")])?;
    /// # Ok::<(), episodb::llm::LlmError>(())
    /// ```
    pub fn chat(&self, messages: &[Message]) -> Result<String, LlmError> {
        match without_thoughts(&self.complete(messages, None)?.text) {
            "" => Err(self.unusable("it is empty")),
            answer => self.check_keyless(answer).map(|()| answer.to_owned()),
        }
    }

    pub(super) fn complete(
        &self,
        messages: &[Message],
        format: Option<&RawValue>,
    ) -> Result<Completed, LlmError> {
        let endpoint = Endpoint::new(self, "chat/completions");
        let Completion { choices, usage } = self.negotiate(|parameters| {
            endpoint.post(&Request {
                model: &self.model,
                messages: messages.iter().map(|Message { role, content }| Turn { role, content }).collect(),
                parameters,
                response_format: format,
            })
        })?;
        let Choice { message, finish_reason } =
            choices.into_iter().next().ok_or_else(|| endpoint.malformed("it has no choices"))?;
        let message = message.unwrap_or_default();
        match (finish_reason.as_deref(), message.refusal.as_ref().filter(|refusal| !refusal.is_empty())) {
            (Some("length" | "model_length"), _) => {
                Err(LlmError::CutOff { max_tokens: self.sampling.max_tokens })
            }
            (Some(reason), _) if reason.starts_with("content_filter") => {
                Err(self.unusable("the server's content filter stopped it"))
            }
            (_, Some(refusal)) => Err(self.unusable(format_args!("it declined: {refusal}"))),
            _ => Ok(Completed { text: message.text(), prompt_tokens: usage["prompt_tokens"].as_u64() }),
        }
    }

    /// Sends a request again without each parameter that the server refuses, and remembers what worked.
    fn negotiate<T>(&self, send: impl Fn(Parameters) -> Result<T, LlmError>) -> Result<T, LlmError> {
        let known = || hold(&self.refusals);
        let mut refusals = *known();
        loop {
            let result = send(refusals.parameters(self.sampling));
            if let Err(LlmError::Refused { message, .. }) = &result
                && let Some(more) = refusals.after(message, self.sampling)
            {
                refusals = more;
            } else {
                return result.inspect(|_| *known() = refusals.lasting());
            }
        }
    }
}
