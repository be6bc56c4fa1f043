//! States, and what differs between two.

use std::io;

use console::style;
use episodb::Object;
use episodb::request::Change;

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
    if object.attributes().len() == 0 || *object == Object::sentence(object.name()) {
        return vec![escape(object.name()).into_owned()];
    }
    object.attributes().map(|(key, value)| attribute(object.name(), key, value)).collect()
}

fn attribute(object: &str, key: &str, value: &str) -> String {
    format!("{}, {}: {}", escape(object), escape(key), escape(value))
}
