//! Reading and testing an episode's metadata in place.

use std::ops::{Bound, Range, RangeBounds};

use super::lists::ValueLists;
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

    /// Where `lists` has the records that may pass.
    pub(super) fn places(&self, lists: &ValueLists) -> Result<Vec<Range<usize>>> {
        let Some(key) = self.key else { return Ok(Vec::new()) };
        let exactly = |kind, bits: u64| lists.places_of(key, kind, bits..=bits);
        let mut places: Vec<_> =
            self.texts.iter().map(|&id| exactly(TEXT_VALUE, id.into())).collect::<Result<_>>()?;
        for scalar in &self.scalars {
            match *scalar {
                Value::Integer(whole) => {
                    places.extend(lists.places_of_numbers(key, whole as f64..=whole as f64)?)
                }
                Value::Float(float) => places.extend(lists.places_of_numbers(key, float..=float)?),
                Value::Bool(truth) => places.push(exactly(BOOL_VALUE, truth.into())?),
                Value::Text(_) => {}
            }
        }
        Ok(places)
    }
}

/// A filter's condition on one key.
pub(crate) enum MetadataTest {
    OneOf(OneOf),
    /// The key is None if no episode has it.
    Within(Option<TextId>, (Bound<f64>, Bound<f64>)),
}

impl MetadataTest {
    pub fn passes(&self, head: &Record, dictionary: &Dictionary) -> Result<bool> {
        let (key, range) = match *self {
            Self::OneOf(ref values) => return values.passes(head),
            Self::Within(key, range) => (key, range),
        };
        let Some(row) = head.metadata_row(key)? else { return Ok(false) };
        let number = match read_scalar(row) {
            Some(Value::Integer(whole)) => Some(whole as f64),
            Some(Value::Float(float)) => Some(float),
            // An import keeps a table's `2.50` as a text, since it may be a version. It may be a price too.
            None if row.kind == TEXT_VALUE => {
                let decimal = dictionary.text(row.value as TextId)?.filter(|text| text.contains('.'));
                decimal.and_then(|text| text.parse().ok())
            }
            _ => None,
        };
        Ok(number.is_some_and(|number| range.contains(&number)))
    }

    /// Where `lists` has the records that may pass.
    pub(super) fn places(&self, lists: &ValueLists) -> Result<Vec<Range<usize>>> {
        match *self {
            Self::OneOf(ref values) => values.places(lists),
            Self::Within(None, _) => Ok(Vec::new()),
            Self::Within(Some(key), range) => {
                let [integers, floats] = lists.places_of_numbers(key, range)?;
                // Any text may be a decimal.
                Ok(vec![integers, floats, lists.places_of(key, TEXT_VALUE, ..)?])
            }
        }
    }
}
