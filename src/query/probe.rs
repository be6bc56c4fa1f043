//! What a query is compared by, and how that becomes a unit vector.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;

use crate::error::{Error, Result};
use crate::index::Catalog;
use crate::limits;
use crate::model::{Embedder, embed_all, embedder_required, vector};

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

impl<'q, const N: usize> From<&'q [f32; N]> for Probe<'q> {
    fn from(vector: &'q [f32; N]) -> Self {
        Self::Vector(vector)
    }
}

impl Probe<'_> {
    pub(super) fn is_empty_text(&self) -> bool {
        matches!(self, Self::Text(""))
    }
}

/// What a query runs against.
#[derive(Clone, Copy)]
pub struct Source<'s> {
    pub(crate) catalog: &'s Catalog,
    pub(crate) embedder: Option<&'s dyn Embedder>,
}

impl fmt::Debug for Source<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot").finish_non_exhaustive()
    }
}

/// The embeddings of a query's texts, or of a batch's.
#[derive(Default)]
pub struct Embeddings<'a>(HashMap<&'a str, Cow<'a, [f32]>>);

impl<'s> Source<'s> {
    /// Looks up the texts that the file has embedded, and embeds the rest in one call.
    pub(super) fn embed<'a>(self, probes: impl IntoIterator<Item = Probe<'a>>) -> Result<Embeddings<'a>>
    where
        's: 'a,
    {
        let (mut known, mut unknown) = (HashMap::new(), Vec::new());
        for probe in probes.into_iter().filter(|probe| !probe.is_empty_text()) {
            let Probe::Text(text) = probe else { continue };
            limits::check("the query", text.len(), "bytes", limits::TEXT_BYTES)?;
            match self.catalog.dictionary.embedding(text)? {
                Some(stored) => drop(known.insert(text, Cow::Borrowed(stored))),
                None => unknown.push(text),
            }
        }
        if !unknown.is_empty() && self.catalog.has_origin() {
            unknown.sort_unstable();
            unknown.dedup();
            let embedder = self.embedder.ok_or_else(|| embedder_required(self.catalog.embedder.as_ref()))?;
            known.extend(
                unknown.iter().copied().zip(embed_all(embedder, &unknown)?.into_iter().map(Cow::Owned)),
            );
        }
        Ok(Embeddings(known))
    }

    /// The unit vector of `probe`, which `place` names in errors.
    pub(super) fn resolve<'a>(
        self,
        probe: Probe<'a>,
        known: &'a Embeddings,
        place: &str,
    ) -> Result<Cow<'a, [f32]>> {
        match probe {
            Probe::Vector(given) => vector::unit(given, self.catalog.dictionary.dimension, place),
            Probe::Text("") => {
                Err(Error::invalid(place, "the text is empty, so there is nothing to compare"))
            }
            // Only a new file leaves texts unembedded, and it has nothing to compare them with.
            Probe::Text(text) => Ok(Cow::Borrowed(known.0.get(text).map_or(&[1.0], |vector| vector))),
        }
    }
}
