//! Metadata values.

use std::fmt;

/// A metadata value. Filters compare numbers by size, and with their plain spellings: `1` matches `1.0` and
/// `"1"`.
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

impl Value {
    /// This value, and those of other types that are spelt the same. Logs, shells and programs seldom agree
    /// on whether an id is a text or a number.
    pub(crate) fn equivalents(self) -> Vec<Self> {
        let others: Vec<Self> = match &self {
            Self::Text(text) => {
                let float = text.parse().ok().filter(|number: &f64| number.is_finite()).map(Self::Float);
                let readings =
                    [text.parse().ok().map(Self::Integer), float, text.parse().ok().map(Self::Bool)];
                readings
                    .into_iter()
                    .flatten()
                    .find(|reading| reading.spellings().contains(text))
                    .into_iter()
                    .collect()
            }
            _ => self.spellings().map(Self::Text).into(),
        };
        [self].into_iter().chain(others).collect()
    }

    /// What all the values that filters take for this one are spelt as.
    pub(crate) fn plain_spelling(&self) -> String {
        let typed = self.clone().equivalents().into_iter().find(|value| !matches!(value, Self::Text(_)));
        typed.as_ref().unwrap_or(self).to_string()
    }

    /// Whether a filter for this value passes `other`.
    pub(crate) fn matches(&self, other: &Self) -> bool {
        self.clone().equivalents().iter().any(|own| own.equals(other))
    }

    /// Like `==`, but numbers compare by size.
    pub(crate) fn equals(&self, other: &Self) -> bool {
        match (self, other) {
            // Compared as floats, whole numbers beyond 2⁵³ would equal their neighbours.
            (&Self::Integer(whole), &Self::Float(float)) | (&Self::Float(float), &Self::Integer(whole)) => {
                whole as f64 == float && i128::from(whole) == float as i128
            }
            _ => self == other,
        }
    }

    /// The two ways to write the value as text. They differ for a whole number, with `.0` and without.
    fn spellings(&self) -> [String; 2] {
        let other = match self {
            Self::Integer(whole) => format!("{whole}.0"),
            Self::Float(number) => format!("{number:?}"),
            _ => self.to_string(),
        };
        [self.to_string(), other]
    }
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
