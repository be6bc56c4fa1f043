//! What a power loss makes of the writes that were not synced.
//!
//! A write harms no byte outside itself: SQLite's "powersafe overwrite".

use std::sync::Arc;

use fastrand::Rng;

use crate::layout::{SLOTS, get_u32};

#[derive(Clone)]
pub(crate) enum Change {
    Write { offset: usize, bytes: Arc<[u8]> },
    Resize(usize),
}

impl Change {
    pub fn apply(&self, file: &mut Vec<u8>) {
        match self {
            Self::Write { offset, bytes } => grown(file, *offset, bytes.len()).copy_from_slice(bytes),
            Self::Resize(length) => file.resize(*length, 0),
        }
    }
}

fn grown(file: &mut Vec<u8>, offset: usize, length: usize) -> &mut [u8] {
    file.resize(file.len().max(offset + length), 0);
    &mut file[offset..][..length]
}

/// A file as the medium has it.
#[derive(Clone, Default)]
pub(crate) struct Stored {
    pub synced: Arc<Vec<u8>>,
    pub unsynced: Vec<Change>,
}

impl Stored {
    pub fn sync(&mut self) {
        let file = Arc::make_mut(&mut self.synced);
        self.unsynced.drain(..).for_each(|change| change.apply(file));
    }
}

/// A disk at one instant: the file that durably has the name, then those renamed over it since.
#[derive(Clone)]
pub struct Moment(pub(crate) Vec<Stored>);

impl Moment {
    /// Whether every power loss would leave the same file.
    pub fn is_settled(&self) -> bool {
        self.0.len() == 1 && self.0[0].unsynced.is_empty()
    }

    /// The file after a power loss that keeps only what was synced.
    pub fn synced_image(&self) -> Vec<u8> {
        self.0[0].synced.to_vec()
    }

    /// The file after a power loss that keeps, drops, reorders and tears at random.
    pub fn crash_image(&self, random: &mut Rng) -> Vec<u8> {
        let stored = &self.0[random.usize(..self.0.len())];
        let (mut file, mut changes) = (stored.synced.to_vec(), stored.unsynced.clone());
        if random.bool() {
            random.shuffle(&mut changes);
        }
        for change in changes {
            match (random.u8(..4), &change) {
                (0, _) => {}
                (1 | 2, Change::Write { offset, bytes }) => tear(&mut file, *offset, bytes, random),
                _ => change.apply(&mut file),
            }
        }
        file
    }
}

/// Each piece of the write arrives, stays as it was, or turns to zeros or noise.
fn tear(file: &mut Vec<u8>, offset: usize, bytes: &[u8], random: &mut Rng) {
    let old_slot = file.get(offset..offset + 64).filter(|_| SLOTS.contains(&offset)).map(<[u8]>::to_vec);
    let unit = [1, 8, 64, 512, 4096][random.usize(..5)];
    let end = offset + if random.bool() { bytes.len() } else { random.usize(..=bytes.len()) };
    let (mut start, odds) = (offset, [4, 8, 64][random.usize(..3)]);
    while start < end {
        let length = (unit - start % unit).min(end - start);
        let piece = grown(file, start, length);
        match random.u8(..odds) {
            0 => {}
            1 => piece.fill(0),
            2 => random.fill(piece),
            _ => piece.copy_from_slice(&bytes[start - offset..][..length]),
        }
        start += length;
    }
    // Zeros over a slot that was torn before can spell out its earlier value, which the format assumes no disk does.
    if let Some(old) = old_slot.filter(|_| bytes.len() == 64) {
        let slot = grown(file, offset, 64);
        let is_valid = crc32fast::hash(&slot[..60]) == get_u32(slot, 60);
        slot[63] ^= u8::from(is_valid && *slot != *old && slot != bytes);
    }
}
