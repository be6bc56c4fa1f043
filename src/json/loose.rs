//! Values as other tools and spreadsheets spell them.

use serde_json::value::{RawValue, to_raw_value};

use super::{Fault, Json, Kind, Parsed};
use crate::Value;
use crate::json::time::{self, Time};

const MISSING: &[&str] = &["", "na", "n/a", "nan", "null", "none"];
const TRUE: &[&str] = &["true", "yes"];
const FALSE: &[&str] = &["false", "no"];
const SUCCEEDED: &[&str] =
    &["success", "succeeded", "successful", "pass", "passed", "win", "won", "resolved", "solved", "correct"];
const FAILED: &[&str] =
    &["failure", "fail", "failed", "unsuccessful", "loss", "lost", "unresolved", "unsolved", "incorrect"];

/// What stands between the whole part of a number and its fraction.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mark {
    Point,
    Comma,
}

impl Json<'_> {
    /// Text as it is, and anything else as its JSON.
    pub fn words(self) -> Parsed<String> {
        match self.kind() {
            Kind::Text => self.text(),
            Kind::List | Kind::Object => Ok(self.canonical()),
            _ => Ok(self.source().to_owned()),
        }
    }

    /// An id. Tables with gaps keep whole numbers as floats, so `7.0` is `7`.
    pub fn name(self) -> Parsed<String> {
        let name = match self.kind() {
            Kind::Text => self.text()?,
            Kind::Number => self.source().strip_suffix(".0").unwrap_or(self.source()).to_owned(),
            _ => return Err(self.is_not("text or a number")),
        };
        // A long id that was rounded to the likes of 1.23457E+18 can no longer be told from its neighbours.
        let has_exponent = name.contains('+') || self.kind() == Kind::Number && name.contains(['e', 'E']);
        if name.contains('.') && has_exponent && name.parse().is_ok_and(|id: f64| id > 1.0) {
            return Err(self.is_not("an id with all its digits: write the column as text"));
        }
        Ok(name)
    }

    /// A metadata value. What the database has no type for is kept as its JSON text.
    pub fn any_value(self) -> Parsed<Value> {
        if self.kind() == Kind::Text {
            self.scalar()
        } else {
            self.scalar().or_else(|_| Ok(self.source().into()))
        }
    }

    /// Reads the value, or the list or object that it holds as text, as a table's cell does.
    pub fn unquoted<T>(self, read: impl FnOnce(Json) -> Parsed<T>) -> Parsed<T> {
        let text = self.text().ok().filter(|text| text.trim_start().starts_with(['[', '{']));
        match text.as_deref().map(serde_json::from_str::<&RawValue>) {
            None => read(self),
            Some(Ok(inner)) => read(Json(inner)),
            Some(Err(error)) => Err(Fault::new(format!("invalid JSON inside the text: {error}"))),
        }
    }

    /// `Comma` if the value is a number whose comma cannot be a thousands separator, as in `0,5`.
    pub fn mark(self) -> Mark {
        let text = self.text().unwrap_or_default();
        let Some((whole, fraction)) = text.trim().trim_start_matches(['-', '+']).split_once(',') else {
            return Mark::Point;
        };
        let may_be_thousands = fraction.len() == 3 && (1..=3).contains(&whole.len()) && whole != "0";
        let is_number = format!("{whole}.{fraction}").parse::<f64>().is_ok();
        if is_number && !may_be_thousands { Mark::Comma } else { Mark::Point }
    }

    /// A number, perhaps as text, or nothing where a word stands for a missing one.
    pub fn figure(self, mark: Mark) -> Parsed<Option<f64>> {
        let text = self.words()?;
        let text = text.trim();
        if is_among(text, MISSING) {
            return Ok(None);
        }
        let number = |text: &str| text.parse().ok().filter(|number: &f64| number.is_finite());
        let has_comma = text.contains(',') && text.contains(|char: char| char.is_ascii_digit());
        match mark {
            Mark::Comma if text.contains('.') => {
                Err(self
                    .is_not("a decimal comma, as in the file's other numbers, and no thousands separator"))
            }
            Mark::Point if has_comma => Err(self.is_not(
                "a number whose comma cannot be a thousands separator: write it with a decimal point alone",
            )),
            _ => number(&text.replace(',', ".")).map(Some).ok_or_else(|| self.is_not("a finite number")),
        }
    }

    /// Whether a word such as `true` or `failed` says yes or no.
    pub fn truth(self) -> Option<bool> {
        self.one_of(TRUE, FALSE).or_else(|| self.success())
    }

    /// Whether a word such as `passed` or `failed` says that something went well.
    pub fn success(self) -> Option<bool> {
        self.one_of(SUCCEEDED, FAILED)
    }

    fn one_of(self, yes: &[&str], no: &[&str]) -> Option<bool> {
        let text = self.words().ok()?;
        [(yes, true), (no, false)]
            .into_iter()
            .find(|(words, _)| is_among(text.trim(), words))
            .map(|(_, truth)| truth)
    }

    /// A number, or 1 or 0 for a word that says yes or no.
    pub fn verdict(self, mark: Mark) -> Parsed<Option<f64>> {
        self.truth().map_or_else(|| self.figure(mark), |truth| Ok(Some(truth.into())))
    }

    /// Whether it is free text: it begins with a letter, and is no [verdict](Self::verdict).
    pub fn is_prose(self) -> bool {
        self.text().is_ok_and(|text| text.trim_start().starts_with(char::is_alphabetic))
            && self.verdict(Mark::Point).is_err()
    }

    /// A time, or nothing where a word stands for a missing one.
    pub fn any_time(self, mark: Mark) -> Parsed<Option<Time>> {
        let text = match self.figure(mark) {
            Ok(None) => return Ok(None),
            Ok(Some(_)) => self.words()?.replace(',', "."),
            Err(_) => self.words()?,
        };
        time::read(&text).map(Some).map_err(|error| self.is_not(error.expected()))
    }

    /// Whether it is a time on the calendar, and cannot be a duration.
    pub fn is_date(self) -> bool {
        match self.any_time(Mark::Point) {
            Ok(Some(Time::Exact(seconds))) => !time::is_elapsed(seconds),
            Ok(Some(Time::Day(_) | Time::Zoneless(_))) => true,
            _ => false,
        }
    }
}

/// The value of a cell that has no type, unless it is empty. It is a number only if that keeps its spelling,
/// so `3.10`, `007` and `12e34` are texts. A column of numbers reads them all the same.
pub(crate) fn cell(text: &str) -> Option<Box<RawValue>> {
    let is_plain = |value: &&RawValue| match Json(value).kind() {
        Kind::Bool => true,
        Kind::Number if Json(value).is_integer() => text != "-0",
        Kind::Number => text
            .parse::<f64>()
            .is_ok_and(|number| number.to_string() == text.strip_suffix(".0").unwrap_or(text)),
        _ => false,
    };
    let plain = serde_json::from_str::<&RawValue>(text).ok().filter(is_plain).map(RawValue::to_owned);
    plain.or_else(|| to_raw_value(text).ok()).filter(|_| !text.is_empty())
}

fn is_among(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}
