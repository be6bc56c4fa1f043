//! A decoded value as the JSON that it stands for, which only its column's type and features can tell.

use chrono::{DateTime, NaiveTime, SecondsFormat};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::record::{Field, Row};
use parquet::schema::types::Type;
use serde::ser::{Error, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::json::cell;

/// The longest bytes that are taken for an id, and not for an image or the like.
const ID_BYTES: usize = 32;

/// What the file says of a column, or of a part of one.
#[derive(Clone, Copy)]
pub(super) struct Column<'a> {
    pub schema: &'a Type,
    /// Its description among the `features` that Hugging Face's `datasets` writes, or null.
    pub feature: &'a Value,
}

impl<'a> Column<'a> {
    /// A whole row.
    pub fn record(self, row: &'a Row) -> serde_json::Result<Box<RawValue>> {
        serde_json::value::to_raw_value(&Struct { row, column: self, has_nulls: true })
    }

    fn child(self, index: usize) -> Option<&'a Type> {
        self.schema.is_group().then(|| self.schema.get_fields().get(index).map(AsRef::as_ref))?
    }

    fn field(self, index: usize, name: &str) -> Self {
        // `datasets` used to describe a struct of lists as a `Sequence` of structs.
        let features =
            if self.feature["_type"] == "Sequence" { &self.feature["feature"] } else { self.feature };
        Self { schema: self.child(index).unwrap_or(self.schema), feature: &features[name] }
    }

    /// A list's repeated group wraps the element, but in the lists of old writers is the element itself.
    fn element(self) -> Self {
        let repeated = self.child(0).filter(|_| self.is(ConvertedType::LIST)).unwrap_or(self.schema);
        let is_wrapper = self.is(ConvertedType::LIST)
            && repeated.name() != "array"
            && !repeated.name().ends_with("_tuple");
        let schema = match repeated {
            Type::GroupType { fields, .. } if is_wrapper && fields.len() == 1 => &fields[0],
            _ => repeated,
        };
        Self {
            schema,
            feature: self.feature.get(0).or_else(|| self.feature.get("feature")).unwrap_or(self.feature),
        }
    }

    /// A map's key, or its value.
    fn entry(self, index: usize) -> Self {
        Self { schema: self.child(0).unwrap_or(self.schema), feature: &Value::Null }.field(index, "")
    }

    fn is(self, converted: ConvertedType) -> bool {
        self.schema.get_basic_info().converted_type() == converted
    }

    fn logical_type(self) -> Option<&'a LogicalType> {
        self.schema.get_basic_info().logical_type_ref()
    }

    fn integer<S: Serializer>(self, number: i64, serializer: S) -> Result<S::Ok, S::Error> {
        match (self.logical_type(), self.feature["names"].as_array()) {
            (Some(LogicalType::Timestamp(stamp)), _) if stamp.unit == TimeUnit::NANOS => {
                self.timestamp(number, 1_000_000_000).serialize(serializer)
            }
            (Some(LogicalType::Time(_)), _) => time_of_day(number, 1_000_000_000).serialize(serializer),
            (_, None) => number.serialize(serializer),
            // A ClassLabel, in which -1 is no label.
            (_, Some(_)) if number == -1 => serializer.serialize_none(),
            (_, Some(names)) => match usize::try_from(number).ok().and_then(|index| names.get(index)) {
                Some(name) => name.serialize(serializer),
                None => Err(self.fault(format_args!("the label {number} has no name"))),
            },
        }
    }

    /// As RFC 3339, with a zone only if the column has one.
    fn timestamp(self, count: i64, per_second: i64) -> String {
        let nanoseconds = count.rem_euclid(per_second) * (1_000_000_000 / per_second);
        let Some(time) = DateTime::from_timestamp(count.div_euclid(per_second), nanoseconds as u32) else {
            return "infinity".to_owned();
        };
        let text = time.to_rfc3339_opts(SecondsFormat::AutoSi, true);
        match self.logical_type() {
            Some(LogicalType::Timestamp(stamp)) if !stamp.is_adjusted_to_u_t_c => text.replace('Z', ""),
            _ => text,
        }
    }

    fn fault<E: Error>(self, problem: impl std::fmt::Display) -> E {
        E::custom(format_args!("{}: {problem}", self.schema.name()))
    }
}

struct Struct<'a> {
    row: &'a Row,
    column: Column<'a>,
    /// A struct has every field that any row had, so inside a record a null one was never written.
    has_nulls: bool,
}

impl Serialize for Struct<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = self.row.get_column_iter().enumerate();
        let written = fields.filter(|(_, (_, field))| self.has_nulls || !matches!(field, Field::Null));
        serializer.collect_map(
            written.map(|(index, (name, field))| (name, Cell(field, self.column.field(index, name)))),
        )
    }
}

struct Cell<'a>(&'a Field, Column<'a>);

impl Serialize for Cell<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(field, column) = *self;
        let float = |number: f64, serializer: S| match number.is_infinite() {
            true => serializer.collect_str(&number),
            // NaN, which is how a data frame says that a number is missing, becomes null.
            false => serializer.serialize_f64(number),
        };
        match field {
            Field::Null => serializer.serialize_none(),
            Field::Bool(truth) => truth.serialize(serializer),
            Field::Byte(number) => column.integer((*number).into(), serializer),
            Field::Short(number) => column.integer((*number).into(), serializer),
            Field::Int(number) => column.integer((*number).into(), serializer),
            Field::Long(number) => column.integer(*number, serializer),
            Field::UByte(number) => column.integer((*number).into(), serializer),
            Field::UShort(number) => column.integer((*number).into(), serializer),
            Field::UInt(number) => column.integer((*number).into(), serializer),
            Field::ULong(number) => number.serialize(serializer),
            Field::Float(number) if number.is_finite() => number.serialize(serializer),
            Field::Float(number) => float(f64::from(*number), serializer),
            Field::Float16(number) => float(f64::from(*number), serializer),
            Field::Double(number) => float(*number, serializer),
            // It is printed with a point, and with as many zeros as its column's scale asks for.
            Field::Decimal(_) => {
                cell(field.to_string().trim_end_matches('0').trim_end_matches('.')).serialize(serializer)
            }
            Field::TimestampMillis(count) => column.timestamp(*count, 1000).serialize(serializer),
            Field::TimestampMicros(count) => column.timestamp(*count, 1_000_000).serialize(serializer),
            Field::Date(days) => {
                let day = DateTime::from_timestamp(i64::from(*days) * 86_400, 0);
                day.map(|day| day.date_naive().to_string()).serialize(serializer)
            }
            Field::TimeMillis(count) => time_of_day((*count).into(), 1000).serialize(serializer),
            Field::TimeMicros(count) => time_of_day(*count, 1_000_000).serialize(serializer),
            Field::Str(text) if column.is(ConvertedType::JSON) || column.feature["_type"] == "Json" => {
                let value = serde_json::from_str::<&RawValue>(text);
                value
                    .map_err(|error| column.fault(format_args!("invalid JSON: {error}")))?
                    .serialize(serializer)
            }
            Field::Str(text) => text.serialize(serializer),
            Field::Bytes(bytes) => match (bytes.data(), str::from_utf8(bytes.data())) {
                (bytes, _) if bytes.len() == 16 && column.logical_type() == Some(&LogicalType::Uuid) => {
                    [0..4, 4..6, 6..8, 8..10, 10..16]
                        .map(|part| hex(&bytes[part]))
                        .join("-")
                        .serialize(serializer)
                }
                (_, Ok(text)) => text.serialize(serializer),
                (bytes, _) if bytes.len() > ID_BYTES => "[binary]".serialize(serializer),
                (bytes, _) => hex(bytes).serialize(serializer),
            },
            Field::Group(_) if matches!(column.logical_type(), Some(LogicalType::Variant(_))) => {
                Err(column.fault("the type VARIANT is not read: cast the column to JSON"))
            }
            Field::Group(row) => Struct { row, column, has_nulls: false }.serialize(serializer),
            Field::ListInternal(list) => {
                let element = column.element();
                serializer.collect_seq(list.elements().iter().map(|field| Cell(field, element)))
            }
            Field::MapInternal(map) => serializer.collect_map(
                map.entries()
                    .iter()
                    .map(|(key, value)| (Cell(key, column.entry(0)), Cell(value, column.entry(1)))),
            ),
        }
    }
}

fn time_of_day(count: i64, per_second: i64) -> Option<String> {
    let nanoseconds = count.rem_euclid(per_second) * (1_000_000_000 / per_second);
    let seconds = u32::try_from(count.div_euclid(per_second)).ok()?;
    Some(NaiveTime::from_num_seconds_from_midnight_opt(seconds, nanoseconds as u32)?.to_string())
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
