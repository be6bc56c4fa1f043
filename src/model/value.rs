//! Metadata values.

use std::fmt;

/// A metadata value. Filters compare numbers by size, so `1` matches `1.0`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// A string.
    Text(String),
    /// A whole number, kept exactly.
    Integer(i64),
    /// Any other finite number.
    Float(f64),
    /// True or false.
    Bool(bool),
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from!(&str => Text, String => Text, i32 => Integer, u32 => Integer, i64 => Integer, f64 => Float, bool => Bool);

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => text.fmt(f),
            Self::Integer(number) => number.fmt(f),
            Self::Float(number) => number.fmt(f),
            Self::Bool(truth) => truth.fmt(f),
        }
    }
}
