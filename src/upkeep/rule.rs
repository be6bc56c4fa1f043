//! Reporting a broken rule of the format as damage to a column.

use crate::error::Result;
use crate::storage::Column;

pub(super) fn require<T: bytemuck::Pod>(holds: bool, column: &Column<T>, problem: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(column.corrupt(problem)) }
}
