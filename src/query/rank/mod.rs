//! What every way of ranking needs: the order of hits, the best k so far, and the rows that pass a filter.

pub(super) mod best_first;
pub(super) mod selection;
pub(super) mod top;

pub(super) mod preference;
