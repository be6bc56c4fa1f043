//! The metadata keys that several layouts give their episodes.

pub(super) const AGENT: &str = "agent";
pub(super) const MODEL: &str = "model";
pub(super) const CHAT: &str = "chat";
pub(super) const PROJECT: &str = "project";
pub(super) const BRANCH: &str = "branch";
pub(super) const END_TIME: &str = "end_time";
pub(super) const SUBAGENT: &str = "subagent";
/// The episode that called a subagent, and that episode's chat.
pub(super) const PARENT: &str = "parent";
pub(super) const PARENT_CHAT: &str = "parent_chat";
/// What the key of a score begins with.
pub(super) const SCORE: &str = "score.";
