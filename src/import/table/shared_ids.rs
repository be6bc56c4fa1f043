//! Telling apart the episodes that share an id.

use std::collections::{HashMap, HashSet};

use super::columns::Columns;
use super::group::{Group, Signs};
use crate::import::entry::Context;
use crate::import::options::Field;

pub(super) fn divided(
    mut groups: Vec<Group>,
    signs: &[Signs],
    columns: &Columns,
    context: &Context,
) -> Vec<Group> {
    let Some(id) = columns.name(Field::Id) else { return groups };
    for (column, other) in columns.other_ids().into_iter().enumerate() {
        let parts: Vec<_> = groups.iter().map(|group| by_id(group, signs, column)).collect();
        // Split only if step numbers repeat or, without any, if the column is not just a different id for each row.
        let divides = |(group, parts): (&Group, &Vec<Group>)| {
            parts.len() > 1 && steps_repeat(group, signs).unwrap_or(parts.len() < group.rows.len())
        };
        if groups.iter().zip(&parts).any(divides) {
            context.note(format!(
                "rows with the same {id:?} are told apart by {other:?}; if they are one episode, name {id:?} as id"
            ));
            groups = parts.into_iter().flatten().collect();
        }
    }
    if columns.is_given(Field::Done) || columns.has_shared_id() && !columns.is_given(Field::Id) {
        groups = groups.into_iter().flat_map(|group| by_ends(group, signs, columns, context)).collect();
    }
    groups.sort_by_key(|group| group.rows.first().copied());
    groups
}

/// Whether a step number comes twice, if the rows have any.
fn steps_repeat(group: &Group, signs: &[Signs]) -> Option<bool> {
    let numbers: Vec<_> = group.rows.iter().filter_map(|&row| signs[row].number.map(f64::to_bits)).collect();
    (!numbers.is_empty()).then(|| HashSet::<_>::from_iter(&numbers).len() < numbers.len())
}

fn by_id(group: &Group, signs: &[Signs], column: usize) -> Vec<Group> {
    let value = |row: usize| signs[row].ids[column].as_deref();
    let (mut parts, mut positions) = (Vec::<Group>::new(), HashMap::new());
    let mut last = group.rows.iter().find_map(|&row| value(row));
    for &row in &group.rows {
        last = value(row).or(last);
        let position = *positions.entry(last).or_insert(parts.len());
        if position == parts.len() {
            let id = group.id.as_ref().map(|id| last.map_or(id.clone(), |other| format!("{other}-{id}")));
            parts.push(Group { id, rows: Vec::new() });
        }
        parts[position].rows.push(row);
    }
    parts
}

fn by_ends(group: Group, signs: &[Signs], columns: &Columns, context: &Context) -> Vec<Group> {
    match steps_repeat(&group, signs) {
        Some(false) => return vec![group],
        // If every row is done, the column describes the episode, and does not mark its last row.
        None if !columns.is_given(Field::Done) && group.rows.iter().all(|&row| signs[row].is_done) => {
            if group.rows.len() > 1 {
                context.note("rows that share an id and are all done are one episode; if each is its own, name that column as done");
            }
            return vec![group];
        }
        _ => {}
    }
    let mut parts = Vec::<Group>::new();
    for rows in group.rows.split_inclusive(|&row| signs[row].is_done) {
        match parts.last_mut() {
            // The last observation may have a row of its own.
            Some(last) if matches!(rows, [row] if !signs[*row].acts) => last.rows.extend(rows),
            _ => parts.push(Group { id: group.id.clone(), rows: rows.to_vec() }),
        }
    }
    parts
}
