//! One IVF index section, and how a query chooses and scans its lists (clusters).

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::centres::{Centre, Point};
use super::far::{FAR_RADII, FarEffort, NEAR_RADII, Spread, cosine_at};
use super::residuals::{SignQuery, block_rows};
use crate::catalog::codes::groups;
use crate::error::Result;
use crate::format::ivf::{
    BLOCKS, CENTRE_SCALES, CENTRES, EFFORTS, Effort, LISTS, ListRow, RADII, SLOT_KEYS, SLOTS, WIDEST,
};
use crate::format::segment::FacetKind;
use crate::kernel::signs::SignRow;
use crate::kernel::{ByteGroup, GROUP, dot, with_widest_vectors};
use crate::storage::{Column, Section};

const PREFETCHED_ROWS: usize = 64;

pub(crate) struct Ivf {
    pub section: Arc<Section>,
    pub facet: FacetKind,
    pub lists: Column<ListRow>,
    pub centres: Column<ByteGroup>,
    pub scales: Column<f32>,
    pub radii: Column<f32>,
    pub blocks: Column<SignRow>,
    pub keys: Column<u32>,
    pub efforts: Column<Effort>,
    /// How many vectors the lists hold in all.
    pub vectors: usize,
    /// The groups in a centre.
    groups: usize,
    list_of_key: OnceLock<Box<[u16]>>,
}

/// A unit query, in the forms that indexes take, each made when it is first needed.
pub(crate) struct IvfQuery<'q> {
    vector: &'q [f32],
    point: OnceCell<Point>,
    signs: OnceCell<SignQuery>,
}

impl<'q> IvfQuery<'q> {
    pub fn new(vector: &'q [f32]) -> Self {
        Self { vector, point: OnceCell::new(), signs: OnceCell::new() }
    }
}

/// An index, with the search parameters for one target recall.
#[derive(Clone, Copy)]
pub(crate) struct Route<'s> {
    pub ivf: &'s Ivf,
    pub effort: Effort,
    pub far: FarEffort,
}

impl Ivf {
    /// Opens the index of a facet that has `keys` keys.
    pub fn open(section: &Arc<Section>, facet: FacetKind, keys: usize, dimension: usize) -> Result<Self> {
        let (lists, groups) = (section.column::<ListRow>(LISTS)?, groups(dimension));
        if !(1..=WIDEST).contains(&dimension) || lists.is_empty() {
            return Err(section.corrupt("it has no lists, or the dimension allows no index"));
        }
        Ok(Self {
            section: section.clone(),
            facet,
            centres: section.column(CENTRES)?.expect_len(lists.len() * groups)?,
            scales: section.column(CENTRE_SCALES)?.expect_len(lists.len())?,
            radii: section.column(RADII)?.expect_len(lists.len())?,
            blocks: section.column(BLOCKS)?,
            keys: section.column(SLOT_KEYS)?,
            efforts: section.column(EFFORTS)?,
            vectors: keys.saturating_sub(1),
            lists,
            groups,
            list_of_key: OnceLock::new(),
        })
    }

    /// Interpolates the search parameters that miss at most the share `missed` of the true neighbours.
    pub fn route(&self, missed: f32) -> Result<Route<'_>> {
        let efforts = self.efforts.all()?;
        let harder =
            efforts.partition_point(|effort| effort.missed > missed).min(efforts.len().saturating_sub(1));
        let (easier, harder) = (self.efforts.get(harder.saturating_sub(1))?, self.efforts.get(harder)?);
        let share = ((easier.missed - missed) / (easier.missed - harder.missed)).min(1.0);
        let between =
            |part: fn(&Effort) -> f32| part(easier) + share.max(0.0) * (part(harder) - part(easier));
        let effort = Effort {
            missed,
            reach: between(|effort| effort.reach),
            margin: between(|effort| effort.margin),
            probes: between(|effort| effort.probes),
        };
        Ok(Route { ivf: self, effort, far: FarEffort::new(missed, self.vectors) })
    }

    pub fn centre(&self, list: usize) -> Result<Centre<'_>> {
        let row = self.centres.slice(list * self.groups..(list + 1) * self.groups)?;
        Ok(Centre { row, scale: *self.scales.get(list)? })
    }

    /// The list that each key is in, or a number past the last. It is worked out when it is first needed.
    pub fn list_of_key(&self) -> Result<&[u16]> {
        if let Some(known) = self.list_of_key.get() {
            return Ok(known);
        }
        let mut lists = vec![u16::MAX; self.vectors + 1];
        for list in (0..u16::MAX).take(self.lists.len()) {
            for &key in self.keys_of(list.into())?.0 {
                lists.get_mut(key as usize).into_iter().for_each(|place| *place = list);
            }
        }
        Ok(self.list_of_key.get_or_init(|| lists.into()))
    }

    /// Prefetches the start of a list. The scan prefetches the rest itself.
    pub fn prefetch_list(&self, list: usize) {
        if let Ok(&ListRow { first_block, .. }) = self.lists.get(list) {
            self.blocks.prefetch(first_block as usize * block_rows(self.groups * GROUP), PREFETCHED_ROWS);
        }
    }

    /// The keys of a list, and the blocks that hold their codes.
    pub fn list(&self, list: usize) -> Result<(&[u32], &[SignRow])> {
        let ((keys, blocks), rows) = (self.keys_of(list)?, block_rows(self.groups * GROUP));
        Ok((keys, self.blocks.slice(blocks.start * rows..blocks.end * rows)?))
    }

    /// The keys of a list, and which blocks it has.
    fn keys_of(&self, list: usize) -> Result<(&[u32], Range<usize>)> {
        let ListRow { first_block, count } = *self.lists.get(list)?;
        let (first, end) = (first_block as usize, first_block as usize + (count as usize).div_ceil(SLOTS));
        // Refusing lists that overlap keeps a scan of them all linear, even in a forged file.
        if list + 1 < self.lists.len() && self.lists.get(list + 1)?.first_block as usize != end {
            return Err(self.lists.corrupt("a list is out of place"));
        }
        Ok((self.keys.run(first as u64 * SLOTS as u64, count)?, first..end))
    }
}

impl<'s> Route<'s> {
    /// For each list, a likely upper bound on the query's cosine with its members. It may be over 1.
    pub fn list_ceilings(&self, query: &IvfQuery) -> Result<Vec<f32>> {
        self.list_ceilings_for(query, Spread::default())
    }

    /// The list ceilings, allowing for the `spread` of cosines that was measured on some of the lists.
    pub fn list_ceilings_for(&self, query: &IvfQuery, spread: Spread) -> Result<Vec<f32>> {
        let (ivf, mut ceilings) = (self.ivf, vec![0.0; self.ivf.lists.len()]);
        let point = query.point.get_or_init(|| Point::new(query.vector));
        point.dots(ivf.centres.all()?, ivf.scales.all()?, &mut ceilings);
        let (radii, reach) = (ivf.radii.all()?, self.effort.reach);
        let far_reach = self.far.deviations * spread.per_radius(query.vector.len());
        with_widest_vectors(
            #[inline(always)]
            || {
                for (ceiling, &radius) in ceilings.iter_mut().zip(radii) {
                    let far = (*ceiling + far_reach * radius).min(cosine_at(NEAR_RADII * radius));
                    let raised = (*ceiling + reach * radius).max(far);
                    // Only a forged file produces a number that is not finite.
                    *ceiling = if raised.is_finite() { raised } else { 0.0 };
                }
            },
        );
        Ok(ceilings)
    }

    /// A query whose hits have cosines below this is far from the vectors.
    pub fn far_cosine(&self) -> Result<f32> {
        let radii = self.ivf.radii.all()?;
        Ok(cosine_at(FAR_RADII * (dot(radii, radii) / radii.len() as f32).sqrt()))
    }

    /// The keys of a list, each with a number that its cosine with the query is unlikely to exceed.
    pub fn scan(&self, query: &IvfQuery, list: usize) -> Result<(&'s [u32], Vec<f32>)> {
        self.scan_and_measure(query, list, None)
    }

    /// Scans a list as `scan` does, and also adds its estimates to `spread`.
    pub fn scan_and_measure(
        &self,
        query: &IvfQuery,
        list: usize,
        spread: Option<&mut Spread>,
    ) -> Result<(&'s [u32], Vec<f32>)> {
        let (keys, blocks) = self.ivf.list(list)?;
        let signs = query.signs.get_or_init(|| SignQuery::new(query.vector));
        let (standing, radius) = (signs.standing(self.ivf.centre(list)?), *self.ivf.radii.get(list)?);
        // Widen the margin with distance from the centre: the estimates' errors grow, but the gaps between
        // the best cosines do not.
        let margin = (self.effort.margin * standing.distance / radius).min(self.far.margin);
        let mut ceilings = signs.ceilings(standing, margin.max(self.effort.margin), blocks);
        ceilings.truncate(keys.len());
        if let Some(spread) = spread {
            spread.add(&ceilings, radius, standing.error_per_radius(signs.width()));
        }
        Ok((keys, ceilings))
    }
}
