//! Turning changes into new sections, and keeping the sections few.

mod changes;
mod copier;
mod draft;
mod facet_writer;
mod interner;
mod merge;
mod retired;
mod segment_writer;
mod validate;

pub(crate) use changes::{Changes, Version};
pub(crate) use copier::Copier;
pub(crate) use draft::{Draft, Rescue};
