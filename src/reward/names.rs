//! The names of objects as small numbers, and a table of the links between them.
//!
//! Names are compared far more often than keys or values, and most objects are ruled out by name alone.

use std::collections::HashMap;

use super::overlay::Overlay;
use super::pairs::Pairs;
use crate::error::Result;
use crate::format::dictionary::{OBJECTS, ObjectId, TextId};
use crate::format::states::Content;

/// Names past this many are left out of the table, which thus stays within 4 MiB.
const MOST_TABLED: usize = 1 << 10;
const FEWEST_REMEMBERED: usize = 1 << 8;
const MOST_REMEMBERED: usize = 1 << 16;

/// Names are numbered as they are met.
pub(super) type Name = u32;

pub(super) struct Names {
    /// A direct-mapped cache of `[object id, name]`. An id of 0 marks an empty slot.
    of_objects: Vec<[u32; 2]>,
    numbers: HashMap<TextId, Name>,
    phrases: Vec<Content>,
    /// NaN where a pair has not been compared yet.
    table: Vec<Vec<f32>>,
}

impl Names {
    pub fn new(overlay: &Overlay) -> Self {
        let places = (overlay.catalog.union().next_id(OBJECTS) as usize)
            .clamp(FEWEST_REMEMBERED, MOST_REMEMBERED)
            .next_power_of_two();
        Self {
            of_objects: vec![[0; 2]; places],
            numbers: HashMap::new(),
            phrases: Vec::new(),
            table: Vec::new(),
        }
    }

    pub fn number(&mut self, name: Content) -> Name {
        *self.numbers.entry(name.text).or_insert_with(|| {
            self.phrases.push(name);
            self.phrases.len() as Name - 1
        })
    }

    #[inline]
    pub fn of_object(&mut self, id: ObjectId, overlay: &Overlay) -> Result<Name> {
        let place = id as usize & (self.of_objects.len() - 1);
        if self.of_objects[place][0] != id || id == 0 {
            self.read(id, place, overlay)?;
        }
        Ok(self.of_objects[place][1])
    }

    #[inline(never)]
    fn read(&mut self, id: ObjectId, place: usize, overlay: &Overlay) -> Result<()> {
        self.of_objects[place] = [id, self.number(overlay.object(id)?.name())];
        Ok(())
    }

    #[inline]
    pub fn link(&mut self, wanted: Name, found: Name, pairs: &mut Pairs) -> Result<f32> {
        match self.table.get(wanted as usize).and_then(|row| row.get(found as usize)) {
            Some(&known) if !known.is_nan() => Ok(known),
            _ => self.compare(wanted as usize, found as usize, pairs),
        }
    }

    #[inline(never)]
    fn compare(&mut self, wanted: usize, found: usize, pairs: &mut Pairs) -> Result<f32> {
        let link = pairs.link(self.phrases[wanted], self.phrases[found])?;
        let size = self.phrases.len().min(MOST_TABLED);
        if wanted.max(found) < size {
            self.table.resize_with(size, Vec::new);
            self.table[wanted].resize(size, f32::NAN);
            self.table[wanted][found] = link;
        }
        Ok(link)
    }
}
