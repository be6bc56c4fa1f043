//! Listing a segment's records in order of arrival, of time and of outcome.

use crate::catalog::Segment;
use crate::error::Result;
use crate::format::lists::{Order, float_order};
use crate::format::segment::{DELETED, RecordRow, unpack_number};

/// What a record is sorted by, before its serial number. For the time, it must be its episode's first.
pub(crate) fn sort_key(segment: &Segment, row: &RecordRow, order: Order) -> Result<Option<u64>> {
    let number = match (order, unpack_number(row.start_time)) {
        (Order::Added, _) => Some(0.0),
        (Order::Outcome, _) => unpack_number(row.outcome),
        (Order::Time, None) if row.row_count > 0 => segment.times.get(row.first_row as usize)?,
        (Order::Time, start) => start,
    };
    // Adding zero turns -0 into 0, so that the two tie.
    Ok(number.map(|number| float_order(number + 0.0)))
}

pub(crate) fn list_order(segment: &Segment, order: Order) -> Result<Vec<u32>> {
    let mut places = Vec::with_capacity(segment.records.len());
    for (row, index) in segment.all_rows().zip(0u32..) {
        let row = row?;
        if row.flags & DELETED == 0 && (order != Order::Time || row.first_step == 0) {
            let key = sort_key(segment, row, order)?;
            places.push((key.is_none(), key, row.serial, index));
        }
    }
    places.sort_unstable();
    Ok(places.into_iter().map(|(.., index)| index).collect())
}
