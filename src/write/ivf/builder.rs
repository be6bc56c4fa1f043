//! Building the IVF index of one facet: training its lists by k-means, and writing them as a section.

use std::sync::Arc;

use super::calibration::{Layout, Shortlists};
use super::kmeans::Clustering;
use super::vectors::Vectors;
use crate::catalog::ivf::centres::{Centre, Centres, Point, Points};
use crate::catalog::ivf::residuals::Encoder;
use crate::catalog::{Dictionary, Segment};
use crate::error::Result;
use crate::format::ivf::{
    BLOCKS, CENTRE_SCALES, CENTRES, EFFORTS, LISTS, ListRow, RADII, SLOT_KEYS, SLOTS, kind,
};
use crate::format::segment::FacetKind;
use crate::kernel::signs::SignRow;
use crate::kernel::{COLUMNS, prefetch};
use crate::storage::{Section, SectionWriter};
use crate::threads;

/// Caps the cost of comparing with every centre, which each query and each indexed vector does.
const MOST_LISTS: usize = 4096;
/// A shorter list would be mostly the padding of its last block.
const SHORTEST_MEAN_LIST: usize = 64;
const SAMPLES_PER_LIST: usize = 48;
const TRIAL_QUERIES: usize = 512;
/// Lists are encoded in batches of about this many vectors, which bounds the memory.
const ENCODED_AT_ONCE: usize = 1 << 17;
/// Vectors are assigned to lists in batches of this many, between which the work can be stopped.
const ASSIGNED_AT_ONCE: usize = 1 << 17;
/// A lower limit on a list's radius, to allow for the rounding error of a quantised query.
const LEAST_RADIUS: f32 = 0.02;

/// Indexes a facet that has some hundreds of vectors or more, if the segment has that facet.
pub(in crate::write) fn write_index(
    out: &mut SectionWriter,
    segment: &Segment,
    facet: FacetKind,
    dictionary: &Dictionary,
) -> Result<Option<Arc<Section>>> {
    let Some(columns) = segment.facet(facet) else { return Ok(None) };
    let vectors = Vectors { ids: columns.vectors.all()?, dictionary };
    let count = vectors.ids.len() - 1;
    let lists = (2 * count.isqrt()).min(count / SHORTEST_MEAN_LIST).min(MOST_LISTS);

    let trials = TRIAL_QUERIES.min(count / 4);
    let drawn = draw(count, trials + lists * SAMPLES_PER_LIST);
    let (queries, sample) = drawn.split_at(trials);
    let sample = threads::try_map(sample, |&key| vectors.point(key));
    let clustering = Clustering::train(&sample?, lists, || out.check_interrupt())?;
    let (owners, shortlists) = assign(out, vectors, &clustering, queries)?;

    out.begin(kind(facet), segment.section.header().span)?;
    let centres = &clustering.centres;
    let radii = write_lists(out, vectors, centres, &owners)?;
    out.column(CENTRES, &centres.rows)?;
    out.column(CENTRE_SCALES, &centres.scales)?;
    out.column(RADII, &radii)?;
    out.column(
        EFFORTS,
        &Layout { vectors, centres, radii: &radii, owners: &owners }.efforts(queries, &shortlists)?,
    )?;
    out.finish().map(Some)
}

/// Up to `wanted` of the keys from 1 to `count`, in an order that looks random and is always the same.
fn draw(count: usize, wanted: usize) -> Vec<u32> {
    let (mut keys, mut state): (Vec<u32>, _) = ((1..=count as u32).collect(), 0u64);
    for place in 0..wanted.min(count) {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        keys.swap(place, place + (state >> 32) as usize % (count - place));
    }
    keys.truncate(wanted);
    keys
}

/// Assigns each key to its nearest list, numbered from 1. The same pass collects the nearest neighbours of
/// `queries`, for calibration.
fn assign(
    out: &mut SectionWriter,
    vectors: Vectors,
    clustering: &Clustering,
    queries: &[u32],
) -> Result<(Vec<u16>, Shortlists)> {
    let mut rounded = Centres::default();
    queries.iter().try_for_each(|&key| vectors.get(key).map(|query| rounded.push(&query)))?;
    let mut owners = vec![0; vectors.ids.len()];
    let share = owners.len().min(ASSIGNED_AT_ONCE).div_ceil(threads::count()).next_multiple_of(COLUMNS);
    let assign_share = |start: usize, owners: &mut [u16]| {
        let mut shortlists = Shortlists::new(queries.len());
        for (batch, owners) in owners.chunks_mut(COLUMNS).enumerate() {
            let first = (start + batch * COLUMNS) as u32;
            let points: Vec<Point> =
                (first..).take(owners.len()).map(|key| vectors.point(key)).collect::<Result<_>>()?;
            let points = Points::new(&points);
            owners.iter_mut().zip(clustering.nearest(&points)).for_each(|(owner, list)| *owner = list + 1);
            shortlists.consider(&rounded, &points, first);
        }
        Ok(shortlists)
    };
    let mut shortlists = Shortlists::new(queries.len());
    for (owners, start) in owners[1..].chunks_mut(ASSIGNED_AT_ONCE).zip((1..).step_by(ASSIGNED_AT_ONCE)) {
        out.check_interrupt()?;
        let shares = owners.chunks_mut(share).enumerate();
        let shares = threads::try_map(shares, |(index, owners)| assign_share(start + index * share, owners));
        shares?.into_iter().for_each(|share| shortlists.merge(share));
    }
    Ok((owners, shortlists))
}

/// Writes the blocks, their keys and where each list lies, and returns the lists' radii.
fn write_lists(
    out: &mut SectionWriter,
    vectors: Vectors,
    centres: &Centres,
    owners: &[u16],
) -> Result<Vec<f32>> {
    let mut members = vec![Vec::new(); centres.len()];
    (1..owners.len()).for_each(|key| members[usize::from(owners[key]) - 1].push(key as u32));
    let (mut radii, at_once) = (Vec::new(), (ENCODED_AT_ONCE * centres.len()).div_ceil(owners.len()));
    for batch in members.chunks(at_once) {
        let encode =
            |(index, keys): (usize, &Vec<u32>)| encode_list(vectors, centres.get(radii.len() + index), keys);
        for (blocks, radius) in threads::try_map(batch.iter().enumerate(), encode)? {
            out.write(&blocks)?;
            radii.push(radius);
        }
    }
    out.end_column(BLOCKS)?;
    let mut rows = Vec::with_capacity(members.len());
    for mut keys in members {
        let count = keys.len() as u32;
        keys.resize(keys.len().next_multiple_of(SLOTS), 0);
        rows.push(ListRow {
            first_block: (out.write(&keys)? / size_of::<[u32; SLOTS]>() as u64) as u32,
            count,
        });
    }
    out.end_column(SLOT_KEYS)?;
    out.column(LISTS, &rows).map(|()| radii)
}

fn encode_list(vectors: Vectors, centre: Centre, keys: &[u32]) -> Result<(Vec<SignRow>, f32)> {
    let (mut encoder, mut squares) = (Encoder::new(centre), 0.0);
    let rows = encoder.block_rows();
    let mut blocks = vec![SignRow::default(); keys.len().div_ceil(SLOTS) * rows];
    keys.iter().for_each(|&key| vectors.dictionary.prefetch_vector_entry(vectors.ids[key as usize]));
    for (block, keys) in blocks.chunks_mut(rows).zip(keys.chunks(SLOTS)) {
        let members: Vec<_> = keys.iter().map(|&key| vectors.get(key)).collect::<Result<_>>()?;
        for (slot, vector) in members.iter().enumerate() {
            members.get(slot + 1).into_iter().for_each(|next| prefetch(next));
            squares += encoder.encode(vector, block, slot);
        }
    }
    Ok((blocks, (squares / keys.len().max(1) as f32).sqrt().max(LEAST_RADIUS)))
}
