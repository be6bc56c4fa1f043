//! A facet's vectors, by key.

use std::borrow::Cow;

use crate::catalog::Dictionary;
use crate::catalog::ivf::centres::Point;
use crate::error::Result;
use crate::kernel::dot;

#[derive(Clone, Copy)]
pub(super) struct Vectors<'a> {
    pub ids: &'a [u32],
    pub dictionary: &'a Dictionary,
}

impl<'a> Vectors<'a> {
    pub fn get(self, key: u32) -> Result<Cow<'a, [f32]>> {
        self.dictionary.vector(self.ids[key as usize])
    }

    /// The vector of `key`, quantised for clustering. Every indexed vector passes here, so this is where its
    /// length is checked.
    pub fn point(self, key: u32) -> Result<Point> {
        let vector = self.get(key)?;
        if !(0.99..1.01).contains(&dot(&vector, &vector)) {
            return Err(self.dictionary.corrupt("a vector is not of unit length"));
        }
        Ok(Point::new(&vector))
    }
}
