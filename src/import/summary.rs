//! What an import comes to.

use super::options::Format;
use crate::Episode;

/// What an import did, or would do.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// Episodes stored, those that were renamed or that replaced another included.
    pub episodes: u64,
    /// Their steps, and those that were added to extended episodes.
    pub steps: u64,
    /// Episodes that the database had, and that have grown in their logs since.
    pub extended: u64,
    /// Episodes that the database already had, or that an earlier file did.
    pub already_present: u64,
    /// Episodes stored under a longer id, because another had theirs.
    pub renamed: u64,
    /// Episodes stored in place of another.
    pub replaced: u64,
    /// Episodes left out because [another had their id](super::OnConflict::Keep).
    pub conflicting: u64,
    /// Bad records that were [skipped](super::Import::skip_invalid).
    pub invalid: u64,
    /// Secrets that were [replaced](super::Import::secrets) in what was stored.
    pub secrets: u64,
    /// Of all the episodes that were read, stored or not: those with an outcome above zero.
    pub succeeded: u64,
    /// Those with an outcome of zero or less.
    pub failed: u64,
    /// Those with none.
    pub without_outcome: u64,
    /// Their ten commonest actions, each by its first word and with its count.
    pub actions: Vec<(String, u64)>,
    /// The layouts found, in the order in which they first were.
    pub formats: Vec<Format>,
    /// The name of the model that the database has afterwards.
    pub model: Option<String>,
    /// For people: the first few skipped records, and what was assumed or passed over.
    pub notes: Vec<String>,
    /// In a [preview](super::Import::preview), the first episode of the files, as it was understood.
    pub first_episode: Option<Episode>,
}
