//! Taking typed values out of a record, with the path to any that is wrong.
//!
//! A value stays text until a layout asks for it. So numbers are read exactly, at the width that
//! they are stored in, and nesting that no layout asks for costs neither memory nor stack.

mod canonical;
mod fields;
mod loose;
mod object;
mod surrogates;
pub(crate) mod time;

use std::fmt;
use std::str::FromStr;

use serde::de::{self, DeserializeOwned, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use self::time::Time;
use crate::{JsonValue, Value, limits};
pub(crate) use fields::Fields;
pub(crate) use loose::{Mark, cell};
pub(crate) use object::{Object, same_name};

/// How much of a wrong value an error shows.
const EXCERPT_BYTES: usize = 40;
/// serde's messages quote a wrong value whole.
const MESSAGE_BYTES: usize = 600;
/// The most fields of an object, and items of a list, that are taken apart. Nothing that is stored has more.
pub(crate) const FIELDS: usize = 100_000;
const ITEMS: usize = limits::STEPS;

/// What is wrong with a value, and the way to it from its record: `.steps[3].reward`.
#[derive(Clone)]
pub(crate) struct Fault {
    path: String,
    problem: String,
}

pub(crate) type Parsed<T> = Result<T, Fault>;

impl Fault {
    pub fn new(problem: impl Into<String>) -> Self {
        Self { path: String::new(), problem: problem.into() }
    }

    pub fn in_field(self, name: &str) -> Self {
        self.under(format_args!(".{name}"))
    }

    /// Adds what can be done about it.
    pub fn advising(self, advice: &str) -> Self {
        Self { problem: format!("{}; {advice}", self.problem), ..self }
    }

    fn under(self, part: fmt::Arguments) -> Self {
        Self { path: format!("{part}{}", self.path), ..self }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.strip_prefix('.').unwrap_or(&self.path) {
            "" => f.write_str(&self.problem),
            path => write!(f, "{path}: {}", self.problem),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Null,
    Bool,
    Number,
    Text,
    List,
    Object,
}

/// One value, known to be well-formed.
#[derive(Clone, Copy)]
pub(crate) struct Json<'a>(pub &'a RawValue);

impl<'a> Json<'a> {
    pub fn source(self) -> &'a str {
        self.0.get()
    }

    pub fn kind(self) -> Kind {
        match self.source().as_bytes().first() {
            Some(b'n') => Kind::Null,
            Some(b't' | b'f') => Kind::Bool,
            Some(b'"') => Kind::Text,
            Some(b'[') => Kind::List,
            Some(b'{') => Kind::Object,
            _ => Kind::Number,
        }
    }

    /// Whether it is a list or an object with nothing in it.
    pub fn is_hollow(self) -> bool {
        let inside = self.source().strip_prefix(['[', '{']).and_then(|rest| rest.strip_suffix([']', '}']));
        inside.is_some_and(|inside| inside.trim_ascii().is_empty())
    }

    pub fn is_integer(self) -> bool {
        self.source().bytes().all(|byte| byte.is_ascii_digit() || byte == b'-')
    }

    pub fn is_not(self, expected: &str) -> Fault {
        let (shown, rest) = self.source().split_at(self.source().floor_char_boundary(EXCERPT_BYTES));
        Fault::new(format!("expected {expected}, found {shown}{}", if rest.is_empty() { "" } else { "…" }))
    }

    /// Half of a character, as a cut emoji leaves, becomes U+FFFD.
    pub fn text(self) -> Parsed<String> {
        let mended = |_| serde_json::from_str(&surrogates::mended(self.source()));
        match self.kind() {
            Kind::Text => {
                serde_json::from_str(self.source()).or_else(mended).map_err(|_| self.is_not("text"))
            }
            _ => Err(self.is_not("text")),
        }
    }

    /// The value as a type that has a schema.
    pub fn parse<T: DeserializeOwned>(self) -> Parsed<T> {
        parse(self.source())
    }

    pub fn boolean(self) -> Parsed<bool> {
        self.source().parse().map_err(|_| self.is_not("true or false"))
    }

    pub fn number<T: FromStr>(self) -> Parsed<T> {
        self.source().parse().map_err(|_| self.is_not("a number"))
    }

    /// Text, or a whole number as its digits.
    pub fn id(self) -> Parsed<String> {
        match self.kind() {
            Kind::Text => self.text(),
            Kind::Number if self.is_integer() => Ok(self.source().to_owned()),
            _ => Err(self.is_not("text or a whole number")),
        }
    }

    /// A time in episodb's own layouts, where a number is Unix seconds unless it is surely something else.
    pub fn time(self) -> Parsed<f64> {
        match (self.number::<f64>(), time::read(&self.words()?)) {
            // `export` writes every time with a point or an exponent, even one that looks like a date.
            (Ok(seconds), _) if !self.is_integer() && time::is_storable(seconds) => Ok(seconds),
            (Ok(_), Ok(Time::Number(seconds))) => Ok(seconds),
            (_, read) => read.and_then(Time::sure).map_err(|error| self.is_not(error.expected())),
        }
    }

    /// A metadata value.
    pub fn scalar(self) -> Parsed<Value> {
        match self.kind() {
            Kind::Text => self.text().map(Value::Text),
            Kind::Bool => self.boolean().map(Value::Bool),
            Kind::Number if self.is_integer() => self
                .number()
                .map(Value::Integer)
                .map_err(|_| self.is_not("a signed 64-bit integer (quote a larger one)")),
            Kind::Number => self.number().map(Value::Float),
            _ => Err(self.is_not("text, a number, true or false")),
        }
    }

    /// The whole value, with its types.
    pub fn value(self) -> Parsed<JsonValue> {
        // The full shape of a state puts two levels around a value.
        self.value_within(limits::DEPTH + 2)
    }

    fn value_within(self, depth: usize) -> Parsed<JsonValue> {
        let inner = |value: Self| match depth.checked_sub(1) {
            Some(depth) => value.value_within(depth),
            None => Err(Fault::new(format!("the value is nested more than {} deep", limits::DEPTH))),
        };
        let field = |(name, value): (String, Self)| {
            let value = inner(value).map_err(|fault| fault.in_field(&name))?;
            Ok((name, value))
        };
        Ok(match self.kind() {
            Kind::Null => JsonValue::Null,
            Kind::Bool => JsonValue::Bool(self.boolean()?),
            Kind::Number => JsonValue::Number(self.source().to_owned()),
            Kind::Text => JsonValue::Text(self.text()?),
            Kind::List => JsonValue::List(self.list(inner)?),
            Kind::Object => JsonValue::Map(self.fields()?.into_iter().map(field).collect::<Parsed<_>>()?),
        })
    }

    pub fn list<T>(self, mut read: impl FnMut(Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let items =
            serde_json::Deserializer::from_str(self.source()).deserialize_seq(Items).map_err(|_| {
                self.is_not(&if self.kind() == Kind::List {
                    format!("at most {ITEMS} items")
                } else {
                    "a list".into()
                })
            })?;
        // Grown bit by bit, a list of steps could take twice the memory. If this fails, the items are too small
        // to have been counted as steps, and the first of them is refused.
        let mut list = Vec::new();
        let _ = list.try_reserve_exact(items.len());
        for (index, item) in items.into_iter().enumerate() {
            list.push(read(item).map_err(|fault| fault.under(format_args!("[{index}]")))?);
        }
        Ok(list)
    }

    /// A list's first item, found without reading the rest.
    pub fn first(self) -> Option<Self> {
        let mut items = serde_json::Deserializer::from_str(self.source().strip_prefix('[')?);
        <&RawValue>::deserialize(&mut items).ok().map(Self)
    }

    /// An object's fields in their written order, repeated names too.
    pub fn fields(self) -> Parsed<Vec<(String, Self)>> {
        let fields = serde_json::Deserializer::from_str(self.source()).deserialize_map(FieldsAsWritten);
        fields.map_err(|error| {
            self.is_not(&match self.kind() == Kind::Object && error.is_data() {
                true => format!("at most {FIELDS} fields"),
                false => "an object".into(),
            })
        })
    }

    pub fn object(self) -> Parsed<Object<'a>> {
        Object::new(self.fields()?)
    }
}

/// Reads one value that is known to be well-formed.
fn parse<T: DeserializeOwned>(source: &str) -> Parsed<T> {
    let source = surrogates::mended(source);
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&source)).map_err(|error| {
        // The position is one in this value, and not in its file.
        let position = format!(" at line {} column {}", error.inner().line(), error.inner().column());
        let message = error.to_string().replace(&position, "");
        Fault::new(&message[..message.floor_char_boundary(MESSAGE_BYTES)])
    })
}

/// The fields of the object that `text` is, if it is one.
pub(crate) fn fields_of(text: &str) -> Option<Vec<(String, Json<'_>)>> {
    let mut parser = serde_json::Deserializer::from_str(text);
    parser.deserialize_map(FieldsAsWritten).ok().filter(|_| parser.end().is_ok())
}

/// Unlike a map's own visitor, it keeps both of two fields with one name.
struct FieldsAsWritten;

impl<'a> Visitor<'a> for FieldsAsWritten {
    type Value = Vec<(String, Json<'a>)>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let fields = at_most(FIELDS, || map.next_entry::<&RawValue, _>())?;
        let field = |(name, value)| Ok((Json(name).text().map_err(de::Error::custom)?, Json(value)));
        fields.into_iter().map(field).collect()
    }
}

struct Items;

impl<'a> Visitor<'a> for Items {
    type Value = Vec<Json<'a>>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        at_most(ITEMS, || Ok(list.next_element()?.map(Json)))
    }
}

fn at_most<T, E: de::Error>(
    limit: usize,
    mut next: impl FnMut() -> Result<Option<T>, E>,
) -> Result<Vec<T>, E> {
    let all: Vec<T> = std::iter::from_fn(|| next().transpose()).take(limit + 1).collect::<Result<_, E>>()?;
    if all.len() > limit { Err(E::custom("too many")) } else { Ok(all) }
}

/// `text` as a JSON string.
pub(crate) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
