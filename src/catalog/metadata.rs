//! Reading and testing an episode's metadata in place.

use super::{Dictionary, Record};
use crate::error::Result;
use crate::format::dictionary::TextId;
use crate::format::segment::{BOOL_VALUE, FLOAT_VALUE, INTEGER_VALUE, MetadataRow, TEXT_VALUE};
use crate::types::Value;

/// The row's value, if it is a finite number or a boolean.
pub(crate) fn read_scalar(row: &MetadataRow) -> Option<Value> {
    match (row.kind, row.value) {
        (INTEGER_VALUE, bits) => Some(Value::Integer(bits.cast_signed())),
        (FLOAT_VALUE, bits) => Some(f64::from_bits(bits)).filter(|float| float.is_finite()).map(Value::Float),
        (BOOL_VALUE, bit @ (0 | 1)) => Some(Value::Bool(bit == 1)),
        _ => None,
    }
}

impl<'a> Record<'a> {
    /// The row of a key, which is `None` if the dictionary lacks it.
    pub fn metadata_row(&self, key: Option<TextId>) -> Result<Option<&'a MetadataRow>> {
        Ok(self.metadata()?.iter().find(|row| Some(row.key) == key))
    }
}

/// The values that a key may have, with their texts looked up in one dictionary.
pub(crate) struct OneOf {
    key: Option<TextId>,
    texts: Vec<TextId>,
    scalars: Vec<Value>,
}

impl OneOf {
    pub fn new(key: &str, values: &[Value], dictionary: &Dictionary) -> Result<Self> {
        let (mut texts, mut scalars) = (Vec::new(), Vec::new());
        for value in values {
            match value {
                Value::Text(text) => texts.extend(dictionary.find_text(text)?),
                scalar => scalars.push(scalar.clone()),
            }
        }
        Ok(Self { key: dictionary.find_text(key)?, texts, scalars })
    }

    pub fn passes(&self, head: &Record) -> Result<bool> {
        Ok(head.metadata_row(self.key)?.is_some_and(|row| match row.kind {
            TEXT_VALUE => self.texts.iter().any(|&id| row.value == u64::from(id)),
            _ => read_scalar(row).is_some_and(|own| self.scalars.iter().any(|scalar| scalar.equals(&own))),
        }))
    }
}
