//! Telling from its verb whether a call changes anything.

use super::likeness::CODE;
use crate::conversation::WordList;
use crate::conversation::exchange::Exchange;

/// The verbs of calls that change something.
pub(crate) static CHANGES: WordList = WordList::new(
    "add apply chmod create delete edit export fix insert install mkdir multiedit mv patch remove rename \
    replace restart rm set start update upgrade write",
);
/// The verbs of calls that only look something up, or work something out.
static READS: WordList = WordList::new(
    "browse calculate calculator cat check compute count describe examine fetch find get glob grep head inspect \
    inventory list look lookup ls pwd query read retrieve rg search show tail think tree view wc",
);

/// A call whose verb is not known is taken to change something.
pub(crate) fn only_reads(call: &Exchange) -> bool {
    // With a shell or an editor, the verb is in the command.
    let code = call
        .arguments
        .map_or_else(|| Some(call.text.to_owned()), |arguments| arguments.object().ok()?.text(CODE));
    let name = match &code {
        Some(code) if code.contains(['>', ';', '&', '\n']) => return false,
        Some(code) => code.split_whitespace().next().unwrap_or_default(),
        None => call.tool,
    };
    let words = words_of(name);
    words.split(' ').any(|word| READS.has(word)) && !words.split(' ').any(|word| CHANGES.has(word))
}

/// `get order` for `get_order` and `getOrder`.
fn words_of(name: &str) -> String {
    let (mut words, mut follows_lower) = (String::new(), false);
    for char in name.chars() {
        words.extend((follows_lower && char.is_uppercase()).then_some(' '));
        words.push(if char.is_alphabetic() { char.to_ascii_lowercase() } else { ' ' });
        follows_lower = char.is_lowercase();
    }
    words
}
