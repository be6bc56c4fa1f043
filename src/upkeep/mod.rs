//! Work on a whole file: keeping it tidy, verifying it, and saving what is left of it.

mod background;
pub(crate) mod compact;
mod eviction;
mod features;
mod index_rules;
mod invariants;
mod keeper;
mod list_rules;
pub(crate) mod redact;
pub(crate) mod reembed;
mod replay;
mod retention;
mod rule;
pub(crate) mod salvage;
mod survivors;
pub(crate) mod verify;

pub use background::UpkeepPause;
pub(crate) use keeper::Keeper;
pub use keeper::Upkeep;
pub use reembed::Reembedding;
pub use salvage::{LostEpisode, Salvage};
pub use verify::Verification;
