//! An explanation as it is written out.

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use crate::{AttributeRoute, Explanation};

/// An [`Explanation`], with the score from which its objects count as met.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Explained {
    /// Where each part of the goal was routed.
    pub explanation: Explanation,
    /// The objects that score less are written as `unmet`, the worst first.
    pub met_at: f32,
}

impl Explained {
    pub(super) fn new(explanation: Explanation, met_at: Option<f32>) -> Self {
        Self { explanation, met_at: met_at.unwrap_or(1.0) }
    }
}

impl Serialize for Explained {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let unmet: Vec<_> = self.explanation.unmet(self.met_at).iter().map(|route| &route.name).collect();
        let mut fields = serializer.serialize_struct("Explained", 5)?;
        fields.serialize_field("reward", &self.explanation.reward)?;
        fields.serialize_field("objects", &self.explanation.objects)?;
        fields.serialize_field("unmet", &unmet)?;
        if let Some(met) = self.explanation.met {
            fields.serialize_field("met", &met)?;
            fields.serialize_field("left", &self.explanation.left)?;
        }
        fields.end()
    }
}

impl Serialize for AttributeRoute {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("AttributeRoute", 6)?;
        fields.serialize_field("key", &self.key)?;
        fields.serialize_field("value", &self.value)?;
        fields.serialize_field("found_key", &self.found.as_ref().map(|(key, _)| key))?;
        fields.serialize_field("found_value", &self.found.as_ref().map(|(_, value)| value))?;
        fields.serialize_field("key_similarity", &self.key_similarity)?;
        fields.serialize_field("score", &self.score)?;
        fields.end()
    }
}
