//! Model names. One may come from a database file, and its parts end up in paths and addresses.

use std::fmt;

use crate::embed::{DEFAULT_MODEL, ModelError};

const DEFAULT_COMMIT: &str = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41";
const LONGEST_PART: usize = 96;

/// A checked `owner/name@revision`.
#[derive(Clone, Copy)]
pub(super) struct ModelName<'a> {
    pub repository: &'a str,
    pub revision: &'a str,
}

impl<'a> ModelName<'a> {
    pub fn parse(name: &'a str) -> Result<Self, ModelError> {
        let unstated_revision = if name == DEFAULT_MODEL { DEFAULT_COMMIT } else { "main" };
        let (repository, revision) = name.split_once('@').unwrap_or((name, unstated_revision));
        match repository.split_once('/') {
            Some((owner, model)) if [owner, model, revision].into_iter().all(is_plain) => {
                Ok(Self { repository, revision })
            }
            _ => Err(ModelError::InvalidName { name: name.to_owned() }),
        }
    }

    pub fn is_default(&self) -> bool {
        self.repository == DEFAULT_MODEL && self.revision == DEFAULT_COMMIT
    }

    pub fn cache_folder(&self) -> String {
        format!("models--{}", self.repository.replace('/', "--"))
    }
}

impl fmt::Display for ModelName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.repository, self.revision)
    }
}

pub(super) fn is_commit(revision: &str) -> bool {
    revision.len() == 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// `--` is refused because it stands for the slash in the cache.
fn is_plain(part: &str) -> bool {
    (1..=LONGEST_PART).contains(&part.len())
        && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        && !part.starts_with(['.', '-'])
        && !part.ends_with(['.', '-'])
        && !part.contains("..")
        && !part.contains("--")
}
