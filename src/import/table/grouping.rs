//! Which rows belong together.

use std::collections::{BTreeMap, HashMap};
use std::io;

use super::columns::Columns;
use super::group::{Group, Signs};
use super::shared_ids::divided;
use crate::import::entry::{Context, Id};
use crate::import::options::Field;
use crate::import::spool::Spooled;
use crate::json::{Fault, Json, Mark, Object, Parsed};

/// Sorts the rows into episodes, and finds out how the table writes its numbers.
pub(super) fn group(
    spool: &mut Spooled,
    places: &[(u64, Option<u64>)],
    columns: &Columns,
    flaws: &mut BTreeMap<usize, Fault>,
    context: &Context,
) -> io::Result<(Vec<Group>, Mark)> {
    let (mut groups, mut by_id, mut mark) = (Vec::<Group>::new(), HashMap::new(), Mark::Point);
    let (mut boundaries, mut signs, other_ids) = (Boundaries::default(), Vec::new(), columns.other_ids());
    for (index, &(line, entry)) in places.iter().enumerate() {
        let written = spool.get(index)?;
        let row = Json(&written).object().map_err(|fault| io::Error::other(fault.to_string()))?;
        let value = |field| row.value(columns.name(field)?);
        let numbers =
            [Field::Reward, Field::Progress, Field::Outcome, Field::Time].into_iter().filter_map(value);
        if numbers.map(Json::mark).any(|mark| mark == Mark::Comma) {
            mark = Mark::Comma;
        }
        let id = id_of(&row, columns).unwrap_or_else(|fault| {
            flaws.entry(index).or_insert(fault);
            None
        });
        let shown = signs_of(&row, columns, &other_ids);
        let begins = boundaries.begins_episode(&row, &shown, columns) || line > 0 && entry == Some(1);
        signs.push(shown);
        let group = match &id {
            Some(id) => *by_id.entry(id.clone()).or_insert(groups.len()),
            None if begins && !columns.has(Field::Id) => groups.len(),
            None => groups.len().saturating_sub(1),
        };
        if group == groups.len() {
            groups.push(Group { id, rows: Vec::new() });
        }
        groups[group].rows.push(index);
    }
    Ok((divided(groups, &signs, columns, context), mark))
}

/// Whether the `column` of a table of messages holds the ids of conversations, and not of the messages.
/// It does if every row has one, and a user's message shares it with the reply.
pub(super) fn names_conversations(spool: &mut Spooled, rows: usize, column: &str) -> io::Result<bool> {
    let (mut asked, mut is_shared) = (None, false);
    for index in 0..rows {
        let written = spool.get(index)?;
        let row = Json(&written).object().map_err(|fault| io::Error::other(fault.to_string()))?;
        let Some(id) = row.value(column).and_then(|id| id.name().ok()) else { return Ok(false) };
        let role = row.any(&["role", "from"], Json::text).ok().flatten().unwrap_or_default();
        let is_user = ["user", "human"].iter().any(|user| user.eq_ignore_ascii_case(role.trim()));
        is_shared |= !is_user && asked.as_ref() == Some(&id);
        asked = is_user.then_some(id);
    }
    Ok(is_shared)
}

fn signs_of(row: &Object, columns: &Columns, other_ids: &[&str]) -> Signs {
    let says_yes =
        |name| row.value(name).and_then(|end| end.verdict(Mark::Point).ok()?).is_some_and(|end| end > 0.0);
    Signs {
        number: columns.name(Field::Step).and_then(|name| row.value(name)?.figure(Mark::Point).ok()?),
        is_done: columns.ends().any(says_yes),
        acts: columns.name(Field::Action).is_none_or(|name| row.value(name).is_some()),
        ids: other_ids.iter().map(|name| row.value(name)?.name().ok().filter(|id| !id.is_empty())).collect(),
    }
}

fn id_of(row: &Object, columns: &Columns) -> Parsed<Option<String>> {
    let Some(column) = columns.name(Field::Id) else { return Ok(None) };
    let name = row.get(column, Json::name)?.filter(|name| !name.is_empty());
    let name = name.ok_or_else(|| {
        Fault::new(format!("the row's {column:?} is empty; every row needs its episode's id"))
    })?;
    Ok(Some(Id::unique(name).of_trial(columns.get(row, Field::Trial, Json::name)?).name))
}

/// What shows, in a table without ids, that one episode has ended and another begun.
#[derive(Default)]
struct Boundaries {
    number: Option<f64>,
    task_and_trial: [Option<String>; 2],
    is_done: bool,
}

impl Boundaries {
    fn begins_episode(&mut self, row: &Object, signs: &Signs, columns: &Columns) -> bool {
        if columns.has(Field::Id) {
            return false;
        }
        let value = |field| row.value(columns.name(field)?);
        let mut begins = self.is_done || signs.number.is_some() && signs.number <= self.number;
        for (last, field) in self.task_and_trial.iter_mut().zip([Field::Task, Field::Trial]) {
            if let Some(text) =
                value(field).and_then(|text| text.words().ok()).filter(|text| !text.is_empty())
            {
                begins |= last.replace(text).is_some_and(|earlier| Some(&earlier) != last.as_ref());
            }
        }
        (self.number, self.is_done) = (signs.number, signs.is_done);
        begins
    }
}
