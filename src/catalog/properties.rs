//! Reading and writing a file's properties.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::metadata::{pack_value, read_scalar};
use crate::error::{Error, Result};
use crate::format::properties::{
    FILE, FileRow, HIDDEN, MOST_TUNED, NEW_METADATA, NEW_OUTCOME, OVERRIDES, OverrideRow, PAIRS, PROPERTIES,
    PairRow, REMOVED_VALUE, REPLACED, STRINGS, TUNED, TunedRow,
};
use crate::format::section::Span;
use crate::format::segment::{MetadataRow, TEXT_VALUE, pack_number, unpack_number};
use crate::limits;
use crate::storage::{Section, SectionWriter};
use crate::types::{Judgement, Override, Properties, Retention, Tuned, Value};

/// What is still to be read of the columns that the rows take from in turn.
struct Reader<'a> {
    section: &'a Section,
    pairs: &'a [PairRow],
    strings: &'a [u8],
}

impl Reader<'_> {
    fn malformed(&self) -> Error {
        self.section.corrupt("the file's properties are malformed")
    }

    fn string(&mut self, length: u64, limit: usize) -> Result<String> {
        let bytes = self.strings.split_off(..length as usize).filter(|_| length <= limit as u64);
        bytes.and_then(|bytes| str::from_utf8(bytes).ok()).map(Into::into).ok_or_else(|| self.malformed())
    }

    fn pairs(&mut self, count: u64) -> Result<BTreeMap<String, Option<Value>>> {
        let rows = self.pairs.split_off(..count as usize).ok_or_else(|| self.malformed())?;
        let pair = |&PairRow { key_length, kind, value }| {
            let key = self.string(key_length.into(), limits::TEXT_BYTES)?;
            let value = match kind {
                REMOVED_VALUE => return Ok((key, None)),
                TEXT_VALUE => self.string(value, limits::TEXT_BYTES)?.into(),
                _ => read_scalar(&MetadataRow { key: 0, kind, value }).ok_or_else(|| self.malformed())?,
            };
            Ok((key, Some(value)))
        };
        rows.iter().map(pair).collect()
    }

    fn overriding(&mut self, row: &OverrideRow) -> Result<(String, Override)> {
        let (id, metadata) = (self.string(row.id_length.into(), limits::ID_BYTES)?, self.pairs(row.pairs)?);
        let overriding = match row.kind {
            HIDDEN => Override::Hidden,
            REPLACED => Override::Replaced,
            NEW_METADATA | NEW_OUTCOME if !row.outcome.is_infinite() => {
                let outcome = (row.kind == NEW_OUTCOME).then(|| unpack_number(row.outcome));
                Override::Judged(Judgement { outcome, metadata })
            }
            _ => return Err(self.malformed()),
        };
        Ok((id, overriding))
    }

    fn tuned(&mut self, rows: &[TunedRow]) -> Result<Tuned> {
        let mut tuned = Tuned::new();
        for row in rows {
            let [part, name] =
                [row.part_length, row.name_length].map(|length| self.string(length.into(), limits::ID_BYTES));
            let value =
                Some(row.value).filter(|value| value.abs() <= MOST_TUNED).ok_or_else(|| self.malformed())?;
            tuned.entry(part?).or_default().insert(name?, value);
        }
        Ok(tuned)
    }
}

pub(crate) fn read_properties(section: &Arc<Section>) -> Result<Properties> {
    let file: FileRow = *section.column(FILE)?.expect_len(1)?.get(0)?;
    let (overrides, pairs, strings) =
        (section.column(OVERRIDES)?, section.column(PAIRS)?, section.column(STRINGS)?);
    let mut reader = Reader { section, pairs: pairs.all()?, strings: strings.all()? };
    let bound = |number: u64| (number > 0).then_some(number);
    Ok(Properties {
        metadata: reader
            .pairs(file.pairs)?
            .into_iter()
            .filter_map(|(key, value)| Some((key, value?)))
            .collect(),
        retention: Retention::new()
            .max_age(bound(file.max_seconds).map(Duration::from_secs))
            .max_size(bound(file.max_bytes)),
        overrides: overrides.all()?.iter().map(|row| reader.overriding(row)).collect::<Result<_>>()?,
        tuned: reader.tuned(section.column(TUNED)?.all()?)?,
    })
}

#[derive(Default)]
struct Columns {
    pairs: Vec<PairRow>,
    strings: Vec<u8>,
}

impl Columns {
    fn string(&mut self, text: &str) -> u32 {
        self.strings.extend(text.as_bytes());
        text.len() as u32
    }

    fn pair(&mut self, key: &str, value: Option<&Value>) -> Result<()> {
        let key_length = self.string(key);
        let packed = value.map(|value| pack_value(value, |text| Ok(self.string(text)))).transpose()?;
        let (kind, value) = packed.unwrap_or((REMOVED_VALUE, 0));
        self.pairs.push(PairRow { key_length, kind, value });
        Ok(())
    }

    fn overriding(&mut self, id: &str, overriding: &Override) -> Result<OverrideRow> {
        let row =
            OverrideRow { id_length: self.string(id), kind: HIDDEN, outcome: pack_number(None), pairs: 0 };
        let Override::Judged(Judgement { outcome, metadata }) = overriding else {
            return Ok(OverrideRow {
                kind: if *overriding == Override::Hidden { HIDDEN } else { REPLACED },
                ..row
            });
        };
        metadata.iter().try_for_each(|(key, value)| self.pair(key, value.as_ref()))?;
        let kind = if outcome.is_some() { NEW_OUTCOME } else { NEW_METADATA };
        Ok(OverrideRow { kind, outcome: pack_number(outcome.flatten()), pairs: metadata.len() as u64, ..row })
    }
}

pub(crate) fn write_properties(out: &mut SectionWriter, properties: &Properties) -> Result<Arc<Section>> {
    let (Properties { metadata, retention, overrides, tuned }, mut columns) =
        (properties, Columns::default());
    metadata.iter().try_for_each(|(key, value)| columns.pair(key, Some(value)))?;
    let overrides = overrides.iter().map(|(id, overriding)| columns.overriding(id, overriding));
    let overrides = overrides.collect::<Result<Vec<_>>>()?;
    let numbers = tuned.iter().flat_map(|(part, numbers)| numbers.iter().map(move |number| (part, number)));
    let row = |(part, (name, &value)): (&String, (&String, &f32))| {
        let [part_length, name_length] = [part, name].map(|text| columns.string(text) as u16);
        TunedRow { part_length, name_length, value }
    };
    let tuned: Vec<_> = numbers.map(row).collect();
    let file = FileRow {
        max_seconds: retention.max_age.map_or(0, |age| age.as_secs()),
        max_bytes: retention.max_size.unwrap_or(0),
        pairs: metadata.len() as u64,
    };
    out.begin(PROPERTIES, Span::default())?;
    out.column(FILE, &[file])?;
    out.column(OVERRIDES, &overrides)?;
    out.column(PAIRS, &columns.pairs)?;
    out.column(STRINGS, &columns.strings)?;
    out.column(TUNED, &tuned)?;
    out.finish()
}
