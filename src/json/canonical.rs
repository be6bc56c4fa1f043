//! One spelling for equal values, so that equal tool calls are one stored action.

use super::{Json, Kind, Parsed, quoted};

/// Anything deeper stays as it was written.
const DEPTH: usize = 32;
/// Up to here a float holds every whole number.
const EXACT_INTEGERS: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

impl Json<'_> {
    /// The value without spaces, with its keys in order, and with `2.0` as `2`.
    pub fn canonical(self) -> String {
        canonical(self, DEPTH)
    }
}

fn canonical(value: Json, depth: usize) -> String {
    // Line breaks can be dropped safely: JSON has them only between tokens.
    let as_written = || value.source().replace(['\n', '\r'], "");
    depth.checked_sub(1).and_then(|depth| respelled(value, depth).ok()).unwrap_or_else(as_written)
}

fn respelled(value: Json, depth: usize) -> Parsed<String> {
    Ok(match value.kind() {
        Kind::Text => quoted(&value.text()?),
        Kind::List => format!("[{}]", value.list(|item| Ok(canonical(item, depth)))?.join(",")),
        Kind::Object => {
            let mut fields = value.fields()?;
            fields.sort_by(|(one, _), (other, _)| one.cmp(other));
            let field = |(name, value): (String, _)| format!("{}:{}", quoted(&name), canonical(value, depth));
            format!("{{{}}}", fields.into_iter().map(field).collect::<Vec<_>>().join(","))
        }
        Kind::Number if !value.is_integer() => match value.number::<f64>()? {
            number if number.fract() == 0.0 && number.abs() <= EXACT_INTEGERS => number.to_string(),
            number if number.is_finite() => format!("{number:?}"),
            _ => value.source().to_owned(),
        },
        _ => value.source().to_owned(),
    })
}
