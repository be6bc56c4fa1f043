//! The single values in a call's arguments, and those in which two calls differ.

use std::collections::HashMap;

use crate::calls::Call;
use crate::conversation::WordList;
use crate::json::{Json, Kind};

/// Anything deeper is compared as a whole.
const DEPTH: usize = 8;
/// How much of a key goes into a path.
const KEY_BYTES: usize = 100;
/// The keys under which an agent explains a call, in words that differ every time.
static COMMENTS: WordList = WordList::new(
    "comment description explanation justification note notes rationale reasoning summary thought thoughts",
);

/// Where a value is in the arguments.
#[derive(Clone, Default)]
pub(super) struct Path {
    /// Such as `items[1].quantity`.
    pub exact: String,
    /// Such as `items[].quantity`.
    pub general: String,
}

impl Path {
    /// The innermost key.
    pub fn key(&self) -> &str {
        self.general.rsplit('.').next().unwrap_or_default().trim_end_matches("[]")
    }

    fn field(&self, key: &str) -> Self {
        let key = &key[..key.floor_char_boundary(KEY_BYTES)];
        let joined = |path: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
        Self { exact: joined(&self.exact), general: joined(&self.general) }
    }

    fn item(&self, index: usize) -> Self {
        Self { exact: format!("{}[{index}]", self.exact), general: format!("{}[]", self.general) }
    }
}

/// The failed run's value at a path, and the successful run's.
pub(super) struct Mismatch {
    pub path: Path,
    pub values: [Option<String>; 2],
}

/// The values of a call in their order, without comments. A command is one value.
pub(super) fn values(call: &Call) -> Vec<(Path, String)> {
    let mut values = Vec::new();
    match call.exchange.arguments {
        Some(arguments) => gather(arguments, Path::default(), DEPTH, &mut values),
        None => values.push((Path::default(), call.exchange.text.trim().to_owned())),
    }
    values.retain(|(path, value)| !(value.contains(' ') && COMMENTS.has(&path.key().to_lowercase())));
    values
}

fn gather(value: Json, path: Path, depth: usize, values: &mut Vec<(Path, String)>) {
    match value.kind() {
        Kind::Object if depth > 0 => {
            for (key, field) in value.fields().unwrap_or_default() {
                gather(field, path.field(&key), depth - 1, values);
            }
        }
        Kind::List if depth > 0 => {
            for (index, item) in value.list(Ok).unwrap_or_default().into_iter().enumerate() {
                gather(item, path.item(index), depth - 1, values);
            }
        }
        _ => values.push((path, value.canonical())),
    }
}

/// Those that both calls have come first.
pub(super) fn mismatches(failed: &[(Path, String)], successful: &[(Path, String)]) -> Vec<Mismatch> {
    let mut rest =
        HashMap::<&str, &String>::from_iter(successful.iter().map(|(path, value)| (&*path.exact, value)));
    let mut found = Vec::new();
    for (path, value) in failed {
        let other = rest.remove(&*path.exact);
        if other != Some(value) {
            found.push(Mismatch { path: path.clone(), values: [Some(value.clone()), other.cloned()] });
        }
    }
    let lacking = successful.iter().filter(|(path, _)| rest.contains_key(&*path.exact));
    found.extend(
        lacking.map(|(path, value)| Mismatch { path: path.clone(), values: [None, Some(value.clone())] }),
    );
    found.sort_by_key(|mismatch| mismatch.values.contains(&None));
    found
}
