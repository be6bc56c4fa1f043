//! Files with one step, or one message, to a row.

mod columns;
mod episode;
mod group;
mod grouping;
mod row;
mod shared_ids;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::entry::{Context, Entry, Id};
use super::error::{ImportError, Place};
use super::memory::Cost;
use super::options::{Field, Format, Options};
use super::spool::{Spool, no_spool};
use crate::json::{Fault, Json, Object, Parsed, same_name};
pub(super) use columns::{Columns, EPISODE_IDS, SHARED_IDS, TASKS, TRIALS};
use episode::Gathering;
use group::Group;
use grouping::{group, names_conversations};
pub(super) use row::{Row, steps};

const COLUMNS: usize = 4096;
/// About how much memory a row takes until the table ends, and how much more, besides its texts, as a step.
const PLACE_BYTES: usize = 256;
const STEP_BYTES: usize = 512;
const ROWS_BETWEEN_CHECKS: usize = 1 << 14;
/// How much of an episode's rows is read between checks that there is memory for more.
const BYTES_BETWEEN_CHECKS: usize = 16 << 20;

/// Whether a record with these fields is one message.
pub(super) fn has_messages<'n>(names: impl Iterator<Item = &'n str> + Clone) -> bool {
    let has = |wanted: &[&str]| names.clone().any(|name| wanted.contains(&name));
    has(&["role"]) && has(&["content", "text", "message", "tool_calls", "parts"])
        || has(&["from"]) && has(&["value"])
}

/// Whether a record with these fields is one step or one message.
pub(super) fn has_rows<'n>(names: impl Iterator<Item = &'n str> + Clone, options: &Options) -> bool {
    has_messages(names.clone()) || Columns::of(names, options).is_table()
}

pub(super) struct Table {
    file: Arc<str>,
    spool: Spool,
    /// The line and entry of each row.
    places: Vec<(u64, Option<u64>)>,
    names: BTreeSet<String>,
    /// The names as the fullest row lists them.
    order: Vec<String>,
    /// Bad rows. Each rejects its whole episode, as dropping it would pair observations with the wrong actions.
    flaws: BTreeMap<usize, Fault>,
}

impl Table {
    pub fn new(place: &Place) -> Result<Self, ImportError> {
        let spool = Spool::new().map_err(|cause| no_spool(&place.file, cause))?;
        Ok(Self {
            file: place.file.clone(),
            spool,
            places: Vec::new(),
            names: BTreeSet::new(),
            order: Vec::new(),
            flaws: BTreeMap::new(),
        })
    }

    /// Whether `record`, which may lack some columns, is another of this table's rows.
    pub fn takes(&self, record: &Object, options: &Options) -> bool {
        let names = self.names.iter().map(String::as_str);
        if has_messages(names.clone()) {
            record.has("role") || record.has("type")
        } else {
            Columns::of(names, options).are_in(record)
        }
    }

    pub fn push(&mut self, place: &Place, row: &Object, flaw: Option<Fault>) -> Result<(), ImportError> {
        for name in row.names() {
            if !self.names.contains(name) {
                if self.names.len() == COLUMNS {
                    return Err(ImportError::invalid(
                        place,
                        format_args!("the table has over {COLUMNS} columns"),
                    ));
                }
                self.names.insert(name.to_owned());
            }
        }
        if row.names().count() > self.order.len() {
            self.order = row.order();
        }
        self.flaws.extend(flaw.map(|flaw| (self.places.len(), flaw)));
        self.places.push((place.line, place.entry));
        if self.places.len().is_multiple_of(ROWS_BETWEEN_CHECKS) {
            ImportError::check_memory(place, self.places.len().saturating_mul(PLACE_BYTES))?;
        }
        self.spool.push(&row.to_json()).map_err(|cause| no_spool(&self.file, cause))
    }

    /// Leaves out the episode of the last row, if that is in a list which broke off.
    pub fn break_off(&mut self) {
        if self.places.last().is_some_and(|(_, entry)| entry.is_some()) {
            self.flaws.insert(self.places.len() - 1, Fault::new("the list breaks off after this"));
        }
    }

    /// Calls `visit` with each episode, or with what is wrong with it.
    pub fn finish(
        self,
        context: &Context,
        visit: &mut impl FnMut(&Place, Format, Parsed<Entry>) -> Result<(), ImportError>,
    ) -> Result<(), ImportError> {
        let Self { file, spool, places, names, order, mut flaws } = self;
        let place = |row: usize| Place { file: file.clone(), line: places[row].0, entry: places[row].1 };
        let failed = |cause| no_spool(&file, cause);
        let mut spool = spool.finish().map_err(failed)?;
        let mut columns = Columns::of(names.iter().map(String::as_str), context.options);
        let is_chat = has_messages(names.iter().map(String::as_str)) && !columns.has(Field::Action);
        let format = if is_chat { Format::Chat } else { Format::Table };
        let has_row_ids =
            !columns.is_given(Field::Id) && columns.name(Field::Id).is_some_and(|name| same_name(name, "id"));
        if !is_chat {
            columns =
                columns.checked(&order, context).map_err(|fault| ImportError::invalid(&place(0), fault))?;
        } else {
            // A message has no reward, so that column is the conversation's.
            columns = columns.without(&[Field::Reward, Field::Progress]);
            if let Some(id) = columns.name(Field::Id).filter(|_| has_row_ids)
                && !names_conversations(&mut spool, places.len(), id).map_err(failed)?
            {
                columns = columns.without(&[Field::Id]);
            }
        }
        let (groups, mark) = group(&mut spool, &places, &columns, &mut flaws, context).map_err(failed)?;
        if has_row_ids && !is_chat && groups.len() > 1 && groups.len() == places.len() {
            let problem = "each row has an \"id\" of its own; name the field that holds the episode's as id";
            return Err(ImportError::invalid(&place(0), problem));
        }
        let as_id = if columns.has_shared_id() || columns.is_given(Field::Done) {
            Id::repeatable
        } else {
            Id::unique
        };

        'groups: for Group { id, rows } in groups {
            let step_bytes = if is_chat { Cost::OTHER.container } else { STEP_BYTES };
            ImportError::check_memory(&place(rows[0]), rows.len().saturating_mul(step_bytes))?;
            let mut unchecked_bytes = 0;
            let mut episode = Gathering::new(id.map(as_id), &columns, mark, is_chat, context);
            for &row in &rows {
                let written = spool.get(row).map_err(failed)?;
                unchecked_bytes += written.get().len();
                if unchecked_bytes > BYTES_BETWEEN_CHECKS {
                    let ahead = Cost::ROW.of(written.get()).saturating_add(16 * BYTES_BETWEEN_CHECKS);
                    ImportError::check_memory(&place(row), ahead)?;
                    unchecked_bytes = 0;
                }
                if let Err(fault) =
                    flaws.remove(&row).map_or_else(|| episode.add(&Json(&written).object()?), Err)
                {
                    visit(&place(row), format, Err(fault))?;
                    continue 'groups;
                }
            }
            let last = spool.get(rows[episode.last_position()]).map_err(failed)?;
            visit(&place(rows[0]), format, Json(&last).object().and_then(|last| episode.finish(&last)))?;
        }
        Ok(())
    }
}
