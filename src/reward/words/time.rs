//! Dates and times where they stand in a text.
//!
//! The importer's parser takes whole texts, and needs crates that the default build goes without.

use std::cmp::Ordering;
use std::fmt;
use std::ops::RangeInclusive;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const SECOND: i128 = 1_000_000_000;
const DAY: i128 = 86_400 * SECOND;

/// A date, a time of day, or both. A date alone is its midnight, and a time with no zone is in UTC.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::reward) struct Time {
    /// As it was written, in days since March of the year 0.
    day: Option<i128>,
    /// Nanoseconds since that day began in UTC.
    clock: Option<i128>,
}

impl Time {
    /// Reads one from the start of `text`, and returns what follows it.
    pub fn read(text: &str) -> Option<(Self, &str)> {
        let mut rest = Reader(text);
        let day = rest.attempt(Reader::numeric_date).or_else(|| rest.attempt(Reader::written_date));
        let clock = rest.attempt(|rest| {
            let separator = day.map_or(Some(None), |_| rest.any(&["t", ", ", " at ", " "]).map(Some))?;
            rest.clock(separator.is_some(), separator == Some(0))
        });
        day.or(clock).map(|_| (Self { day, clock }, rest.0))
    }

    fn instant(self) -> i128 {
        self.day.unwrap_or(0) * DAY + self.clock.unwrap_or(0)
    }

    /// A `bound` that is only a date stands for all of that day in UTC.
    pub fn compare(self, bound: Self) -> Option<Ordering> {
        let order = if bound.clock.is_none() {
            self.instant().div_euclid(DAY).cmp(&bound.day.unwrap_or(0))
        } else {
            self.instant().cmp(&bound.instant())
        };
        (self.day.is_some() == bound.day.is_some()).then_some(order)
    }
}

/// The space keeps it from equalling any word.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ns", self.instant())
    }
}

#[derive(Clone, Copy)]
struct Reader<'t>(&'t str);

impl Reader<'_> {
    /// Moves on only if `read` succeeds.
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        read(&mut ahead).inspect(|_| *self = ahead)
    }

    /// Takes the first of `words` that comes next, in any case, and says which.
    fn any(&mut self, words: &[&str]) -> Option<usize> {
        let comes_next =
            |word: &&str| self.0.get(..word.len()).is_some_and(|next| next.eq_ignore_ascii_case(word));
        words.iter().position(comes_next).inspect(|&index| self.0 = &self.0[words[index].len()..])
    }

    fn digits(&mut self, lengths: RangeInclusive<usize>, values: RangeInclusive<i128>) -> Option<i128> {
        let length = self.0.bytes().take(*lengths.end()).take_while(u8::is_ascii_digit).count();
        let (digits, rest) = self.0.split_at(length);
        digits
            .parse()
            .ok()
            .filter(|value| lengths.contains(&length) && values.contains(value))
            .inspect(|_| self.0 = rest)
    }

    /// `2026-01-31` or `2026/1/31`. With the year last, the order of day and month cannot be known.
    fn numeric_date(&mut self) -> Option<i128> {
        let (year, separator) = (self.digits(4..=4, 1..=9999)?, ["-", "/"][self.any(&["-", "/"])?]);
        let (month, _) = (self.digits(1..=2, 1..=12)?, self.any(&[separator])?);
        days(year, month, self.digits(1..=2, 1..=31)?)
    }

    /// `31 January 2026` or `Jan 31st, 2026`.
    fn written_date(&mut self) -> Option<i128> {
        let day =
            |rest: &mut Self| rest.digits(1..=2, 1..=31).inspect(|_| _ = rest.any(&["st", "nd", "rd", "th"]));
        self.attempt(|rest| rest.any(&WEEKDAYS).and_then(|_| rest.any(&[", ", " "])));
        let day_first = self.attempt(|rest| day(rest).filter(|_| rest.any(&[" "]).is_some()));
        let month = self
            .any(&MONTHS)
            .or_else(|| self.any(&["sept"]).map(|_| 8))
            .or_else(|| self.any(&MONTHS.map(|month| &month[..3])))?;
        let day = day_first.or_else(|| self.any(&[" ", ". "]).and_then(|_| day(self)))?;
        self.any(&[", ", " "])?;
        days(self.digits(4..=4, 1..=9999)?, month as i128 + 1, day)
    }

    /// `9:30`, `09:30:00.5` or `9:30 pm`, and perhaps a zone.
    fn clock(&mut self, has_date: bool, is_iso: bool) -> Option<i128> {
        let sixtieths = |rest: &mut Self| rest.any(&[":"]).and_then(|_| rest.digits(2..=2, 0..=59));
        let (hours, minutes, seconds) =
            (self.digits(1..=2, 0..=23)?, sixtieths(self)?, self.attempt(sixtieths));
        let fraction = self.attempt(|rest| {
            let before = seconds.and(rest.any(&["."])).map(|_| rest.0.len())?;
            Some(rest.digits(1..=9, 0..=SECOND)? * 10i128.pow((9 + rest.0.len() - before) as u32))
        });
        let half = self.attempt(|rest| rest.word(&["am", "pm"]));
        let hours = half.map_or(hours, |half| hours % 12 + 12 * half as i128);
        self.attempt(|rest| rest.word(&["z", "utc", "gmt"]));
        let offset = self.attempt(|rest| {
            let form = rest.any(&["+", "-", " +", " -"])?;
            let sign = [1, -1][form % 2];
            let hours = rest.digits(2..=2, 0..=14)?;
            let minutes = rest.attempt(sixtieths).or_else(|| rest.digits(2..=2, 0..=59));
            // "09:00-10:00" is likelier a span.
            (has_date && (is_iso || seconds.is_some() || form != 1))
                .then_some(sign * (60 * hours + minutes.unwrap_or(0)))
        });
        let minutes = 60 * hours + minutes - offset.unwrap_or(0);
        Some((60 * minutes + seconds.unwrap_or(0)) * SECOND + fraction.unwrap_or(0))
    }

    /// One of `words`, perhaps after a space, where it is not the start of a longer one.
    fn word(&mut self, words: &[&str]) -> Option<usize> {
        self.any(&[" "]);
        self.any(words).filter(|_| !self.0.starts_with(char::is_alphabetic))
    }
}

fn days(year: i128, month: i128, day: i128) -> Option<i128> {
    // Years begin in March here, which puts the leap day last.
    let first_of = |month: i128| {
        let (year, month) = (year + (month + 9) / 12 - 1, (month + 9) % 12);
        365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5
    };
    Some(first_of(month) + day - 1).filter(|&days| days < first_of(month + 1))
}
