//! Nearest-neighbour search: ranking by one facet.

// Each uses only those above it.
pub(super) mod neighbours;
mod prefetch;

mod ranking;

pub(super) use ranking::{Admitted, Found, Mix, Nearest};
