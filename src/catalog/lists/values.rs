//! Listing a segment's records by the values in their metadata.

use std::ops::{Bound, Range, RangeBounds};
use std::sync::Arc;

use super::array::Array;
use crate::catalog::Segment;
use crate::error::Result;
use crate::format::dictionary::TextId;
use crate::format::lists::{VALUE_RECORDS, VALUE_STARTS, VALUES, value_order};
use crate::format::section::Tag;
use crate::format::segment::{FLOAT_VALUE, INTEGER_VALUE, MetadataRow};
use crate::storage::{Column, Section};

/// The lists lie in the order of their values, so a range of values is one range of *places* in `records`.
pub(crate) struct ValueLists {
    values: Array<MetadataRow>,
    starts: Array<u32>,
    records: Array<u32>,
}

impl ValueLists {
    pub fn open(section: &Arc<Section>) -> Result<Self> {
        let values: Column<MetadataRow> = section.column(VALUES)?;
        Ok(Self {
            starts: Array::Stored(section.column(VALUE_STARTS)?.expect_len(values.len() + 1)?),
            records: Array::Stored(section.column(VALUE_RECORDS)?),
            values: Array::Stored(values),
        })
    }

    pub fn build(segment: &Segment) -> Result<Self> {
        let mut uses = Vec::with_capacity(segment.metadata.len());
        for (record, index) in segment.all_rows().zip(0u32..) {
            let record = record?;
            let rows = segment.metadata.run(record.metadata_start, record.metadata_count)?;
            uses.extend(rows.iter().map(|&row| (row, index)));
        }
        uses.sort_unstable_by_key(|(row, index)| (value_order(row), *index));
        let (mut values, mut starts, mut records) = (Vec::new(), vec![0], Vec::with_capacity(uses.len()));
        for same in uses.chunk_by(|a, b| a.0 == b.0) {
            values.push(same[0].0);
            records.extend(same.iter().map(|&(_, index)| index));
            starts.push(records.len() as u32);
        }
        Ok(Self {
            values: Array::Built(values),
            starts: Array::Built(starts),
            records: Array::Built(records),
        })
    }

    pub fn columns(&self) -> Result<Vec<(Tag, &[u8])>> {
        Ok(vec![
            (VALUES, self.values.bytes()?),
            (VALUE_STARTS, self.starts.bytes()?),
            (VALUE_RECORDS, self.records.bytes()?),
        ])
    }

    /// The places of the records whose `key` is a text or a boolean, as `kind` says, with its bits in `range`.
    pub fn places_of(&self, key: TextId, kind: u32, range: impl RangeBounds<u64>) -> Result<Range<usize>> {
        self.between(key, kind, &range, |bits| bits)
    }

    /// The places of the records whose `key` is an integer in `range`, and of those where it is a float.
    pub fn places_of_numbers(&self, key: TextId, range: impl RangeBounds<f64>) -> Result<[Range<usize>; 2]> {
        Ok([
            self.between(key, INTEGER_VALUE, &range, |bits| bits.cast_signed() as f64)?,
            self.between(key, FLOAT_VALUE, &range, f64::from_bits)?,
        ])
    }

    fn between<T: PartialOrd>(
        &self,
        key: TextId,
        kind: u32,
        range: &impl RangeBounds<T>,
        read: impl Fn(u64) -> T,
    ) -> Result<Range<usize>> {
        let (from, until) = ((range.start_bound(), Bound::Unbounded), (Bound::Unbounded, range.end_bound()));
        let first_that_is_not = |is_before: &dyn Fn(T) -> bool| {
            let list = self.values.partition_point(|row| {
                (row.key, row.kind) < (key, kind)
                    || (row.key, row.kind) == (key, kind) && is_before(read(row.value))
            })?;
            self.starts.slice(list..list + 1).map(|start| start[0] as usize)
        };
        let start = first_that_is_not(&|value| !RangeBounds::<T>::contains(&from, &value))?;
        Ok(start..first_that_is_not(&|value| RangeBounds::<T>::contains(&until, &value))?.max(start))
    }

    /// The indexes of the records at `places`, ascending and distinct.
    pub fn records_at(&self, places: &[Range<usize>]) -> Result<Vec<u32>> {
        let mut indexes = Vec::new();
        for places in places {
            indexes.extend(self.records.slice(places.clone())?);
        }
        indexes.sort_unstable();
        indexes.dedup();
        Ok(indexes)
    }
}
