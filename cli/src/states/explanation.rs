//! Where each part of a goal was routed.

use std::io::{self, Write};

use console::style;
use episodb::request::Explained;
use episodb::{AttributeRoute, Explanation};

use crate::terminal::{Output, brief, write_lines};

pub fn write_explanation(out: &mut Output, explained: &Explained) -> io::Result<()> {
    let Explained { explanation, met_at, .. } = explained;
    for route in &explanation.objects {
        let mark =
            if Explanation::is_met(route.score, *met_at) { style('✓').green() } else { style('✗').red() };
        write!(out, "   {mark} {:.3}  {}", route.score, style(brief(&route.name)).bold())?;
        match &route.found {
            Some(found) if *found == route.name => writeln!(out)?,
            Some(found) if route.name_similarity == 1.0 => writeln!(out, " → {}", brief(found))?,
            Some(found) => writeln!(out, " → {} (names {:.2})", brief(found), route.name_similarity)?,
            None => writeln!(out, " → no object")?,
        }
        write_lines(out, "", route.attributes.iter().flat_map(describe))?;
    }
    let names: Vec<_> = explanation.unmet(*met_at).into_iter().map(|route| brief(&route.name)).collect();
    write_lines(out, "unmet", (!names.is_empty()).then(|| names.join(", ")))?;
    write_lines(out, "", explanation.objects.is_empty().then(|| "There is no goal to meet.".to_owned()))?;
    write_lines(out, "left", explanation.left.iter().map(|left| brief(&left.to_string()).into_owned()))
}

fn describe(route: &AttributeRoute) -> Vec<String> {
    let colon = |key: &str| if key.is_empty() { "" } else { ": " };
    let line =
        |verb, key, value| format!("{} {}{}{}", style(verb).dim(), brief(key), colon(key), brief(value));
    let verb = if route.score == 1.0 { "meets" } else { "lacks" };
    let Some((key, value)) = &route.found else { return vec![line(verb, &route.key, &route.value)] };
    if route.score == 1.0 || (key, value) == (&route.key, &route.value) {
        return vec![line("has  ", key, value)];
    }
    let keys = if *key == route.key { String::new() } else { format!("keys {:.2}, ", route.key_similarity) };
    let remark = style(format!(" ({keys}values {:.2})", route.score)).dim();
    vec![line("wants", &route.key, &route.value), format!("{}{remark}", line("has  ", key, value))]
}
