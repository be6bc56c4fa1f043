//! A JSON value, as a state holds it.

use std::fmt::{self, Display, Write};

use crate::error::{Error, Result};
use crate::limits;

/// How much of a key a path shows.
const MOST_KEY_BYTES: usize = 200;

/// Any JSON value. It displays as compact JSON.
///
/// ```
/// use episodb::JsonValue;
///
/// let line = JsonValue::from_iter([("sku", JsonValue::from("A1")), ("quantity", 2.into())]);
/// assert_eq!(JsonValue::from(vec![line]).to_string(), r#"[{"sku":"A1","quantity":2}]"#);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum JsonValue {
    /// `null`.
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// A number as JSON writes it, so that it keeps every digit.
    Number(String),
    /// A string.
    Text(String),
    /// An array.
    List(Vec<JsonValue>),
    /// An object's fields, in their order.
    Map(Vec<(String, JsonValue)>),
}

impl JsonValue {
    /// Whether it is neither a list nor a map.
    pub(crate) fn is_scalar(&self) -> bool {
        !matches!(self, Self::List(_) | Self::Map(_))
    }

    pub(crate) fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// A string without its quotes, and anything else as JSON.
    pub(crate) fn shown(&self) -> String {
        self.as_text().map_or_else(|| self.to_string(), str::to_owned)
    }

    /// Calls `visit` with this value and with each one inside it, and with the field that holds it, if any.
    pub(crate) fn walk<'a>(&'a self, mut visit: impl FnMut(Option<&'a str>, &'a Self, usize)) {
        // It runs before the depth is checked, so it must not recurse.
        let mut waiting = vec![(None, self, 0)];
        while let Some((key, value, depth)) = waiting.pop() {
            visit(key, value, depth);
            match value {
                Self::List(items) => waiting.extend(items.iter().rev().map(|item| (None, item, depth + 1))),
                Self::Map(fields) => {
                    waiting.extend(fields.iter().rev().map(|(key, value)| (Some(&**key), value, depth + 1)))
                }
                _ => {}
            }
        }
    }

    pub(crate) fn check_limits(&self, place: impl Display) -> Result<()> {
        let (mut values, mut deepest, mut longest, mut odd_number) = (0, 0, 0, None);
        self.walk(|key, value, depth| {
            (values, deepest) = (values + 1, depth.max(deepest));
            longest = key.map_or(0, str::len).max(longest);
            match value {
                Self::Number(number) if !is_number(number) => odd_number = Some(number),
                Self::Number(text) | Self::Text(text) => longest = text.len().max(longest),
                _ => {}
            }
        });
        limits::check(&place, values, "values", limits::VALUES)?;
        limits::check(&place, deepest, "levels of nesting", limits::DEPTH)?;
        limits::check(&place, longest, "bytes", limits::TEXT_BYTES)?;
        let refusal =
            |number| Error::invalid(format_args!("{place}, {number:?}"), "that is no number in JSON");
        odd_number.map(refusal).map_or(Ok(()), Err)
    }

    /// Adds each scalar and each empty list or map in it to `leaves`, with its path from `path`.
    pub(crate) fn leaves(&self, path: String, leaves: &mut Vec<(String, String)>) {
        match self {
            Self::List(items) if !items.is_empty() => items
                .iter()
                .zip(0..)
                .for_each(|(item, index)| item.leaves(format!("{path}[{index}]"), leaves)),
            Self::Map(fields) if !fields.is_empty() => {
                fields.iter().for_each(|(key, value)| value.leaves(joined(&path, key), leaves))
            }
            _ => leaves.push((path, self.shown())),
        }
    }
}

/// The path of the field `key` of what is at `path`.
pub(crate) fn joined(path: &str, key: &str) -> String {
    // Each value under a key repeats it.
    let (shown, rest) = key.split_at(key.floor_char_boundary(MOST_KEY_BYTES));
    format!(
        "{path}{}{shown}{}",
        if path.is_empty() { "" } else { "." },
        if rest.is_empty() { "" } else { "…" }
    )
}

/// Whether `text` follows JSON's grammar for a number.
pub(crate) fn is_number(text: &str) -> bool {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
    let exponent = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
    [whole, fraction, exponent].into_iter().all(is_digits) && (whole == "0" || !whole.starts_with('0'))
}

impl Display for JsonValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |index| if index == 0 { "" } else { "," };
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(truth) => truth.fmt(f),
            Self::Number(number) => f.write_str(number),
            Self::Text(text) => Quoted(text).fmt(f),
            Self::List(items) => {
                f.write_char('[')?;
                items.iter().zip(0..).try_for_each(|(item, index)| write!(f, "{}{item}", comma(index)))?;
                f.write_char(']')
            }
            Self::Map(fields) => {
                f.write_char('{')?;
                for ((key, value), index) in fields.iter().zip(0..) {
                    write!(f, "{}{}:{value}", comma(index), Quoted(key))?;
                }
                f.write_char('}')
            }
        }
    }
}

struct Quoted<'a>(&'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        self.0.chars().try_for_each(|char| match char {
            '"' | '\\' => write!(f, "\\{char}"),
            '\n' => f.write_str("\\n"),
            ..' ' => write!(f, "\\u{:04x}", u32::from(char)),
            _ => f.write_char(char),
        })?;
        f.write_char('"')
    }
}

macro_rules! from {
    ($($($type:ty),+ => |$given:ident| $value:expr;)*) => {$($(
        impl From<$type> for JsonValue {
            fn from($given: $type) -> Self {
                $value
            }
        }
    )+)*};
}

from! {
    bool => |truth| Self::Bool(truth);
    i32, i64, u32, u64, f64 => |number| Self::Number(format!("{number:?}"));
    &str => |text| Self::Text(text.into());
    String => |text| Self::Text(text);
    Vec<JsonValue> => |items| Self::List(items);
}

impl<Key: Into<String>> FromIterator<(Key, JsonValue)> for JsonValue {
    fn from_iter<I: IntoIterator<Item = (Key, JsonValue)>>(fields: I) -> Self {
        Self::Map(fields.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }
}
