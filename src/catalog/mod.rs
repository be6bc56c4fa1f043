//! What the sections mean: the dictionary, segments and their facets, read in place.

mod bits;
pub(crate) mod codes;
mod commit;
mod dictionary;
mod facet;

mod contenders;
mod failures;
pub(crate) mod ivf;
mod layers;
pub(crate) mod lists;
mod memo;
mod metadata;
mod properties;
mod record;
pub(crate) mod reduced;
mod scope;
mod segment;
mod shortlist;
mod source;
mod states;
mod union;

pub(crate) use bits::Bits;
pub(crate) use commit::{Catalog, read_embedder};
pub(crate) use contenders::{Contenders, SharedScan};
pub(crate) use dictionary::{Dictionary, DictionaryRun};
pub(crate) use facet::Facet;
pub(crate) use failures::{Failures, Task};
pub(crate) use layers::{Layer, PerFile, layered_serial};
pub(crate) use memo::{Earlier, Memo, MemoKey};
pub(crate) use metadata::{MetadataTest, OneOf, pack_value, read_value};
pub(crate) use properties::{read_properties, write_properties};
pub(crate) use record::Record;
pub(crate) use scope::{MOST_SCOPES, Membership};
pub(crate) use segment::{MOST_SELECTIONS, Segment};
pub(crate) use source::Embedding;
pub use source::{Embeddings, Source};
pub(crate) use states::{Goals, States, Values};
pub(crate) use union::{SegmentStates, TextRange};
