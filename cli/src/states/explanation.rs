//! Where each part of a goal was routed.

use std::io::{self, Write};

use console::style;
use episodb::request::Explained;
use episodb::{AttributeRoute, Explanation};

use crate::terminal::{Output, brief, label};

pub fn write_explanation(
    out: &mut Output,
    Explained { explanation, met_at, .. }: &Explained,
) -> io::Result<()> {
    for route in &explanation.objects {
        let mark =
            if Explanation::is_met(route.score, *met_at) { style('✓').green() } else { style('✗').red() };
        write!(out, "   {mark} {:.3}  {}", route.score, style(brief(&route.name)).bold())?;
        match &route.found {
            Some(found) if *found == route.name => writeln!(out)?,
            Some(found) => writeln!(out, " → {} (names {:.2})", brief(found), route.name_similarity)?,
            None => writeln!(out, " → no object")?,
        }
        route.attributes.iter().try_for_each(|attribute| write_attribute(out, attribute))?;
    }
    let names: Vec<_> = explanation.unmet(*met_at).into_iter().map(|route| brief(&route.name)).collect();
    match names.is_empty() {
        true if explanation.objects.is_empty() => writeln!(out, "   There is no goal to meet."),
        true => Ok(()),
        false => writeln!(out, "{}{}", label("unmet"), names.join(", ")),
    }
}

fn write_attribute(out: &mut Output, route: &AttributeRoute) -> io::Result<()> {
    let line = |out: &mut Output, verb, key: &str, value: &str, remark: &str| {
        let (verb, remark) = (style(verb).dim(), style(remark).dim());
        writeln!(out, "{}{verb} {}: {}{remark}", label(""), brief(key), brief(value))
    };
    let Some((key, value)) = &route.found else { return line(out, "lacks", &route.key, &route.value, "") };
    if (key, value) == (&route.key, &route.value) {
        return line(out, "has  ", key, value, "");
    }
    let keys = if *key == route.key { String::new() } else { format!("keys {:.2}, ", route.key_similarity) };
    line(out, "wants", &route.key, &route.value, "")?;
    line(out, "has  ", key, value, &format!(" ({keys}values {:.2})", route.score))
}
