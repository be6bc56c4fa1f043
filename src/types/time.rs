//! Times, which are seconds since the Unix epoch.

use std::fmt::Display;
use std::ops::Range;
use std::time::{SystemTime, UNIX_EPOCH};

use crate::error::{Error, Result};

/// This many seconds are after the year 5000.
pub(crate) const MOST_SECONDS: f64 = 1e11;
/// Times in this range must be in a finer unit, such as milliseconds.
const FINER_UNITS: Range<f64> = MOST_SECONDS..1e20;

pub(crate) fn now() -> Option<f64> {
    SystemTime::now().duration_since(UNIX_EPOCH).ok().map(|elapsed| elapsed.as_secs_f64())
}

/// Later times than this, which is in 2001, come from a clock and not from a count of ticks.
pub(crate) const EARLIEST_REAL_TIME: f64 = 1e9;

pub(crate) fn is_in_finer_units(time: f64) -> bool {
    FINER_UNITS.contains(&time)
}

pub(crate) fn check_time(time: f64, place: impl Display) -> Result<()> {
    if is_in_finer_units(time) {
        let problem = format!("{time} is after the year 5000: give seconds, and not milliseconds or less");
        return Err(Error::Invalid { place: place.to_string(), problem });
    }
    Ok(())
}
