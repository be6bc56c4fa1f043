//! Times, however they are written. Every importer and the command read them here.

use std::ops::Range;
use std::time::SystemTime;

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, SecondsFormat};

use crate::types::MOST_SECONDS;

/// Unix time is believed from 1992 to 2286. In this span no number is a time in two units.
const BELIEVED: Range<f64> = 7e8..1e10;
/// Seconds, milliseconds, microseconds and nanoseconds.
const PER_SECOND: [f64; 4] = [1.0, 1e3, 1e6, 1e9];
/// The years of a date that is written as one number.
const YEARS: Range<i32> = 1900..2200;
const YEAR_SECONDS: f64 = 365.0 * 86_400.0;

/// Why a text is no time, or not surely one time. It displays as what to write instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TimeError {
    /// It is in no known notation.
    #[error("expected {}", Self::Unknown.expected())]
    Unknown,
    /// It is a number that may be a year, a count of days or the like.
    #[error("expected {}", Self::Ambiguous.expected())]
    Ambiguous,
    /// It is a time of day in no stated zone.
    #[error("expected {}", Self::NoZone.expected())]
    NoZone,
}

impl TimeError {
    pub(crate) fn expected(self) -> &'static str {
        match self {
            Self::Unknown => "Unix time, or an ISO 8601 date or time such as 2026-01-31T09:30:00Z",
            Self::Ambiguous => {
                "a date such as 2026-01-31, or @ before Unix seconds, as this number could mean either"
            }
            Self::NoZone => "an RFC 3339 time with its zone, such as 2026-01-31T09:30:00Z",
        }
    }
}

/// Reads a time as seconds since the Unix epoch, or refuses it if it could mean two things.
///
/// It may be an ISO 8601 date, which is its midnight in UTC, or an ISO 8601 or RFC 2822 time with its zone.
/// It may be Unix time from 1992 on, in seconds, milliseconds, microseconds or nanoseconds. Other Unix
/// seconds need `@` before them, unless they are from 0 to 1899, and so cannot be a year or a date.
///
/// ```
/// use episodb::import::{TimeError, parse_time};
///
/// for written in ["2026-12-19", "20261219", "2026-12-19T01:00+01:00", "1797638400", "1797638400000"] {
///     assert_eq!(parse_time(written), Ok(1_797_638_400.0));
/// }
/// assert_eq!(parse_time("2026"), Err(TimeError::Ambiguous));
/// assert_eq!(parse_time("@2026"), Ok(2026.0));
/// ```
pub fn parse_time(text: &str) -> Result<f64, TimeError> {
    read(text)?.sure()
}

/// Writes seconds since the Unix epoch as an RFC 3339 time in UTC, to the millisecond.
pub fn format_time(seconds: f64) -> String {
    match DateTime::from_timestamp_millis((seconds * 1e3).round() as i64) {
        Some(time) => time.to_rfc3339_opts(SecondsFormat::AutoSi, true),
        None => format!("{seconds:e}"),
    }
}

/// Unix seconds, and what had to be assumed for them.
pub(crate) enum Time {
    Exact(f64),
    /// A date alone, taken as midnight in UTC.
    Day(f64),
    /// A time without a zone, taken as UTC.
    Zoneless(f64),
    /// A number taken as seconds, though it may be a year, a spreadsheet's day or a mistyped date.
    Number(f64),
}

impl Time {
    pub fn sure(self) -> Result<f64, TimeError> {
        match self {
            Self::Exact(seconds) | Self::Day(seconds) => Ok(seconds),
            Self::Number(seconds) if seconds > 0.0 && is_elapsed(seconds) => Ok(seconds),
            Self::Number(_) => Err(TimeError::Ambiguous),
            Self::Zoneless(_) => Err(TimeError::NoZone),
        }
    }
}

pub(crate) fn read(text: &str) -> Result<Time, TimeError> {
    let text = text.trim();
    if let Some(seconds) = text.strip_prefix('@') {
        return seconds
            .parse()
            .ok()
            .filter(|&seconds| is_storable(seconds))
            .map(Time::Exact)
            .ok_or(TimeError::Unknown);
    }
    if let Ok(number) = text.parse::<f64>() {
        // A table with gaps keeps whole numbers as floats.
        return numeric(text.strip_suffix(".0").unwrap_or(text), number);
    }
    if let Ok(time) = DateTime::parse_from_rfc2822(text) {
        return Ok(Time::Exact(time.timestamp() as f64));
    }
    let text = text.to_ascii_uppercase().replace(" UTC", "Z").replacen('T', " ", 1);
    // Python's logging puts a comma before the milliseconds.
    let text = text.replace('/', "-").replace(',', ".");
    // With two digits, as in 03-04-05, the first number need not be the year.
    let found = match text.find(|char: char| !char.is_ascii_digit()) {
        Some(4) => calendar(&text, "%F", &[" %T%.f", " %R"]),
        Some(8) => calendar(&text, "%Y%m%d", &[" %H%M%S%.f", " %H%M"]),
        _ => None,
    };
    found.ok_or(TimeError::Unknown)
}

pub(crate) fn is_storable(seconds: f64) -> bool {
    seconds.abs() < MOST_SECONDS
}

/// Whether a number is too small to be a date in any notation, and so is elapsed seconds.
pub(crate) fn is_elapsed(number: f64) -> bool {
    number.abs() < f64::from(YEARS.start)
}

fn numeric(digits: &str, number: f64) -> Result<Time, TimeError> {
    let day = digits.get(..8).and_then(|day| NaiveDate::parse_from_str(day, "%Y%m%d").ok());
    let begins_as_date = day.is_some_and(|day| YEARS.contains(&day.year()));
    let whole_digits = digits.find('.').unwrap_or(digits.len());
    if begins_as_date
        && matches!(whole_digits, 8 | 12 | 14)
        && let Some(time) = calendar(digits, "%Y%m%d", &["%H%M%S%.f", "%H%M"])
    {
        return Ok(time);
    }
    // 2026121909 is likelier nine o'clock on a day of 2026 than a second of 2034, until that year is near.
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
    let is_believed =
        |seconds: &f64| BELIEVED.contains(seconds) && !(begins_as_date && *seconds > now + YEAR_SECONDS);
    match PER_SECOND.map(|unit| number / unit).into_iter().find(is_believed) {
        Some(seconds) => Ok(Time::Exact(seconds)),
        None if number == 0.0 => Ok(Time::Exact(number)),
        None if is_storable(number) => Ok(Time::Number(number)),
        None => Err(TimeError::Unknown),
    }
}

/// A date in the format `day`, perhaps with a time in one of the formats `clocks`, and perhaps a zone.
fn calendar(text: &str, day: &str, clocks: &[&str]) -> Option<Time> {
    let seconds = |time: NaiveDateTime| {
        time.and_utc().timestamp() as f64 + f64::from(time.and_utc().timestamp_subsec_nanos()) / 1e9
    };
    let with_clock = |clock| {
        let zoned = DateTime::parse_from_str(text, &format!("{day}{clock}%#z"));
        let zoneless = || NaiveDateTime::parse_from_str(text, &format!("{day}{clock}")).ok();
        zoned
            .ok()
            .map(|time| Time::Exact(seconds(time.naive_utc())))
            .or_else(|| zoneless().map(seconds).map(Time::Zoneless))
    };
    let alone = || Some(Time::Day(seconds(NaiveDate::parse_from_str(text, day).ok()?.into())));
    clocks.iter().find_map(with_clock).or_else(alone)
}
