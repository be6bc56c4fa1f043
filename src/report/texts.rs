//! The texts of a report: each once, cut to length, and with no secret and nothing that a browser would obey.

use std::collections::{BTreeMap, HashMap};

use serde::{Serialize, Serializer};

use crate::secrets::Secrets;
use crate::text::escape;

/// A text's place in the table.
pub type Text = usize;

const PASSAGE_BYTES: usize = 4000;
const PHRASE_BYTES: usize = 400;
/// What a mention of a text adds to the page, with its share of the field names around it.
const MENTION_BYTES: usize = 16;
const MOST_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct Texts {
    /// By what is shown, and how many bytes are cut off.
    places: HashMap<(String, usize), Text>,
    bytes: usize,
}

impl Texts {
    /// A task, observation, thought or action, unless it is empty.
    pub fn passage(&mut self, text: Option<&str>) -> Option<Text> {
        self.bytes += MENTION_BYTES;
        text.filter(|text| !text.is_empty()).map(|text| self.add(text, PASSAGE_BYTES))
    }

    /// A name, key or value.
    pub fn phrase(&mut self, text: &str) -> Text {
        self.bytes += MENTION_BYTES;
        self.add(text, PHRASE_BYTES)
    }

    /// A key and its value.
    pub fn pair(&mut self, key: &str, value: &str) -> [Text; 2] {
        [self.phrase(key), self.value(key, value)]
    }

    pub fn value(&mut self, key: &str, value: &str) -> Text {
        self.phrase(Secrets::new().mask_value(key, value))
    }

    /// Whether the page has `text` as it is, with nothing masked, escaped or cut.
    pub fn has_exactly(&self, text: &str, place: Text) -> bool {
        self.places.get(&(text.to_owned(), 0)) == Some(&place)
    }

    /// Whether the page has become as large as it should be.
    pub fn is_full(&self) -> bool {
        self.bytes >= MOST_BYTES
    }

    fn add(&mut self, text: &str, most_bytes: usize) -> Text {
        let (text, unread) = Secrets::new().mask_start(text, most_bytes);
        let (kept, rest) = text.split_at(text.floor_char_boundary(most_bytes));
        let shown = escape_but_lines(&kept.replace("\r\n", "\n"));
        let next = self.places.len();
        *self.places.entry((shown, rest.len() + unread)).or_insert_with_key(|(shown, _)| {
            self.bytes += shown.len();
            next
        })
    }
}

fn escape_but_lines(text: &str) -> String {
    let line = |line: &str| line.split('\t').map(escape).collect::<Vec<_>>().join("\t");
    text.split('\n').map(line).collect::<Vec<_>>().join("\n")
}

#[derive(Serialize)]
struct Table<'t> {
    shown: Vec<&'t str>,
    /// The bytes left out of each text that is not whole.
    cut: BTreeMap<Text, usize>,
}

impl Serialize for Texts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut table = Table { shown: vec![""; self.places.len()], cut: BTreeMap::new() };
        for ((text, cut), &place) in &self.places {
            table.shown[place] = text;
            table.cut.extend((*cut > 0).then_some((place, *cut)));
        }
        table.serialize(serializer)
    }
}

/// The first items of a list, and how many more it has.
#[derive(Serialize)]
pub struct Few<T> {
    items: Vec<T>,
    more: usize,
}

impl<T> Few<T> {
    const MOST: usize = 40;

    pub fn of<I>(
        all: impl IntoIterator<Item = I, IntoIter: ExactSizeIterator>,
        show: impl FnMut(I) -> T,
    ) -> Self {
        let all = all.into_iter();
        Self { more: all.len().saturating_sub(Self::MOST), items: all.take(Self::MOST).map(show).collect() }
    }
}
