//! The rows of one episode, and the cells that decide which rows those are.

pub(super) struct Group {
    pub id: Option<String>,
    pub rows: Vec<usize>,
}

/// The cells of a row that show which episode it belongs to, besides its id.
pub(super) struct Signs {
    pub number: Option<f64>,
    pub is_done: bool,
    pub acts: bool,
    /// Its value in each of the [other columns of ids](super::columns::Columns::other_ids).
    pub ids: Vec<Option<String>>,
}
