//! The inverted-file index: k-means lists of one facet's vectors, scanned through one-bit codes.

pub(crate) mod centres;
mod far;
mod lists;
pub(crate) mod residuals;

pub(crate) use far::Spread;
pub(crate) use lists::{Ivf, IvfQuery, Route};
