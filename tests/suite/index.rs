//! The index, against plain scans of seeded vectors.

mod batches;
mod continuations;
mod corpus;
mod far_queries;
mod filters;
mod growth;
mod recall;
mod reduced;
mod shapes;
