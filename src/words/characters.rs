//! What each character is to a word, from a table that `characters.py` made.
//!
//! The standard library's tables change with the compiler, and would change the words in a file with them.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Class {
    Separator,
    /// An accent or an invisible character.
    Ignored,
    /// Punctuation that stands inside paths and identifiers.
    Joiner,
    /// A letter that is not a capital.
    Lower,
    Upper,
    Digit,
    /// A letter of a script that is written without spaces.
    Unspaced,
    Symbol,
}

const CLASSES: [Class; 8] = {
    use Class::*;
    [Separator, Ignored, Joiner, Lower, Upper, Digit, Unspaced, Symbol]
};

/// For each range of characters: the first as a u32, the class, and the folded text, padded with zeros.
const TABLE: &[[u8; 12]] = include_bytes!("characters.bin").as_chunks().0;

const fn first_of(record: &[u8; 12]) -> u32 {
    u32::from_le_bytes([record[0], record[1], record[2], record[3]])
}

/// The class of each ASCII character. Other bytes are separators here.
pub(super) const ASCII: [Class; 256] = {
    let (mut classes, mut byte, mut record) = ([Class::Separator; 256], 0, 0);
    while byte < 128 {
        if first_of(&TABLE[record + 1]) == byte as u32 {
            record += 1;
        }
        classes[byte] = CLASSES[TABLE[record][4] as usize];
        byte += 1;
    }
    classes
};

/// The class of `character`, and its UTF-8 without case or accents, which is empty if it has neither.
pub(super) fn look_up(character: char) -> (Class, &'static [u8]) {
    let record = &TABLE[TABLE.partition_point(|record| first_of(record) <= character.into()) - 1];
    let folded = &record[5..];
    (CLASSES[usize::from(record[4])], &folded[..folded.iter().take_while(|&&byte| byte != 0).count()])
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_table_never_changes() {
        assert_eq!(crc32fast::hash(super::TABLE.as_flattened()), 0x718eafb4);
    }
}
