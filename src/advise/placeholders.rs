//! Putting placeholders where a stored text has another conversation's values.

use std::collections::HashMap;

use super::present::Present;
use super::tokens::{for_each_field, tokens};
use crate::conversation::keys::{Holds, is_particular};
use crate::conversation::personal::{are_ids, may_be_name, role_by_shape};
use crate::conversation::reply::RESPOND;
use crate::conversation::vocabulary::is_common;
use crate::error::Result;
use crate::{EpisodeView, StepView};

/// How many steps at an episode's start, and on each side of what is shown, are looked through for values.
const STEPS: usize = 32;
/// How much of each of their texts.
const TEXT_BYTES: usize = 2048;
/// A longer value is prose.
const VALUE_BYTES: usize = 100;
const ROLE_CHARS: usize = 32;
/// The most words of an argument that a user has dictated, as they do a name.
const DICTATED_WORDS: usize = 5;
/// A whole number of this many digits is no amount.
const ID_DIGITS: usize = 7;
/// The keys whose values are a tool's own words, capitals or not.
const LABELS: &[&str] =
    &["status", "state", "type", "kind", "level", "priority", "result", "message", "error", "reason"];
const PASSWORDS: &[&str] = &["password", "passcode", "pin", "cvv", "otp"];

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
        let is_reply = |step: &StepView| step.action().is_some_and(|action| action.starts_with(RESPOND));
        let answers =
            steps.windows(2).filter(|pair| is_reply(&pair[0])).filter_map(|pair| pair[1].observation());
        let said =
            Vec::from_iter(episode.task().into_iter().chain(answers).map(start)).join("\n").to_lowercase();
        let (mut keys, mut lists) = (Vec::<(&str, Holds)>::new(), Vec::new());
        for step in &steps {
            for (text, is_call) in
                [(step.action().filter(|_| !is_reply(step)), true), (step.observation(), false)]
            {
                for_each_field(start(text.unwrap_or_default()), |key, values| {
                    let index = keys.iter().position(|&(known, _)| known == key).unwrap_or(keys.len());
                    keys.extend((index == keys.len()).then(|| (key, Holds::of(key))));
                    for &value in values {
                        if keys[index].1.covers(value) || is_call && is_dictated(value, &said) {
                            placeholders.learn(key, value);
                        }
                    }
                    if values.len() > 1 && are_ids(values) {
                        lists.extend(values.iter().map(|&value| (key, value)));
                    }
                });
            }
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
        // A lone digit or letter, such as a house's number, is known only beside its neighbour.
        let words = Vec::from_iter(tokens(value).map(|(_, token)| token));
        for pair in words.windows(2).filter(|pair| pair.iter().any(|word| word.len() == 1)) {
            self.roles.entry(pair.join(" ").to_lowercase()).or_insert_with(|| key.to_owned());
        }
        for (_, token) in tokens(unescaped.as_deref().unwrap_or(value)).filter(|(_, token)| token.len() > 1) {
            let token = token.to_lowercase();
            if !self.roles.contains_key(&token) && (token.len() == value.len() || !is_common(&token)) {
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
        let known = self.roles.get(&value.to_lowercase()).cloned();
        let is_id = match value.parse::<u128>() {
            Ok(_) => value.len() >= ID_DIGITS,
            Err(_) => known.is_some() || !value.contains(' ') && role_by_shape(value).is_some(),
        };
        let is_name =
            || may_be_name(value) && !LABELS.contains(&key) && !self.present.has(&value.to_lowercase());
        if value.is_empty()
            || !(is_marked || is_id || Holds::of(key).covers(value) || is_name())
            || self.present.has(value)
        {
            return None;
        }
        let own = if key.is_empty() || role_by_shape(key).is_some() { "id" } else { key };
        Some(self.name(value, known.as_deref().filter(|_| !is_particular(key)).unwrap_or(own)))
    }

    /// `text` with a placeholder for each token that is another conversation's.
    pub fn text(&mut self, text: &str) -> String {
        let (mut shown, mut end, tokens) =
            (String::with_capacity(text.len()), 0, Vec::from_iter(tokens(text)));
        for (index, &(at, token)) in tokens.iter().enumerate() {
            let pairs = tokens[index.saturating_sub(1)..].windows(2).take(if token.len() == 1 {
                1 + index.min(1)
            } else {
                0
            });
            let mut pairs = pairs
                .map(|pair| format!("{} {}", pair[0].1, pair[1].1))
                .filter(|pair| !self.present.has(pair));
            let own =
                self.role(token, &text[..at], &text[at + token.len()..]).filter(|_| !self.present.has(token));
            let Some(role) =
                own.or_else(|| pairs.find_map(|pair| self.roles.get(&pair.to_lowercase()).cloned()))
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
        let is_name = || may_be_name(token) && stands_as_name(before, after) && !self.present.has(&lower);
        let guess = || role_in_place(token, before).or_else(|| is_name().then_some("name"));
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

fn start(text: &str) -> &str {
    &text[..text.floor_char_boundary(TEXT_BYTES)]
}

/// Whether an argument is something that the user `said`, in any language, and no plain word such as an option's.
fn is_dictated(value: &str, said: &str) -> bool {
    let is_plain =
        value.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_') || value.parse::<f64>().is_ok();
    !is_plain && value.split(' ').nth(DICTATED_WORDS).is_none() && said.contains(&value.to_lowercase())
}

/// The role that a token has by its shape, or by the words `before` it.
fn role_in_place(token: &str, before: &str) -> Option<&'static str> {
    let follows = |count, is_it: fn(&str) -> bool| {
        before
            .rsplit(' ')
            .take(count)
            .any(|word| is_it(&word.trim_matches(|char: char| !char.is_alphabetic()).to_lowercase()))
    };
    let has_digit = token.contains(|char: char| char.is_ascii_digit());
    // As in `my booking code is KANBUX`.
    let is_code = token.len() > 4 && token.bytes().all(|byte| byte.is_ascii_uppercase());
    if ["error[", "error ", "warning "].iter().any(|label| before.ends_with(label)) && !token.contains('@') {
        None
    } else if ["/home/", "/Users/", "\\Users\\"].iter().any(|folder| before.ends_with(folder)) {
        Some("user")
    } else if (has_digit || token.contains('-')) && follows(3, |word| PASSWORDS.contains(&word)) {
        Some("password")
    } else if has_digit && before.ends_with('#')
        || is_code && follows(5, |word| word == "code" || Holds::of(word) != Holds::Nothing)
    {
        Some("id")
    } else {
        role_by_shape(token)
    }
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
