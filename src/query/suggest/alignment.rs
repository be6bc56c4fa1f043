//! Lining up two texts, to see what stands in one where something else stands in the other.

use super::terms::Term;

/// The work grows with the product of the lengths.
const MOST_ALIGNED: usize = 128;

/// What each text has between two terms that they share, or before the first or after the last.
pub(super) struct Difference<'a> {
    pub theirs: &'a [Term],
    pub mine: &'a [Term],
}

/// The differences around a longest common subsequence, in order. One side of each may be empty.
pub(super) fn differences<'a>(theirs: &'a [Term], mine: &'a [Term]) -> Vec<Difference<'a>> {
    let [theirs, mine] = [theirs, mine].map(|terms| &terms[..terms.len().min(MOST_ALIGNED)]);
    let width = mine.len() + 1;
    // How many terms the two have in common from a pair of positions on.
    let mut common = vec![0u8; (theirs.len() + 1) * width];
    for (row, their) in theirs.iter().enumerate().rev() {
        for (column, my) in mine.iter().enumerate().rev() {
            let at = row * width + column;
            common[at] = if their.key == my.key {
                common[at + width + 1] + 1
            } else {
                common[at + width].max(common[at + 1])
            };
        }
    }
    let (mut found, mut from, mut row, mut column) = (Vec::new(), (0, 0), 0, 0);
    while row < theirs.len() && column < mine.len() {
        let at = row * width + column;
        if theirs[row].key == mine[column].key {
            found.push(Difference { theirs: &theirs[from.0..row], mine: &mine[from.1..column] });
            (row, column) = (row + 1, column + 1);
            from = (row, column);
        } else if common[at + width] >= common[at + 1] {
            row += 1;
        } else {
            column += 1;
        }
    }
    found.push(Difference { theirs: &theirs[from.0..], mine: &mine[from.1..] });
    found.retain(|difference| !(difference.theirs.is_empty() && difference.mine.is_empty()));
    found
}
