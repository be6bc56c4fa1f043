//! The names that an export writes and an import looks for.

use crate::error::Result;
use crate::types::DEFAULT_MODEL;
use crate::{EmbedderId, Filter, Snapshot};

/// The `embedder` of a database that has none. No model on the hub can have this name.
pub(crate) const NO_MODEL: &str = "none";

/// The field that marks an episode whose vectors a reduced copy has rounded.
pub(crate) const ROUNDED: &str = "rounded";

/// The column for the goal that an episode began with. Only an export has it.
pub(crate) const EPISODE_GOAL: &str = "episode_goal";

/// The `embedder` of episodes that name none.
pub(crate) fn implied_embedder(has_vectors: bool) -> &'static str {
    if has_vectors { NO_MODEL } else { DEFAULT_MODEL }
}

/// The `embedder` to write, unless an import would choose it anyway.
pub(super) fn embedder_to_name(snapshot: &Snapshot, filter: &Filter) -> Result<Option<String>> {
    let mut have_vectors = snapshot.episodes_where(filter).map(|episode| {
        snapshot.interrupt().check()?;
        Ok::<_, crate::Error>(episode?.to_episode()?.has_vectors())
    });
    let has_vectors = have_vectors.find(|has| !matches!(has, Ok(false))).unwrap_or(Ok(false))?;
    let name = |id: &EmbedderId| if has_vectors { id.exact_name() } else { id.name().to_owned() };
    let name = snapshot.catalog().embedder.as_ref().map_or_else(|| NO_MODEL.to_owned(), name);
    Ok((name != implied_embedder(has_vectors)).then_some(name))
}
