//! Records with a list of steps, under names that the caller gives.

use std::collections::BTreeSet;

use super::{Layout, about, native};
use crate::Episode;
use crate::import::entry::{Context, Entry, text_input};
use crate::import::options::{Field, Format, Options};
use crate::import::table::{self, Columns};
use crate::json::{Fault, Json, Kind, Mark, Object, Parsed};

pub(super) const LAYOUT: Layout = Layout { format: Format::Nested, recognises, read };

const OF_EPISODES: [Field; 5] = [Field::Id, Field::Trial, Field::Task, Field::Outcome, Field::Steps];

/// Nothing shows whether an observation came before its action or after, so this layout is never
/// chosen unless a field is named.
fn recognises(record: &Object, options: &Options) -> bool {
    let names_step_fields = options.fields.keys().any(|field| !OF_EPISODES.contains(field));
    !options.fields.is_empty()
        && list(record, options).is_some()
        && (names_step_fields || !native::has_only_its_fields(record))
}

fn list<'r>(record: &'r Object, options: &'r Options) -> Option<&'r str> {
    let is_list = |name: &&str| {
        record
            .value(name)
            .is_some_and(|list| list.unquoted(|list| Ok(list.kind() == Kind::List)).unwrap_or(false))
    };
    match options.name_of(Field::Steps) {
        Some(name) => Some(record.spelling(name).unwrap_or(name)).filter(is_list),
        None => ["steps", "trajectory"].into_iter().find(is_list),
    }
}

fn read(record: &Object, context: &Context) -> Parsed<Vec<Entry>> {
    let name = list(record, context.options).ok_or_else(|| {
        Fault::new(format!("no list of steps is among the fields {:?}", Vec::from_iter(record.names())))
    })?;
    let steps = |list: Json| {
        let rows = list.list(Json::object)?;
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let names: BTreeSet<_> = rows.iter().flat_map(Object::names).collect();
        let order = rows.iter().max_by_key(|row| row.names().count()).map(Object::order).unwrap_or_default();
        let columns =
            Columns::of(names.into_iter(), context.options).without(&OF_EPISODES).checked(&order, context)?;
        let rows = list.list(|row| table::Row::read(&row.object()?, &columns, Mark::Point, context))?;
        table::steps(rows, &columns)
    };
    let steps = record.require(name, |list| list.unquoted(steps))?;
    let (field, task) = about::task(record).unzip();
    let episode = Episode { task: text_input(task), steps, ..Episode::new("") };
    let given = [Field::Id, Field::Task].into_iter().filter_map(|field| context.options.name_of(field));
    let used: Vec<_> = given.chain(field).chain([name]).collect();
    Ok(vec![about::entry(record, &used, context, episode)?])
}
