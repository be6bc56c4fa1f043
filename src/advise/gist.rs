//! Stored texts and JSON, cut short and made safe to show.
//!
//! A text stands between quotes, and JSON is written anew from its values. So nothing stored can end a line, or pass
//! for the words around it.

use super::placeholders::Placeholders;
use super::tokens::joins;
use crate::Secrets;
use crate::conversation::exchange::Exchange;
use crate::conversation::keys::{is_particular, is_particular_inside};
use crate::conversation::personal::are_ids;
use crate::json::{Json, Kind};
use crate::text::quoted;

/// The keys that say how a call went.
const TELLING: &[&str] =
    &["status", "state", "error", "message", "success", "ok", "reason", "detail", "result"];
/// About the least that a value takes.
const VALUE_BYTES: usize = 12;
/// What a value gets even if there is no room, since an id that is cut says nothing.
const LEAST_BYTES: usize = 40;
const KEY_BYTES: usize = 60;
const DEPTH: usize = 6;

/// How much a field is worth showing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Worth {
    Most,
    Usual,
    /// It only repeats what has been shown.
    Least,
}

/// The worth of a field, by its key and its JSON. An item of a list has an empty key.
pub(super) type Matters<'m> = &'m dyn Fn(&str, &str) -> Worth;

pub(super) const NOTHING: Matters = &|_, _| Worth::Usual;

pub(super) struct Gist<'a> {
    /// None if values are shown as they are.
    pub placeholders: Option<Placeholders<'a>>,
}

/// Where in a JSON value the writing is.
#[derive(Clone, Copy)]
struct Place<'p> {
    key: &'p str,
    /// Whether what is here is known to be an id or a person's.
    is_marked: bool,
    depth: usize,
    matters: Matters<'p>,
}

impl Gist<'_> {
    /// About `bytes` of `text`, between quotes.
    pub fn text(&mut self, text: &str, bytes: usize) -> String {
        let (masked, unseen) = Secrets::new().mask_start(text.trim(), bytes);
        // A part of a name or an id would not be recognised.
        let is_in_token = |char: char| char.is_alphanumeric() && char < '\u{e00}' || joins(char);
        let cut = masked.floor_char_boundary(bytes);
        let start = if masked[cut..].starts_with(is_in_token) {
            masked[..cut].trim_end_matches(is_in_token)
        } else {
            &masked[..cut]
        };
        // Nor would a part of a number that is written in groups.
        let is_in_number = masked[start.len()..].trim_start().starts_with(|char: char| char.is_ascii_digit());
        let start = if is_in_number {
            start.trim_end_matches(|char: char| char.is_ascii_digit() || char == ' ')
        } else {
            start
        };
        let is_whole = start.len() == masked.len() && unseen == 0;
        let start =
            if start.is_empty() && self.placeholders.is_none() { &masked[..cut] } else { start.trim_end() };
        let shown = self.placeholders.as_mut().map(|placeholders| placeholders.text(start));
        quoted(shown.as_deref().unwrap_or(start)) + if is_whole { "" } else { "…" }
    }

    /// JSON by its structure, and other text by its start and its last line, where a program sums up.
    pub fn result(&mut self, result: &str, bytes: usize, matters: Matters) -> String {
        let result = result.trim();
        if let Some(json) = structure(result.strip_prefix("[error] ").unwrap_or(result)) {
            return self.value(json, bytes, Place { key: "", is_marked: false, depth: 0, matters });
        }
        // The last line of a private key would not be known for a secret by itself.
        let masked = (result.len() > bytes && result.contains('\n')).then(|| Secrets::new().mask(result));
        match masked.as_ref().and_then(|masked| masked.rsplit_once('\n')) {
            Some((_, last)) => {
                let start = self.text(result, bytes * 2 / 3);
                format!("{}…{}", start.trim_end_matches('…'), self.text(last, bytes / 2))
            }
            None => self.text(result, bytes),
        }
    }

    /// Like [`result`](Self::result), but without a long opening that `text` shares with the one `before` it, such as a
    /// page's header or a task's template.
    pub fn news(&mut self, text: &str, before: &str, bytes: usize, matters: Matters) -> String {
        let shared = text.bytes().zip(before.bytes()).take_while(|(one, other)| one == other).count();
        // Keep a shared word, so that what follows it is not taken for the start of a sentence.
        let start = text[..text.floor_char_boundary(shared)]
            .rmatch_indices([' ', '\n'])
            .nth(1)
            .map_or(0, |(at, _)| at);
        let is_worth_it =
            start > bytes / 2 && shared < text.len() && text.len() > bytes && !text.starts_with(['{', '[']);
        // A secret may lie across the cut.
        match is_worth_it && Secrets::new().mask(text) == text {
            true => format!("…{}", self.result(&text[start..], bytes, matters)),
            false => self.result(text, bytes, matters),
        }
    }

    pub fn call(&mut self, call: &Exchange, bytes: usize, matters: Matters) -> String {
        match (call.reply(), call.arguments) {
            (Some(said), _) => format!("{} {}", call.tool, self.text(&said, bytes)),
            (None, Some(arguments)) => {
                let place = Place { key: "", is_marked: false, depth: 0, matters };
                format!("{} {}", Secrets::new().mask(call.tool), self.value(arguments, bytes, place))
            }
            (None, None) => self.text(call.text, bytes),
        }
    }

    fn value(&mut self, value: Json, bytes: usize, place: Place) -> String {
        match value.kind() {
            Kind::List | Kind::Object if value.is_hollow() => value.source().split_whitespace().collect(),
            Kind::List if place.depth == DEPTH => "[…]".into(),
            Kind::Object if place.depth == DEPTH => "{…}".into(),
            Kind::List => self.list(value, bytes, place),
            Kind::Object => self.object(value, bytes, place),
            Kind::Text => {
                let text = value.text().unwrap_or_default();
                let text = Secrets::new().mask_value(place.key, &text);
                match structure(text) {
                    Some(inner) => {
                        self.value(inner, bytes, Place { depth: DEPTH.min(place.depth + 1), ..place })
                    }
                    None => self
                        .placeholder(text, place)
                        .unwrap_or_else(|| self.text(text, bytes.max(LEAST_BYTES))),
                }
            }
            Kind::Number if value.source().len() > LEAST_BYTES => "…".into(),
            Kind::Number => self.placeholder(value.source(), place).unwrap_or(value.source().into()),
            _ => value.source().into(),
        }
    }

    fn placeholder(&mut self, value: &str, place: Place) -> Option<String> {
        self.placeholders.as_mut()?.value(place.key, value, place.is_marked).map(|name| quoted(&name))
    }

    /// Starts from the first item that matters, and says how many are left out.
    fn list(&mut self, list: Json, bytes: usize, place: Place) -> String {
        let items = list.list(Ok).unwrap_or_default();
        let texts =
            items.iter().filter(|item| item.kind() == Kind::Text).map(|item| item.source().trim_matches('"'));
        let has_ids = are_ids(&Vec::from_iter(texts));
        let inner = Place { is_marked: place.is_marked || has_ids, depth: place.depth + 1, ..place };
        let is_long = list.source().len() > bytes;
        let first = items
            .iter()
            .position(|item| is_long && (place.matters)("", item.source()) == Worth::Most)
            .unwrap_or(0);
        let (mut shown, mut left) = (Vec::<String>::new(), bytes);
        for &item in &items[first..] {
            if shown.last().is_some_and(|last| last.len() > left) {
                break;
            }
            shown.push(self.value(item, left, inner));
            left = left.saturating_sub(shown[shown.len() - 1].len() + 1);
        }
        shown.extend((shown.len() < items.len()).then(|| format!("…{} more", items.len() - shown.len())));
        format!("[{}]", shown.join(","))
    }

    /// The fields that matter get the room first, then those that tell how the call went, and then the short ones.
    fn object(&mut self, object: Json, bytes: usize, place: Place) -> String {
        let fields = object.fields().unwrap_or_default();
        let hides = self.placeholders.is_some();
        let rank = |(key, value): &(String, Json)| {
            let (is_nested, is_long) =
                (matches!(value.kind(), Kind::List | Kind::Object), value.source().len() > bytes);
            let worth = (place.matters)(key, value.source());
            // A placeholder says no more than its key does.
            let is_hidden = hides && worth == Worth::Usual && is_particular(key);
            (worth, !TELLING.contains(&&**key), is_hidden, is_nested, is_long)
        };
        let mut ranked = Vec::from_iter(fields.iter().enumerate().map(|(index, field)| (rank(field), index)));
        ranked.sort_unstable();
        let (mut shown, mut left) = (Vec::new(), bytes);
        for (order, &((worth, ..), index)) in ranked.iter().enumerate() {
            let (key, value) = &fields[index];
            if order > 0 && left < key.len() + value.source().len().min(VALUE_BYTES) {
                break;
            }
            let rivals = ranked[order..].iter().filter(|((other, ..), _)| *other == worth).count();
            let is_nested = matches!(value.kind(), Kind::List | Kind::Object) && value.source().contains(':');
            let is_marked = if is_nested { is_particular_inside(key) } else { is_particular(key) };
            let is_marked = is_marked || place.is_marked;
            let room = left.saturating_sub(key.len()) / rivals.min(2);
            let field = format!(
                "{}:{}",
                self.key(key),
                self.value(*value, room, Place { key, is_marked, depth: place.depth + 1, ..place })
            );
            left = left.saturating_sub(field.len() + 1);
            shown.push((index, field));
        }
        shown.sort_unstable();
        let rest = (shown.len() < fields.len()).then(|| "…".to_owned());
        format!("{{{}}}", Vec::from_iter(shown.into_iter().map(|(_, field)| field).chain(rest)).join(","))
    }

    /// A map may be keyed by ids or by names. Other keys are the tool's own words.
    fn key(&mut self, key: &str) -> String {
        let is_plain =
            key.len() <= KEY_BYTES && key.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
        if is_plain { quoted(key) } else { self.text(key, KEY_BYTES) }
    }
}

/// The list or object that `text` is.
fn structure(text: &str) -> Option<Json<'_>> {
    text.starts_with(['{', '[']).then(|| serde_json::from_str(text).ok().map(Json)).flatten()
}
