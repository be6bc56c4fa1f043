//! A read-only file that is a caller's buffer.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Bytes, File, copy_out};
use crate::error::{Error, Result};

pub(crate) struct Image(Arc<Cow<'static, [u8]>>);

impl Image {
    pub fn new(bytes: Cow<'static, [u8]>) -> Self {
        Self(Arc::new(bytes))
    }
}

impl File for Image {
    fn size(&self) -> Result<u64> {
        Ok(self.0.len() as u64)
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<bool> {
        Ok(copy_out(&self.0, offset, buffer))
    }

    fn view(&self, offset: u64, length: usize) -> Result<Option<Bytes>> {
        Bytes::share(&self.0, offset, length).map_or_else(|| Bytes::read(self, offset, length), Ok).map(Some)
    }

    fn write_at(&self, _: u64, _: &[u8]) -> Result<()> {
        Err(Error::ReadOnly)
    }

    fn truncate(&self, _: u64) -> Result<()> {
        Err(Error::ReadOnly)
    }

    fn sync(&self) -> Result<()> {
        Err(Error::ReadOnly)
    }

    fn try_lock(&self) -> Result<bool> {
        Err(Error::ReadOnly)
    }

    fn unlock(&self) {}

    fn is_replaced(&self) -> Result<bool> {
        Ok(false)
    }
}
