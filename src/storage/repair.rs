//! Finding a single flipped bit from the checksum that it spoils.
//!
//! In up to 11 KB, each single-bit error changes a CRC-32 differently, and no two-bit error looks like one.
//! Worse damage to a block passes for one flipped bit with a chance of 2⁻¹⁷, which is why only salvage does
//! this, and reports it.

use std::ops::Range;

const POLYNOMIAL: u32 = 0xEDB8_8320;

/// A bit's position: 8 × its byte's offset, plus its index in the byte from the lowest.
pub(super) type Bit = usize;

/// The one bit whose flip would make `expected` the checksum of `bytes[data]`.
pub(super) fn flipped_bit(bytes: &[u8], data: Range<usize>, expected: u32) -> Option<Bit> {
    let syndrome = crc32fast::hash(bytes.get(data.clone())?) ^ expected;
    // What a bit adds to the checksum depends only on how many bits follow it.
    let mut effect = 1u32;
    (8 * data.start..8 * data.end).rev().find(|_| {
        effect = effect >> 1 ^ (POLYNOMIAL * (effect & 1));
        effect == syndrome
    })
}

/// Like `flipped_bit`, for a checksum stored at offset `sum`. The flipped bit may be in the checksum itself.
pub(super) fn flipped_bit_or_checksum(bytes: &[u8], data: Range<usize>, sum: usize) -> Option<Bit> {
    let stored = u32::from_le_bytes(*bytes.get(sum..)?.first_chunk()?);
    match crc32fast::hash(bytes.get(data.clone())?) ^ stored {
        syndrome if syndrome.is_power_of_two() => Some(8 * sum + syndrome.trailing_zeros() as usize),
        _ => flipped_bit(bytes, data, stored),
    }
}

pub(super) fn flip(bytes: &mut [u8], bit: Bit) {
    bytes[bit / 8] ^= 1 << (bit % 8);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_one_bit_is_found_and_two_are_not_taken_for_one() {
        let mut sound: Vec<u8> = (0..203u8).map(|byte| byte.wrapping_mul(37)).collect();
        sound.extend(crc32fast::hash(&sound[3..]).to_le_bytes());
        for bit in 8 * 3..8 * sound.len() {
            let mut bytes = sound.clone();
            flip(&mut bytes, bit);
            assert_eq!(flipped_bit_or_checksum(&bytes, 3..203, 203), Some(bit));
            flip(&mut bytes, 24 + bit * 7 % 1600);
            assert_eq!(flipped_bit_or_checksum(&bytes, 3..203, 203), None, "{bit}");
        }
    }
}
