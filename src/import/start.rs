//! When a record or a message says that it began.

use super::entry::Context;
use super::json::{Fields, Mark, Parsed};

const STARTS: &[&str] = &["start_time", "started_at", "start_timestamp"];
/// These may hold anything, such as a duration, so they count only if they surely hold a time.
const STAMPS: &[&str] = &["timestamp", "created_at", "created", "create_time", "datetime", "time", "date"];

/// The time in a field that is named for the start. One that cannot be read is an error.
pub(super) fn stated(fields: &Fields, mark: Mark, context: &Context) -> Parsed<Option<f64>> {
    let Some((path, time)) = STARTS.iter().find_map(|name| fields.find(name)) else { return Ok(None) };
    context.time(time, mark).map_err(|fault| fault.in_field(path))
}

/// The time in any other field that usually holds one.
pub(super) fn stamped(fields: &Fields, context: &Context) -> Option<f64> {
    let stamp = STAMPS.iter().filter_map(|name| fields.value(name)).find(|stamp| stamp.is_date())?;
    context.time(stamp, Mark::Point).ok()?
}
