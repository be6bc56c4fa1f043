//! Common words, in lower case.

use super::word_list::WordList;

static GREETINGS: WordList = WordList::new(
    "hi hello hey there good morning afternoon evening greetings howdy yo hola bonjour hallo ciao olá 你好 您好 こんにちは",
);
/// They say nothing of what a task is about.
static FUNCTION_WORDS: WordList = WordList::new(
    "a about after all already also am an and any are as at be because been before but by can \
    cannot could d dear did do does for from get had has have help here how i if in is it its just let like ll m may me \
    must my need no not now of ok okay on or our out please re s should so some sorry sure t thank thanks that the their \
    them then these they this those to too up ve want was we were what when where which why will with would yes you your",
);
/// They often have a capital without being anybody's name.
static CAPITALISED: WordList = WordList::new(
    "access allowed argument authentication bad balance buy card class code conflict connection \
    credit date denied details done dr error exceeded exists expired failed false file forbidden found gateway gift id \
    insufficient internal invalid limit many method missing mr mrs ms name new next none number order page payment \
    permission rate refund request requests required search server service status success timeout total true type \
    unauthorized unavailable unknown use user value warning january february march april june july august september \
    october november december monday tuesday wednesday thursday friday saturday sunday",
);

pub(crate) fn is_function_word(word: &str) -> bool {
    let word = word.to_lowercase();
    FUNCTION_WORDS.has(&word) || GREETINGS.has(&word)
}

pub(crate) fn is_common(word: &str) -> bool {
    is_function_word(word) || CAPITALISED.has(&word.to_lowercase())
}

/// Whether a user's turn, such as `Hi, can you help me?`, asks for nothing yet.
pub(crate) fn is_greeting(text: &str) -> bool {
    let mut words =
        text.split(|char: char| !char.is_alphanumeric()).filter(|word| !word.is_empty()).peekable();
    words.peek().is_some_and(|first| GREETINGS.has(&first.to_lowercase())) && words.all(is_function_word)
}
