//! What a query is compared by, and how that becomes a unit vector.

use std::borrow::Cow;

use crate::catalog::{Embedding, Embeddings, Source};
use crate::error::{Error, Result};
use crate::types::vector;

/// A text to embed or a ready vector. Strings and `f32` slices convert into it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Probe<'q> {
    /// A text. One that the file has embedded before costs no call to the embedder.
    Text(&'q str),
    /// A vector of the file's dimension and of any length but zero.
    Vector(&'q [f32]),
}

macro_rules! probe_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl<'q> From<&'q $source> for Probe<'q> {
            fn from(value: &'q $source) -> Self {
                Self::$variant(value)
            }
        }
    )*};
}

probe_from!(str => Text, String => Text, [f32] => Vector, Vec<f32> => Vector);

impl<'q> From<&'q Cow<'_, [f32]>> for Probe<'q> {
    fn from(vector: &'q Cow<'_, [f32]>) -> Self {
        Self::Vector(vector)
    }
}

impl<'q, const N: usize> From<&'q [f32; N]> for Probe<'q> {
    fn from(vector: &'q [f32; N]) -> Self {
        Self::Vector(vector)
    }
}

impl<'q> Probe<'q> {
    pub(crate) fn text(self) -> Option<&'q str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }
}

impl<'s> Source<'s> {
    /// The unit vector of `probe`, which `place` names in errors.
    pub(super) fn resolve<'a>(
        self,
        probe: Probe<'a>,
        known: &'a Embeddings,
        place: &str,
    ) -> Result<Cow<'a, [f32]>>
    where
        's: 'a,
    {
        match probe {
            Probe::Vector(given) => vector::unit(given, self.catalog.dictionary.dimension, place),
            Probe::Text("") => {
                Err(Error::invalid(place, "the text is empty, so there is nothing to compare"))
            }
            Probe::Text(text) => match known.get(text) {
                Some(Embedding::Stored(id)) => self.catalog.union().vector(*id),
                Some(Embedding::Fresh(vector)) => Ok(Cow::Borrowed(vector)),
                // Only a new file with no embedder gets here. It has no vectors, so any placeholder will do.
                None => Ok(Cow::Borrowed(&[1.0])),
            },
        }
    }
}
