//! The names of stored objects as small numbers, and a table of their similarities.
//!
//! Names are compared far more often than keys or values, and most objects are ruled out by name alone.

use std::collections::HashMap;

use super::phrases::Phrases;
use crate::catalog::{Catalog, Dictionary};
use crate::error::Result;
use crate::format::dictionary::{OBJECTS, ObjectId, VectorId};

/// Names past this many are left out of the table, which thus stays within 4 MiB.
const MOST_TABLED: usize = 1 << 10;
const MOST_REMEMBERED: usize = 1 << 16;

/// Names are numbered as they are met.
pub(super) type Name = u32;

pub(super) struct Names {
    /// A direct-mapped cache of `[object id, name]`. An id of 0 marks an empty slot.
    of_objects: Vec<[u32; 2]>,
    numbers: HashMap<VectorId, Name>,
    vectors: Vec<VectorId>,
    /// NaN where a pair has not been compared yet.
    table: Vec<Vec<f32>>,
}

impl Names {
    pub fn new(dictionary: &Dictionary) -> Self {
        let places = (dictionary.next_id(OBJECTS) as usize).min(MOST_REMEMBERED).next_power_of_two();
        Self {
            of_objects: vec![[0; 2]; places],
            numbers: HashMap::new(),
            vectors: Vec::new(),
            table: Vec::new(),
        }
    }

    pub fn number(&mut self, vector: VectorId) -> Name {
        *self.numbers.entry(vector).or_insert_with(|| {
            self.vectors.push(vector);
            self.vectors.len() as Name - 1
        })
    }

    #[inline]
    pub fn of_object(&mut self, id: ObjectId, dictionary: &Dictionary) -> Result<Name> {
        let place = id as usize & (self.of_objects.len() - 1);
        if self.of_objects[place][0] != id || id == 0 {
            self.read(id, place, dictionary)?;
        }
        Ok(self.of_objects[place][1])
    }

    #[inline(never)]
    fn read(&mut self, id: ObjectId, place: usize, dictionary: &Dictionary) -> Result<()> {
        self.of_objects[place] = [id, self.number(dictionary.object(id)?[0].vector)];
        Ok(())
    }

    #[inline]
    pub fn similarity(&mut self, wanted: Name, found: Name, phrases: &mut Phrases<&Catalog>) -> Result<f32> {
        match self.table.get(wanted as usize).and_then(|row| row.get(found as usize)) {
            Some(&known) if !known.is_nan() => Ok(known),
            _ => self.compare(wanted as usize, found as usize, phrases),
        }
    }

    #[inline(never)]
    fn compare(&mut self, wanted: usize, found: usize, phrases: &mut Phrases<&Catalog>) -> Result<f32> {
        let similarity = phrases.similarity(self.vectors[wanted], self.vectors[found])?;
        let size = self.vectors.len().min(MOST_TABLED);
        if wanted.max(found) < size {
            self.table.resize_with(size, Vec::new);
            self.table[wanted].resize(size, f32::NAN);
            self.table[wanted][found] = similarity;
        }
        Ok(similarity)
    }
}
