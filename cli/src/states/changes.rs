//! States, and what differs between two.

use std::io;

use console::style;
use episodb::request::Change;
use episodb::{Explanation, Object};

use crate::terminal::{Output, escape, write_lines};

/// A line for each attribute, the first of them under `name`.
pub fn write_objects<'a>(
    out: &mut Output,
    name: &str,
    objects: impl IntoIterator<Item = &'a Object>,
) -> io::Result<()> {
    let lines: Vec<_> = objects.into_iter().flat_map(describe).collect();
    write_lines(out, name, if lines.is_empty() { vec!["(no objects)".into()] } else { lines })
}

/// What the parts of a goal were routed to.
pub fn write_found(out: &mut Output, explanation: &Explanation) -> io::Result<()> {
    let found =
        explanation.objects.iter().filter_map(|route| {
            let attributes = route.attributes.iter().filter_map(|attribute| attribute.found.clone());
            Some(attributes.fold(Object::new(route.found.as_ref()?), |object, (key, value)| {
                object.attribute(key, value)
            }))
        });
    write_objects(out, "has", &Vec::from_iter(found))
}

pub fn write_changes(out: &mut Output, name: &str, changes: &[Change]) -> io::Result<()> {
    let added = |line: String| style(format!("+ {line}")).green().to_string();
    let removed = |line: String| style(format!("- {line}")).red().to_string();
    let lines = changes.iter().flat_map(|change| match change {
        Change::Appeared { object } => describe(object).into_iter().map(added).collect(),
        Change::Vanished { object } => vec![removed(escape(object).into_owned())],
        Change::Attribute { object, key, before: Some(before), after: Some(after) } => {
            vec![format!("~ {} → {}", attribute(object, key, before), style(escape(after)).bold())]
        }
        Change::Attribute { object, key, before, after } => {
            let [before, after] = [before, after].map(|value| Some(attribute(object, key, value.as_ref()?)));
            before.map(removed).into_iter().chain(after.map(added)).collect()
        }
        _ => Vec::new(),
    });
    write_lines(out, name, lines)
}

fn describe(object: &Object) -> Vec<String> {
    if object.leaves().is_empty() || *object == Object::sentence(object.name()) {
        return vec![escape(object.name()).into_owned()];
    }
    object.leaves().iter().map(|(key, value)| attribute(object.name(), key, value)).collect()
}

fn attribute(object: &str, key: &str, value: &str) -> String {
    let comma = if object.is_empty() || key.is_empty() { "" } else { ", " };
    format!("{}{comma}{}: {}", escape(object), escape(key), escape(value))
}
