//! JSON values as Python prints them, which is the text that StateFactory embeds for them.

use super::JsonValue;
use crate::limits;

/// Python's `str` of the value.
pub(super) fn printed(value: &JsonValue) -> String {
    value.as_text().map_or_else(|| represented(value, limits::DEPTH), str::to_owned)
}

/// Python's `repr`. What lies past `depth` is left out, since such a value is refused anyway.
fn represented(value: &JsonValue, depth: usize) -> String {
    let inner = |value| depth.checked_sub(1).map_or_else(String::new, |depth| represented(value, depth));
    match value {
        JsonValue::Null => "None".to_owned(),
        JsonValue::Bool(truth) => if *truth { "True" } else { "False" }.to_owned(),
        JsonValue::Number(number) => match number.parse() {
            Ok(parsed) if number.contains(['.', 'e', 'E']) => float(parsed),
            _ => number.clone(),
        },
        JsonValue::Text(text) => quoted(text),
        JsonValue::List(items) => format!("[{}]", Vec::from_iter(items.iter().map(inner)).join(", ")),
        JsonValue::Map(fields) => {
            let fields = fields.iter().map(|(name, value)| format!("{}: {}", quoted(name), inner(value)));
            format!("{{{}}}", Vec::from_iter(fields).join(", "))
        }
    }
}

/// Rust turns to an exponent at the same sizes, but gives it neither a plus sign nor two digits.
fn float(number: f64) -> String {
    let text = format!("{number:?}");
    match text.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None => text,
    }
}

fn quoted(text: &str) -> String {
    let text = text.replace('\\', "\\\\").replace('\n', "\\n").replace('\r', "\\r").replace('\t', "\\t");
    if text.contains('\'') && !text.contains('"') {
        return format!("\"{text}\"");
    }
    format!("'{}'", text.replace('\'', "\\'"))
}
