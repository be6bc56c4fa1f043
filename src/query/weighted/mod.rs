//! Ranking steps by a weighted sum of several facets.

// Each group uses only those above it.
mod cosines;
mod state_component;
mod step_score;

mod cursor;
mod estimator;
mod step_ranking;

// The two ways to run a ranking: through the indexes, and exactly.
mod candidates;
mod sweep;

pub(super) use state_component::StateComponent;
pub(super) use step_ranking::StepRanking;
