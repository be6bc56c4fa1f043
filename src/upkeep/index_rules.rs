//! Verifying an IVF index's invariants, which checksums cannot show.

use super::rule::require;
use crate::catalog::Catalog;
use crate::catalog::ivf::residuals::Encoder;
use crate::error::Result;
use crate::format::ivf::SLOTS;
use crate::format::segment::FacetKind;

/// Checks that the index of one facet, if there is one, has each vector once and with its own code.
pub(super) fn check_index(catalog: &Catalog, ordinal: usize, facet: FacetKind) -> Result<()> {
    let (Some(ivf), Some(facet)) = (catalog.index_of(ordinal, facet), catalog.segments[ordinal].facet(facet))
    else {
        return Ok(());
    };
    let efforts = ivf.efforts.all()?;
    let is_finite = |numbers: &[f32]| numbers.iter().all(|number| number.is_finite() && *number >= 0.0);
    let is_table = !efforts.is_empty() && efforts.is_sorted_by(|a, b| a.missed > b.missed);
    require(is_table && is_finite(bytemuck::cast_slice(efforts)), &ivf.efforts, "it is no table of efforts")?;
    require(is_finite(ivf.radii.all()?), &ivf.radii, "a radius is impossible")?;
    require(is_finite(ivf.scales.all()?), &ivf.scales, "a scale is impossible")?;
    let are_narrow = ivf.centres.all()?.as_flattened().iter().all(|&byte| byte < 128);
    require(are_narrow, &ivf.centres, "a number has more than seven bits")?;

    let mut unlisted: Vec<bool> = (0..=ivf.vectors).map(|key| key > 0).collect();
    for list in 0..ivf.lists.len() {
        let ((keys, blocks), centre) = (ivf.list(list)?, ivf.centre(list)?);
        let are_new = keys.iter().all(|&key| unlisted.get_mut(key as usize).is_some_and(std::mem::take));
        require(are_new && keys.is_sorted(), &ivf.keys, "a key is unknown, repeated or out of order")?;
        let mut encoder = Encoder::new(centre);
        let rows = encoder.block_rows();
        for (block, keys) in blocks.chunks(rows).zip(keys.chunks(SLOTS)) {
            let mut expected = vec![[0; SLOTS]; rows];
            for (slot, &key) in keys.iter().enumerate() {
                encoder.encode(
                    &catalog.dictionary.vector(*facet.vectors.get(key as usize)?)?,
                    &mut expected,
                    slot,
                );
            }
            require(expected == block, &ivf.blocks, "a code is not that of its vector")?;
        }
    }
    require(!unlisted.contains(&true), &ivf.lists, "a vector is in no list")
}
