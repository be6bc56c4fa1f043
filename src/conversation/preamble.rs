//! The instructions and demonstrations that a conversation opens with.

use super::label::{Label, labelled};
use super::reply::Reply;
use super::task::marks_task;
use super::{Turn, after};

const AGREEMENTS: &[&str] =
    &["ok", "okay", "sure", "understood", "alright", "acknowledged", "got it", "i understand", "yes"];
/// Phrases which show that a longer reply accepts instructions, and does not answer a request.
const PROMISES: &[&str] = &["follow your instructions", "follow the instructions", "i am ready", "i'm ready"];
/// How a prompt that gives a role or rules begins.
const OPENINGS: &[&str] = &[
    "you are a ",
    "you are an ",
    "you are the ",
    "you are my ",
    "you are now ",
    "you're a ",
    "you're an ",
    "you're my ",
    "you will be ",
    "you will act ",
    "you will play ",
    "act as ",
    "imagine you",
    "pretend ",
    "your role ",
    "here are the rules",
    "here are your instructions",
    "follow these ",
    "rules:",
    "instructions:",
    "from now on",
];
/// The first words of a sentence that says how to answer from then on.
const STANDING_ORDERS: &[&str] = &[
    "you", "your", "always", "never", "don't", "do not", "only", "be", "keep", "answer", "reply", "respond",
    "if", "when", "i will", "follow", "use", "avoid", "stay", "speak",
];
/// What a number counts when it limits the length of replies.
const LENGTHS: &[&str] = &["words", "sentences", "lines", "characters", "tokens"];
const AGREEMENT_BYTES: usize = 300;

/// How many turns come before the task.
pub(super) fn length(turns: &[Turn]) -> usize {
    let replies: Vec<(usize, &Reply)> = (turns.iter().enumerate())
        .filter_map(|(index, turn)| if let Turn::Agent(reply) = turn { Some((index, reply)) } else { None })
        .collect();
    let unlearned = replies.iter().take_while(|(_, reply)| reply.is_learned == Some(false)).count();
    let last = match replies[..] {
        _ if (1..replies.len()).contains(&unlearned) => {
            last_shown(turns, &replies[..unlearned], replies[unlearned].0)
        }
        [(index, first), (_, second), ..] => answer_to(turns, index)
            .filter(|task| takes_instructions(&turns[..index], first, task, second))
            .map(|_| index),
        _ => None,
    };
    last.map_or_else(|| role_before_task(turns), |last| last + 1)
}

/// A model that takes no system prompt gets it as a user's turn of its own.
fn role_before_task(turns: &[Turn]) -> usize {
    let first = turns.iter().take_while(|turn| matches!(turn, Turn::System(_))).count();
    match &turns[first..] {
        [Turn::User(text), Turn::Agent(_), _, ..]
            if text.starts_with("This is the Gemini CLI. We are setting up") =>
        {
            first + 2
        }
        [Turn::User(_), Turn::User(_), ..] if Opening::of(&turns[..=first]).is_only_rules() => first + 1,
        _ => 0,
    }
}

/// Finds where the preamble ends: at the last reply excluded from training (`masked`) that is followed by a task.
/// One that is followed by its result is a real step, masked because it was a mistake.
fn last_shown(turns: &[Turn], masked: &[(usize, &Reply)], first_learned: usize) -> Option<usize> {
    let heading = |text: &str| Some(text.lines().next()?.split_once(':')?.0.to_owned());
    let of_results = answer_to(turns, first_learned).and_then(heading);
    let first_task = turns.iter().position(|turn| matches!(turn, Turn::User(text) if marks_task(text)));
    let is_result = |text: &str| {
        labelled(text).is_some_and(|found| found.label == Label::Observation)
            || of_results.is_some() && heading(text) == of_results
    };
    let ends_preamble = |&&(index, reply): &&(usize, &Reply)| {
        answer_to(turns, index).is_some_and(|next| {
            marks_task(next)
                || agreement(reply).is_some_and(|text| is_bare(&text) || is_promise(&text))
                    && !(reply.is_weightless && Opening::of(&turns[..index]).is_request())
                || !(reply.is_weightless || first_task.is_some_and(|task| task < index) || is_result(next))
        })
    };
    masked.iter().rfind(ends_preamble).map(|(index, _)| *index)
}

/// Whether `reply` accepts a role prompt. "OK." may also answer a real request, so it takes a second sign.
fn takes_instructions(before: &[Turn], reply: &Reply, task: &str, next: &Reply) -> bool {
    let Some(text) = agreement(reply).filter(|_| reply.is_learned != Some(true)) else { return false };
    let opening = Opening::of(before);
    let task_comes_later = marks_task(task) && !said(before).any(marks_task) && !opening.is_request();
    let sets_scene = opening.gives_role() || opening.teaches_actions();
    (next.command.is_some() || is_promise(&text)) && (sets_scene || task_comes_later)
        || is_bare(&text) && (task_comes_later || opening.is_only_rules())
}

/// What the user said before the agent first agreed, in lower case.
struct Opening(String);

impl Opening {
    fn of(turns: &[Turn]) -> Self {
        Self(Vec::from_iter(said(turns)).join("\n").to_ascii_lowercase())
    }

    fn after_role(&self) -> Option<&str> {
        // As in "You are Ada, a tutor".
        let after_name = || {
            let (name, rest) = self.0.strip_prefix("you are ")?.split_once(", ")?;
            let has_article = ["a", "an", "the"].iter().any(|article| begins_with(rest, article));
            (has_article && !name.contains(' ')).then_some(rest)
        };
        OPENINGS.iter().find_map(|opening| self.0.strip_prefix(opening)).or_else(after_name)
    }

    fn gives_role(&self) -> bool {
        self.after_role().is_some()
    }

    fn teaches_actions(&self) -> bool {
        // "Take action on my order" has the word, and lists no action.
        let may_list = self.0.contains(['\n', ':']) || !is_particular(&self.0);
        may_list && words(&self.0).any(|word| matches!(word, "action" | "actions")) || self.0.contains("act:")
    }

    fn is_request(&self) -> bool {
        is_particular(&self.0) && !self.gives_role() && !self.teaches_actions()
    }

    /// Whether it gives a role or rules, and asks for nothing besides.
    fn is_only_rules(&self) -> bool {
        let is_rule = |sentence: &str| STANDING_ORDERS.iter().any(|order| begins_with(sentence, order));
        let sentences = self
            .0
            .split(['.', '!', '\n'])
            .map(|sentence| sentence.trim_matches(|char: char| !char.is_alphabetic()));
        self.after_role().is_some_and(|rest| !is_particular(rest) && !rest.contains('?'))
            && sentences.filter(|sentence| !sentence.is_empty()).skip(1).all(is_rule)
    }
}

/// Whether a text is about one case: it has "my", "our" or a number such as an order's. A single digit may
/// number a list, and does not count.
fn is_particular(text: &str) -> bool {
    let is_number = |word: &str| word.bytes().filter(u8::is_ascii_digit).count() > 1;
    let mut with_next = words(text).zip(words(text).skip(1).chain([""]));
    with_next.any(|(word, next)| matches!(word, "my" | "our") || is_number(word) && !LENGTHS.contains(&next))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|char: char| !char.is_alphanumeric())
}

fn begins_with(text: &str, words: &str) -> bool {
    after(text, words).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
}

/// The text of a short reply that begins by agreeing, in lower case.
fn agreement(reply: &Reply) -> Option<String> {
    let text = reply.texts.concat().trim().to_ascii_lowercase();
    let agrees = AGREEMENTS.iter().any(|word| begins_with(&text, word))
        && text.len() <= AGREEMENT_BYTES
        && !text.contains('?');
    (agrees && !reply.acts()).then_some(text)
}

fn is_bare(agreement: &str) -> bool {
    agreement
        .split([',', '.', '!'])
        .map(str::trim)
        .all(|words| words.is_empty() || AGREEMENTS.contains(&words))
}

fn is_promise(agreement: &str) -> bool {
    PROMISES.iter().any(|words| agreement.contains(words))
}

fn said(turns: &[Turn]) -> impl Iterator<Item = &str> {
    turns.iter().filter_map(|turn| if let Turn::User(text) = turn { Some(text.trim()) } else { None })
}

/// What the user said straight after the turn at `index`.
fn answer_to(turns: &[Turn], index: usize) -> Option<&str> {
    said(turns.get(index + 1..index + 2)?).next()
}
