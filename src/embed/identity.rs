//! A model's fingerprint and name.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_128;

use super::settings::{Encoding, Settings};
use super::windows::WINDOW_RULE;
use crate::EmbedderId;

/// The model used unless another is chosen. Without a revision, this name means one pinned commit.
pub const DEFAULT_MODEL: &str = crate::types::DEFAULT_MODEL;
pub(super) const DEFAULT_FINGERPRINT: &str = "61cba0b6cc834919dbf77d8a4935d473";

/// A hash of everything that decides a model's vectors. Databases store it, so what is added, and
/// in what order, is as fixed as the file format.
#[derive(Clone)]
pub(super) struct Fingerprint(XxHash3_128);

impl Fingerprint {
    pub fn new(settings: &Settings) -> Self {
        let Settings { shape, pooling, window, lowercase, .. } = *settings;
        let mut fingerprint = Self(XxHash3_128::new());
        fingerprint.add(b"bert");
        fingerprint.add(&shape.layer_norm_eps.to_le_bytes());
        // The other sizes show in the lengths of the tensors.
        let numbers =
            [shape.hidden_size, shape.num_attention_heads, pooling as usize, window, lowercase.into()];
        for number in numbers.into_iter().chain(WINDOW_RULE) {
            fingerprint.add(&(number as u64).to_le_bytes());
        }
        fingerprint
    }

    pub fn add(&mut self, bytes: &[u8]) {
        self.0.write(&(bytes.len() as u64).to_le_bytes());
        self.0.write(bytes);
    }

    /// The model's id, with a generic name unless it is the default model. A generic name is never a valid
    /// hub name, so nothing tries to download it.
    pub fn to_id(&self, settings: &Settings, encoding: &Encoding) -> EmbedderId {
        let mut whole = self.clone();
        if *encoding != Encoding::default() {
            whole.add(encoding.prompt.as_bytes());
            whole.add(&[encoding.excludes_prompt.into()]);
            whole.add(&(encoding.truncated.unwrap_or(0) as u64).to_le_bytes());
        }
        let fingerprint = format!("{:032x}", whole.0.finish_128());
        let name = if fingerprint == DEFAULT_FINGERPRINT {
            DEFAULT_MODEL.to_owned()
        } else {
            format!("local {}-layer BERT model", settings.shape.num_hidden_layers)
        };
        EmbedderId::new(name, fingerprint, encoding.truncated.unwrap_or(settings.shape.hidden_size))
            .with_stand_in()
    }
}

/// Where on the hub a model came from. A fetched folder keeps this beside the model's own files.
#[derive(Deserialize, Serialize)]
pub(super) struct Origin {
    pub name: String,
    pub fingerprint: String,
}

impl Origin {
    pub const FILE: &str = "episodb_origin.json";

    /// Only the name depends on this file, so a folder without a readable one still loads.
    pub fn read(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(folder.join(Self::FILE)).ok()?).ok()
    }

    /// Gives `id` the hub name, unless the model has been changed since, or is the default one.
    pub fn rename(self, id: EmbedderId) -> EmbedderId {
        if self.fingerprint == id.fingerprint() && self.fingerprint != DEFAULT_FINGERPRINT {
            EmbedderId::new(self.name, self.fingerprint, id.dimension()).with_stand_in()
        } else {
            id
        }
    }
}
