//! What the sections mean: the dictionary, segments and their facets, read in place.

mod bits;
pub(crate) mod codes;
mod commit;
mod dictionary;
mod facet;
mod failures;
pub(crate) mod ivf;
pub(crate) mod lists;
mod memo;
mod metadata;
mod record;
pub(crate) mod reduced;
mod scope;
mod segment;
mod shortlist;
mod source;
mod states;

pub(crate) use bits::Bits;
pub(crate) use commit::{Catalog, read_embedder};
pub(crate) use dictionary::{Dictionary, DictionaryRun};
pub(crate) use facet::Facet;
pub(crate) use failures::{Failures, Task};
pub(crate) use memo::{Earlier, Memo, MemoKey};
pub(crate) use metadata::{MetadataTest, OneOf, read_scalar};
pub(crate) use record::Record;
pub(crate) use scope::{MOST_SCOPES, Membership};
pub(crate) use segment::{MOST_SELECTIONS, Segment};
pub(crate) use source::Embedding;
pub use source::{Embeddings, Source};
pub(crate) use states::{Goals, States, Values};
