//! Choosing between exact search and an index, and saying what was done.

use crate::catalog::Catalog;
use crate::catalog::ivf::Route;
use crate::error::{Error, Result};
use crate::format::segment::FacetKind;

const DEFAULT_RECALL: f32 = 0.95;
/// The default for a reduced file. Its rounded vectors already cost some recall, so its index may miss less.
const REDUCED_RECALL: f32 = 0.99;
/// Indexes are not calibrated beyond this recall, so a higher one gets an exact search.
const HIGHEST_MEASURED: f32 = 0.999;
/// Indexes are calibrated on this many neighbours for each query.
const MEASURED_HITS: usize = 10;
/// With fewer vectors than this, the default is an exact search, which is quick enough.
const FEWEST_WORTH_AN_INDEX: usize = 4096;

/// How a query was answered.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "request", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Plan {
    /// Whether an index chose what to look at, so that a better hit may have been missed. Scores are
    /// true either way.
    pub used_index: bool,
    /// Whether the filter rejects so many rows that those which pass it were listed first. The list is kept
    /// for later queries with an equal filter, and brought up to date after a commit.
    pub listed_filter: bool,
    /// The lists of indexes whose codes were scanned.
    pub lists_probed: usize,
    /// The vectors whose cosine was bounded or estimated from a quantised code.
    pub codes_scanned: usize,
    /// The vectors that were read and scored in full.
    pub vectors_scored: usize,
}

/// The share of the true hits that a query should find, if its caller has said.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Recall(pub Option<f32>);

impl Recall {
    pub const EXACT: Self = Self(Some(1.0));

    fn given(self) -> Result<Option<f32>> {
        if self.0.is_none_or(|recall| recall > 0.0 && recall <= 1.0) {
            Ok(self.0)
        } else {
            Err(Error::invalid("the recall", "it must be above 0, and at most 1"))
        }
    }

    /// Whether the caller has asked for the true hits.
    pub fn is_exact(self) -> Result<bool> {
        Ok(self.given()?.is_some_and(|recall| recall > HIGHEST_MEASURED))
    }

    fn of(self, catalog: &Catalog, facet: FacetKind) -> Result<f32> {
        Ok(match self.given()? {
            Some(recall) => recall,
            None if catalog.dictionary.is_reduced => REDUCED_RECALL,
            None if catalog.distinct_vectors(facet) < FEWEST_WORTH_AN_INDEX => 1.0,
            None => DEFAULT_RECALL,
        })
    }

    /// The recall to ask of an index so as to reach this one over `limit` hits. It is higher when `limit` is
    /// more than the index was calibrated on.
    pub fn over(self, limit: usize, catalog: &Catalog, facet: FacetKind) -> Result<Self> {
        let recall = self.of(catalog, facet)?;
        if limit <= MEASURED_HITS {
            return Ok(self);
        }
        let missed = (1.0 - recall) / (limit as f32 / MEASURED_HITS as f32).cbrt();
        Ok(Self(Some((1.0 - missed).min(HIGHEST_MEASURED).max(recall))))
    }

    /// How to search each segment's `facet`: by an index, or with `None` exactly.
    pub fn routes(self, catalog: &Catalog, facet: FacetKind) -> Result<Vec<Option<Route<'_>>>> {
        let recall = self.of(catalog, facet)?;
        let index = |ordinal| catalog.index_of(ordinal, facet).filter(|_| recall <= HIGHEST_MEASURED);
        (0..catalog.segments.len())
            .map(|ordinal| index(ordinal).map(|ivf| ivf.route(1.0 - recall)).transpose())
            .collect()
    }
}

/// The methods that every query over vectors has. Its `recall` field must be a `Recall`.
macro_rules! recall_methods {
    ($hit:ident, $default:literal) => {
        /// The share of the true best hits to find, on average, where an index saves time.
        /// Scores are true at any recall, and small files are searched exactly.
        #[doc = concat!("The default is ", $default, ".")]
        pub fn recall(self, recall: f32) -> Self {
            Self { recall: Recall(Some(recall)), ..self }
        }

        /// Finds the true best hits, whatever that costs: a recall of 1.
        pub fn exact(self) -> Self {
            Self { recall: Recall::EXACT, ..self }
        }

        /// Like [`run`](Self::run), and also says how the hits were found.
        pub fn run_with_plan(&self) -> Result<(Vec<$hit>, Plan)> {
            self.run_planned()
        }
    };
}

pub(super) use recall_methods;
