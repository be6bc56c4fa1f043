//! Finding keys, tokens and passwords in text, and replacing them.

mod labelled;
mod scan;
mod tokens;
mod values;

use std::borrow::Cow;
use std::ops::Range;

use crate::types::{Episode, JsonValue, Object, State, Step, Value};

/// What stands where a secret was.
const MARK: &str = "[redacted]";

/// Which secrets are replaced with `[redacted]`. By default those are the well-known kinds: the keys and tokens of
/// common services, private keys, passwords in URLs, and values that follow a name such as `api_key`.
///
/// ```
/// use episodb::Secrets;
///
/// let said = "psql postgres://app:tr0ub4dor@db/shop, at commit 4f2a9c1e8b7d6a5f4e3d2c1b0a9f8e7d6c5b4a39";
/// let masked = Secrets::new().mask(said);
/// assert_eq!(masked, "psql postgres://app:[redacted]@db/shop, at commit 4f2a9c1e8b7d6a5f4e3d2c1b0a9f8e7d6c5b4a39");
/// assert_eq!(Secrets::keep().mask(said), said);
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Secrets {
    are_kept: bool,
    #[cfg(feature = "import")]
    patterns: Vec<regex::Regex>,
}

impl Secrets {
    /// The well-known kinds.
    pub fn new() -> Self {
        Self::default()
    }

    /// None: texts stay as they are.
    pub fn keep() -> Self {
        Self {
            are_kept: true,
            #[cfg(feature = "import")]
            patterns: Vec::new(),
        }
    }

    /// Also replaces what a regular expression matches, or its first group if it has one. It needs the feature `import`.
    #[cfg(feature = "import")]
    pub fn pattern(mut self, pattern: &str) -> crate::Result<Self> {
        self.patterns.push(crate::pattern::compile(pattern)?);
        Ok(self)
    }

    /// `text` without its secrets.
    pub fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let found = self.find(text);
        if found.is_empty() { text.into() } else { replaced(text, &found).into() }
    }

    /// Replaces the secrets in all that an episode holds but its id, and returns how many there were.
    pub fn redact(&self, episode: &mut Episode) -> u64 {
        let mut redactor = Redactor { secrets: self, found: 0 };
        episode.task.text.iter_mut().for_each(|task| redactor.text(task));
        episode.goal.iter_mut().for_each(|goal| redactor.state(goal));
        for (key, value) in std::mem::take(&mut episode.metadata) {
            episode.metadata.extend([redactor.metadata(key, value)]);
        }
        redactor.found + episode.steps.iter_mut().map(|step| self.redact_step(step)).sum::<u64>()
    }

    pub(crate) fn redact_step(&self, step: &mut Step) -> u64 {
        let mut redactor = Redactor { secrets: self, found: 0 };
        let texts = [&mut step.observation.text, &mut step.action.text, &mut step.thought];
        texts.into_iter().flatten().for_each(|text| redactor.text(text));
        step.state.iter_mut().chain(&mut step.goal).for_each(|state| redactor.state(state));
        redactor.found
    }

    /// Returns how many secrets it had, too.
    pub(crate) fn redact_metadata(&self, key: String, value: Value) -> (String, Value, u64) {
        let mut redactor = Redactor { secrets: self, found: 0 };
        let (key, value) = redactor.metadata(key, value);
        (key, value, redactor.found)
    }

    /// As much of `text` as may be shown in so many `bytes`, masked, and how many bytes were not looked at.
    pub(crate) fn mask_start<'t>(&self, text: &'t str, bytes: usize) -> (Cow<'t, str>, usize) {
        // A secret that begins before the cut must be seen whole.
        let (start, rest) = text.split_at(text.floor_char_boundary(bytes.saturating_add(scan::KEY_BYTES)));
        (self.mask(start), rest.len())
    }

    /// A value may be a secret only by its key.
    pub(crate) fn mask_value<'t>(&self, key: &str, value: &'t str) -> &'t str {
        if !self.are_kept && values::is_secret_of(key, value) { MARK } else { value }
    }

    /// In order, and apart.
    fn find(&self, text: &str) -> Vec<Range<usize>> {
        if self.are_kept {
            return Vec::new();
        }
        let mut found = scan::secrets(text);
        #[cfg(feature = "import")]
        for pattern in &self.patterns {
            // A pattern may match a part of the mark, and a second pass must change nothing.
            let is_new = |range: &Range<usize>| {
                let around = text.floor_char_boundary(range.end.saturating_sub(MARK.len()))
                    ..text.ceil_char_boundary(range.start + MARK.len());
                !range.is_empty() && !text.get(around).is_some_and(|around| around.contains(MARK))
            };
            found.extend(crate::pattern::matches(pattern, text).map(|found| found.range()).filter(is_new));
        }
        found.sort_by_key(|range| range.start);
        found.dedup_by(|next, last| {
            let overlaps = next.start <= last.end;
            last.end = if overlaps { last.end.max(next.end) } else { last.end };
            overlaps
        });
        found
    }
}

fn replaced(text: &str, found: &[Range<usize>]) -> String {
    let (mut masked, mut end) = (String::with_capacity(text.len()), 0);
    for range in found {
        masked.extend([&text[end..range.start], MARK]);
        end = range.end;
    }
    masked + &text[end..]
}

struct Redactor<'a> {
    secrets: &'a Secrets,
    found: u64,
}

impl Redactor<'_> {
    fn text(&mut self, text: &mut String) {
        let found = self.secrets.find(text);
        if !found.is_empty() {
            (*text, self.found) = (replaced(text, &found), self.found + found.len() as u64);
        }
    }

    fn named(&mut self, key: &str, text: &mut String) {
        if self.secrets.mask_value(key, text) != text {
            (*text, self.found) = (MARK.into(), self.found + 1);
        }
        self.text(text);
    }

    fn metadata(&mut self, mut key: String, mut value: Value) -> (String, Value) {
        if let Value::Text(text) = &mut value {
            self.named(&key, text);
        }
        self.text(&mut key);
        (key, value)
    }

    fn state(&mut self, state: &mut State) {
        // One that is nested too deeply is refused when it is stored.
        for object in state.objects.iter_mut().filter(|object| object.check_limits("").is_ok()) {
            let (before, mut name, mut value) = (self.found, object.name().to_owned(), object.value());
            self.value(&name, &mut value);
            self.text(&mut name);
            if self.found > before {
                *object = Object::of(name, value, object.typed.as_ref().is_some_and(|typed| typed.is_item));
            }
        }
    }

    fn value(&mut self, key: &str, value: &mut JsonValue) {
        match value {
            JsonValue::Text(text) => self.named(key, text),
            JsonValue::List(items) => items.iter_mut().for_each(|item| self.value(key, item)),
            JsonValue::Map(fields) => {
                for (key, value) in fields {
                    self.value(key, value);
                    self.text(key);
                }
            }
            _ => {}
        }
    }
}
