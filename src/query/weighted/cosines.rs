//! Lazily computed cosines between one query and the distinct vectors (*keys*) of one facet.

use crate::catalog::codes::{HIGHEST, RoundedQuery};
use crate::catalog::{Dictionary, Facet};
use crate::error::Result;
use crate::query::plan::Plan;

/// Scoring one vector costs about as much as scanning this many codes.
const CODES_PER_SCORE: usize = 16;
/// Slots in the sparse form's direct-mapped cache.
const REMEMBERED: usize = 512;

/// An upper bound (*ceiling*) on each key's cosine. It starts at 1, is tightened from the key's quantised
/// code, and is *settled* by computing the exact cosine.
pub(super) struct Cosines<'a> {
    facet: &'a Facet,
    query: Option<&'a [f32]>,
    values: Vec<f32>,
    knowledge: Knowledge,
    codes_scanned: usize,
    vectors_scored: usize,
}

enum Knowledge {
    /// Every key has a value.
    Dense {
        settled: Vec<bool>,
        /// How many more exact cosines to compute before scanning all the codes is cheaper. `None` once
        /// scanned.
        patience: Option<usize>,
    },
    /// Only recently used keys have a value.
    Sparse { rounded: RoundedQuery, looked_at: Vec<Look> },
}

#[derive(Clone, Copy)]
struct Look {
    key: u32,
    value: f32,
    is_settled: bool,
}

impl<'a> Cosines<'a> {
    /// Keeps a value for every key. Without a query, each is a constant that the caller weights by zero.
    pub fn dense(facet: &'a Facet, query: Option<&'a [f32]>) -> Self {
        let keys = query.map_or(0, |_| facet.vectors.len());
        let knowledge =
            Knowledge::Dense { settled: vec![false; keys], patience: Some(keys / CODES_PER_SCORE + 1) };
        Self { facet, query, values: vec![HIGHEST; keys], knowledge, codes_scanned: 0, vectors_scored: 0 }
    }

    /// For a query that will look at few of the keys.
    pub fn sparse(facet: &'a Facet, query: Option<&'a [f32]>) -> Self {
        let Some(vector) = query.filter(|_| facet.vectors.len() > REMEMBERED) else {
            return Self::dense(facet, query);
        };
        let looked_at = vec![Look { key: 0, value: 0.0, is_settled: true }; REMEMBERED];
        let knowledge = Knowledge::Sparse { rounded: RoundedQuery::new(vector), looked_at };
        Self { query, knowledge, ..Self::dense(facet, None) }
    }

    /// The key's ceiling in the dense table, with no code read. Any other key gets 1, so a corrupt key is not
    /// pruned, and fails when it is settled.
    #[inline]
    pub fn at(&self, key: u32) -> f32 {
        self.values.get(key as usize).copied().unwrap_or(HIGHEST)
    }

    /// Prefetches the codes that [`tighten`](Self::tighten) would read.
    #[inline]
    pub fn prefetch(&self, keys: &[u32]) {
        if let Knowledge::Sparse { rounded, .. } = &self.knowledge {
            keys.iter().for_each(|&key| self.facet.prefetch_code(key, rounded));
        }
    }

    /// The ceiling that the key's own code gives, or its cosine if that is known.
    #[inline]
    pub fn tighten(&mut self, key: u32) -> Result<f32> {
        let Knowledge::Sparse { rounded, looked_at } = &mut self.knowledge else { return Ok(self.at(key)) };
        let look = &mut looked_at[key as usize % REMEMBERED];
        if look.key != key {
            *look = Look { key, value: self.facet.ceiling_of(key, rounded)?, is_settled: false };
            self.codes_scanned += 1;
        }
        Ok(look.value)
    }

    /// The true cosine of `key`.
    #[inline]
    pub fn settle(&mut self, key: u32, dictionary: &Dictionary) -> Result<f32> {
        let (Some(query), index) = (self.query, key as usize) else { return Ok(HIGHEST) };
        let mut score = || {
            self.vectors_scored += 1;
            self.facet.cosine(index, query, dictionary)
        };
        match &mut self.knowledge {
            Knowledge::Sparse { looked_at, .. } => {
                let look = &mut looked_at[index % REMEMBERED];
                if look.key != key || !look.is_settled {
                    *look = Look { key, value: score()?, is_settled: true };
                }
                Ok(look.value)
            }
            Knowledge::Dense { settled, .. } if settled.get(index) == Some(&true) => Ok(self.values[index]),
            Knowledge::Dense { settled, patience } => {
                let cosine = score()?;
                (self.values[index], settled[index]) = (cosine, true);
                match patience {
                    Some(0) => self.scan()?,
                    Some(left) => *left -= 1,
                    None => {}
                }
                Ok(cosine)
            }
        }
    }

    /// Tightens every ceiling from the codes. It does nothing in the sparse form, or a second time.
    pub fn scan(&mut self) -> Result<()> {
        let (Some(query), Knowledge::Dense { settled, patience }) = (self.query, &mut self.knowledge) else {
            return Ok(());
        };
        if patience.take().is_some() {
            let mut ceilings = self.facet.ceilings(&RoundedQuery::new(query))?;
            if self.vectors_scored > 0 {
                for ((ceiling, &settled), &value) in ceilings.iter_mut().zip(&*settled).zip(&self.values) {
                    *ceiling = if settled { value } else { *ceiling };
                }
            }
            (self.codes_scanned, self.values) = (ceilings.len(), ceilings);
        }
        Ok(())
    }

    pub fn report(&self, plan: &mut Plan) {
        plan.codes_scanned += self.codes_scanned;
        plan.vectors_scored += self.vectors_scored;
    }
}
