//! Verifying the lists of the search by words, by making them again.

use crate::catalog::lists::{WordLists, list_rows};
use crate::catalog::{Catalog, DictionaryRun, Segment};
use crate::error::Result;

pub(super) fn check_word_lists(catalog: &Catalog, run: &DictionaryRun) -> Result<()> {
    for stored in catalog.lists.stored_words(run)? {
        if stored.columns()? != WordLists::build(&catalog.dictionary, stored.texts()?)?.columns()? {
            return Err(run.section.corrupt("its word lists disagree with its texts"));
        }
    }
    Ok(())
}

pub(super) fn check_row_lists(catalog: &Catalog, segment: &Segment) -> Result<()> {
    match catalog.lists.stored_rows(segment) {
        Some(stored) if stored.columns()? != list_rows(segment)?.columns()? => {
            Err(segment.section.corrupt("its row lists disagree with its rows"))
        }
        _ => Ok(()),
    }
}
