//! Work on a whole file: compacting it, verifying it, and saving what is left of it.

pub(crate) mod compact;
mod index_rules;
mod invariants;
mod list_rules;
pub(crate) mod redact;
pub(crate) mod reembed;
mod replay;
mod rule;
pub(crate) mod salvage;
mod survivors;
pub(crate) mod verify;

pub use reembed::Reembedding;
pub use salvage::{LostEpisode, Salvage};
pub use verify::Verification;
