//! Building one facet (vector field) of a segment. Each distinct vector gets a *key*, a list of the rows that
//! have it, and a quantised code.

use crate::catalog::Dictionary;
use crate::catalog::codes::{self, Fit};
use crate::error::Result;
use crate::format::dictionary::{ABSENT, VectorId};
use crate::format::segment::FacetTags;
use crate::kernel::CodeGroup;
use crate::storage::SectionWriter;
use crate::threads;

/// With fewer vectors than this, scoring them all costs less than having codes.
const FEWEST_CODED: usize = 8;
/// The number of columns for codes: the codes, their scales and their angles.
const CODE_COLUMNS: usize = 3;
/// The number of columns for keys: each row's key, each key's vector, and two that list each key's rows.
const KEY_COLUMNS: usize = 4;
/// Vectors encoded at a time. A full batch is worth spreading over threads.
const BATCH: usize = 4096;

pub(super) struct FacetWriter {
    tags: FacetTags,
    /// Ascending, so that neighbouring keys have their vectors near each other.
    vectors: Vec<VectorId>,
    keys: Vec<u32>,
}

impl FacetWriter {
    /// A facet with the vector of each row, and `extra` ones that need a key though no row has them.
    pub fn new(tags: FacetTags, rows: Vec<VectorId>, extra: impl IntoIterator<Item = VectorId>) -> Self {
        let mut vectors: Vec<VectorId> = rows.iter().copied().chain(extra).chain([ABSENT]).collect();
        vectors.sort_unstable();
        vectors.dedup();
        let mut facet = Self { tags, vectors, keys: Vec::new() };
        facet.keys = rows.into_iter().map(|vector| facet.key_of(vector)).collect();
        facet
    }

    pub fn key_of(&self, vector: VectorId) -> u32 {
        self.vectors.partition_point(|&other| other < vector) as u32
    }

    /// Writes the columns that say which vector each row has.
    pub fn write_keys(&self, out: &mut SectionWriter) -> Result<()> {
        out.column(self.tags.keys, &self.keys)?;
        out.column(self.tags.vectors, &self.vectors)
    }

    /// Writes the columns that say which rows each vector has.
    pub fn write_occurrences(&self, out: &mut SectionWriter) -> Result<()> {
        let mut starts = vec![0u32; self.vectors.len() + 1];
        self.keys.iter().for_each(|&key| starts[key as usize + 1] += 1);
        (1..starts.len()).for_each(|key| starts[key] += starts[key - 1]);
        out.column(self.tags.starts, &starts)?;
        let mut rows = vec![0u32; self.keys.len()];
        for (row, &key) in self.keys.iter().enumerate() {
            let next = &mut starts[key as usize];
            rows[*next as usize] = row as u32;
            *next += 1;
        }
        out.column(self.tags.rows, &rows)
    }

    /// How many columns it writes at most.
    pub fn columns(&self) -> usize {
        KEY_COLUMNS + usize::from(self.is_coded()) * CODE_COLUMNS
    }

    fn is_coded(&self) -> bool {
        self.vectors.len() > FEWEST_CODED
    }

    pub fn write_codes(&self, out: &mut SectionWriter, dictionary: &Dictionary) -> Result<()> {
        let vectors = &self.vectors[1..];
        let Some(dimension) = dictionary.dimension.filter(|_| self.is_coded() && !dictionary.is_reduced)
        else {
            return Ok(());
        };
        let groups = codes::groups(dimension);
        let mut fits: Vec<Fit> = Vec::with_capacity(vectors.len());
        for batch in vectors.chunks(BATCH) {
            let mut codes = vec![CodeGroup::default(); batch.len() * groups];
            let encode =
                |(code, &id): (&mut [CodeGroup], &VectorId)| Ok(codes::encode(&dictionary.vector(id)?, code));
            let encoded = threads::map_if(batch.len() == BATCH, codes.chunks_mut(groups).zip(batch), encode);
            fits.extend(encoded.into_iter().collect::<Result<Vec<Fit>>>()?);
            out.write(&codes)?;
        }
        out.end_column(self.tags.codes)?;
        out.column(self.tags.scales, &fits.iter().map(|fit| fit.scale).collect::<Vec<_>>())?;
        out.column(self.tags.angles, &fits.iter().map(|fit| fit.angle).collect::<Vec<_>>())
    }
}
