//! What is known so far of one query's cosines with one facet's vectors.

use crate::error::Result;
use crate::index::codes::{HIGHEST, RoundedQuery};
use crate::index::{Dictionary, Facet};

/// Scoring one vector costs about as much as scanning this many codes.
const CODES_PER_SCORE: usize = 16;

/// A ceiling for each key, which falls when the codes are scanned and becomes the true cosine when
/// the key is settled.
pub(super) struct Cosines<'a> {
    facet: &'a Facet,
    query: Option<&'a [f32]>,
    values: Vec<f32>,
    settled: Vec<bool>,
    /// How many more keys may be settled before a scan would have been cheaper. None once scanned.
    patience: Option<usize>,
}

impl<'a> Cosines<'a> {
    /// Without a query, every value is a constant that the caller weighs by zero.
    pub fn unscanned(facet: &'a Facet, query: Option<&'a [f32]>) -> Self {
        let keys = query.map_or(0, |_| facet.vectors.len());
        let patience = Some(keys / CODES_PER_SCORE + 1);
        Self { facet, query, values: vec![HIGHEST; keys], settled: vec![false; keys], patience }
    }

    pub fn scanned(
        facet: &'a Facet,
        query: Option<&'a [f32]>,
        rounded: Option<&RoundedQuery>,
    ) -> Result<Self> {
        let values = rounded.map(|rounded| facet.ceilings(rounded)).transpose()?.unwrap_or_default();
        Ok(Self { facet, query, settled: vec![false; values.len()], values, patience: None })
    }

    /// A key that is out of range gets the highest ceiling, so that it is settled and refused.
    #[inline]
    pub fn at(&self, key: u32) -> f32 {
        self.values.get(key as usize).copied().unwrap_or(HIGHEST)
    }

    /// Makes the value of `key` its true cosine. Returns false if it already was.
    #[inline]
    pub fn settle(&mut self, key: u32, dictionary: &Dictionary) -> Result<bool> {
        let key = key as usize;
        let Some(query) = self.query.filter(|_| self.settled.get(key) != Some(&true)) else {
            return Ok(false);
        };
        let cosine = self.facet.cosine(key, query, dictionary)?;
        (self.values[key], self.settled[key]) = (cosine, true);
        if self.patience == Some(0) {
            self.scan()?;
        }
        self.patience = self.patience.and_then(|left| left.checked_sub(1));
        Ok(true)
    }

    /// Lowers the ceilings to what the codes say, unless that has been done.
    pub fn scan(&mut self) -> Result<()> {
        let (Some(query), Some(_)) = (self.query, self.patience.take()) else { return Ok(()) };
        let ceilings = self.facet.ceilings(&RoundedQuery::new(query))?;
        for ((value, &settled), ceiling) in self.values.iter_mut().zip(&self.settled).zip(ceilings) {
            *value = if settled { *value } else { ceiling };
        }
        Ok(())
    }
}
