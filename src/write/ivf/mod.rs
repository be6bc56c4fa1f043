//! Building indexes, and deciding which are due.

mod builder;
mod calibration;
mod kmeans;
mod policy;
mod vectors;

pub(crate) use policy::Indexing;
pub(super) use policy::{build_indexes, due_indexes};
