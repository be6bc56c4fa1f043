//! The variables and files that Hugging Face's own libraries take their settings from.

use std::path::PathBuf;
use std::{env, fs};

/// Where a token may be. It has no `Debug`, on purpose.
#[derive(Default)]
pub(super) struct Token {
    given: Option<String>,
    /// The one that `hf auth login` writes.
    file: Option<PathBuf>,
}

impl Token {
    pub fn from_env() -> Self {
        let file = path("HF_TOKEN_PATH").or_else(|| Some(home()?.join("token")));
        Self {
            given: text("HF_TOKEN").or_else(|| text("HUGGING_FACE_HUB_TOKEN")),
            file: file.filter(|_| !is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")),
        }
    }

    pub fn read(&self) -> Option<String> {
        self.given.clone().or_else(|| trimmed(&fs::read_to_string(self.file.as_ref()?).ok()?))
    }
}

pub(super) fn endpoint() -> String {
    text("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into())
}

pub(super) fn cache() -> Option<PathBuf> {
    path("HF_HUB_CACHE").or_else(|| path("HUGGINGFACE_HUB_CACHE")).or_else(|| Some(home()?.join("hub")))
}

pub(super) fn is_offline() -> bool {
    is_on(if text("HF_HUB_OFFLINE").is_some() { "HF_HUB_OFFLINE" } else { "TRANSFORMERS_OFFLINE" })
}

fn home() -> Option<PathBuf> {
    path("HF_HOME")
        .or_else(|| Some(path("XDG_CACHE_HOME")?.join("huggingface")))
        .or_else(|| Some(env::home_dir()?.join(".cache/huggingface")))
}

fn is_on(variable: &str) -> bool {
    text(variable).is_some_and(|value| matches!(value.to_lowercase().as_str(), "1" | "on" | "true" | "yes"))
}

fn text(variable: &str) -> Option<String> {
    trimmed(&env::var(variable).ok()?)
}

fn trimmed(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// Expands a leading `~`.
fn path(variable: &str) -> Option<PathBuf> {
    let path = PathBuf::from(env::var_os(variable).filter(|value| !value.is_empty())?);
    match path.strip_prefix("~") {
        Ok(rest) => Some(env::home_dir()?.join(rest)),
        Err(_) => Some(path),
    }
}
