//! Building indexes, and deciding which are due.

mod builder;
mod calibration;
mod kmeans;
mod policy;
mod vectors;

pub(super) use builder::write_index;
pub(super) use policy::due_indexes;
