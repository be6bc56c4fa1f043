//! Putting placeholders where a stored text has another conversation's values.

use std::collections::HashMap;

use super::personal::{are_ids, for_each_field, is_common, is_particular, may_be_name, role_by_shape};
use crate::EpisodeView;
use crate::error::Result;

/// How many steps at an episode's start, and on each side of what is shown, are looked through for values.
const STEPS: usize = 32;
/// How much of each of their texts.
const TEXT_BYTES: usize = 2048;
/// A longer value is prose.
const VALUE_BYTES: usize = 100;
const ROLE_CHARS: usize = 32;

/// The texts of the present conversation.
pub(super) struct Present<'a>(pub Vec<&'a str>);

impl Present<'_> {
    /// Whether one of them has `value`, and not only inside a longer word.
    pub fn has(&self, value: &str) -> bool {
        let is_joined = |neighbour: Option<char>| {
            neighbour.is_some_and(|char| char.is_ascii_alphanumeric() || char == '_')
        };
        let stands_alone = |text: &str, at: usize| {
            let before = &text[..at];
            (!is_joined(before.chars().next_back()) || before.ends_with("\\n"))
                && !is_joined(text[at + value.len()..].chars().next())
        };
        // `contains` is several times as fast as a search that says where.
        let mut having = self.0.iter().filter(|text| text.contains(value));
        having.any(|text| text.match_indices(value).any(|(at, _)| stands_alone(text, at)))
    }
}

/// The placeholders of one stored episode. A value keeps its own, so that it can be followed from a result to a call.
pub(super) struct Placeholders<'a> {
    present: &'a Present<'a>,
    /// The key under which the episode has each id, and each word of a person's, in lower case.
    roles: HashMap<String, String>,
    /// Those of the words that are in a script without spaces, and so stand inside longer tokens.
    unspaced: Vec<String>,
    /// Each value that has been replaced, and its role.
    replaced: Vec<(String, String)>,
}

impl<'a> Placeholders<'a> {
    pub fn new(present: &'a Present, episode: &EpisodeView, position: usize) -> Result<Self> {
        let mut placeholders =
            Self { present, roles: HashMap::new(), unspaced: Vec::new(), replaced: Vec::new() };
        let near = position.saturating_sub(STEPS).max(STEPS)..position.saturating_add(STEPS);
        let steps = [episode.steps_in(0..STEPS)?, episode.steps_in(near)?].concat();
        let (mut keys, mut lists) = (Vec::<(&str, bool)>::new(), Vec::new());
        for text in steps.iter().flat_map(|step| [step.action(), step.observation()]).flatten() {
            for_each_field(&text[..text.floor_char_boundary(TEXT_BYTES)], |key, values| {
                let index = keys.iter().position(|&(known, _)| known == key).unwrap_or(keys.len());
                keys.extend((index == keys.len()).then(|| (key, is_particular(key))));
                if keys[index].1 {
                    values.iter().for_each(|value| placeholders.learn(key, value));
                } else if values.len() > 1 && are_ids(values) {
                    lists.extend(values.iter().map(|&value| (key, value)));
                }
            });
        }
        // `order_id` is a better name for one than `orders` is.
        lists.into_iter().for_each(|(key, value)| placeholders.learn(key, value));
        for (key, value) in episode.metadata()?.into_iter().filter(|(key, _)| is_particular(key)) {
            // A small number is as likely a count.
            Some(value.to_string())
                .filter(|value| value.len() > 2)
                .inspect(|value| placeholders.learn(key, value));
        }
        Ok(placeholders)
    }

    fn learn(&mut self, key: &str, value: &str) {
        if value.len() > VALUE_BYTES {
            return;
        }
        let unescaped = value
            .contains("\\u")
            .then(|| serde_json::from_str::<String>(&format!("\"{value}\"")).ok())
            .flatten();
        for (_, token) in tokens(unescaped.as_deref().unwrap_or(value)).filter(|(_, token)| token.len() > 1) {
            let token = token.to_lowercase();
            if !self.roles.contains_key(&token) && !is_common(&token) {
                self.unspaced.extend(token.contains(|char: char| char > '\u{e00}').then(|| token.clone()));
                self.roles.insert(token, key.to_owned());
            }
        }
    }

    pub fn are_used(&self) -> bool {
        !self.replaced.is_empty()
    }

    /// The placeholder for the whole of the value of `key`, if it needs one. `is_marked` if it is known to be an id or
    /// a person's.
    pub fn value(&mut self, key: &str, value: &str, is_marked: bool) -> Option<String> {
        let is_own =
            is_marked && value.len() <= VALUE_BYTES || !value.contains(' ') && role_by_shape(value).is_some();
        let known = self.roles.get(&value.to_lowercase()).filter(|_| !is_particular(key)).cloned();
        let role = known.unwrap_or_else(|| {
            if key.is_empty() || role_by_shape(key).is_some() { "id" } else { key }.into()
        });
        (is_own && !value.is_empty() && !self.present.has(value)).then(|| self.name(value, &role))
    }

    /// `text` with a placeholder for each token that is another conversation's.
    pub fn text(&mut self, text: &str) -> String {
        let (mut shown, mut end, tokens) =
            (String::with_capacity(text.len()), 0, Vec::from_iter(tokens(text)));
        for &(at, token) in &tokens {
            let Some(role) =
                self.role(token, &text[..at], &text[at + token.len()..]).filter(|_| !self.present.has(token))
            else {
                continue;
            };
            shown.extend([&text[end..at], &self.name(token, &role)]);
            end = at + token.len();
        }
        shown.push_str(&text[end..]);
        for value in self.unspaced.clone() {
            if shown.contains(&value) && !self.present.has(&value) {
                shown = shown.replace(&value, &self.name(&value, &self.roles[&value].clone()));
            }
        }
        shown
    }

    fn role(&self, token: &str, before: &str, after: &str) -> Option<String> {
        let lower = token.to_lowercase();
        let is_home = ["/home/", "/Users/", "\\Users\\"].iter().any(|folder| before.ends_with(folder));
        let is_numbered = before.ends_with('#') && token.contains(|char: char| char.is_ascii_digit());
        let by_place =
            || is_home.then_some("user").or((is_numbered || is_code(token, before)).then_some("id"));
        let is_name = || may_be_name(token) && stands_as_name(before, after) && !self.present.has(&lower);
        let guess = || role_by_shape(token).or_else(by_place).or_else(|| is_name().then_some("name"));
        self.roles.get(&lower).cloned().or_else(|| guess().map(str::to_owned))
    }

    fn name(&mut self, value: &str, role: &str) -> String {
        let role = String::from_iter(
            role.chars().filter(|&char| char.is_alphanumeric() || char == '_').take(ROLE_CHARS),
        );
        let value = value.to_lowercase();
        let index = self.replaced.iter().position(|(known, _)| *known == value).unwrap_or_else(|| {
            self.replaced.push((value, role));
            self.replaced.len() - 1
        });
        let role = &self.replaced[index].1;
        match self.replaced[..index].iter().filter(|(_, other)| other == role).count() {
            0 => format!("<{role}>"),
            earlier => format!("<{role} {}>", earlier + 1),
        }
    }
}

/// Whether a word in capitals is introduced as an id, as in `my booking code is KANBUX`.
fn is_code(token: &str, before: &str) -> bool {
    let introduces = |word: &str| is_particular(word) || word.eq_ignore_ascii_case("code");
    token.len() > 4
        && token.bytes().all(|byte| byte.is_ascii_uppercase())
        && before.rsplit(' ').take(5).any(introduces)
}

/// Whether a word's capital is not explained by its beginning a sentence, or being part of a label.
fn stands_as_name(before: &str, after: &str) -> bool {
    let before = before.trim_end_matches([' ', '*', '"']);
    let label = before.strip_suffix(':').and_then(|before| tokens(before).last());
    let is_titled = ["Mr.", "Mrs.", "Ms.", "Dr."].iter().any(|title| before.ends_with(title));
    let begins_sentence =
        (before.is_empty() || before.ends_with(['.', '!', '?', ':', '\n', '-', ']'])) && !is_titled;
    let next = after.strip_prefix(' ').and_then(|after| tokens(after).next()).filter(|&(at, _)| at == 0);
    let is_label = after.trim_start_matches('*').starts_with(":**") || after.starts_with("**:");
    !is_label
        && (!begins_sentence
            || next.is_some_and(|(_, next)| may_be_name(next))
            || label.is_some_and(|(_, label)| is_particular(label)))
}

/// Words, numbers, ids and e-mail addresses, each with where it begins.
fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let joins = |char: char| "_-.@+".contains(char);
    // A script without spaces may run straight into an id.
    let class = move |char: char| (char.is_alphanumeric() || joins(char)).then_some(char > '\u{2e80}');
    let mut rest = 0;
    std::iter::from_fn(move || {
        let start = rest + text[rest..].find(char::is_alphanumeric)?;
        let own = text[start..].chars().next().and_then(class);
        rest = text[start..].find(|char| class(char) != own).map_or(text.len(), |length| start + length);
        Some((start, text[start..rest].trim_end_matches(joins)))
    })
}
