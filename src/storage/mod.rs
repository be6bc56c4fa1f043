//! Checksummed sections and atomic commits, with no idea of what the sections hold.

mod checksums;
mod column;
mod commit;
mod lock;
pub(crate) mod medium;
pub(crate) mod recovery;
mod repair;
pub(crate) mod reserve;
mod section;
mod section_writer;
mod store;
mod tail;
mod writer;

pub(crate) use column::Column;
pub(crate) use commit::Commit;
pub(crate) use section::Section;
pub(crate) use section_writer::SectionWriter;
pub(crate) use store::Store;
pub(crate) use writer::Writer;
