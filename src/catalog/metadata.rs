//! Reading and testing an episode's metadata in place.

use std::ops::{Bound, Range, RangeBounds};

use super::layers::PerFile;
use super::lists::ValueLists;
use super::{Catalog, Dictionary, Record};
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

/// The kind and the bits of `value`. Those of a text are what `store` gives for it.
pub(crate) fn pack_value(value: &Value, store: impl FnOnce(&str) -> Result<u32>) -> Result<(u32, u64)> {
    Ok(match value {
        Value::Text(text) => (TEXT_VALUE, store(text)?.into()),
        Value::Integer(number) => (INTEGER_VALUE, number.cast_unsigned()),
        Value::Float(number) => (FLOAT_VALUE, number.to_bits()),
        Value::Bool(truth) => (BOOL_VALUE, u64::from(*truth)),
    })
}

/// The value of a row of `record`, whose file has `dictionary`.
pub(crate) fn read_value(record: &Record, row: &MetadataRow, dictionary: &Dictionary) -> Result<Value> {
    match (row.kind, u32::try_from(row.value)) {
        (TEXT_VALUE, Ok(id)) => Ok(dictionary.text(id)?.unwrap_or_default().into()),
        _ => read_scalar(row).ok_or_else(|| record.segment.metadata.corrupt("a value is of no known kind")),
    }
}

impl<'a> Record<'a> {
    /// The row of a key, which is `None` if the dictionary lacks it.
    pub fn metadata_row(&self, key: Option<TextId>) -> Result<Option<&'a MetadataRow>> {
        Ok(self.metadata()?.iter().find(|row| Some(row.key) == key))
    }
}

/// The values that a key may have.
pub(crate) struct OneOf {
    /// The ids of the key and of the values that are texts.
    ids: PerFile<(Option<TextId>, Vec<TextId>)>,
    scalars: Vec<Value>,
}

impl OneOf {
    pub fn new(key: &str, values: &[Value], catalog: &Catalog) -> Result<Self> {
        let look_up = |dictionary: &Dictionary| {
            let id = |value: &Value| match value {
                Value::Text(text) => dictionary.find_text(text).transpose(),
                _ => None,
            };
            Ok((dictionary.find_text(key)?, values.iter().filter_map(id).collect::<Result<_>>()?))
        };
        let scalars = values.iter().filter(|value| !matches!(value, Value::Text(_))).cloned().collect();
        Ok(Self { ids: PerFile::new(catalog, look_up)?, scalars })
    }

    pub fn passes(&self, head: &Record) -> Result<bool> {
        let (key, texts) = self.ids.at(head.ordinal);
        Ok(head.metadata_row(*key)?.is_some_and(|row| match row.kind {
            TEXT_VALUE => texts.iter().any(|&id| row.value == u64::from(id)),
            _ => read_scalar(row).is_some_and(|own| self.scalars.iter().any(|scalar| scalar.equals(&own))),
        }))
    }

    /// Where `lists`, those of the segment `ordinal`, have the records that may pass.
    pub(super) fn places(&self, ordinal: usize, lists: &ValueLists) -> Result<Vec<Range<usize>>> {
        let &(Some(key), ref texts) = self.ids.at(ordinal) else { return Ok(Vec::new()) };
        let exactly = |kind, bits: u64| lists.places_of(key, kind, bits..=bits);
        let mut places: Vec<_> =
            texts.iter().map(|&id| exactly(TEXT_VALUE, id.into())).collect::<Result<_>>()?;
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
    Within(PerFile<Option<TextId>>, (Bound<f64>, Bound<f64>)),
}

impl MetadataTest {
    pub fn passes(&self, head: &Record, catalog: &Catalog) -> Result<bool> {
        let (key, range) = match self {
            Self::OneOf(values) => return values.passes(head),
            Self::Within(key, range) => (*key.at(head.ordinal), range),
        };
        let Some(row) = head.metadata_row(key)? else { return Ok(false) };
        let number = match read_scalar(row) {
            Some(Value::Integer(whole)) => Some(whole as f64),
            Some(Value::Float(float)) => Some(float),
            // An import keeps a table's `2.50` as a text, since it may be a version. It may be a price too.
            None if row.kind == TEXT_VALUE => {
                let decimal = catalog
                    .dictionary_of(head.ordinal)
                    .text(row.value as TextId)?
                    .filter(|text| text.contains('.'));
                decimal.and_then(|text| text.parse().ok())
            }
            _ => None,
        };
        Ok(number.is_some_and(|number| range.contains(&number)))
    }

    /// Where `lists`, those of the segment `ordinal`, have the records that may pass.
    pub(super) fn places(&self, ordinal: usize, lists: &ValueLists) -> Result<Vec<Range<usize>>> {
        match self {
            Self::OneOf(values) => values.places(ordinal, lists),
            Self::Within(key, range) => {
                let Some(key) = *key.at(ordinal) else { return Ok(Vec::new()) };
                let [integers, floats] = lists.places_of_numbers(key, *range)?;
                // Any text may be a decimal.
                Ok(vec![integers, floats, lists.places_of(key, TEXT_VALUE, ..)?])
            }
        }
    }
}
