//! Stored text as a diagnosis gives it: short, and with no secret.

use crate::Secrets;
use crate::conversation::rejection::error_line;

const BYTES: usize = 300;
/// How much of what two long values begin with is kept.
const CONTEXT_BYTES: usize = 40;

pub(crate) fn excerpt(text: &str) -> String {
    let (text, unread) = Secrets::new().mask_start(text, BYTES);
    let (kept, rest) = text.split_at(text.floor_char_boundary(BYTES));
    format!("{kept}{}", if rest.len() + unread > 0 { "…" } else { "" })
}

/// The line of a rejected call's `result` that says why.
pub(super) fn error_in(result: &str) -> String {
    // A single line may not show that it is part of a secret.
    let result = Secrets::new().mask(result);
    excerpt(error_line(&result).unwrap_or(result.trim()))
}

/// Two values of the argument `key`, each from a little before the place where they differ.
pub(super) fn contrasted(key: &str, values: [Option<&str>; 2]) -> [Option<String>; 2] {
    let secrets = Secrets::new();
    let masked = |value: &str| {
        let (bare, shown) = (value.trim_matches('"'), secrets.mask_value(key, value.trim_matches('"')));
        secrets.mask(if shown == bare { value } else { shown }).into_owned()
    };
    let values = values.map(|value| value.map(masked));
    let start = match &values {
        [Some(one), Some(other)] if one.len().max(other.len()) > 3 * CONTEXT_BYTES => {
            let shared = one.bytes().zip(other.bytes()).take_while(|(one, other)| one == other).count();
            one.floor_char_boundary(shared.saturating_sub(CONTEXT_BYTES))
        }
        _ => 0,
    };
    values.map(|value| Some(format!("{}{}", if start > 0 { "…" } else { "" }, excerpt(value?.get(start..)?))))
}
