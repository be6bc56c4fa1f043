//! Turning changes into new sections, and keeping the sections few.

mod changes;
mod copier;
mod draft;
mod facet_writer;
mod intake;
mod interner;
mod ivf;
mod lists;
mod merge;
mod recent_objects;
mod retired;
mod segment_writer;
mod state_writer;
mod validate;
mod version;

pub(crate) use changes::Changes;
pub(crate) use copier::Copier;
pub(crate) use draft::{Draft, NO_RESCUE, Repair};
pub(crate) use ivf::Indexing;
pub(crate) use state_writer::Postings;
pub(crate) use validate::{Validator, metadata as validate_metadata};
pub(crate) use version::Version;
