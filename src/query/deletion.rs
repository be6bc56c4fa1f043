//! Choosing episodes to delete. A filter that may be a mistake is refused, since nothing brings them back.

use std::ops::Range;

use super::filter::{Filter, ends, within_all};
use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::types::{EARLIEST_REAL_TIME, is_in_finer_units};

/// Years and dates typed as numbers, such as 2026 and 20261219. As seconds they are before 1974.
const LIKE_A_DATE: Range<f64> = 1.0..1e8;

/// The ids of the episodes that pass `filter`, and that do not go on past its times and positions.
pub(crate) fn select_for_deletion(filter: &Filter, catalog: &Catalog) -> Result<Vec<String>> {
    if !filter.has_condition() {
        return Err(Error::invalid(
            "the filter",
            "it would delete every episode, which has to be asked for by name: `delete_all`, or `--all`",
        ));
    }
    filter.check_ids(catalog)?;
    if !filter.times.is_empty() {
        check_units(filter, catalog)?;
    }
    let mut ids = Vec::new();
    for head in filter.select(catalog)? {
        let ends_in_time = filter.times.is_empty() || within_all(&filter.times, catalog.latest_time(head)?);
        if ends_in_time && within_all(&filter.positions, head.positions().end.checked_sub(1)) {
            ids.push(head.id.to_owned());
        }
    }
    Ok(ids)
}

/// Refuses a filter whose times are evidently in other units than the file's, since all episodes or none
/// would pass.
fn check_units(filter: &Filter, catalog: &Catalog) -> Result<()> {
    let date = filter.times.iter().flat_map(ends).find(|time| LIKE_A_DATE.contains(time));
    for head in catalog.heads()? {
        let problem = match (catalog.latest_time(head)?, date) {
            (Some(time), _) if is_in_finer_units(time) => format!(
                "episode {:?} has the time {time}, which is not in seconds: export the file and import it again",
                head.id
            ),
            (Some(time), Some(date)) if time >= EARLIEST_REAL_TIME => {
                format!("{date} is before 1974: give seconds since the Unix epoch, and not a date")
            }
            _ => continue,
        };
        return Err(Error::Invalid { place: "the filter's time".into(), problem });
    }
    Ok(())
}
