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
