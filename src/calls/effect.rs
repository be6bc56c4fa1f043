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
    "browse calculate calculator cat check compute count describe examine fetch find get glob grep head \
    inspect inventory list look lookup ls pwd query read retrieve rg search show tail think tree view wc",
);

/// A call whose verb is not known is taken to change something.
pub(crate) fn only_reads(call: &Exchange) -> bool {
    let runs_reader = |command: &str| {
        !command.contains(['>', ';', '&', '\n'])
            && command.split([' ', '(', '[']).next().and_then(reads) == Some(true)
    };
    let Some(arguments) = call.arguments else { return runs_reader(call.text.trim()) };
    // With a shell or an editor, the verb is in the command.
    let command = || arguments.object().ok()?.text(CODE);
    reads(call.tool).unwrap_or_else(|| command().is_some_and(|command| runs_reader(command.trim())))
}

/// None if `name` has no known verb.
fn reads(name: &str) -> Option<bool> {
    let words = words_of(name);
    let has = |verbs: &WordList| words.split(' ').any(|word| verbs.has(word));
    let is_phrasal = words.contains("check out") || words.ends_with("check in");
    if has(&CHANGES) || is_phrasal { Some(false) } else { has(&READS).then_some(true) }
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
