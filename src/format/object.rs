//! An object in the dictionary: the phrases of its name, keys and values, and then any typed value.
//!
//! A typed value is written depth first. Its structure is in *marks*, which are records with no text.

use super::dictionary::{ABSENT, TextId};
use super::states::Content;
use crate::limits;
use crate::types::{JsonValue, Object, bare_key};

// A mark's kind is in its low bits, and its count in the rest.
const KIND_BITS: u32 = 4;
const NULL: u32 = 0;
const FALSE: u32 = 1;
const TRUE: u32 = 2;
const NUMBER: u32 = 3;
const LIST: u32 = 4;
const MAP: u32 = 5;
// These end an object, and count the phrases before its value.
const FIELD: u32 = 6;
const ITEM: u32 = 7;

fn mark(kind: u32, count: usize) -> Content {
    Content { text: ABSENT, vector: (count as u32) << KIND_BITS | kind }
}

impl Content {
    pub fn is_mark(&self) -> bool {
        self.text == ABSENT
    }

    fn as_mark(&self) -> Option<(u32, usize)> {
        self.is_mark().then_some((self.vector % (1 << KIND_BITS), (self.vector >> KIND_BITS) as usize))
    }
}

/// The records of `object`, which is within the limits. `phrase` is given each text, and the text to embed for it.
pub(crate) fn encode<E>(
    object: &Object,
    mut phrase: impl FnMut(&str, &str) -> Result<Content, E>,
) -> Result<Vec<Content>, E> {
    let phrases = object.phrases().map(|(written, compared)| phrase(written, compared));
    let mut records = phrases.collect::<Result<Vec<_>, E>>()?;
    let Some(typed) = &object.typed else { return Ok(records) };
    let (end, mut values) = (mark(if typed.is_item { ITEM } else { FIELD }, records.len()), Vec::new());
    typed.value.walk(|key, value, _| values.push((key, value)));
    for (key, value) in values {
        records.extend(key.map(|key| phrase(key, bare_key(key))).transpose()?);
        match value {
            JsonValue::Null => records.push(mark(NULL, 0)),
            JsonValue::Bool(truth) => records.push(mark(if *truth { TRUE } else { FALSE }, 0)),
            JsonValue::Number(number) => records.extend([mark(NUMBER, 0), phrase(number, "")?]),
            JsonValue::Text(text) => records.push(phrase(text, text)?),
            JsonValue::List(items) => records.push(mark(LIST, items.len())),
            JsonValue::Map(fields) => records.push(mark(MAP, fields.len())),
        }
    }
    records.push(end);
    Ok(records)
}

/// An object's records, whose phrases are known to be of a possible number.
#[derive(Clone, Copy)]
pub(crate) struct StoredObject<'a> {
    pub records: &'a [Content],
    /// The name, then each key and its value.
    pub phrases: &'a [Content],
}

/// A typed value, with its texts left in the dictionary.
#[derive(Clone)]
pub(crate) enum Node {
    Null,
    Bool(bool),
    Number(TextId),
    Text(Content),
    List(Vec<Node>),
    Map(Vec<(Content, Node)>),
}

impl<'a> StoredObject<'a> {
    #[inline]
    pub fn new(records: &'a [Content]) -> Option<Self> {
        let phrases = match records.last()?.as_mark() {
            None => records,
            Some((FIELD | ITEM, count)) if count < records.len() - 1 => &records[..count],
            Some(_) => return None,
        };
        (phrases.len() % 2 == 1 && phrases.len() / 2 <= limits::ATTRIBUTES)
            .then_some(Self { records, phrases })
    }

    #[inline]
    pub fn name(&self) -> Content {
        self.phrases[0]
    }

    #[inline]
    pub fn attributes(&self) -> &'a [[Content; 2]] {
        self.phrases[1..].as_chunks().0
    }

    pub fn is_typed(&self) -> bool {
        self.phrases.len() < self.records.len()
    }

    pub fn is_item(&self) -> bool {
        matches!(self.records.last().and_then(Content::as_mark), Some((ITEM, _)))
    }

    /// Its typed value, or else the map of its attributes. `None` if the records are malformed.
    pub fn value(&self) -> Option<Node> {
        let Some((_, mut rest)) = self.records[self.phrases.len()..].split_last() else {
            return Some(Node::Map(
                self.attributes().iter().map(|&[key, value]| (key, Node::Text(value))).collect(),
            ));
        };
        let is_possible = rest.len() <= 3 * limits::VALUES;
        is_possible.then(|| decode(&mut rest, limits::DEPTH))?.filter(|_| rest.is_empty())
    }
}

fn decode(rest: &mut &[Content], depth: usize) -> Option<Node> {
    let phrase = |rest: &mut &[Content]| rest.split_off_first().filter(|record| !record.is_mark()).copied();
    let inner = |rest: &mut &[Content]| decode(rest, depth.checked_sub(1)?);
    let first = rest.split_off_first()?;
    Some(match first.as_mark() {
        None => Node::Text(*first),
        Some((NULL, 0)) => Node::Null,
        Some((kind @ (FALSE | TRUE), 0)) => Node::Bool(kind == TRUE),
        Some((NUMBER, 0)) => Node::Number(phrase(rest)?.text),
        Some((LIST, count)) => Node::List((0..count).map(|_| inner(rest)).collect::<Option<_>>()?),
        Some((MAP, count)) => {
            Node::Map((0..count).map(|_| Some((phrase(rest)?, inner(rest)?))).collect::<Option<_>>()?)
        }
        Some(_) => return None,
    })
}

impl Node {
    /// The value with its texts, which `text` reads.
    pub fn read<'t, E>(&self, text: &impl Fn(TextId) -> Result<&'t str, E>) -> Result<JsonValue, E> {
        Ok(match self {
            Self::Null => JsonValue::Null,
            Self::Bool(truth) => JsonValue::Bool(*truth),
            Self::Number(id) => JsonValue::Number(text(*id)?.into()),
            Self::Text(phrase) => text(phrase.text)?.into(),
            Self::List(items) => {
                JsonValue::List(items.iter().map(|item| item.read(text)).collect::<Result<_, E>>()?)
            }
            Self::Map(fields) => {
                let field = |(key, value): &(Content, Node)| Ok((text(key.text)?, value.read(text)?));
                fields.iter().map(field).collect::<Result<_, E>>()?
            }
        })
    }
}
