//! Continuations as a few lines of a language model's prompt.

use std::fmt::Write;

use super::Continuation;
use crate::secrets::Secrets;
use crate::text::quoted;

/// How much of each hit is shown, in characters of each text.
#[derive(Clone, Copy)]
struct Detail {
    /// The observation and the previous action. Zero leaves them out.
    context: usize,
    task: usize,
    action: usize,
    actions: usize,
}

/// From the fullest to the barest. Context goes first: a bare chain of actions helps a model more.
const DETAILS: [Detail; 5] = [
    Detail { context: 240, task: 400, action: 2000, actions: usize::MAX },
    Detail { context: 80, task: 200, action: 400, actions: usize::MAX },
    Detail { context: 0, task: 200, action: 400, actions: usize::MAX },
    Detail { context: 0, task: 80, action: 120, actions: usize::MAX },
    Detail { context: 0, task: 40, action: 60, actions: 1 },
];

/// Renders `hits` for a prompt, one line each, in at most `budget` bytes.
///
/// ```text
/// 1. task "boil the kettle" (succeeded); step 1, after "fill kettle", saw "The kettle is full."; then "switch on kettle" -> "wait"
/// ```
///
/// An outcome other than 0 or 1 is given as its number, and so is 1 in a file that has higher ones.
///
/// The well-known kinds of [`Secrets`] are masked. Stored text appears only inside double quotes, with quotes,
/// backslashes, line breaks and invisible characters escaped, so it cannot end its line or pass for another hit.
/// To fit the budget, context is shortened and then dropped, long texts are cut, and the last hits are left
/// out. If not even one action of the first hit fits, the result is empty.
pub fn render_prompt(hits: &[Continuation], budget: usize) -> String {
    let mut best = (0, String::new());
    for (level, &detail) in DETAILS.iter().enumerate() {
        let (mut text, mut count) = (String::new(), 0);
        for line in (1..).zip(hits).map(|(number, hit)| line(number, hit, detail)) {
            if text.len() + line.len() > budget {
                break;
            }
            text.push_str(&line);
            count += 1;
        }
        // A few whole chains of actions help more than many single actions, so the barest level is a last
        // resort.
        if count > best.0 && (level + 1 < DETAILS.len() || best.0 == 0) {
            best = (count, text);
        }
        if best.0 == hits.len() {
            break;
        }
    }
    best.1
}

fn line(number: usize, hit: &Continuation, detail: Detail) -> String {
    let mut line = format!("{number}. task {}", quote(hit.episode().task().unwrap_or_default(), detail.task));
    if let Some(ending) = ending(hit) {
        let _ = write!(line, " ({ending})");
    }
    let _ = write!(line, "; step {}", hit.step().position());
    let context =
        [("after", hit.preceding().last().and_then(|step| step.action())), ("saw", hit.step().observation())];
    for (label, text) in context {
        if let Some(text) = text.filter(|text| !text.is_empty() && detail.context > 0) {
            let _ = write!(line, ", {label} {}", quote(text, detail.context));
        }
    }
    for (index, action) in hit.actions().take(detail.actions).enumerate() {
        let _ =
            write!(line, "{} {}", if index == 0 { "; then" } else { " ->" }, quote(action, detail.action));
    }
    line + "\n"
}

/// How the episode ended. A word alone serves only for 0, and for 1 where that is full success. Any other
/// outcome shows its number.
fn ending(hit: &Continuation) -> Option<String> {
    Some(match (hit.episode().is_finished(), hit.episode().outcome()) {
        (true, None) => return None,
        (false, None) => "unfinished".into(),
        (false, Some(outcome)) => format!("unfinished, outcome {outcome}"),
        (true, Some(0.0)) => "failed".into(),
        (true, Some(outcome)) if hit.episode().failed() => format!("failed, outcome {outcome}"),
        (true, Some(1.0)) if hit.full_outcome == 1.0 => "succeeded".into(),
        (true, Some(outcome)) => format!("outcome {outcome}"),
    })
}

fn quote(text: &str, most_chars: usize) -> String {
    let (text, _) = Secrets::new().mask_start(text, most_chars * size_of::<char>());
    text.char_indices().nth(most_chars).map_or_else(|| quoted(&text), |(cut, _)| quoted(&text[..cut]) + "…")
}
