//! Turning changes into new sections, and keeping the sections few.

mod changes;
mod commit;
mod copier;
mod draft;
mod facet_writer;
mod intake;
mod interner;
mod ivf;
mod job;
mod lists;
mod live;
mod merge;
mod policy;
mod recall;
mod recent_objects;
mod retired;
mod segment_writer;
mod spilled;
mod stack;
mod staged;
mod state_writer;
pub(crate) mod validate;
mod version;

pub(crate) use changes::Changes;
pub(crate) use copier::Copier;
pub(crate) use draft::{Draft, Repair};
pub(crate) use job::{Built, Job};
pub(crate) use live::LiveFile;
#[cfg(feature = "unstable")]
pub(crate) use policy::Bounds;
pub(crate) use policy::{Indexing, Policy};
pub(crate) use stack::{Stack, StackedFile};
pub(crate) use staged::Staged;
pub(crate) use state_writer::Postings;
pub(crate) use validate::Validator;
pub(crate) use version::Version;
