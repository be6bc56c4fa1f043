//! Streaming the records out of a JSON file, however they are gathered in it.

use std::fmt;
use std::io::{self, Read};

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::error::{ImportError, Place};
use super::text::{BadText, Meter, Text};
use crate::json::{FIELDS, Fault, Json, Kind, Object, Parsed, fields_of};

/// How an object that is no record itself may hold many, which are then read one at a time.
pub(super) struct Envelopes {
    /// The fields that hold a list of records.
    pub lists: &'static [&'static str],
    /// Whether a field's value is a record.
    pub is_record: fn(Json) -> bool,
    /// The fields of a record that the limit on its size leaves out.
    pub open_ended: &'static [&'static str],
    /// Whether a record may wait for the end of its line. Whoever sent a request may be waiting for the answer.
    pub by_lines: bool,
}

pub(super) enum Record<'a> {
    Object(Parsed<Object<'a>>),
    /// An entry of a list that is not an object.
    Other(Json<'a>),
}

/// Calls `visit` with each record of `source`. Only broken JSON, or `visit`, stops it.
pub(super) fn walk<E: From<ImportError>>(
    file: &str,
    source: &mut dyn Read,
    meter: &Meter,
    envelopes: &Envelopes,
    visit: &mut dyn FnMut(&Place, Record) -> Result<(), E>,
) -> Result<(), E> {
    let mut text = Text::new(source, meter);
    let mut walk = Walk { meter, envelopes, visit, place: Place::new(file, 1), stopped_by: None };
    let mut starts: &[u8] = b"{\r\n";
    loop {
        walk.place.line = meter.line();
        meter.settle();
        let line = text
            .line(starts, envelopes.by_lines)
            .map_err(|cause| ImportError::unreadable(&walk.place, cause))?;
        // A record that fills its line is parsed from memory, which is several times as fast.
        if let Some(line) = line {
            let fields = str::from_utf8(line).ok().and_then(fields_of);
            let is_record = |(name, value): &(String, Json)| {
                !envelopes.lists.contains(&&**name) && !(envelopes.is_record)(*value)
            };
            let fields = fields.filter(|fields| fields.iter().all(is_record));
            if fields.is_some() || line.trim_ascii().is_empty() {
                meter.begin_record();
                fields.map_or(Ok(()), |fields| {
                    (walk.visit)(&walk.place, Record::Object(Object::new(fields)))
                })?;
                let length = line.len();
                text.skip_line(length);
                starts = b"{\r\n";
                continue;
            }
        }
        let (first_line, mut parser) = (meter.line(), serde_json::Deserializer::from_reader(&mut text));
        let next = parser.end();
        walk.place.line = meter.line();
        meter.settle();
        let start = walk.place.line;
        let walked = match next {
            Ok(()) => return Ok(()),
            Err(error) if error.is_io() => Err(error),
            // What the parser takes for trailing characters is the start of the next value.
            Err(_) => parser.deserialize_any(&mut walk),
        };
        if let Err(error) = walked {
            meter.is_cut.set(error.is_eof() && meter.line() == start);
            return Err(walk
                .stopped_by
                .take()
                .unwrap_or_else(|| explain(error, first_line, &walk.place, meter).into()));
        }
        starts = b"\r\n";
    }
}

/// Reads a file that holds one value, of any kind.
pub(super) fn read_value<T>(
    file: &str,
    source: &mut dyn Read,
    read: fn(Json) -> Parsed<T>,
) -> Result<T, ImportError> {
    let (meter, place) = (Meter::default(), Place::new(file, 1));
    let value: Box<RawValue> = serde_json::from_reader(Text::new(source, &meter))
        .map_err(|error| explain(error, 1, &place, &meter))?;
    read(Json(&value)).map_err(|fault| ImportError::invalid(&place, fault))
}

/// The parser began on `first_line`.
fn explain(error: serde_json::Error, first_line: u64, place: &Place, meter: &Meter) -> ImportError {
    let here = Place { line: meter.line(), ..place.clone() };
    if error.is_io() {
        return ImportError::unreadable(&here, io::Error::from(error));
    }
    // The parser checks a value's bytes when it has them all, and has no public code for this error.
    if error.to_string().starts_with("invalid unicode code point") {
        return ImportError::invalid(&here, BadText::Encoding);
    }
    let hint = match meter.last_byte() {
        b'N' | b'I' if error.is_syntax() => "; NaN, Infinity and None must be a finite number or null",
        b'/' if error.is_syntax() => "; JSON has no comments",
        b'`' if error.is_syntax() => "; remove the code fence",
        b'\'' if error.is_syntax() => "; texts and keys take double quotes",
        _ => "",
    };
    // A line that is cut short only shows on the next one, so the record's own line is named.
    let place = if place.entry.is_some() { &here } else { place };
    let position = |line| format!(" at line {line} column {}", error.column());
    let line = error.line() as u64;
    let problem = error.to_string().replace(&position(line), &position(line + first_line - 1));
    ImportError::invalid(place, format_args!("invalid JSON: {problem}{hint}"))
}

struct Walk<'a, E> {
    meter: &'a Meter,
    envelopes: &'a Envelopes,
    visit: &'a mut dyn FnMut(&Place, Record) -> Result<(), E>,
    place: Place,
    /// The real error, while a stand-in unwinds the parser.
    stopped_by: Option<E>,
}

impl<E: From<ImportError>> Walk<'_, E> {
    fn record<Stop: de::Error>(&mut self, record: Record) -> Result<(), Stop> {
        self.meter.begin_record();
        self.meter.settle();
        (self.visit)(&self.place, record).map_err(|error| {
            self.stopped_by = Some(error);
            Stop::custom("stopped")
        })
    }

    /// Visits a value that was just read out of a list or an envelope.
    fn member<Stop: de::Error>(&mut self, value: Json) -> Result<(), Stop> {
        self.place.line = self.meter.line() - value.source().matches('\n').count() as u64;
        self.record(if value.kind() == Kind::Object {
            Record::Object(value.object())
        } else {
            Record::Other(value)
        })
    }
}

impl<'de, E: From<ImportError>> Visitor<'de> for &mut Walk<'_, E> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object or a list of objects")
    }

    /// The default would quote the whole text.
    fn visit_str<Stop: de::Error>(self, _: &str) -> Result<(), Stop> {
        Err(Stop::invalid_type(de::Unexpected::Other("text"), &self))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        let outside = self.place.clone();
        for entry in 1.. {
            self.place.entry = Some(entry);
            let Some(record) = list.next_element::<Box<RawValue>>()? else { break };
            self.member(Json(&record))?;
        }
        self.place = outside;
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let (mut fields, mut is_envelope) = (Vec::<(String, Box<RawValue>)>::new(), false);
        while let Some(name) = map.next_key::<String>()? {
            if self.envelopes.lists.contains(&name.as_str()) {
                is_envelope = true;
                map.next_value_seed(&mut *self)?;
                continue;
            }
            self.meter.set_open_ended(self.envelopes.open_ended.contains(&name.as_str()));
            let value: Box<RawValue> = map.next_value()?;
            self.meter.set_open_ended(false);
            if (self.envelopes.is_record)(Json(&value)) {
                is_envelope = true;
                self.member(Json(&value))?;
            } else if fields.len() == FIELDS {
                return Err(de::Error::custom(format_args!("an object has over {FIELDS} fields")));
            } else {
                fields.push((name, value));
            }
        }
        let mut fields = fields.iter().map(|(name, value)| (name.clone(), Json(value)));
        if !is_envelope {
            return self.record(Record::Object(Object::new(fields)));
        }
        // An envelope's other fields describe the file, but a second list might be more episodes.
        fields.find(|(_, value)| value.kind() == Kind::List).map_or(Ok(()), |(name, _)| {
            self.record(Record::Object(Err(Fault::new(format!(
                "unknown field {name:?} beside the episodes"
            )))))
        })
    }
}

/// Reads an envelope's list.
impl<'de, E: From<ImportError>> DeserializeSeed<'de> for &mut Walk<'_, E> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_seq(self)
    }
}
