//! The union of the files' dictionaries, extended with a caller's texts, vectors and objects. So given states are scored as stored
//! ones are.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use crate::catalog::{Catalog, Embedding, Embeddings};
use crate::error::Result;
use crate::format::dictionary::{ABSENT, OBJECTS, ObjectId, TEXTS, Table, TextId, VECTORS, VectorId};
use crate::format::object::{Node, StoredObject, encode};
use crate::format::states::Content;
use crate::limits;
use crate::types::{JsonValue, Object, State};

pub(super) struct Overlay {
    pub catalog: Arc<Catalog>,
    texts: Added<Box<str>, Box<str>>,
    vectors: Added<Box<str>, Arc<[f32]>>,
    objects: Added<Object, Vec<Content>>,
}

/// The entries of one table that the file lacks, whose ids follow its last, and the id of all that was met.
struct Added<Key, Entry> {
    first: u32,
    entries: Vec<Entry>,
    ids: HashMap<Key, u32>,
}

impl<Key, Entry> Added<Key, Entry> {
    fn new(catalog: &Catalog, table: Table) -> Self {
        Self { first: catalog.union().next_id(table), entries: Vec::new(), ids: HashMap::new() }
    }

    #[inline]
    fn get(&self, id: u32) -> Option<&Entry> {
        self.entries.get(id.checked_sub(self.first)? as usize)
    }

    fn push(&mut self, entry: Entry) -> Result<u32> {
        let id = limits::narrow(self.first as usize + self.entries.len(), "dictionary entries")?;
        self.entries.push(entry);
        Ok(id)
    }
}

impl Overlay {
    pub fn new(catalog: &Arc<Catalog>) -> Self {
        let (texts, vectors) = (Added::new(catalog, TEXTS), Added::new(catalog, VECTORS));
        Self { catalog: catalog.clone(), texts, vectors, objects: Added::new(catalog, OBJECTS) }
    }

    /// How many of the caller's texts and objects it holds.
    pub fn len(&self) -> usize {
        self.texts.ids.len() + self.objects.ids.len()
    }

    pub fn knows(&self, object: &Object) -> bool {
        self.objects.ids.contains_key(object)
    }

    pub fn has_embedded(&self, text: &str) -> bool {
        text.is_empty() || self.vectors.ids.contains_key(text)
    }

    /// The ids of the objects of `state`. A phrase that is neither known nor in `embeddings` gets no vector.
    pub fn add(&mut self, state: &State, embeddings: &Embeddings) -> Result<Vec<ObjectId>> {
        state.objects().iter().map(|object| self.add_object(object, embeddings)).collect()
    }

    fn add_object(&mut self, object: &Object, embeddings: &Embeddings) -> Result<ObjectId> {
        if let Some(&id) = self.objects.ids.get(object) {
            return Ok(id);
        }
        let records = encode(object, |written, compared| {
            let vector = self.add_vector(compared, embeddings)?;
            self.add_text(written).map(|text| Content { text, vector })
        })?;
        let id = self.objects.push(records)?;
        self.objects.ids.insert(object.clone(), id);
        Ok(id)
    }

    pub fn add_text(&mut self, text: &str) -> Result<TextId> {
        if let Some(&id) = self.texts.ids.get(text) {
            return Ok(id);
        }
        let id = self.catalog.union().find_text(text)?.map_or_else(|| self.texts.push(text.into()), Ok)?;
        self.texts.ids.insert(text.into(), id);
        Ok(id)
    }

    fn add_vector(&mut self, text: &str, embeddings: &Embeddings) -> Result<VectorId> {
        let id = match (self.vectors.ids.get(text), embeddings.get(text)) {
            (Some(&id), _) => return Ok(id),
            (None, None) => return Ok(ABSENT),
            (None, Some(Embedding::Stored(id))) => *id,
            (None, Some(Embedding::Fresh(vector))) => self.vectors.push(vector.clone())?,
        };
        self.vectors.ids.insert(text.into(), id);
        Ok(id)
    }

    pub fn is_stored_text(&self, id: TextId) -> bool {
        id < self.texts.first
    }

    pub fn is_stored_object(&self, id: ObjectId) -> bool {
        id < self.objects.first
    }

    #[inline]
    pub fn text(&self, id: TextId) -> Result<&str> {
        self.texts.get(id).map_or_else(|| self.catalog.union().text(id), |text| Ok(text))
    }

    #[inline]
    pub fn vector(&self, id: VectorId) -> Result<Cow<'_, [f32]>> {
        self.vectors
            .get(id)
            .map_or_else(|| self.catalog.union().vector(id), |vector| Ok(Cow::Borrowed(&**vector)))
    }

    #[inline]
    pub fn object(&self, id: ObjectId) -> Result<StoredObject<'_>> {
        let added = self.objects.get(id).and_then(|records| StoredObject::new(records));
        added.map_or_else(|| self.catalog.union().object(id), Ok)
    }

    pub fn value(&self, id: ObjectId) -> Result<Node> {
        self.object(id)?.value().ok_or_else(|| self.catalog.union().malformed(id))
    }

    pub fn json(&self, node: &Node) -> Result<JsonValue> {
        node.read(&|id| self.text(id))
    }
}
