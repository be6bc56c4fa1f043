//! States, and what differs between two.

use std::io;

use console::style;
use episodb::request::Change;
use episodb::{Explanation, Object};

use crate::terminal::{Output, escape, write_lines};

/// A line for each attribute, the first of them under `name`.
pub fn write_objects(out: &mut Output, name: &str, objects: &[Object]) -> io::Result<()> {
    let none = objects.is_empty().then(|| "(no objects)".to_owned());
    let lines = objects.iter().flat_map(Object::lines).chain(none);
    write_lines(out, name, lines.map(|line| escape(&line).into_owned()))
}

/// What the parts of a goal were routed to.
pub fn write_found(out: &mut Output, explanation: &Explanation) -> io::Result<()> {
    let add = |object: Object, (key, value)| object.attribute(key, value);
    let found = explanation.objects.iter().filter_map(|route| {
        let attributes = route.attributes.iter().filter_map(|attribute| attribute.found.clone());
        Some(attributes.fold(Object::new(route.found.as_ref()?), add))
    });
    write_objects(out, "has", &Vec::from_iter(found))
}

pub fn write_changes(out: &mut Output, name: &str, changes: &[Change]) -> io::Result<()> {
    let coloured = |line: String| match style(escape(&line).into_owned()) {
        text if line.starts_with('+') => text.green(),
        text if line.starts_with('-') => text.red(),
        text => text,
    };
    write_lines(out, name, changes.iter().flat_map(Change::lines).map(coloured))
}
