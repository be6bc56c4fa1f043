//! A column of the file, or its like in memory.

use std::ops::Range;

use bytemuck::Pod;

use crate::error::{Error, Result};
use crate::storage::Column;

pub(crate) enum Array<T> {
    Stored(Column<T>),
    Built(Vec<T>),
}

impl<T: Pod> Array<T> {
    #[inline]
    pub fn len(&self) -> usize {
        match self {
            Self::Stored(column) => column.len(),
            Self::Built(rows) => rows.len(),
        }
    }

    #[inline]
    pub fn slice(&self, range: Range<usize>) -> Result<&[T]> {
        match self {
            Self::Stored(column) => column.slice(range),
            Self::Built(rows) => rows.get(range).ok_or_else(|| self.malformed()),
        }
    }

    pub fn all(&self) -> Result<&[T]> {
        self.slice(0..self.len())
    }

    /// The first index for which `is_before` is false. Only the blocks that the search meets are checked.
    pub fn partition_point(&self, is_before: impl Fn(&T) -> bool) -> Result<usize> {
        match self {
            Self::Stored(column) => column.partition_point(|row| Ok(is_before(row))),
            Self::Built(rows) => Ok(rows.partition_point(is_before)),
        }
    }

    pub fn bytes(&self) -> Result<&[u8]> {
        self.all().map(bytemuck::cast_slice)
    }

    #[cold]
    pub fn malformed(&self) -> Error {
        const PROBLEM: &str = "a list is malformed";
        match self {
            Self::Stored(column) => column.corrupt(PROBLEM),
            Self::Built(_) => Error::corrupt(0, PROBLEM),
        }
    }
}
