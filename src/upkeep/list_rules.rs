//! Verifying the lists, by making them again.

use crate::catalog::lists::{ValueLists, WordLists, list_order, list_rows};
use crate::catalog::{Catalog, DictionaryRun, Segment};
use crate::error::Result;
use crate::format::lists::Order;

pub(super) fn check_word_lists(catalog: &Catalog, run: &DictionaryRun) -> Result<()> {
    for stored in catalog.lists.stored_words(run)? {
        if stored.columns()? != WordLists::build(&catalog.dictionary, stored.texts()?)?.columns()? {
            return Err(run.section.corrupt("its word lists disagree with its texts"));
        }
    }
    Ok(())
}

/// Checks the lists of a segment's rows by their texts, and of its records by their metadata and in order.
pub(super) fn check_row_lists(catalog: &Catalog, segment: &Segment) -> Result<()> {
    if let Some(stored) = catalog.lists.stored_rows(segment)
        && stored.columns()? != list_rows(segment)?.columns()?
    {
        return Err(segment.section.corrupt("its row lists disagree with its rows"));
    }
    if let Some(stored) = catalog.lists.stored_values(segment)
        && stored.columns()? != ValueLists::build(segment)?.columns()?
    {
        return Err(segment.section.corrupt("its value lists disagree with its metadata"));
    }
    for &order in Order::ALL {
        if let Some(stored) = catalog.lists.stored_order(segment, order)
            && stored.all()? != list_order(segment, order)?
        {
            return Err(segment.section.corrupt("its orders disagree with its records"));
        }
    }
    Ok(())
}
