//! Finding the best rows. The queries above say what is asked; this is how it is answered quickly.

// Each group uses only those above it.
pub(super) mod best_first;
pub(super) mod selection;
pub(super) mod top;

pub(super) mod preference;

// By one facet.
pub(super) mod nearest;
mod neighbours;
mod warm;

// By several.
mod candidates;
mod cosines;
mod estimator;
mod lead;
pub(super) mod state_term;
pub(super) mod step_ranking;
mod step_score;
mod sweep;
