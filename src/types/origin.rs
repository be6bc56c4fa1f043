//! Where a copied vector came from, so that it cannot pass into the file of another model.

use std::sync::Arc;

use super::{EmbedderId, Input};
use crate::error::{Error, Result};

/// Set on the supplied vectors of an episode that is copied out of a file.
#[derive(Clone, Debug, Default)]
pub(crate) struct Origin(Option<Stamp>);

#[derive(Clone, Debug)]
struct Stamp {
    model: Arc<Option<EmbedderId>>,
    /// Of the vector. Its field is public, and a caller may have put another there since.
    checksum: u32,
}

/// It is no part of an episode's content.
impl PartialEq for Origin {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

fn checksum(vector: &[f32]) -> u32 {
    crc32fast::hash(bytemuck::cast_slice(vector))
}

impl Input {
    /// Records that its vector, if it has one, comes from a file of this `model`, or of none.
    pub(super) fn stamp(&mut self, model: &Arc<Option<EmbedderId>>) {
        let stamp = |vector| Stamp { model: model.clone(), checksum: checksum(vector) };
        self.origin = Origin(self.vector.as_deref().map(stamp));
    }

    /// If its vector was copied out of a file, that file's model.
    pub(crate) fn copied_from(&self) -> Option<&Option<EmbedderId>> {
        let (stamp, vector) = (self.origin.0.as_ref()?, self.vector.as_ref()?);
        (stamp.checksum == checksum(vector)).then_some(&*stamp.model)
    }
}

/// Refuses vectors of episode `id` that were copied out of a file whose model is not `model`.
pub(crate) fn check_origins<'a>(
    id: &str,
    inputs: impl Iterator<Item = &'a Input>,
    model: Option<&EmbedderId>,
) -> Result<()> {
    for origin in inputs.filter_map(Input::copied_from) {
        if let Err(Error::EmbedderMismatch { file, given }) = super::check_embedder(model, origin.as_ref()) {
            let given = format!("{given}, which the vectors of episode {id:?} were copied from");
            return Err(Error::EmbedderMismatch { file, given });
        }
    }
    Ok(())
}
