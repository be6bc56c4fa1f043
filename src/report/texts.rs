//! The texts of a report: each once, cut to length, and with no secret and nothing that a browser would obey.

use std::collections::HashMap;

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
    places: HashMap<String, Text>,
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

    /// Whether the page has become as large as it should be.
    pub fn is_full(&self) -> bool {
        self.bytes >= MOST_BYTES
    }

    fn add(&mut self, text: &str, most_bytes: usize) -> Text {
        let (text, unread) = Secrets::new().mask_start(text, most_bytes);
        let (kept, rest) = text.split_at(text.floor_char_boundary(most_bytes));
        let mut shown = escape_but_lines(&kept.replace("\r\n", "\n"));
        if rest.len() + unread > 0 {
            shown += &format!("… [{} more bytes]", in_thousands(rest.len() + unread));
        }
        let next = self.places.len();
        *self.places.entry(shown).or_insert_with_key(|shown| {
            self.bytes += shown.len();
            next
        })
    }
}

fn escape_but_lines(text: &str) -> String {
    let line = |line: &str| line.split('\t').map(escape).collect::<Vec<_>>().join("\t");
    text.split('\n').map(line).collect::<Vec<_>>().join("\n")
}

fn in_thousands(number: usize) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", in_thousands(number / 1000), number % 1000)
    }
}

impl Serialize for Texts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut table = vec![""; self.places.len()];
        self.places.iter().for_each(|(text, &place)| table[place] = text);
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
