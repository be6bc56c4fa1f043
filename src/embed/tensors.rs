//! Finds weights in a safetensors file, and presents them all as `f32`.

use std::ops::Range;
use std::sync::Arc;

use half::{bf16, f16};
use safetensors::tensor::Metadata;
use safetensors::{Dtype, SafeTensors};

use super::ModelError;
use super::files::{Bytes, WEIGHTS};
use super::identity::Fingerprint;

/// A little-endian `f32`. Needing no alignment, weights are used in place rather than copied.
pub(super) type Weight = [u8; 4];

pub(super) struct Tensor {
    bytes: Arc<Bytes>,
    range: Range<usize>,
}

impl Tensor {
    pub fn values(&self) -> &[Weight] {
        self.bytes[self.range.clone()].as_chunks().0
    }

    fn widened(halves: &[u8], widen: impl Fn([u8; 2]) -> f32) -> Self {
        Self::of(halves.as_chunks().0.iter().map(|&half| widen(half).to_le_bytes()).collect())
    }

    pub fn of(values: Vec<Weight>) -> Self {
        let bytes = values.into_flattened();
        Self { range: 0..bytes.len(), bytes: Arc::new(bytes.into()) }
    }
}

/// Hands out tensors, and adds each to the fingerprint, which so covers exactly the weights in use.
pub(super) struct TensorReader<'a> {
    bytes: Arc<Bytes>,
    metadata: Metadata,
    data_start: usize,
    fingerprint: &'a mut Fingerprint,
}

impl<'a> TensorReader<'a> {
    pub fn new(bytes: Bytes, fingerprint: &'a mut Fingerprint) -> Result<Self, ModelError> {
        let (header_length, metadata) =
            SafeTensors::read_metadata(&bytes).map_err(|cause| ModelError::invalid(WEIGHTS, cause))?;
        let data_start = size_of::<u64>() + header_length;
        Ok(Self { bytes: Arc::new(bytes), metadata, data_start, fingerprint })
    }

    pub fn read(&mut self, name: &str, shape: &[usize]) -> Result<Tensor, ModelError> {
        // The first BERT checkpoints have other names for these, and transformers 5 saves a model as it found
        // it.
        let older =
            name.replace("LayerNorm.weight", "LayerNorm.gamma").replace("LayerNorm.bias", "LayerNorm.beta");
        let info = [name, &older]
            .iter()
            .find_map(|name| self.metadata.info(name).or_else(|| self.metadata.info(&format!("bert.{name}"))))
            .ok_or_else(|| ModelError::invalid(WEIGHTS, format!("it has no tensor {name}")))?;
        if info.shape != shape {
            let reason = format!("{name} has the shape {:?}, but config.json implies {shape:?}", info.shape);
            return Err(ModelError::invalid(WEIGHTS, reason));
        }
        let range = self.data_start + info.data_offsets.0..self.data_start + info.data_offsets.1;
        let tensor = match info.dtype {
            Dtype::F32 => Tensor { bytes: Arc::clone(&self.bytes), range },
            Dtype::F16 => Tensor::widened(&self.bytes[range], |half| f16::from_le_bytes(half).to_f32()),
            Dtype::BF16 => Tensor::widened(&self.bytes[range], |half| bf16::from_le_bytes(half).to_f32()),
            other => return Err(ModelError::unsupported("weight type", &other.to_string())),
        };
        self.fingerprint.add(tensor.values().as_flattened());
        Ok(tensor)
    }
}
